// The look before a step and the check after it, on the batches of the shipped restore.
import { readFileSync } from 'node:fs';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { rejoin } from '../../activities/actions/rejoin.js';
import { startService } from '../../activities/actions/start-service.js';
import type { Activity } from '../../activities/steps/activity.js';
import { check } from '../../activities/steps/check.js';
import { readiness } from '../../activities/steps/readiness.js';
import { lookAhead } from '../../activities/steps/sight.js';
import type { EtcdView, SeenNode } from '../../core/host/observation.js';
import type { Receipt } from '../../core/host/state-files.js';
import { required, type Batch, type Operation } from '../../core/plan/plan.js';
import { describeMembers } from '../../core/run/describe.js';
import { DOWN, member, server } from './support/nodes.js';
import { context, resetWorld, world } from './support/observed.js';
import { planOf } from './support/plans.js';

vi.mock('../../activities/observe/observe.js', () => import('./support/observed.js'));
// Fake timers do not reach this module.
vi.mock('node:timers/promises', () => ({
  async setTimeout(ms: number, value: unknown, { signal }: { signal?: AbortSignal } = {}) {
    await new Promise((resolve) => setTimeout(resolve, ms));
    signal?.throwIfAborted();
    return value;
  },
}));

beforeEach(() => {
  resetWorld();
  vi.useFakeTimers();
});
afterEach(() => void vi.useRealTimers());

const plan = planOf(readFileSync(new URL('../../runbooks/restore-snapshot.yaml', import.meta.url), 'utf8'));
const operation = { ...plan.operation, snapshot: { revision: 200 } } as Operation;
const withFenced = { ...operation, fenced: [{ name: 'cp-9', peerEndpoints: [{ host: '192.0.2.19', port: 2380 }] }] };

const TIMEOUT_MS = 30_000;
const batchOf = (id: string, node = 'cp-1'): Batch => ({
  ...required(
    plan.batches.find(({ step, nodes }) => step === id && (!nodes.length || nodes.includes(node))),
    id,
  ),
  timeoutMs: TIMEOUT_MS,
});

const claim = { operation: 'op', owner: 'ana', holder: 'ana', run: 'first' };
const rival = { operation: 'op', owner: 'bo', holder: 'resumed by bo', run: 'second' };
const has = (step: string, ...receipts: Receipt[]) => ({ receipts: { [step]: receipts } });

const up = (n: number, change: Partial<SeenNode> = {}, view: Partial<EtcdView> = {}): SeenNode => ({
  ...server(n, view),
  claim,
  ...change,
});
const down = (n: number, change: Partial<SeenNode> = {}) => up(n, { ...DOWN, hasFence: true, ...change });
const wiped = (n: number) => down(n, { database: 'none', member: null, ...has('wipe-db', 'done', 'verified') });
/** The seed after its first start. */
const alone = (view: Partial<EtcdView> = {}, change: Partial<SeenNode> = {}) =>
  up(1, { ...has('reset', 'verified'), ...change }, { members: [member(1)], ...view });

/** The last round repeats. */
const see = (...rounds: SeenNode[][]) => (world.seen = (round) => rounds[Math.min(round, rounds.length - 1)]);

/** Runs a check to its end, with the clock as fast as it can go. */
async function checked(
  batch: Batch,
  { on = operation, beside = undefined as Activity | undefined, unconfirmed = [] } = {},
) {
  const outcome = check(context, on, batch, beside, unconfirmed);
  await Promise.all([Promise.allSettled([outcome]), vi.runAllTimersAsync()]);
  return outcome;
}

/** Gives the time from now until the cluster was last looked at. */
function stopwatch() {
  const [{ seen }, startedAt] = [world, Date.now()];
  let lookedAt = startedAt;
  world.seen = (round) => {
    lookedAt = Date.now();
    return seen(round);
  };
  return () => lookedAt - startedAt;
}

describe('check', () => {
  test('it waits until every node is as expected, and then leaves a receipt on each', async () => {
    see([down(1), up(2), up(3)], [down(1), down(2), up(3)], [down(1), down(2), down(3)]);

    const { report, findings, earlier } = await checked(batchOf('killall'));

    expect([report.state, findings, earlier, world.rounds]).toEqual(['passed', [], undefined, 3]);
    expect(report.members.map(({ state }) => state)).toEqual(['down', 'down', 'down']);
    expect(world.receipts).toEqual(['cp-1 killall', 'cp-2 killall', 'cp-3 killall']);
  });

  test('an operation that changes nothing needs no claim, and leaves no receipt', async () => {
    see([1, 2, 3].map((n) => down(n, { claim: undefined })));
    const { report } = await checked(batchOf('killall'), { on: { ...operation, changes: false } });
    expect([report.state, world.receipts]).toEqual(['passed', []]);
  });

  test('at its deadline it fails with the node, the condition and the reason, and leaves no receipt', async () => {
    see([down(1), up(2), down(3)]);
    const elapsed = stopwatch();

    await expect(checked(batchOf('killall'))).rejects.toMatchObject({
      findings: [
        {
          code: 'check-failed',
          node: 'cp-2',
          message: 'the check "etcd: down" did not pass within 30s: etcd still runs as process 200',
        },
      ],
      report: { state: 'failed', members: [{ state: 'down' }, { state: 'follower' }, { state: 'down' }] },
    });
    expect(elapsed()).toBeGreaterThan(TIMEOUT_MS);
    expect(world.receipts).toEqual([]);
  });

  test('on SQLite, neither the wait nor the row of a step speaks of etcd', async () => {
    const [one] = operation.nodes;
    const on = { ...operation, datastore: 'sqlite', nodes: [one] } as Operation;
    const batch = { ...batchOf('killall'), nodes: ['cp-1'], checks: [{ condition: 'etcd: down', nodes: ['cp-1'] }] };
    see([up(1, { database: 'sqlite' })], [down(1, { database: 'sqlite' })]);
    const progress = vi.spyOn(context, 'progress');

    expect(describeMembers((await checked(batch, { on })).report)).toBe('SQLite: cp-1 down');
    expect(progress.mock.calls).toEqual([['waiting for cp-1 to close SQLite']]);
    progress.mockRestore();
  });

  test('a server that does not answer is not taken to be down', async () => {
    see([down(1), down(3)]);
    await expect(checked(batchOf('killall'))).rejects.toMatchObject({
      findings: [{ code: 'unreachable', node: 'cp-2' }],
    });
  });

  test('a crash loop fails it long before its deadline, with the words of the log', async () => {
    const crashed = (restarts: number) => ({ state: 'activating', detail: 'auto-restart', restarts, pid: 0 });
    world.seen = (round) => [down(1, { hasFence: false, service: crashed(round) }), down(2), down(3)];
    world.journal = 'level=fatal msg="the disk is on fire"\n';
    const elapsed = stopwatch();

    await expect(checked(batchOf('restart'))).rejects.toMatchObject({
      findings: [
        {
          code: 'crash-loop',
          node: 'cp-1',
          message: expect.stringContaining('rke2-server keeps restarting: 3 times'),
          evidence: expect.arrayContaining([expect.stringContaining('the disk is on fire')]),
        },
      ],
    });
    expect(elapsed()).toBeLessThan(TIMEOUT_MS / 10);
  });

  test("a claim that is lost meanwhile ends it, whatever the new owner's receipts say", async () => {
    const taken = [1, 2, 3].map((n) => down(n, { claim: rival, ...has('killall', 'verified') }));
    see([down(1), up(2), up(3)], taken);
    await expect(checked(batchOf('killall'))).rejects.toMatchObject({
      findings: [{ code: 'locked-out', message: expect.stringContaining('resumed by bo') }],
    });
    expect([world.rounds, world.receipts]).toEqual([2, []]);
  });

  describe('its receipts', () => {
    const ALL = ['cp-1', 'cp-2', 'cp-3'];
    const step = (unconfirmed) => ({ ...context, operation, batch: batchOf('killall'), resumedAt: 0, unconfirmed });
    const STOPPED = [1, 2, 3].map((n) => down(n, has('stop', 'done')));
    async function afterStop(answer: string) {
      see(STOPPED);
      world.answer = answer;
      const { unconfirmed } = await checked(batchOf('stop'));
      world.answer = 'recorded';
      return unconfirmed;
    }

    test('are waited for where the step left no job behind, as a request does not', async () => {
      see([down(1), down(2), down(3)]);
      world.answer = 'held';
      await expect(checked(batchOf('stop'))).rejects.toMatchObject({ findings: [{ code: 'locked-out' }] });
    });

    test('are not waited for after a job on a stopped server', async () => {
      see(STOPPED);
      const silent = { run: () => new Promise(() => undefined) };
      vi.spyOn(context.session, 'host').mockReturnValueOnce(silent);
      const { report, unconfirmed } = await checked(batchOf('stop'));
      expect([report.state, unconfirmed.map(({ node }) => node)]).toEqual(['passed', ALL]);
    });

    test('are written once, if nothing goes wrong', async () => {
      const unconfirmed = await afterStop('recorded');
      await readiness(step(unconfirmed), operation.nodes[0], undefined);
      await checked(batchOf('killall'), { unconfirmed });
      expect(world.receipts.filter((one) => one.endsWith('stop'))).toEqual(ALL.map((name) => `${name} stop`));
    });

    test('that a dead worker did not write are on a server before its next step begins', async () => {
      const unconfirmed = await afterStop('lost');
      context.session.receipts.clear();
      await readiness(step(unconfirmed), operation.nodes[1], undefined);
      expect(world.receipts).toEqual(['cp-2 stop']);
    });

    test('are written by the next check, which passes on those of a silent server', async () => {
      const unconfirmed = await afterStop('lost');
      see([down(1), down(2)]);
      const batch = { ...batchOf('killall'), nodes: ['cp-1'], checks: [] };
      expect((await checked(batch, { unconfirmed })).unconfirmed).toEqual([{ step: 'stop', node: 'cp-3' }]);
      expect(world.receipts).toEqual(['cp-1 stop', 'cp-2 stop', 'cp-1 killall']);
    });

    test("that one server cannot write do not fail the check of another's step", async () => {
      const unconfirmed = (await afterStop('lost')).filter(({ node }) => node === 'cp-3');
      see([down(1, has('reset', 'done')), down(2), down(3)]);
      world.answer = 'lost';
      const outcome = await checked({ ...batchOf('reset'), checks: [] }, { unconfirmed });
      expect([outcome.report.state, outcome.unconfirmed[0]]).toEqual(['passed', { step: 'stop', node: 'cp-3' }]);
    });

    test('keep the next step from beginning, if the host refuses them', async () => {
      const unconfirmed = await afterStop('held');
      world.answer = 'held';
      await expect(readiness(step(unconfirmed), operation.nodes[0], undefined)).rejects.toMatchObject({
        findings: [{ code: 'locked-out' }],
      });
    });
  });

  describe('after jobs that have looked ahead', () => {
    /** The jobs see `then`, and the check would see `now`. */
    async function stateAfter(then: SeenNode[], now: SeenNode[], { waitMs = 0, id = 'killall' } = {}) {
      see(then);
      for (const node of operation.nodes.slice(0, 3)) lookAhead({ ...context, operation, batch: batchOf(id) }, node);
      await vi.advanceTimersByTimeAsync(waitMs);
      see(now);
      return (await checked(batchOf('killall')).catch((thrown) => thrown)).report.state;
    }
    const [stopped, running] = [[1, 2, 3].map((n) => down(n)), [down(1), up(2), down(3)]];

    test('it does not look again at a server that cannot change', async () => {
      expect(await stateAfter(stopped, [])).toBe('passed');
    });

    test.each([
      ['seconds have passed', stopped, { waitMs: 3000 }],
      ["that was another step's look", stopped, { id: 'stop' }],
      ['a server had no fence', [down(1), down(2, { hasFence: false }), down(3)], {}],
    ])('it looks again if %s', async (_, then, options) => {
      expect(await stateAfter(then, running, options)).toBe('failed');
    });

    test('it looks again at once at a server that it waits for', async () => {
      const startedAt = Date.now();
      expect(await stateAfter([down(1), down(2, { etcdProcesses: [200] }), down(3)], stopped)).toBe('passed');
      expect(Date.now() - startedAt).toBeLessThan(1000);
    });
  });

  test('a fenced server that answers fails it at once, though all else holds', async () => {
    see([down(1), down(2), down(3)]);
    world.listening = ['192.0.2.19'];
    await expect(checked(batchOf('killall'), { on: withFenced })).rejects.toMatchObject({
      findings: [{ code: 'fenced-answers', node: 'cp-9' }],
    });
    expect([world.rounds, world.receipts]).toEqual([1, []]);

    world.listening = [];
    expect((await checked(batchOf('killall'), { on: withFenced })).report.state).toBe('passed');
  });

  test('receipts from before pass it, though the servers have moved on', async () => {
    see([1, 2, 3].map((n) => up(n, has('killall', 'verified'))));
    expect(await checked(batchOf('killall'))).toMatchObject({ report: { state: 'passed' }, earlier: true });
    expect(world.receipts).toEqual([]);
  });

  test('only the nodes without such a receipt are judged, and get one', async () => {
    see([up(1, has('killall', 'verified')), down(2), down(3, has('killall', 'done'))]);
    await checked(batchOf('killall'));
    expect(world.receipts).toEqual(['cp-2 killall', 'cp-3 killall']);
  });

  test('no receipt stands in for the last check of the cluster', async () => {
    see([1, 2, 3].map((n) => up(n, has('verify', 'verified'), { leader: null })));
    await expect(checked(batchOf('verify'))).rejects.toThrow('it has no leader');
  });
});

describe('the marker', () => {
  const PUT = 'cp-1 put /requorum/restore op/reset';
  const restart = () => checked(batchOf('restart'), { beside: startService });

  test('the check by itself does not write it', async () => {
    see([alone({ marker: null }), down(2), down(3)]);
    await expect(checked(batchOf('restart'))).rejects.toThrow('it does not serve the restored data');
    expect(world.changes).toEqual([]);
  });

  test('start-service writes it once on a proven sole voter, and the check reads it back', async () => {
    world.seen = () => [alone({ marker: world.changes.includes(PUT) ? 'op/reset' : null }), down(2), down(3)];
    await restart();
    expect([world.changes, world.receipts]).toEqual([[PUT], ['cp-1 restart']]);
  });

  test.each([
    ['still lists the old members', { members: [1, 2, 3].map(member) }, {}, 'etcd: sole-voter'],
    ['has no leader', { leader: null }, {}, 'it has no leader'],
    ['was never proven to be reset', {}, has('reset', 'done'), 'it does not serve the restored data'],
    ["is below the snapshot's revision", { revision: 199 }, {}, 'its database has been replaced'],
  ])('it is not written on a seed that %s', async (_, view, change, reason) => {
    see([alone({ ...view, marker: null }, change), down(2), down(3)]);
    await expect(restart()).rejects.toThrow(reason);
    expect(world.changes).toEqual([]);
  });

  test("it is not written under another's claim", async () => {
    see([alone({ marker: null }, { claim: rival }), down(2), down(3)]);
    await expect(restart()).rejects.toThrow('no longer holds the cluster');
    expect(world.changes).toEqual([]);
  });

  test('if etcd refuses the write, the check gives that as its reason', async () => {
    see([alone({ marker: null }), down(2), down(3)]);
    world.refusal = 'database space exceeded';
    await expect(restart()).rejects.toThrow(
      'the key that marks the restored data cannot be written: database space exceeded',
    );
  });
});

describe('promotion', () => {
  const learner = (n: number) => ({ ...member(n), isLearner: true });
  const joining = (second = learner(2), view: Partial<EtcdView> = {}) => [
    alone({ members: [member(1), second], ...view }),
    up(2, { ...has('wipe-db', 'verified'), etcd: { silent: 'it is a learner' } }),
    wiped(3),
  ];
  const join = (beside?: Activity) => checked(batchOf('rejoin', 'cp-2'), { beside });

  test('the check by itself promotes nobody', async () => {
    see(joining());
    world.learners = [learner(2)];
    await expect(join()).rejects.toThrow('it is still a learner');
    expect(world.changes).toEqual([]);
  });

  test('rejoin promotes its own learner through the seed, and no other', async () => {
    world.seen = () => joining(world.changes.length ? member(2) : learner(2));
    const sameName = { ...learner(9), name: 'cp-2-ffffffff' };
    const sameAddress = { ...learner(2), name: 'other-0a1b2c3d' };
    world.learners = [learner(3), sameName, sameAddress, learner(2)];

    await join(rejoin);

    expect(new Set(world.changes)).toEqual(new Set(['cp-1 promote cp-2-0a1b2c3d']));
    expect(world.receipts).toEqual(['cp-2 rejoin']);
  });

  /** What a person who watches the join reads, without repeats. */
  async function waitsOf(nodes: SeenNode[]) {
    see(nodes);
    const progress = vi.spyOn(context, 'progress');
    await expect(join()).rejects.toThrow();
    const said = [...new Set(progress.mock.calls.flat())];
    progress.mockRestore();
    return said;
  }
  const JOIN = 'waiting for cp-2 to join etcd and catch up with the leader';

  test('a wait says what is happening, and what is seen only once it has become long', async () => {
    expect(await waitsOf(joining())).toEqual([JOIN, `cp-2: it is still a learner; still ${JOIN}`]);
  });

  test('a crash or a silent host shows from the first moment of a wait', async () => {
    const [seed, second, third] = joining();
    const crashed = { ...second, service: { state: 'activating', detail: 'auto-restart', restarts: 1, pid: 0 } };
    expect((await waitsOf([seed, crashed, third]))[0]).toMatch(/^cp-2: rke2-server has exited with an error; still /);
    expect((await waitsOf([seed, third]))[0]).toMatch(/^cp-2: no answer; still waiting/);
  });

  test('a new voter that answers no client yet is shown as starting, but only once it has passed', async () => {
    see(joining(member(2)));
    const { report } = await join();
    expect(describeMembers(report)).toBe('etcd: cp-1 leader, cp-2 starting, cp-3 down');
    expect(report.members[1].state).toBe('unknown');

    see(joining());
    const failed = await join().catch((thrown) => thrown.report);
    expect(describeMembers(failed)).toBe('etcd: cp-1 leader, cp-2 unknown, cp-3 down');
  });

  test('a seed that does not serve is not asked', async () => {
    see(joining(learner(2), { serving: false }));
    world.learners = [learner(2)];
    await expect(join(rejoin)).rejects.toThrow('it is still a learner');
    expect(world.changes).toEqual([]);
  });
});

describe('readiness', () => {
  function ready(id: string, node: string, { on = operation, resumedAt = 0 } = {}) {
    const batch = batchOf(id, node);
    const step = { ...context, operation: on, batch, node, resumedAt, with: batch.with, planned: batch.planned };
    const planned = on.nodes.find(({ name }) => name === node);
    return readiness(step, required(planned, node), async () => ['more evidence']);
  }
  const READY = { node: { name: 'cp-2' } };

  describe('just after a check', () => {
    async function looksOfStart(peers: SeenNode[], change: object = {}, waitMs = 0) {
      see([down(1, { member: 'cp-1-new' }), ...peers]);
      const { sight, unconfirmed } = await checked({
        ...batchOf('reset'),
        checks: [{ condition: 'etcd: down', nodes: ['cp-1'] }],
      });
      vi.advanceTimersByTime(waitMs);
      see([down(1, has('reset', 'verified'))]);
      const step = {
        ...context,
        operation,
        batch: batchOf('restart'),
        resumedAt: 0,
        attempt: 1,
        sight,
        unconfirmed,
        ...change,
      };
      const looks = async () => {
        const before = world.rounds;
        expect(await readiness(step, operation.nodes[0], undefined)).toMatchObject({ node: { name: 'cp-1' } });
        return world.rounds - before;
      };
      return [await looks(), await looks()];
    }

    test('a step goes by what that saw and verified, but only on its first try', async () => {
      expect(await looksOfStart([down(2), down(3)])).toEqual([0, 1]);
    });

    test.each([
      ['another check has come between', { sight: 'other' }, 0],
      ['a person has been waited for', { sight: undefined }, 0],
      ['its activity is tried again', { attempt: 2 }, 0],
      ['seconds have passed', {}, 3000],
    ])('it looks anew if %s', async (_, change, waitMs) => {
      expect(await looksOfStart([down(2), down(3)], change, waitMs)).toEqual([1, 1]);
    });

    test.each([
      ['has no fence', down(2, { hasFence: false })],
      ['runs', up(2, { hasFence: true })],
    ])('it looks anew at a server that %s', async (_, peer) => {
      see([down(1), peer, down(3)]);
      const { sight } = await checked({ ...batchOf('killall'), checks: [] });
      const step = { ...context, operation, batch: batchOf('killall'), resumedAt: 0, attempt: 1, sight };
      await Promise.allSettled([readiness(step, operation.nodes[1], undefined)]);
      expect(world.rounds).toBe(2);
    });
  });

  test('a node whose needs hold is ready', async () => {
    see([alone(), down(2)]);
    expect(await ready('wipe-db', 'cp-2')).toMatchObject(READY);
  });

  test.each([
    ['its etcd still runs', [alone(), down(2, { etcdProcesses: [200] })], 'cp-2: etcd: down'],
    ['it is not fenced', [alone(), down(2, { hasFence: false })], 'cp-2: fence: set'],
    ["the seed's reset was never proven", [down(1), down(2)], 'cp-1: database: current'],
    ['the seed does not answer', [down(2)], 'cp-1: database: current'],
  ])('a wipe has to wait while %s', async (_, nodes, need) => {
    see(nodes);
    await expect(ready('wipe-db', 'cp-2')).rejects.toMatchObject({
      transient: true,
      findings: [
        {
          code: 'needs-unmet',
          node: 'cp-2',
          message: expect.stringContaining(`wipe-db is not safe to run: ${need}`),
          evidence: ['more evidence'],
        },
      ],
    });
  });

  test.each([
    ['unreachable', [alone()], true],
    ['locked-out', [alone({}, { claim: rival }), down(2)], false],
    ['layout-changed', [alone(), down(2, { dataDir: '/elsewhere' })], false],
  ])('it refuses with %s', async (code, nodes, transient) => {
    see(nodes);
    await expect(ready('wipe-db', 'cp-2')).rejects.toMatchObject({ findings: [{ code }], transient });
  });

  test('a fenced server that answers bars a step that disrupts', async () => {
    see([alone(), down(2)]);
    world.listening = ['192.0.2.19'];
    await expect(ready('wipe-db', 'cp-2', { on: withFenced })).rejects.toMatchObject({
      findings: [{ code: 'fenced-answers', node: 'cp-9' }],
    });
  });

  test.each([
    ['wipe-db', 'verified', false],
    ['wipe-db', 'done', false],
    ['wipe-db', 'begun', true],
    ['killall', 'verified', false],
    ['killall', 'done', true],
  ] as const)('whether %s runs again once it is %s', async (step, receipt, again) => {
    see([alone(), down(2, has(step, receipt))]);
    expect((await ready(step, 'cp-2'))?.node.name).toBe(again ? 'cp-2' : undefined);
  });

  test('a finished restart runs again only when a person has resumed', async () => {
    see([alone(), up(4, { role: 'agent', runsEtcd: false, ...has('agents', 'done') })]);
    expect(await ready('agents', 'cp-4')).toBeUndefined();
    expect(await ready('agents', 'cp-4', { resumedAt: 1 })).toMatchObject({ node: { name: 'cp-4' } });
  });

  test("a step that has begun is held to the seed's needs, but no longer to its own node's", async () => {
    const joining = up(2, has('rejoin', 'begun'), { marker: null });
    see([alone(), joining]);
    expect(await ready('rejoin', 'cp-2')).toMatchObject(READY);

    see([alone({ leader: null }), joining]);
    await expect(ready('rejoin', 'cp-2')).rejects.toThrow('cp-1: etcd: voter');
  });

  test('a peer that a person has joined to the restored cluster gets a receipt in place of a wipe', async () => {
    see([alone(), up(2)]);
    expect(await ready('wipe-db', 'cp-2')).toBeUndefined();
    expect(world.receipts).toEqual(['cp-2 wipe-db']);
  });
});
