// The runbooks on a real K3s. The tests share one cluster, and each leaves it healthy.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { breakLab, waitFor } from '../../dist/lab/index.js';
import {
  expectData,
  expectFree,
  expectOneCluster,
  expectRestored,
  fingerprint,
  incident,
  out,
  write,
} from '../support/cluster.js';
import { doctor, expectClean, expectSameData, saveIfAdvised, succeed, takeAdvice } from '../support/doctor.js';
import { POINTS, resetsOn, startRestore, untilState, useLabWithBarriers } from '../support/interruptions.js';
import { errorCodes, Operator } from '../support/operator.js';
import { createSecret, expectNodes, expectSecret, lacksRealK3s, realLab } from '../support/real-k3s.js';
import { expectMovedOn, revisionOf } from '../support/revisions.js';

describe.skipIf(lacksRealK3s('the runbooks on a real K3s'))('a real K3s', { timeout: 20 * 60_000 }, () => {
  const world = useLabWithBarriers(realLab({ agents: 1, s3: true }));
  const second = new Operator();
  afterAll(() => second.stop());
  beforeAll(async () => {
    process.stderr.write(`\nTesting K3s ${world.lab.version}\n\n`);
    await createSecret(world.lab.servers[0], 'lasting');
  });

  async function expectHealthy(servers = world.lab.servers) {
    await expectOneCluster(servers);
    await expectFree(servers);
    await expectSecret(servers, 'lasting');
    await expectNodes(world.lab, servers);
    await expectClean(world);
  }

  test('a restore of latest needs no waiver, brings back a deleted Secret, and checks the Lease of every node', async () => {
    const { lab } = world;
    const [first] = lab.servers;
    await createSecret(first, 'deleted');
    const event = await incident(lab, first);
    await first.kubectl('delete', 'secret', 'deleted');
    const seen = await revisionOf(first);

    const result = await succeed(world, 'restore-snapshot', { snapshot: 'latest', restartPods: 'true' });

    expect(result.json.snapshot.name).toBe(event.snapshot.name);
    await expectRestored(lab, event);
    await expectMovedOn(lab.servers, seen);
    await expectSecret(lab.servers, 'deleted');
    const leases = result.json.steps
      .flatMap(({ check }) => check?.results ?? [])
      .filter(({ condition }) => condition === 'lease: renewed')
      .map(({ node, state }) => `${node} ${state}`);
    expect(new Set(leases)).toEqual(new Set([...lab.servers, ...lab.agents].map(({ name }) => `${name} holds`)));
    await expectHealthy();
  });

  test('a restore takes a snapshot that only the bucket has to another server, and undo takes it back', async () => {
    const { lab } = world;
    const [first, , third] = lab.servers;
    const event = await incident(lab, first, { s3: true });
    await first.sh(`rm ${event.snapshot.path}`);
    event.snapshots.set(first.name, '');
    await createSecret(first, 'late');

    const result = await succeed(world, 'restore-snapshot', { snapshot: event.snapshot.name, seed: third.name });

    expect(result.json.snapshot.location).toMatch(/^s3:/);
    await expectRestored(lab, event);
    expect(await first.kubectl('get', 'secrets', '-o=name')).not.toContain('secret/late');
    await expectHealthy();
    await write(first, 'since-the-restore');
    const seen = await revisionOf(first);

    await succeed(world, 'undo');

    await expectMovedOn(lab.servers, seen);
    await expectData(lab.servers, lab.servers, { has: [event.before, event.after], lacks: ['since-the-restore'] });
    await expectSecret(lab.servers, 'late');
    await expectHealthy();
  });

  test('a second engineer takes over a restore after its reset, which is not repeated', async () => {
    const { lab, operator } = world;
    const [seed] = lab.servers;
    const event = await incident(lab, seed);
    const resets = await resetsOn(seed);
    const barrier = await POINTS['after the reset'](lab);
    await startRestore(world, event.snapshot.name);
    await waitFor('the reset to end', () => barrier.isHolding(), { timeoutMs: 300_000 });
    operator.killService();

    const taking = await second.cli('resume', '-c', lab.clusterFile, '--take-over', '--yes', '--detach', '--json');
    expect(taking.code, taking.text).toBe(0);
    await untilState(second, taking.json.id, 'running');
    await barrier.release();
    const result = await second.cli('watch', taking.json.id, '--json');

    expect(result.code, result.text).toBe(0);
    await expectRestored(lab, event);
    expect(await resetsOn(seed)).toBe(resets + 1);
    await expectHealthy();
    // The first run is still open in its own Temporal.
    await operator.stop();
    world.operator = new Operator();
  });

  test('a drill with a bucket and a token needs no waiver, and leaves the servers alone', async () => {
    const { lab, operator } = world;
    const snapshot = await lab.servers[1].saveSnapshot({ s3: true });
    const before = await fingerprint(lab.servers);
    const withToken = operator.clusterFile(lab, (cluster) => Object.assign(cluster, lab.offTheServers()));
    const drill = (file: string, require: string) =>
      operator.cli('run', 'drill', '-c', file, '--set', `require=${require}`, '--json');

    const present = await drill(withToken, 'secret/default/lasting,node/worker-1');
    const absent = await drill(lab.clusterFile, 'secret/default/none');

    expect([present.code, absent.code], present.text + absent.text).toEqual([0, 1]);
    expect(present.json.snapshot.location).toMatch(new RegExp(`^s3://.*/${snapshot.name}$`));
    expect(errorCodes(absent)).toEqual(['object-missing', 'no-offsite-credentials', 'no-offsite-token']);
    expect(await fingerprint(lab.servers)).toEqual(before);
    await expectClean(world);
  });

  test('with two of three servers lost, the survivor keeps every write, and the two are added again', async () => {
    const { lab } = world;
    const [first, other, survivor] = lab.servers;
    await write(survivor, 'last-write');
    const seen = await revisionOf(first);
    await breakLab(lab, 'quorum-lost');

    const diagnosis = await doctor(world);
    expect(diagnosis.json.recommended, diagnosis.text).toMatchObject({ runbook: 'recover-quorum' });
    await saveIfAdvised(world, await takeAdvice(world, diagnosis));

    await expectData([survivor], [survivor], { has: ['last-write'], lacks: [] });
    await expectMovedOn([survivor], seen);
    await expectHealthy([survivor]);

    for (const host of [first, other]) {
      await host.powerOn();
      await succeed(world, 'add-server', { server: host.name });
    }
    await expectSameData(lab.servers, '/test/', ['last-write']);
    await expectHealthy();
  });

  // Last, since etcd 3.5.0 cannot start again with a removal in its log: https://github.com/etcd-io/etcd/issues/13119
  test('replace-server gives a server a new member, and the others go on as they were', async () => {
    const { lab } = world;
    const [first, replaced, third] = lab.servers;
    await write(first, 'before-the-replacement');
    const others = await fingerprint([first, third]);
    const memberOf = () => out(replaced, `cat ${replaced.dataDir}/server/db/etcd/name`);
    const old = await memberOf();

    await succeed(world, 'replace-server', { server: replaced.name });

    expect(await memberOf()).not.toBe(old);
    expect((await first.members()).map(({ name }) => name)).toContain(await memberOf());
    expect(await fingerprint([first, third])).toEqual(others);
    await expectData(lab.servers, lab.servers, { has: ['before-the-replacement'], lacks: [] });
    await expectHealthy();
  });
});
