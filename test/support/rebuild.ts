// A cluster that loses every server, and what its new ones then say. Nothing here asks the product.
import { X509Certificate } from 'node:crypto';
import { expect } from 'vitest';
import { waitFor, type Lab, type LabHost, type NewServers } from '../../dist/lab/index.js';
import { expectData, expectFree, expectOneCluster, out, property, write } from './cluster.js';
import type { Operator } from './operator.js';

export const NAME = 'api.shop.test';

const OLD_SETTINGS = { 'tls-san': [NAME], 'cluster-cidr': '10.52.0.0/16', 'service-cidr': '10.53.0.0/16' };

export const oldSettings =
  (more = {}) =>
  (host: string) =>
    host.startsWith('cp-') ? { ...OLD_SETTINGS, 'tls-san': [NAME, host], ...more } : {};

/** Writes, saves a snapshot, and destroys every server. The snapshot is left in the bucket, or else with the operator. */
export async function disaster(lab: Lab, operator: Operator, next: NewServers = {}) {
  const [first] = lab.servers;
  await write(first, 'old-data');
  await first.kubectl('create', 'secret', 'generic', 'old-secret', '--from-literal=word=swordfish');
  const { name, path } = await first.saveSnapshot({ s3: !!lab.s3 });
  const file = lab.s3 ? undefined : operator.write(name, await first.readFile(path));
  const old = [...lab.servers];
  await Promise.all(old.map((host) => host.burn()));
  await lab.useNewServers(next);
  return { name, file, old };
}

export const rebuildArgs = (lab: Lab, snapshot: string, ...sets: string[]) => [
  ...['rebuild', '-c', lab.clusterFile],
  ...[`snapshot=${snapshot}`, ...sets].flatMap((set) => ['--set', set]),
];

export async function certificateOf(host: LabHost) {
  return new X509Certificate(await host.readFile(`${host.dataDir}/server/tls/serving-kube-apiserver.crt`));
}

let services = 0;

/** One healthy cluster with the old data and settings, of which the old agents are a part. */
export async function expectRebuilt(lab: Lab) {
  const { servers, agents } = lab;
  await lab.waitHealthy();
  await expectOneCluster(servers);
  await expectData(servers, servers, { has: ['old-data'], lacks: ['new-data'] });
  await expectFree(servers);
  for (const host of servers) {
    expect(await property(host, 'UnitFileState'), host.name).toBe('enabled');
    expect((await certificateOf(host)).checkHost(NAME), host.name).toBe(NAME);
    expect((await certificateOf(host)).checkHost('cp-1'), host.name).toBeUndefined();
    expect(atob(await host.kubectl('get', 'secret', 'old-secret', '-o=jsonpath={.data.word}'))).toBe('swordfish');
    const service = ['create', 'service', 'clusterip', `probe-${++services}`, '--tcp=80'];
    expect(await host.kubectl(...service, '-o=jsonpath={.spec.clusterIP}')).toMatch(/^10\.53\./);
    const args = await host.kubectl(
      'get',
      'node',
      host.name,
      `-o=jsonpath={.metadata.annotations.${lab.distro}\\.io/node-args}`,
    );
    expect(args).toContain('"--cluster-cidr","10.52.0.0/16"');
  }
  const wanted = [...servers, ...agents].map(({ name }) => name).sort();
  const nodes = () => servers[0].kubectl('get', 'nodes', '-o=jsonpath={.items[*].metadata.name}');
  await waitFor(`the Nodes to be ${wanted.join()}`, async () => (await nodes()) === wanted.join(' '));
}

export async function rebootAll({ servers, agents }: Lab) {
  await Promise.all([...servers, ...agents].map((host) => host.powerOff()));
  await Promise.all([...servers, ...agents].map((host) => host.powerOn()));
}

/** The files that configure a host, with their hashes, and whether its unit starts at boot. */
export const configurationOf = async (host: LabHost) =>
  [
    await property(host, 'UnitFileState'),
    await out(
      host,
      `cd ${host.path('/etc')} && find rancher/*/config.yaml* systemd/system/${host.unit}.service* -type f 2>/dev/null | sort | xargs -r sha256sum`,
    ),
  ].join('\n');
