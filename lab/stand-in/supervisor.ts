// The join port. In K3s it is the API port too, so every other path goes on to the API server.
import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, request } from 'node:https';
import { pipeline } from 'node:stream';
import { json } from 'node:stream/consumers';
import type { PeerCertificate, TLSSocket } from 'node:tls';
import type { IMember } from 'etcd3';
import { inUrl } from '../network.js';
import { joinPort } from '../profile.js';
import { messageOf } from '../wait.js';
import { apiServerUrl, type Api } from './api-server.js';
import { bootstrapFromDisk } from './bootstrap.js';
import { encryptsSecrets, readCert, readPair, storedPassword } from './credentials.js';
import { KINE, type EtcdClient } from './etcd-client.js';
import { anyAddress, distro, isRke2 } from './host.js';
import { HttpError } from './https.js';
import { kubeletIdentity } from './kubelet.js';
import { log } from './log.js';
import { verifyPassword } from './node-password.js';
import type { Settings } from './settings.js';
import { saveSnapshot, type SaveRequest } from './snapshot.js';

export interface DbInfo {
  members: IMember[];
}

export const criticalSettings = (s: Settings): Record<string, string> => ({
  'cluster-cidr': s.text('cluster-cidr') || '10.42.0.0/16',
  'service-cidr': s.text('service-cidr') || '10.43.0.0/16',
  'cluster-dns': s.text('cluster-dns') || '10.43.0.10',
  'cluster-domain': s.text('cluster-domain') || 'cluster.local',
  'secrets-encryption': String(encryptsSecrets(s)),
});

export const API_ADDRESSES = `${distro}/apiaddresses`;

export async function readApiAddresses(etcd: EtcdClient): Promise<string[]> {
  return JSON.parse((await etcd.withPrefix(API_ADDRESSES))[0]?.value || '[]') as string[];
}

/** Hands the caller's identity on as an authenticating proxy does. */
function forwardToApi(s: Settings, incoming: IncomingMessage, outgoing: ServerResponse): void {
  const socket = incoming.socket as TLSSocket;
  const headers = Object.fromEntries(
    Object.entries(incoming.headers).filter(([name]) => !name.startsWith('x-remote-')),
  );
  // A resumed session counts as authorized even if the client never showed a certificate.
  const { subject } = socket.getPeerCertificate() as Partial<PeerCertificate>;
  if (socket.authorized && subject) {
    const { CN, O = [] } = subject;
    Object.assign(headers, { 'x-remote-user': CN, 'x-remote-group': O });
  }
  const tls = { ca: readCert(s, 'server-ca'), servername: 'localhost', ...readPair(s, 'client-auth-proxy') };
  const onward = request(apiServerUrl, { ...tls, path: incoming.url, method: incoming.method, headers }, (answer) => {
    outgoing.writeHead(answer.statusCode!, answer.headers).flushHeaders();
    pipeline(answer, outgoing, () => {});
  });
  onward.on('error', () =>
    outgoing.headersSent ? outgoing.destroy() : outgoing.writeHead(503).end('apiserver not ready'),
  );
  incoming.pipe(onward);
}

export async function startSupervisor(s: Settings, etcd: EtcdClient, api: Api): Promise<void> {
  type Route = [user: 'server' | 'node', answer: (request: IncomingMessage) => unknown];
  const hasEtcd = etcd.url !== KINE;
  const routes: Record<string, Route> = {
    [`/v1-${distro}/config`]: ['node', () => criticalSettings(s)],
    [`/v1-${distro}/apiservers`]: ['node', () => (hasEtcd ? readApiAddresses(etcd) : [`${inUrl(s.nodeIp)}:6443`])],
    [`/v1-${distro}/client-kubelet.crt`]: [
      'node',
      async (r) => {
        const { name, password } = (await json(r)) as { name: string; password: string };
        await verifyPassword(api, name, password);
        return kubeletIdentity(s, name);
      },
    ],
    [`/v1-${distro}/server-bootstrap`]: ['server', () => bootstrapFromDisk(s)],
    '/db/info': ['server', async () => ({ members: await etcd.members() })],
    '/db/snapshot': ['server', async (r) => saveSnapshot(s, etcd, (await json(r)) as SaveRequest)],
  };

  async function handle(incoming: IncomingMessage, outgoing: ServerResponse) {
    if (incoming.url === '/ping') return outgoing.end('pong');
    if (incoming.url === '/cacerts') return outgoing.end(readCert(s, 'server-ca'));
    if (!hasEtcd && incoming.url?.startsWith('/db/')) return outgoing.writeHead(400).end('etcd datastore disabled');
    const route = routes[incoming.url ?? ''];
    if (!route) return isRke2 ? outgoing.writeHead(404).end() : forwardToApi(s, incoming, outgoing);
    const given = Buffer.from(incoming.headers.authorization?.replace('Basic ', '') ?? '', 'base64').toString();
    const password = given.slice(given.indexOf(':') + 1);
    if (![storedPassword(s, 'server'), storedPassword(s, route[0])].includes(password))
      return outgoing.writeHead(401).end();
    outgoing.end(JSON.stringify(await route[1](incoming)));
  }

  const tls = {
    ...readPair(s, 'serving-kube-apiserver'),
    ca: readCert(s, 'client-ca'),
    requestCert: true,
    rejectUnauthorized: false,
  };
  // With the authority in the chain, TLS does not try to build one from the client authority.
  tls.cert += readCert(s, 'server-ca');
  const server = createServer(tls, (incoming, outgoing) => {
    handle(incoming, outgoing).catch((error) => {
      const status = error instanceof HttpError && error.status === 403 ? 403 : 500;
      log('error', `Sending HTTP ${status} response for ${incoming.url}: ${messageOf(error)}`);
      outgoing.writeHead(status).end();
    });
  });
  await once(server.listen(joinPort(distro), anyAddress), 'listening');
}
