// Servers come and go while the cluster serves.
import { expect, test } from 'vitest';
import { breakLab, waitFor, type LabHost } from '../../dist/lab/index.js';
import { exists, expectFree, expectOneCluster, fingerprint, out, property } from '../support/cluster.js';
import { doctor, expectClean, expectSameData, keepWriting, run, succeed, takeAdvice } from '../support/doctor.js';
import { breakCalls, useLabWithBarriers } from '../support/interruptions.js';
import { errorCodes, finding } from '../support/operator.js';

const world = useLabWithBarriers({ distro: 'rke2' });

async function makeLeader(host: LabHost) {
  const { id } = (await host.members()).find(({ name }) => name.startsWith(`${host.name}-`))!;
  await Promise.any(world.lab.servers.map((server) => server.etcdctl('move-leader', id)));
}

const etcdLog = (host: LabHost) => out(host, `cat ${host.path('/var/log/pods')}/kube-system_etcd-*/etcd/*.log`);

// k3s-io/k3s#4023
test(
  'the first server leads and is removed, stays out after a reboot, and is added again',
  { timeout: 600_000 },
  async () => {
    const { lab } = world;
    const [first, second, third] = lab.servers;
    await makeLeader(first);
    const handOvers = async () => (await etcdLog(first)).split('leadership transfer finished').length;
    const before = await handOvers();
    const stop = keepWriting(third);

    await succeed(world, 'remove-server', { server: 'cp-1' });
    expect(await handOvers()).toBe(before + 1);
    await expectOneCluster([second, third]);
    expect(await second.kubectl('get', 'nodes', '-o', 'name')).not.toContain('cp-1');

    await first.reboot();
    expect((await first.sh(`systemctl start ${first.unit}`, { check: false })).code).not.toBe(0);
    expect(await property(first, 'ActiveState')).toBe('inactive');
    expect(await exists(first, `${first.dataDir}/server/db/etcd`)).toBe(false);
    expect(finding(await expectClean(world), 'not-a-member').node).toBe('cp-1');
    expect(errorCodes(await run(world, 'undo'))).toEqual(['membership-changed']);
    expect(errorCodes(await run(world, 'start-servers', { servers: 'cp-1' }))).toEqual(['stale-database']);

    // One of two, whose partner alone has no quorum.
    await succeed(world, 'replace-server', { server: 'cp-2' });
    await succeed(world, 'add-server', { server: 'cp-1' });

    const { written, failures } = await stop();
    expect(failures).toEqual([]);
    await expectOneCluster(lab.servers);
    await expectSameData(lab.servers, '/steady/', written);
    await expectFree(lab.servers);
  },
);

test('a change that would lose quorum, or that etcd would refuse, stops nothing', async () => {
  const { lab } = world;
  const [first, second] = lab.servers;
  await breakLab(lab, 'member-stopped');
  const before = await fingerprint([first, second]);
  const refusal = async (runbook: string, server: string) => {
    const result = await run(world, runbook, { server });
    return [result.code, ...errorCodes(result)];
  };

  expect(await refusal('remove-server', 'cp-2')).toEqual([4, 'quorum-risk']);
  expect(await refusal('replace-server', 'cp-2')).toEqual([4, 'quorum-risk', 'member-down']);
  expect(await refusal('add-server', 'cp-3')).toEqual([4, 'already-member']);
  expect(await refusal('remove-server', 'cp-33')).toEqual([2, 'invalid-input']);

  expect(await fingerprint([first, second])).toEqual(before);
  await lab.servers[2].startService();
  await lab.waitHealthy();
});

test('a replacement that cannot join is given up, and the doctor leads on from there', async () => {
  const { lab } = world;
  const fault = await breakCalls(lab.servers[2], 'rke2 server', 'no space left on device');
  const blocked = await run(world, 'replace-server', { server: 'cp-3' });
  expect([blocked.code, errorCodes(blocked)], blocked.text).toEqual([3, ['crash-loop']]);
  const before = await fingerprint(lab.servers.slice(0, 2));

  expect(errorCodes(await run(world, 'undo'))).toEqual(['not-undone']);
  await succeed(world, 'undo', { onlyFree: 'true' });
  expect(await fingerprint(lab.servers.slice(0, 2))).toEqual(before);
  await lab.servers[2].stopService();
  await fault.release();

  await takeAdvice(world, await doctor(world));
  await expectOneCluster(lab.servers);
  await expectFree(lab.servers);
});

test('reclaim-space defragments the leader last, while the cluster serves', async () => {
  const { lab } = world;
  await makeLeader(lab.servers[1]);
  // As it counts against the quota. The file itself grows 16 MiB ahead of that.
  const sizeOn = async (host) => JSON.parse(await host.etcdctl('endpoint', 'status', '-w', 'json'))[0].Status.dbSize;
  const sizes = () => Promise.all(lab.servers.map(sizeOn));
  for (let round = 0; round < 30; round++) await lab.servers[0].etcdctl('put', '/busy', 'x'.repeat(100_000));
  await waitFor('the databases to grow', async () => Math.min(...(await sizes())) > 3e6);
  const stop = keepWriting(lab.servers[0]);

  await succeed(world, 'reclaim-space');

  expect((await stop()).failures).toEqual([]);
  expect(Math.max(...(await sizes()))).toBeLessThan(2e6);
  const times = await Promise.all(
    lab.servers.map(async (host) =>
      (await etcdLog(host))
        .split('\n')
        .findLast((line) => /"defragmented|"finished defragmenting directory/.test(line))!
        .slice(0, 24),
    ),
  );
  expect(times.toSorted()).toEqual([times[0], times[2], times[1]]);
});
