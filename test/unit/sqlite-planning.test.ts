// K3s on SQLite: what is planned, refused, checked and advised.
import { describe, expect, test } from 'vitest';
import { listKeptFiles } from '../../core/actions/put-back/find-undo.js';
import { openCopy } from '../../core/actions/stage-snapshot/proof.js';
import { CONDITIONS, type ConditionName } from '../../core/conditions/index.js';
import { diagnose } from '../../core/doctor/diagnose.js';
import type { ClusterFacts } from '../../core/doctor/facts.js';
import { verdictOn } from '../../core/doctor/verdict.js';
import { error, isError } from '../../core/finding.js';
import { healthOf } from '../../core/fleet/health.js';
import { plan as planSchema } from '../../core/plan/schema.js';
import { compareDatabases } from '../../core/preflight/observables.js';
import { describePlan, resultName } from '../../core/run/describe.js';
import { snapshotCopy } from '../../core/snapshots/copies.js';
import { DOWN, journalOf, server } from './support/nodes.js';
import {
  AUTHORITY,
  CONTENT,
  NOW,
  outline,
  RecordedCluster,
  refusals,
  SNAPSHOT,
  type NodeState,
} from './support/planning.js';

const LATEST = { snapshot: 'nightly' };

const snapshotOf = (datastore: string) => () => ({
  content: { ...CONTENT, datastore },
  files: { ServerCA: AUTHORITY },
  ...{ problems: [], changesSince: [], lastWrite: 0 },
});

const onSqlite = (state: NodeState = {}, servers = 1) =>
  new RecordedCluster(servers, 0).set({ onSqlite: true, ...state }).answer(openCopy, snapshotOf('sqlite'));

const codes = (plan: () => unknown) => refusals(plan).map(({ code }) => code);
const skipOf = ({ batches }, id: string) => batches.find(({ step }) => step === id).skip;

test.each([
  ['K3s', 'RKE2', onSqlite],
  ['RKE2', 'K3s', () => new RecordedCluster()],
])('the plan of a restore names %s, which was found, and not %s', (found, other, cluster) => {
  const text = describePlan(cluster().plan('restore-snapshot', LATEST)).join('\n');
  expect(text).toContain(`${found} stops on cp-1`);
  expect(text).not.toContain(other);
});

test('a plan names no check of etcd, though its JSON does', () => {
  const plan = onSqlite().plan('restore-snapshot', LATEST);
  const text = describePlan(plan).join('\n');
  expect(text).not.toMatch(/etcd: |only member/);
  expect(text).toMatch(/killall .*\[sqlite: closed\]/);
  expect(text).toMatch(/restart .*service: started, sqlite: serving/);
  expect(JSON.stringify(plan)).toContain('etcd: sole-voter');
});

test.each([
  ['holds', 'sqlite: serving'],
  ['unknown', 'sqlite: serving'],
  ['fails', 'etcd: voter'],
] as const)('where SQLite is seen, a check that %s is called "%s"', (state, name) => {
  const result = { condition: 'etcd: voter', node: 'cp-1', state, detail: '' } as const;
  expect(resultName(result, { state: 'failed', results: [result], members: [], datastore: 'sqlite' })).toBe(name);
});

describe('a restore', () => {
  test.each([{}, { isBlank: true }])('takes the same runbook, on a server with %j', (state) => {
    const prod = onSqlite(state).answer({ question: 'cluster ids' } as never, () => []);
    const plan = prod.plan('restore-snapshot', LATEST);

    expect(outline(plan).join()).toBe('stage cp-1,approve,stop cp-1,killall cp-1,reset cp-1,restart cp-1,verify');
    expect(skipOf(plan, 'rejoin')).toBe('there are no other etcd servers');
    expect(planSchema.parse(plan).operation).toMatchObject({ datastore: 'sqlite', revision: NOW * 100 });
    expect(prod.recheck(plan)).toEqual(plan.fingerprints);
  });

  test.each<[string, () => RecordedCluster, string, string]>([
    [
      'an etcd snapshot',
      () => onSqlite().answer(openCopy, snapshotOf('etcd')),
      'snapshot-other-datastore',
      'nightly is a snapshot of etcd',
    ],
    [
      'an etcd cluster',
      () => new RecordedCluster().answer(openCopy, snapshotOf('sqlite')),
      'snapshot-other-datastore',
      'its data in etcd',
    ],
    ['a blank RKE2', () => onSqlite({ onSqlite: false, isBlank: true }), 'snapshot-other-datastore', 'only K3s'],
    ['two blank servers', () => onSqlite({ isBlank: true }, 2), 'snapshot-other-datastore', 'takes one server'],
    [
      'cluster-init',
      () => onSqlite({ config: 'cluster-init: true' }),
      'would-leave-sqlite',
      '"cluster-init" in /etc/rancher/k3s/config.yaml',
    ],
    [
      'a join address',
      () => onSqlite({ config: 'server: https://192.0.2.9:6443' }),
      'would-leave-sqlite',
      '"server" in',
    ],
    ['no way to the socket', () => onSqlite({ survey: { 'socket-relays': '' } }), 'no-forwarding', "kine's socket"],
    [
      'a linked state.db',
      () => onSqlite({ survey: { links: 'server/db/state.db' } }),
      'data-is-mount',
      'a symbolic link',
    ],
  ])('is refused with %s', (_, cluster, code, words) => {
    expect(refusals(() => cluster().plan('restore-snapshot', LATEST))).toMatchObject([
      { code, message: expect.stringContaining(words) },
    ]);
  });

  test("needs room for kine's vacuum, and is bound by no quota", () => {
    const bytes = 3 * 2 ** 30;
    const withFree = (times: number) => () =>
      onSqlite({ survey: { disk: `/dev/sda1 1 1 ${(bytes * times) / 1024} 50% /` } })
        .answer(openCopy, () => ({
          ...snapshotOf('sqlite')(),
          content: { ...CONTENT, datastore: 'sqlite', bytes, liveBytes: bytes },
        }))
        .plan('restore-snapshot', LATEST);
    expect([codes(withFree(3.5)), codes(withFree(4.5))]).toEqual([['disk-space'], []]);
  });
});

test.each([
  ['add-server', { server: 'cp-2' }, 'migrate-to-etcd'],
  ['remove-server', { server: 'cp-1' }, 'rebuild'],
  ['replace-server', { server: 'cp-1' }, 'rebuild'],
  ['reclaim-space', {}, 'Restart K3s'],
  ['recover-quorum', {}, 'doctor'],
])('%s is refused, with the next step', (runbook, inputs, next) => {
  const prod = onSqlite({}, 2).set({ isBlank: true }, 'cp-2');
  expect(refusals(() => prod.plan(runbook, inputs))).toMatchObject([
    { code: 'sqlite-datastore', node: 'cp-1', remedy: expect.stringContaining(next) },
  ]);
});

test('a stopped server is started, but never into a migration', () => {
  const start =
    (config = '') =>
    () =>
      onSqlite({ seen: DOWN, config }).plan('start-servers', { servers: 'cp-1' });
  expect([codes(start()), codes(start('cluster-init: true'))]).toEqual([[], ['would-leave-sqlite']]);
});

describe('an undo', () => {
  const KEPT = '/data/server/db/requorum-kept/op/reset';
  function after(steps: string[], seen = {}, before: NodeState = {}) {
    const prod = onSqlite(before).answer({ question: 'cluster ids' } as never, () => []);
    const journal = journalOf(['stop stop-service', 'reset cluster-reset', ...steps].map((step) => `op ${step}`));
    return prod
      .remember(prod.plan('restore-snapshot', LATEST))
      .set({ isBlank: false, seen: { ...DOWN, hasFence: true, restoredBy: 'op/reset', journal, ...seen } })
      .answer(listKeptFiles, () => ({ noted: [], present: [`4096 ${KEPT}/state.db`], databases: [] }))
      .answer(compareDatabases, ({ keptIn, datastore }) => ({
        'cp-1':
          keptIn?.['cp-1'] === KEPT && datastore === 'sqlite'
            ? { revision: 300, members: [], bytes: 4096 }
            : { problem: 'it is not the kept one', damaged: false },
      }));
  }
  const STARTED = ['restart start-service'];
  const afterPutBack = (plan) => outline(plan).slice(4).join();

  test('only puts the files back if the restored database has never served', () => {
    const plan = after([]).plan('undo', {}, 'op2');
    expect(afterPutBack(plan)).toBe('start cp-1,verify');
    expect(plan.operation).toMatchObject({ datastore: 'sqlite', undo: { sqlite: ['cp-1'], rebuilds: false } });
  });

  test.each([
    ['it has', STARTED, {}],
    ['a person has lifted the fence', [], { hasFence: false }],
  ])('raises the revision of the old database if %s', (_, steps, seen) => {
    const prod = after(steps, seen);
    const plan = prod.plan('undo', {}, 'op2');
    expect(afterPutBack(plan)).toBe('save cp-1,restore cp-1,restart cp-1,verify');
    expect(skipOf(plan, 'reset')).toBe('SQLite has no members to reset');
    expect(plan.operation.revision).toBeGreaterThan(NOW * 100);
    expect(planSchema.parse(plan).operation.datastore).toBe('sqlite');
    expect(prod.recheck(plan)).toEqual(plan.fingerprints);
  });

  test('is refused before any stop if the old database is damaged, or the server has moved to etcd', () => {
    const damaged = after(STARTED).answer(compareDatabases, () => ({ 'cp-1': { problem: 'torn', damaged: true } }));
    expect(codes(() => damaged.plan('undo', {}, 'op2'))).toEqual(['no-survivor']);
    const moved = after(STARTED, { database: 'etcd', member: 'cp-1-new' });
    expect(codes(() => moved.plan('undo', {}, 'op2'))).toEqual(['membership-changed']);
  });

  test('leaves a server that had no database stopped', () => {
    const plan = after(STARTED, {}, { isBlank: true }).plan('undo', {}, 'op2');
    expect(skipOf(plan, 'start')).toBe('they had no database');
  });
});

const KINE = { ...server(1, { id: '', leader: null, members: null }), database: 'sqlite', member: null };

test.each<[ConditionName, object, object, string]>([
  ['etcd: healthy', {}, {}, 'holds'],
  ['etcd: sole-voter', {}, DOWN, 'unknown'],
  ['etcd: voter', { datastore: undefined }, {}, 'fails'],
  ['etcd: healthy', {}, server(1), 'fails'],
  ['data: identical', {}, {}, 'not-applicable'],
  ['data: marked', { marker: 'op2/restore' }, { etcdProcesses: [], etcdListeners: [] }, 'fails'],
  ['data: marked', { marker: 'op2/reset', snapshot: { revision: 300 } }, { restoredBy: 'op2/reset' }, 'holds'],
  ['data: marked', { marker: 'op2/reset', snapshot: { revision: 301 } }, { restoredBy: 'op2/reset' }, 'fails'],
  ['database: current', {}, { database: 'etcd' }, 'fails'],
  ['data: original', { undo: { members: {}, sqlite: ['cp-1'], undone: ['op'] } }, { restoredBy: 'op/reset' }, 'fails'],
  ['data: original', { undo: { members: {}, sqlite: ['cp-1'], undone: ['op'] } }, { restoredBy: 'op0/reset' }, 'holds'],
])('"%s", wanting %j, of %j', (condition, wanted, change, state) => {
  const node = { ...KINE, ...change };
  const observation = {
    wanted: { datastore: 'sqlite', seed: 'cp-1', members: ['cp-1'], ...wanted },
    nodes: [node],
    probes: {},
  };
  expect(CONDITIONS[condition].test(observation, node).state).toBe(state);
});

describe('the doctor', () => {
  function facts(state: NodeState, examined = {}, file?: object): ClusterFacts {
    const prod = onSqlite(state);
    const quiet = { looping: false, symptoms: [], lastWords: [], overrides: [], nextStart: [] };
    return {
      ...{ cluster: 'prod', at: NOW, agents: [], silent: [], obstacles: [], hashes: {}, answers: {}, operations: [] },
      ...{
        snapshots: [snapshotCopy({ ...SNAPSHOT.place, path: `on-demand-cp-1-${NOW / 1000}` }, 32, new Date(NOW))],
        unlisted: [],
        folder: [],
        databases: file ? { 'cp-1': file } : {},
      },
      servers: prod.survey(prod.cluster.nodes).servers.map((one) => ({ ...one, ...quiet, ...examined })),
    };
  }
  const [SOUND, TORN] = [
    { revision: 300, members: [] },
    { problem: 'page 7 is never used', damaged: true },
  ];
  const LOOPING = { ...DOWN, service: { state: 'activating', detail: 'auto-restart', restarts: 9, pid: 0 } };
  const LOGGED = { symptoms: [error('sqlite-damaged', 'it is damaged', 'Restore it.')] };

  test.each<[string, Parameters<typeof facts>, string[], string?]>([
    ['it serves', [{}], []],
    ['it is stopped', [{ seen: DOWN }, {}, SOUND], ['service-stopped'], 'start-servers'],
    ['it is stopped, and damaged', [{ seen: DOWN }, {}, TORN], ['database-damaged'], 'restore-snapshot'],
    [
      'it restarts, and logs the damage',
      [{ seen: LOOPING }, { looping: true, ...LOGGED }, TORN],
      ['database-damaged'],
      'restore-snapshot',
    ],
    ['it restarts, and the copy may only be torn', [{ seen: LOOPING }, { looping: true }, TORN], ['crash-loop']],
    ['it serves, and logs damage', [{}, LOGGED], ['database-damaged']],
    ['its database is gone', [{ seen: { ...DOWN, database: 'none' } }], ['database-missing'], 'restore-snapshot'],
    ['it runs, and does not answer', [{ seen: { etcd: { silent: 'no answer' } } }, {}, SOUND], ['member-down']],
    ['its next start would migrate', [{ config: 'cluster-init: true' }], ['would-leave-sqlite']],
  ])('where %s', (_, given, errors, runbook) => {
    const { findings, repair } = diagnose(facts(...given));
    expect([findings.filter(isError).map(({ code }) => code), repair?.runbook]).toEqual([errors, runbook]);
  });

  test('and the fleet call one that serves healthy', () => {
    const well = facts({});
    expect(verdictOn(well, diagnose(well).findings)).toMatchObject({ healthy: true, mayFail: 0 });
    expect(healthOf(well.servers, []).state).toBe('serving');
  });
});
