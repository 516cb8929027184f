// Snapshots that do not fit the cluster as it is now. Split roles are in installs.test.ts.
import { describe, expect, test } from 'vitest';
import { breakLab, startLab, waitFor, type LabHost } from '../../dist/lab/index.js';
import { expectData, expectOneCluster, expectRestored, incident, out, takeDown, write } from '../support/cluster.js';
import { expectClean, run, succeed } from '../support/doctor.js';
import { errorCodes, finding } from '../support/operator.js';
import { useLab } from '../support/suite.js';

const nodesOf = async (host: LabHost) =>
  (await host.kubectl('get', 'nodes', '-o', 'jsonpath={.items[*].metadata.name}')).split(' ');

describe('on two RKE2 servers', () => {
  const world = useLab({ distro: 'rke2', servers: 2 });

  // k3s-io/k3s#8359
  test('a request for removal inside the snapshot does not make the seed remove itself', async () => {
    const { lab } = world;
    const [seed] = lab.servers;
    // Without its address the request cannot be carried out yet, as in the middle of a scale-down.
    await seed.kubectl(
      'annotate',
      'node',
      'cp-1',
      'etcd.rke2.cattle.io/remove=true',
      'etcd.rke2.cattle.io/node-address-',
    );
    const event = await incident(lab, seed);

    await succeed(world, 'restore-snapshot', { snapshot: event.snapshot.name });

    await expectRestored(lab, event);
    expect(await seed.kubectl('get', 'node', 'cp-1', '-o', 'yaml')).not.toContain('cattle.io/remove');
  });

  test('a snapshot from before the token and the authorities were rotated needs the old token', async () => {
    const { lab, operator } = world;
    const event = await incident(lab, lab.servers[0]);
    const authority = (host: LabHost) => out(host, `cat ${host.dataDir}/server/tls/server-ca.crt`);
    const [oldToken, oldAuthority] = [lab.token, await authority(lab.servers[0])];
    await lab.rotateToken();
    await lab.rotateCa();
    expect(await authority(lab.servers[1])).not.toBe(oldAuthority);
    const inputs = { snapshot: event.snapshot.name };
    expect(errorCodes(await run(world, 'restore-snapshot', inputs))).toEqual(['token-mismatch']);

    const file = operator.clusterFile(lab, (cluster) => (cluster.token = { file: operator.write('token', oldToken) }));
    const result = await operator.restore(file, inputs);

    expect(result.code, result.stderr).toBe(0);
    await expectRestored(lab, event);
    expect(await Promise.all(lab.servers.map(authority))).toEqual([oldAuthority, oldAuthority]);
    // The join settings that stay are what lets them start again.
    await takeDown(lab.servers);
    await Promise.all(lab.servers.map((host) => host.startService()));
    await lab.waitHealthy();
  });
});

describe('on two K3s servers and an agent', () => {
  const world = useLab({ distro: 'k3s', servers: 2, agents: 1 });

  // k3s-io/k3s#3435
  test('hosts that were rebuilt under their old names are not turned away for their node password', async () => {
    const { lab } = world;
    const event = await incident(lab, lab.servers[0]);
    for (const host of [lab.servers[1], lab.agents[0]])
      await host.writeFile(host.path('/etc/rancher/node/password'), `rebuilt-${host.name}\n`);

    const result = await succeed(world, 'restore-snapshot', { snapshot: event.snapshot.name });

    expect(result.stderr).toContain('register their node password again: cp-2, worker-1');
    await expectRestored(lab, event);
    await lab.waitHealthy();
  });

  test("another cluster's snapshot comes onto these hosts, with other names and addresses, given its token", async () => {
    const { lab, operator } = world;
    const old = await startLab({ distro: 'k3s', servers: 1, namePrefix: 'old-' });
    const snapshot = await write(old.servers[0], 'moved')
      .then(() => old.servers[0].saveSnapshot())
      .then(async ({ path }) => operator.write('backup', await old.servers[0].readFile(path)))
      .finally(() => old.stop());
    const file = operator.clusterFile(lab, (cluster) => (cluster.token = { file: operator.write('token', old.token) }));

    expect(errorCodes(await operator.restore(file, { snapshot }))).toEqual(['agent-token']);
    const result = await operator.restore(file, { snapshot, accept: 'agent-token' });

    expect([result.code, finding(result, 'agent-token')?.evidence], result.stderr).toEqual([0, ['worker-1']]);
    await expectOneCluster(lab.servers);
    await expectData(lab.servers, lab.servers, { has: ['moved'], lacks: [] });
    await waitFor('the old Node to go', async () => !(await nodesOf(lab.servers[1])).includes('old-cp-1'));
    expect(await nodesOf(lab.servers[1])).toEqual(['cp-1', 'cp-2']);
    await expectClean(world);
  }, 600_000);
});

describe('with a small quota', () => {
  const world = useLab({ distro: 'k3s', quotaBytes: 16 * 2 ** 20 });

  // k3s-io/k3s#4787
  test('a snapshot of a full database, with its NOSPACE alarm, gives a cluster that takes writes', async () => {
    const { lab } = world;
    const [first] = lab.servers;
    await write(first, 'before-full');
    await breakLab(lab, 'nospace');
    const snapshot = first.path('/full');
    await first.etcdctl('snapshot', 'save', snapshot);

    const result = await succeed(world, 'restore-snapshot', { snapshot: `cp-1:${snapshot}` });

    expect(finding(result, 'snapshot-nospace').severity).toBe('warning');
    await expectOneCluster(lab.servers);
    await write(lab.servers[2], 'after-full');
    await expectData(lab.servers, lab.servers, { has: ['before-full'], lacks: [] });
    expect(await first.etcdctl('alarm', 'list')).toBe('');
  });

  test("quorum is recovered from a full database that carries another member's alarm", async () => {
    const { lab } = world;
    const [first, , third] = lab.servers;
    await write(first, 'before-both');
    await breakLab(lab, 'nospace');
    await breakLab(lab, 'quorum-lost');

    await succeed(world, 'recover-quorum', { fenced: 'cp-1,cp-2' });

    await write(third, 'after-both');
    await expectData([third], [third], { has: ['before-both', 'after-both'], lacks: [] });
  });
});
