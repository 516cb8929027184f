import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import {
  configFile,
  exists,
  expectData,
  expectFree,
  expectOneCluster,
  fingerprint,
  incident,
  out,
  write,
} from '../support/cluster.js';
import { succeed } from '../support/doctor.js';
import {
  holdJob,
  POINTS,
  recordHistory,
  resetsOn,
  startRestore,
  untilState,
  useLabWithBarriers,
} from '../support/interruptions.js';
import { errorCodes, finding } from '../support/operator.js';
import { expectMovedOn, revisionOf } from '../support/revisions.js';

const world = useLabWithBarriers({ distro: 'rke2', agents: 1 });

const undo = (...args: string[]) =>
  world.operator.cli('run', 'undo', '-c', world.lab.clusterFile, '--yes', '--json', ...args);

/** What an undo must bring back besides the data. */
const identity = async () => ({
  revision: await revisionOf(world.lab.servers[0]),
  credentials: await onEach((host) => `cd ${host.dataDir}/server; sha256sum token tls/*-ca.key`),
  members: await onEach(
    (host) => `cat ${host.dataDir}/server/db/etcd/name; ls ${configFile(world.lab, host, '')}; true`,
  ),
});

const onEach = (script) => Promise.all(world.lab.servers.map((host) => out(host, script(host))));

/** `seen` is the revision of the restored cluster, if that has served. If not, the very members come back. */
async function expectUndone({ before, after }, was, seen?: number) {
  const { servers } = world.lab;
  await expectOneCluster(servers);
  await expectData(servers, servers, { has: [before, after], lacks: [] });
  const now = await identity();
  expect(now.credentials).toEqual(was.credentials);
  expect(now.revision).toBeGreaterThanOrEqual(was.revision);
  if (seen) await expectMovedOn(servers, seen);
  else expect(now.members).toEqual(was.members);
  await expectFree(servers);
}

test.each(Object.entries(POINTS))(
  'a restore is undone %s, with the writes made after the snapshot',
  async (point, hold) => {
    const { lab, operator } = world;
    const event = await incident(lab, lab.servers[0]);
    const was = await identity();
    const barrier = await hold(lab);
    const id = await startRestore(world, event.snapshot.name);
    await barrier.reached();
    const seen = point === 'in the middle of the rejoin' ? await revisionOf(lab.servers[0]) : undefined;
    // In the last case the run is still open, and the undo ends it.
    if (!seen) {
      const aborted = await operator.cli('abort', id, '--by', 'ana', '--reason', 'the wrong snapshot');
      expect(aborted.stdout).toContain(`Or undo it: requorum run undo -c lab --set operation=`);
      expect(await exists(lab.servers[1], lab.servers[1].path('/etc/requorum/fenced'))).toBe(true);
      await barrier.release();
    }

    const result = await undo();

    expect(result.code, result.text).toBe(0);
    // After the reset, the job that was held goes on and starts the seed.
    await expectUndone(event, was, seen ?? (point === 'after the reset' ? was.revision : undefined));
    await untilState(operator, id, 'aborted', 'failed');
    expect(errorCodes(await operator.cli('resume', id, '--json'))).toEqual(['nothing-to-resume']);
    if (point === 'after the reset') await recordHistory(operator, result.json.id, 'undo');
  },
);

test('a restore whose reset has finished, but whose seed never started, is undone with no second reset', async () => {
  const { lab, operator } = world;
  const [seed] = lab.servers;
  const event = await incident(lab, seed);
  const was = await identity();
  const barrier = await holdJob(seed, 'reset');
  const id = await startRestore(world, event.snapshot.name);
  await barrier.reached();
  await operator.cli('pause', id);
  await barrier.release();
  await untilState(operator, id, 'paused');
  const resets = await resetsOn(seed);

  const result = await undo();

  expect(result.code, result.text).toBe(0);
  await expectUndone(event, was);
  expect(await resetsOn(seed)).toBe(resets);
});

test(
  'after success: it refuses while it could not be right, then goes back and keeps what it displaces',
  { timeout: 600_000 },
  async () => {
    const { lab, operator } = world;
    const [first, second] = lab.servers;
    const event = await incident(lab, first);
    const was = await identity();
    const restored = await operator.restore(lab.clusterFile, { snapshot: event.snapshot.name, seed: 'cp-3' });
    expect(restored.code, restored.text).toBe(0);
    const { operation, id } = restored.json;
    await write(first, 'since-the-restore');
    const untouched = await fingerprint(lab.servers);
    const refused = async (code: string, ...args: string[]) => {
      const result = await undo(...args);
      expect([result.code, errorCodes(result)], result.text).toEqual([4, [code]]);
      return finding(result, code);
    };

    const database = `${second.dataDir}/server/db/requorum-kept/${operation}/wipe-db/etcd/member/snap/db`;
    await second.sh(`mv ${database} ${second.dataDir}/elsewhere`);
    expect(await refused('kept-missing')).toMatchObject({ node: 'cp-2', evidence: [database] });
    await second.sh(`mv ${second.dataDir}/elsewhere ${database}`);

    const added = await first.etcdctl(
      'member',
      'add',
      'cp-9',
      '--learner',
      `--peer-urls=https://${first.address}:2390`,
    );
    await refused('membership-changed');
    await first.etcdctl('member', 'remove', /Member +(\w+) added/.exec(added)![1]);

    await refused('unknown-operation', '--set', 'operation=20200101-000000-abcdef');
    const declined = await operator.cli('run', 'undo', '-c', 'lab', '--json');
    await operator.cli('abort', declined.json.id);
    expect(await fingerprint(lab.servers)).toEqual(untouched);

    const filesOnly = readFileSync(new URL('../../runbooks/undo.yaml', import.meta.url), 'utf8')
      .replace('name: undo', 'name: my-undo')
      .replace(/ {2}- \{ id: reset,.*id: rejoin,.*?\n/s, '');
    const own = await operator.cli('plan', operator.write('my-undo.yaml', filesOnly), '-c', 'lab', '--json');
    expect(errorCodes(own), own.text).toEqual(['revision-goes-back']);
    const seen = await revisionOf(first);

    const result = await undo('--set', `operation=${id}`);

    expect(result.code, result.text).toBe(0);
    await expectUndone(event, was, seen);
    await expectData(lab.servers, lab.servers, { has: [], lacks: ['since-the-restore'] });
    for (const host of lab.servers)
      await host.sh(
        `grep -rqF /test/since-the-restore ${host.dataDir}/server/db/requorum-kept/${result.json.operation}`,
      );
    await refused('later-operation', '--set', `operation=${operation}`);
    await refused('undo-of-undo');
  },
);

test('kept data is listed and purged, but not while its operation is open', async () => {
  const { lab, operator } = world;
  const [first] = lab.servers;
  const kept = (...args: string[]) => operator.cli('kept', ...args, '-c', lab.clusterFile, '--json');
  const onDisk = () =>
    Promise.all(
      lab.servers.map((host) =>
        out(
          host,
          `cd ${host.dataDir}/server; find db/requorum-kept requorum-kept -mindepth 1 -maxdepth 1 2>/dev/null; true`,
        ),
      ),
    );
  const event = await incident(lab, first);
  const barrier = await POINTS['after the reset'](lab);
  const id = await startRestore(world, event.snapshot.name);
  await barrier.reached();
  const { operation } = await operator.status(id);

  const own = (await kept('list')).json.kept.filter((one) => one.operation === operation);
  expect(own).toMatchObject([{ node: 'cp-1', state: 'open' }]);
  expect(own[0].bytes).toBe(1024 * Number(await out(first, `du -sck ${own[0].paths.join(' ')} | tail -1 | cut -f1`)));
  const before = await onDisk();
  for (const args of [[], [operation], [id]]) {
    const refused = await kept('purge', ...args);
    expect([refused.code, errorCodes(refused)]).toEqual([4, ['operation-open']]);
  }
  expect(await onDisk()).toEqual(before);

  await barrier.release();
  expect((await operator.cli('watch', id)).code).toBe(0);
  expect((await kept('purge', operation, '--yes')).json.purged.map(({ node }) => node)).toEqual([
    'cp-1',
    'cp-2',
    'cp-3',
  ]);
  expect((await onDisk()).join()).not.toContain(operation);
  expect(errorCodes(await undo())).toEqual(Array(3).fill('kept-missing'));

  const { spared } = (await kept('purge', '--yes')).json;
  for (const id of new Set<string>(spared.map((one) => one.operation)))
    expect((await kept('purge', id, '--yes')).code).toBe(0);
  expect(await onDisk()).toEqual(['', '', '']);
  expect(await exists(first, event.snapshot.path)).toBe(true);
  await expectData(lab.servers, lab.servers, { has: [event.before], lacks: [event.after] });
});

test('an undo of a run that had stopped nothing only frees the cluster, and is refused once that has changed', async () => {
  const { lab, operator } = world;
  const event = await incident(lab, lab.servers[0]);
  const start = async (...args: string[]) =>
    (await operator.cli('run', ...args, '-c', lab.clusterFile, '--json')).json.id;
  const untouched = await fingerprint(lab.servers);
  await start('restore-snapshot', '--set', 'snapshot=latest');
  expect((await undo()).code).toBe(0);
  await expectFree(lab.servers);
  expect(await fingerprint(lab.servers)).toEqual(untouched);

  const restoring = await start('restore-snapshot', '--set', 'snapshot=latest');
  const undoing = await start('undo');
  const barrier = await POINTS['before the reset'](lab);
  await operator.cli('approve', restoring, '--yes', '--detach');
  await barrier.reached();
  expect(errorCodes(await operator.cli('approve', undoing, '--yes', '--json'))).toEqual(['plan-outdated']);

  await barrier.release();
  expect((await operator.cli('watch', restoring)).code).toBe(0);
  await expectData(lab.servers, lab.servers, { has: [event.before], lacks: [event.after] });
});

/** Restores, starts an undo with cp-1 as its seed, and cuts a server's power while it is at a step. */
async function dieDuringUndo(host, step: string) {
  const { lab, operator } = world;
  const event = await incident(lab, lab.servers[0]);
  const was = await identity();
  expect((await operator.restore(lab.clusterFile, { snapshot: event.snapshot.name })).code).toBe(0);
  const seen = await revisionOf(host);
  const barrier = await holdJob(host, step);
  const { id } = (await undo('--set', 'seed=cp-1', '--set', 'accept=seed-behind', '--detach')).json;
  await barrier.reached();
  await host.powerOff();
  return { event, was, seen, id, rest: lab.servers.filter((one) => one !== host) };
}

test('an undo goes on without a peer that dies, which catches up once it is back', { timeout: 600_000 }, async () => {
  const { lab, operator } = world;
  const { event, was, seen, id, rest } = await dieDuringUndo(lab.servers[2], 'killall');

  const without = await operator.cli('resume', id, '--set', 'fenced=cp-3', '--json');
  expect(without.code, without.text).toBe(0);
  await expectData(rest, rest, { has: [event.before, event.after], lacks: [] });

  await lab.servers[2].powerOn();
  expect(errorCodes(await undo()), 'its claim is no reason to undo once more').toEqual(['undo-of-undo']);
  const result = await operator.cli('resume', '-c', 'lab');
  expect(result.code, result.text).toBe(0);
  await expectUndone(event, was, seen);
});

test("an undo whose seed dies is begun again from another server's old database", { timeout: 900_000 }, async () => {
  const { lab, operator } = world;
  const [first] = lab.servers;
  const { event, was, seen, id, rest } = await dieDuringUndo(first, 'restore');

  const stuck = await operator.cli('resume', id, '--set', 'fenced=cp-1', '--json');
  expect(errorCodes(stuck), stuck.text).toEqual(['seed-fenced']);
  // The run may still be waiting for its seed.
  const { json: blocked } = await operator.cli('watch', id, '--json');
  expect(blocked.next).toMatch(/^requorum run undo -c lab .*--set fenced=cp-1 --set accept=fenced-not-undone$/);
  expect(errorCodes(await undo('--set', 'fenced=cp-1'))).toEqual(['fenced-not-undone']);
  const again = await undo('--set', 'fenced=cp-1', '--set', 'accept=fenced-not-undone');
  expect(again.code, again.text).toBe(0);
  await expectData(rest, rest, { has: [event.before, event.after], lacks: [] });

  await first.powerOn();
  const stale = await operator.cli('resume', '-c', 'lab', '--json');
  expect([errorCodes(stale), stale.json.next], stale.text).toEqual([
    ['stale-claim'],
    'requorum run add-server -c lab --set server=cp-1',
  ]);
  await succeed(world, 'add-server', { server: 'cp-1' });
  await expectUndone(event, was, seen);
});
