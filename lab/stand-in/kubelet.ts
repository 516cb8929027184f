// As much of a kubelet as an observer of the API can see: a Node, and a Lease that is renewed.
import { readCert, readPair } from './credentials.js';
import { distro, pace, readProfile, rfc3339 } from './host.js';
import { fetchText, unlessMissing } from './https.js';
import { persist, repeat } from './log.js';
import type { Settings } from './settings.js';
import { issue, type KeyPair } from './x509.js';

/** The real controller adds it just after the Node has registered. */
export const FINALIZER = 'wrangler.cattle.io/managed-etcd-controller';

export type Identity = KeyPair & { ca: string };

export const kubeletIdentity = (s: Settings, name: string): Identity => ({
  ca: readCert(s, 'server-ca'),
  ...issue({ name: `system:node:${name}`, group: 'system:nodes' }, readPair(s, 'client-ca')),
});

interface Kubelet {
  identity: Identity;
  /** The API servers to try, each as `address:port`. */
  apiServers: () => Promise<string[]> | string[];
  roles?: string[];
  annotations?: Record<string, string>;
  finalizers?: string[];
}

const nodeStatus = (s: Settings, kubeletVersion: string) => ({
  addresses: [
    { type: 'InternalIP', address: s.nodeIp },
    { type: 'Hostname', address: s.nodeName },
  ],
  conditions: [
    {
      type: 'Ready',
      status: 'True',
      reason: 'KubeletReady',
      lastHeartbeatTime: rfc3339(),
      lastTransitionTime: rfc3339(),
    },
  ],
  nodeInfo: { kubeletVersion, operatingSystem: 'linux' },
});

/** Resolves once the Node is registered, and keeps its Lease fresh from then on. */
export async function startKubelet(s: Settings, kubelet: Kubelet) {
  const { identity, apiServers, roles = [], finalizers = [FINALIZER] } = kubelet;
  const name = s.nodeName;
  const labels = {
    'kubernetes.io/hostname': name,
    ...Object.fromEntries(roles.map((role) => [`node-role.kubernetes.io/${role}`, 'true'])),
  };
  const annotations = {
    [`${distro}.io/hostname`]: name,
    [`${distro}.io/internal-ip`]: s.nodeIp,
    ...s.annotations,
    ...kubelet.annotations,
  };
  let failures = 0;
  let reported: string | undefined;

  async function report(server: string): Promise<void> {
    const send = (method: string, path: string, body?: object) =>
      fetchText(`https://${server}${path}`, { ...identity, method }, body);
    const upsert = async (collection: string, body: object, fresh = body) =>
      (await unlessMissing(send('PATCH', `${collection}/${name}`, body))) ?? send('POST', collection, fresh);

    const { version } = readProfile();
    if (version !== reported) {
      const status = nodeStatus(s, version);
      const metadata = { name, labels, annotations };
      await upsert('/api/v1/nodes', { metadata }, { metadata: { ...metadata, finalizers }, status });
      await send('PATCH', `/api/v1/nodes/${name}/status`, { status });
      reported = version;
    }
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    await upsert('/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases', {
      metadata: { name },
      spec: { holderIdentity: name, leaseDurationSeconds: 40, renewTime },
    });
  }

  async function heartbeat(): Promise<void> {
    const servers = await apiServers();
    if (servers.length === 0) throw new Error('no apiserver addresses are known');
    await report(servers[failures % servers.length]!).catch((error) => {
      failures++;
      throw error;
    });
  }

  await persist('Unable to register node with API server', pace.checkMs, heartbeat);
  repeat('Failed to update lease', 2000, heartbeat);
}
