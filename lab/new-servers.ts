// New machines for a cluster whose servers are gone.
import { join } from 'node:path';
import type { Access } from './access.js';
import { put } from './files.js';
import { waitHealthy } from './health.js';
import { Host, type Surroundings } from './host.js';
import { installCluster, installOn, type Release } from './install-cluster.js';
import type { HostPlan } from './plan.js';
import { REAL_SERVER_CONFIG } from './real/binary.js';
import type { Lab, NewServers } from './types.js';
import { waitFor } from './wait.js';

interface Spares {
  /** The machines that have not been used yet. */
  spares: HostPlan[];
  agents: Host[];
  access: Access;
  surroundings: Surroundings;
  release: Release;
}

export async function useNewServers(
  lab: Lab,
  { spares, agents, access, surroundings, release }: Spares,
  options: NewServers,
) {
  const { count = 3, state = 'installed', config = () => ({}), beside = false } = options;
  if (count > spares.length) throw new Error(`The lab has only ${spares.length} more machines.`);
  const plans = spares.splice(0, count);
  const toStart = surroundings.isReal && state !== 'installed' ? REAL_SERVER_CONFIG : {};
  const hosts = plans.map((plan) => new Host(plan, { ...toStart, ...config(plan.name) }, surroundings));
  // The same array is the lab's `servers`.
  surroundings.servers.splice(beside ? Infinity : 0, Infinity, ...hosts);
  await access.admit(plans);
  access.writeClusterFile(
    [...surroundings.servers, ...agents].map(({ plan }) => plan),
    lab.offTheServers(),
  );
  await Promise.all(hosts.map((host) => host.powerOn()));

  if (state === 'empty') return;
  if (state === 'etcd') {
    surroundings.shape.datastore = 'etcd';
    await installCluster(hosts, surroundings, release);
    return waitHealthy(hosts, [], () => {});
  }
  await Promise.all(hosts.map((host) => installOn(host, surroundings, release, { isBare: true })));
  for (const host of state === 'sqlite' ? hosts : []) {
    await host.enableAndStart();
    await waitFor(`${host.name} to serve`, () => host.kubectl('get', 'node', host.nodeName), { timeoutMs: 180_000 });
  }
}

export function offTheServers({ dir, token, s3 }: Lab) {
  const file = (name: string, secret: string) => {
    put(join(dir, name), `${secret}\n`);
    return { file: join(dir, name) };
  };
  return {
    token: file('token', token),
    s3: s3 && {
      endpoint: `http://${s3.endpoint}`,
      bucket: s3.bucket,
      folder: s3.folder,
      accessKey: file('access-key', s3.accessKey),
      secretKey: file('secret-key', s3.secretKey),
    },
  };
}
