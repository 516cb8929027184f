import { join } from 'node:path';
import { put, readIfPresent } from '../files.js';
import { joinPort } from '../profile.js';
import { writeKubeletCertificate } from './credentials.js';
import { distro, pace } from './host.js';
import { startKubelet, type Identity } from './kubelet.js';
import { announceReady, persist, repeat } from './log.js';
import { explainRejection, ownPassword, WAITING_FOR_CONFIG } from './node-password.js';
import { startWorkload, unpackBinaries } from './pods.js';
import type { Settings } from './settings.js';
import { reachSupervisor } from './supervisor-client.js';

export const loadBalancerCache = (s: Settings) => join(s.dataDir, 'agent/etc', `${distro}-agent-load-balancer.json`);

export async function runAgent(s: Settings): Promise<void> {
  if (!s.token) throw new Error('--token is required');
  if (!s.text('server')) throw new Error('--server is required');
  unpackBinaries(s);

  // An agent remembers every server, and so comes back even when the one in its configuration is gone.
  const cached = JSON.parse(readIfPresent(loadBalancerCache(s)) ?? '{}') as {
    ServerURL?: string;
    ServerAddresses?: string[];
  };
  let apiServers = (cached.ServerURL === s.text('server') && cached.ServerAddresses) || [];
  let attempts = 0;
  async function findServers() {
    const urls = [
      s.text('server'),
      ...apiServers.map((address) => `https://${address.replace(/:\d+$/, '')}:${joinPort(distro)}`),
    ];
    const supervisor = await reachSupervisor(urls[attempts++ % urls.length]!, 'node', s.token);
    const found = await supervisor.ask<string[]>(`/v1-${distro}/apiservers`);
    if (found.length === 0) throw new Error('no apiserver addresses are known');
    apiServers = found;
    put(loadBalancerCache(s), JSON.stringify({ ServerURL: s.text('server'), ServerAddresses: found }));
    return supervisor;
  }

  const identity = await persist(WAITING_FOR_CONFIG, pace.checkMs, async () =>
    (await findServers())
      .ask<Identity>(`/v1-${distro}/client-kubelet.crt`, { name: s.nodeName, password: ownPassword() })
      .catch(explainRejection),
  );
  repeat('Failed to retrieve list of apiservers', 5000, findServers);
  startWorkload(s);
  writeKubeletCertificate(s);
  await startKubelet(s, { identity, apiServers: () => apiServers });
  await announceReady('agent');
}
