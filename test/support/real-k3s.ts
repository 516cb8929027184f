// A lab on the K3s program that REQUORUM_LAB_K3S names, and what its hosts must show.
import { expect } from 'vitest';
import { machineLabUnavailable, waitFor, type Lab, type LabHost, type LabOptions } from '../../dist/lab/index.js';
import { skipped } from './programs.js';

export const K3S = process.env.REQUORUM_LAB_K3S;

/** Whether a suite must be skipped, which it says loudly. With a program given, nothing is skipped. */
export function lacksRealK3s(what: string): boolean {
  const reason = K3S && machineLabUnavailable();
  if (reason) throw new Error(`REQUORUM_LAB_K3S is set, but ${reason}.`);
  return !K3S && skipped(what, 'REQUORUM_LAB_K3S names no K3s program');
}

/** With secrets encryption on. */
export const realLab = (options: Partial<LabOptions> = {}): LabOptions => ({
  distro: 'k3s',
  kind: 'machine',
  k3s: K3S,
  flags: ['--secrets-encryption'],
  ...options,
});

const valueOf = (name: string) => `the-value-of-${name}`;

export const createSecret = (host: LabHost, name: string) =>
  host.kubectl('create', 'secret', 'generic', name, `--from-literal=key=${valueOf(name)}`);

/** Each member stores it encrypted, and each API server can read it. */
export async function expectSecret(servers: LabHost[], name: string) {
  for (const host of servers) {
    const stored = await host.etcdctl('get', `/registry/secrets/default/${name}`, '--print-value-only');
    expect(stored, host.name).toMatch(/^k8s:enc:/);
    expect(stored, host.name).not.toContain(valueOf(name));
    expect(atob(await host.kubectl('get', 'secret', name, '-o=jsonpath={.data.key}')), host.name).toBe(valueOf(name));
  }
}

/** The revision at which a node last renewed its Lease. */
export async function leaseRevision(member: LabHost, node: LabHost): Promise<number> {
  const reply = await member.etcdctl('get', `/registry/leases/kube-node-lease/${node.name}`, '-w', 'json');
  return JSON.parse(reply).kvs[0].mod_revision;
}

export async function untilRenewed(member: LabHost, node: LabHost) {
  const last = await leaseRevision(member, node);
  await waitFor(`${node.name} to renew its Lease`, async () => (await leaseRevision(member, node)) > last);
}

/** K3s itself writes each member's name on its Node, so this also shows that its controllers run. */
export async function expectNodes({ agents }: Lab, servers: LabHost[]) {
  const [first] = servers;
  const members = (await first.members()).map(({ name }) => name).sort();
  const annotated = async () => {
    const { items } = JSON.parse(await first.kubectl('get', '--raw', '/api/v1/nodes'));
    return items
      .filter(({ metadata }) => servers.some(({ name }) => name === metadata.name))
      .map(({ metadata }) => metadata.annotations['etcd.k3s.cattle.io/node-name'])
      .sort();
  };
  await expect.poll(annotated, { timeout: 120_000, interval: 1000 }).toEqual(members);
  await Promise.all([...servers, ...agents].map((node) => untilRenewed(first, node)));
}
