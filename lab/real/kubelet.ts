// What a real K3s lacks without its agent: a Node, and a Lease that is renewed. It runs beside a server, or alone on an
// agent host. Like a real agent, it gets its certificate from a server, with the token and the node's password.
import { readFileSync } from 'node:fs';
import { readIfPresent } from '../files.js';
import { adminApi } from '../stand-in/api-server.js';
import { fetchText } from '../stand-in/https.js';
import { startKubelet, type Identity } from '../stand-in/kubelet.js';
import { announceReady, fatal, persist } from '../stand-in/log.js';
import { explainRejection, ownPassword, WAITING_FOR_CONFIG } from '../stand-in/node-password.js';
import { Settings } from '../stand-in/settings.js';
import { reachSupervisor } from '../stand-in/supervisor-client.js';
import { parseToken } from '../stand-in/token.js';

const LOCAL = '127.0.0.1:6443';

async function fetchIdentity(s: Settings, server: string, token: string): Promise<Identity> {
  const { ca } = await reachSupervisor(`https://${server}`, 'node', token);
  const options = { ca, auth: `node:${parseToken(token).password}` };
  await fetchText(`https://${server}/v1-k3s/readyz`, options);
  const headers = { 'k3s-Node-Name': s.nodeName, 'k3s-Node-Password': ownPassword() };
  // Without a signing request, the answer has the key after the certificates.
  const pem = await fetchText(`https://${server}/v1-k3s/client-kubelet.crt`, { ...options, headers }).catch(
    explainRejection,
  );
  return { ca, cert: pem, key: pem };
}

async function register(s: Settings, servers: string[], token: () => string): Promise<void> {
  let attempts = 0;
  const identity = await persist(WAITING_FOR_CONFIG, 1000, () =>
    fetchIdentity(s, servers[attempts++ % servers.length] ?? LOCAL, token()),
  );
  // K3s's own controllers add the finalizers, the etcd role and the member's name and address.
  await startKubelet(s, { identity, apiServers: () => servers, finalizers: [] });
}

/** K3s leaves these out when its agent is disabled, and a kubelet may not give its Node a role. */
function markControlPlane(s: Settings): Promise<string> {
  const metadata = {
    labels: { 'node-role.kubernetes.io/control-plane': 'true' },
    annotations: { 'k3s.io/encryption-config-hash': readIfPresent(s.server('cred/encryption-state.json')) },
  };
  return adminApi(s, () => [LOCAL])('PATCH', `/api/v1/nodes/${s.nodeName}`, { metadata });
}

async function besideServer(s: Settings): Promise<void> {
  if (s.isOn('cluster-reset')) return;
  // The unit's KillMode spares this process. A parent-death signal would come too early, when K3s execs from a thread.
  setInterval(() => process.ppid === Number(process.env.LAB_PARENT) || process.exit(), 50);
  await register(s, [LOCAL], () => readFileSync(s.server('token'), 'utf8').trim());
  await persist('Unable to set control-plane role label', 1000, () => markControlPlane(s));
}

async function asAgent(s: Settings): Promise<void> {
  // A real agent learns of the other servers from the one that it joins.
  const [joined, first] = [new URL(s.text('server')).host, process.env.LAB_SERVERS?.split(' ') ?? []];
  await register(s, first.includes(joined) ? first : [joined], () => s.token);
  await announceReady('agent');
}

const [role, ...args] = process.argv.slice(2);
// Its arguments may hold the token.
process.title = 'lab-kubelet';
(role === 'agent' ? asAgent(new Settings(role, args)) : besideServer(new Settings('server', args))).catch(fatal);
