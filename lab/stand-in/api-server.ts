import { bootstrapFromDisk } from './bootstrap.js';
import { encryptsSecrets, readCert, readPair } from './credentials.js';
import { KINE } from './etcd-client.js';
import { anyAddress, isRke2, localhost, pace, profile, programs } from './host.js';
import { fetchText } from './https.js';
import { persist } from './log.js';
import { runComponent } from './pods.js';
import type { Settings } from './settings.js';

// K3s's supervisor holds 6443.
const port = isRke2 ? 6443 : 6444;
export const apiServerUrl = `https://${localhost}:${port}`;

export const adminOf = (s: Settings) => ({ ca: readCert(s, 'server-ca'), ...readPair(s, 'client-admin') });

export const askApiServer = (s: Settings, path: string) => fetchText(apiServerUrl + path, adminOf(s));

export type Api = (method: string, path: string, body?: object) => Promise<string>;

/** Asks as the administrator, and moves on to the next `address:port` when one does not answer. */
export function adminApi(s: Settings, apiServers: () => Promise<string[]> | string[]): Api {
  let failures = 0;
  return async (method, path, body) => {
    const servers = await apiServers();
    if (servers.length === 0) throw new Error('no apiserver addresses are known');
    const url = `https://${servers[failures % servers.length]}${path}`;
    return fetchText(url, { ...adminOf(s), method }, body).catch((error) => {
      failures++;
      throw error;
    });
  };
}

/** Starts kube-apiserver and waits until it is ready. */
export async function startApiServer(s: Settings, etcdUrls: string[]): Promise<void> {
  const tls = (file: string) => s.server('tls', file);
  const flags = {
    'advertise-address': s.nodeIp,
    'bind-address': isRke2 ? anyAddress : profile.localhost,
    'secure-port': port,
    'anonymous-auth': false,
    'authorization-mode': 'Node,RBAC',
    'client-ca-file': tls('client-ca.crt'),
    'tls-cert-file': tls('serving-kube-apiserver.crt'),
    'tls-private-key-file': tls('serving-kube-apiserver.key'),
    'etcd-servers': etcdUrls.join(','),
    ...(etcdUrls[0] !== KINE && {
      'etcd-cafile': tls('etcd/server-ca.crt'),
      'etcd-certfile': tls('etcd/client.crt'),
      'etcd-keyfile': tls('etcd/client.key'),
    }),
    'requestheader-client-ca-file': tls('request-header-ca.crt'),
    'requestheader-allowed-names': 'system:auth-proxy',
    'requestheader-username-headers': 'X-Remote-User',
    'requestheader-group-headers': 'X-Remote-Group',
    'service-account-issuer': 'https://kubernetes.default.svc.cluster.local',
    'service-account-key-file': tls('service.key'),
    'service-account-signing-key-file': tls('service.key'),
    'service-cluster-ip-range': s.text('service-cidr') || '10.43.0.0/16',
    // Endpoints may not hold loopback addresses.
    'endpoint-reconciler-type': 'none',
    profiling: false,
    ...(encryptsSecrets(s) && { 'encryption-provider-config': s.server('cred/encryption-config.json') }),
    ...Object.fromEntries(
      s.list('kube-apiserver-arg').map((arg) => arg.replace(/^-+/, '').split(/=(.*)/s, 2) as [string, string]),
    ),
  };
  await runComponent(s, {
    name: 'kube-apiserver',
    command: [programs['kube-apiserver'], ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`)],
    inputs: JSON.stringify(bootstrapFromDisk(s)) + readCert(s, 'serving-kube-apiserver'),
  });
  await persist('Waiting for API server to become available', pace.checkMs, () => askApiServer(s, '/readyz'));
}
