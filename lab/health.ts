import type { Host } from './host.js';
import { inUrl } from './network.js';
import { messageOf, waitFor } from './wait.js';

interface Leases {
  items: { metadata: { name: string }; spec: { renewTime: string } }[];
}

export async function waitHealthy(
  servers: Host[],
  agents: Host[],
  progress: (line: string) => void,
  timeoutMs = 180_000,
): Promise<void> {
  const hosts = [...servers, ...agents];
  const members = servers.filter(({ config }) => !config['disable-etcd']);
  const apiServers = servers.filter(({ config }) => !config['disable-apiserver']);
  const since = Date.now();

  async function check(host: Host, what: string, holds: () => Promise<unknown>): Promise<void> {
    await waitFor(`${host.name} ${what}`, holds, { everyMs: 500, timeoutMs: since + timeoutMs - Date.now() }).catch(
      async (cause) => {
        throw new Error(`${messageOf(cause)}\n${await host.journal().catch(messageOf)}`, { cause });
      },
    );
  }

  // One host at a time: asking them all at once would slow their start on a small machine.
  for (const host of hosts) {
    await check(host, 'to be active', () => host.sh(`systemctl is-active ${host.unit}`));
    progress(`${host.name} is up`);
  }
  const expected = members
    .map(({ address }) => `https://${inUrl(address)}:2380`)
    .sort()
    .join();
  for (const host of members) {
    if (members.length === 1 && (await host.isMeantForSqlite())) continue;
    await check(host, `to see ${members.length} voters`, async () => {
      const seen = await host.members();
      return (
        !seen.some(({ isLearner }) => isLearner) &&
        seen
          .flatMap(({ peerURLs }) => peerURLs)
          .sort()
          .join() === expected
      );
    });
  }
  for (const host of apiServers) {
    await check(host, 'to serve a fresh Lease for every node', async () => {
      const path = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';
      const { items } = JSON.parse(await host.kubectl('get', '--raw', path, '--request-timeout=5s')) as Leases;
      const fresh = items
        .filter(({ spec }) => Date.parse(spec.renewTime) >= since)
        .map(({ metadata }) => metadata.name);
      return hosts.every(({ nodeName }) => fresh.includes(nodeName));
    });
  }
}
