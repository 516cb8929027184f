import { expect, test } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import { databaseOn, expectData, expectFree, expectOneCluster, out, takeDown, write } from '../support/cluster.js';
import {
  doctor,
  expectClean,
  expectSameData,
  keepWriting,
  run,
  saveIfAdvised,
  succeed,
  takeAdvice,
} from '../support/doctor.js';
import { errorCodes, finding } from '../support/operator.js';
import { expectMovedOn, revisionOf } from '../support/revisions.js';
import { useLab } from '../support/suite.js';

const world = useLab({ distro: 'k3s', agents: 1 });

test('with two of three servers lost, every write that the survivor had is kept', { timeout: 600_000 }, async () => {
  const { lab } = world;
  const [first, survivor, third] = lab.servers;
  const [agent] = lab.agents;
  await waitFor('the agent to learn of the survivor', async () =>
    (await out(agent, `cat ${agent.dataDir}/agent/etc/*-load-balancer.json`)).includes(survivor.address),
  );
  await survivor.saveSnapshot();
  await write(survivor, 'after-the-snapshot');
  const stop = keepWriting(survivor);
  await waitFor(
    'some writes',
    async () => (await survivor.etcdctl('get', '/steady/', '--prefix', '--keys-only')).length > 200,
  );
  const seen = await revisionOf(first);
  await Promise.all([first.powerOff(), third.powerOff()]);
  const { written } = await stop();

  expect(errorCodes(await run(world, 'recover-quorum'))).toEqual(['unreachable', 'unreachable']);
  const result = await succeed(world, 'recover-quorum', { fenced: 'cp-1,cp-3' });

  await expectOneCluster([survivor]);
  await expectMovedOn([survivor], seen);
  await expectSameData([survivor], '/steady/', written);
  expect(finding(result, 'fenced-server').remedy).toContain('add-server');
  await saveIfAdvised(world, result);
  expect((await expectClean(world)).json.verdict).toMatchObject({
    healthy: null,
    mayFail: 0,
    unseen: ['cp-1', 'cp-3'],
  });

  // Together the two that return have quorum in the old cluster.
  await Promise.all([first.powerOn(), third.powerOn()]);
  await waitFor('the old cluster to serve', () => first.etcdctl('--command-timeout=2s', 'put', '/test/split', 'split'));
  for (const server of ['cp-1', 'cp-3']) {
    const diagnosis = await doctor(world);
    expect(diagnosis.json.recommended, diagnosis.text).toMatchObject({ runbook: 'add-server', inputs: { server } });
    await takeAdvice(world, diagnosis);
  }
  await expectOneCluster(lab.servers);
  await expectSameData(lab.servers, '/steady/', written);
  await expectData(lab.servers, lab.servers, { has: ['after-the-snapshot'], lacks: ['split'] });
  await expectClean(world);
});

test('it trusts the newest database that is sound, says why, and can be undone', { timeout: 600_000 }, async () => {
  const { lab } = world;
  const [behind, damaged, newest] = lab.servers;
  await takeDown([behind]);
  // As after a crash just after the write, only the write-ahead log has it.
  const [file, earlier] = [databaseOn(newest), newest.path('/earlier')];
  await newest.sh(`cp ${file} ${earlier}`);
  await waitFor('a write', () => newest.etcdctl('put', '/test/late', 'late'));
  await takeDown([damaged, newest]);
  await newest.sh(`cat ${earlier} >${file}`);
  const database = databaseOn(damaged);
  await damaged.sh(
    `cp ${database} ${damaged.path('/sound')}; dd if=/dev/zero of=${database} bs=4096 count=2 conv=notrunc`,
  );
  expect(errorCodes(await run(world, 'recover-quorum', { seed: 'cp-2' }))).toEqual(['no-survivor']);
  await damaged.sh(`cp ${damaged.path('/sound')} ${database}`);
  await damaged.sh(`mv ${damaged.dataDir}/server/db/etcd ${damaged.path('/lost')}`);

  const result = await succeed(world, 'recover-quorum');

  expect(finding(result, 'seed-chosen')).toMatchObject({
    message: expect.stringMatching(/^cp-3 is the seed/),
    evidence: [expect.stringMatching(/^cp-1: revision \d+/), expect.stringMatching(/^cp-3: revision \d+/)],
  });
  await expectOneCluster(lab.servers);
  await expectFree(lab.servers);
  await expectSameData(lab.servers, '/test/', ['late']);

  await write(newest, 'since-the-recovery');
  const seen = await revisionOf(newest);
  expect(finding(await succeed(world, 'undo'), 'seed-chosen').message).toMatch(/^cp-3 is the seed/);
  await expectOneCluster(lab.servers);
  await expectData(lab.servers, [], { has: ['late'], lacks: ['since-the-recovery'] });
  await expectMovedOn(lab.servers, seen);
});
