// How long a restore keeps the API down, against scripts that check nothing.
import { withLab } from './support/common.js';
import { contest } from './support/contest.js';
import { fillWithGibibyte } from './support/etcd.js';

const RKE2 = { distro: 'rke2', pace: 'upstream' };

export const threeServers = () => withLab({ ...RKE2, servers: 3 }, (lab) => contest(lab, { withDocumented: true }));

export const fiveServers = () => withLab({ ...RKE2, servers: 5 }, contest);

export const slowLink = () =>
  withLab({ ...RKE2, servers: 1 }, async (lab) => {
    await fillWithGibibyte(lab.servers[0]);
    await contest(lab, { mbits: 100 });
  });

export async function realK3s() {
  const k3s = process.env.REQUORUM_LAB_K3S;
  if (k3s) await withLab({ distro: 'k3s', kind: 'machine', k3s, servers: 3 }, contest);
  else console.log('  not run: REQUORUM_LAB_K3S names no K3s program');
}
