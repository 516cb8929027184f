// The decisions behind resume and undo.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import type { OperationOnServer } from '../../core/preflight/observables.js';
import { readOperation } from '../../activities/observe/past-operations.js';
import type { Session } from '../../activities/session.js';
import { parseOperations } from '../../core/host/state-files.js';
import { lastDisruption } from '../../core/host/journal.js';
import type { SurveyedServer } from '../../core/host/surveyed-server.js';
import { laterOperations, membershipChanges, missingKeptData } from '../../core/actions/put-back/findings.js';
import { UnitWatch } from '../../core/host/unit-watch.js';
import { error } from '../../core/finding.js';
import { PLAN_VERSION } from '../../core/plan/plan.js';
import { resumedPlan } from '../../core/planner/resumed-plan.js';
import { validateOrder } from '../../core/runbook/order.js';
import { packageFile } from '../../remote/package-files.js';
import { refusal } from './support/files.js';
import { nodeOf } from './support/hosts.js';
import { journalOf, member, server } from './support/nodes.js';
import { parse, planOf } from './support/plans.js';

const shipped = (name: string) => readFileSync(packageFile(`runbooks/${name}.yaml`), 'utf8');
const plan = planOf(shipped('restore-snapshot'));
const surveyed = (n: number, change = {}) =>
  ({ ...server(n), liveMembers: [1, 2, 3].map(member), ...change }) as SurveyedServer;

describe('the journal', () => {
  const after = (...later: string[]) => [surveyed(1, { journal: journalOf(['2 stop stop-service', ...later]) })];

  test.each([
    ['a restore that was only staged', ['3 stage stage-snapshot'], [], '2'],
    ['a line that a power cut tore', ['3 sto'], [], '2'],
    ['a script', ['3 note shell'], ['later-script'], '2'],
    ['a restore from a laptop whose clock is behind', ['1 stop stop-service'], ['later-operation'], '1'],
    ['an action of a later release', ['3 grow add-member'], ['later-operation'], '3'],
  ])('%s', (_, later, codes, last) => {
    expect(laterOperations(after(...later), '2').map(({ code }) => code)).toEqual(codes);
    expect(lastDisruption(after(...later))).toBe(last);
  });
});

describe('undo', () => {
  const FILES_ONLY = shipped('undo').replace(/ {2}- \{ id: reset,.*id: rejoin,.*?\n/s, '');

  test('its last check proves again that the old databases are back, whatever the receipts say', () => {
    const verify = planOf(FILES_ONLY.replace(/ +when: .*\n/, '')).batches.find(({ step }) => step === 'verify');
    expect(verify).toMatchObject({
      conclusive: true,
      checks: expect.arrayContaining([{ condition: 'data: original', nodes: ['cp-1', 'cp-2', 'cp-3'] }]),
    });
  });

  const closed = { outcome: 'succeeded', owner: 'ana', members: [1, 2, 3].map((n) => member(n).name) };
  const all = (change = {}) => [1, 2, 3].map((n) => surveyed(n, change));
  const down = all({ liveMembers: undefined });

  test.each<[string, SurveyedServer[], string[]]>([
    ['nothing changed', all(), []],
    ['the cluster is down', down, []],
    ['a member was removed', all({ liveMembers: [1, 2].map(member) }), ['member cp-3-0a1b2c3d is gone']],
    ['a server was added, and all are down', [...down, surveyed(5, { liveMembers: undefined })], ['cp-5 has joined']],
    [
      'a server was wiped and joined again, and all are down',
      down.with(2, { ...down[2]!, member: 'cp-3-new' }),
      ['member cp-3-new is new'],
    ],
  ])('%s', (_, servers, evidence) => {
    expect(membershipChanges(plan, closed, servers).flatMap((found) => found.evidence)).toEqual(evidence);
  });

  test.each([
    ['it was never moved', member(2).name, [], [], 0],
    ['it is kept', 'old', ['9 /db'], ['old'], 0],
    ['it is cut off', 'old', ['4 /db'], ['old'], 1],
    ["only a later step's is kept", 'old', ['9 /db'], ['halfway'], 1],
  ])('the database: %s', (_, had, present, members, problems) => {
    const noted = present.length ? ['9 /db'] : [];
    const databases = members.map((name) => ({ member: name, folder: '/kept' }));
    expect(missingKeptData(surveyed(2), had, { noted, present, databases })).toHaveLength(problems);
  });

  test.each([
    ['put-back\n    nodes: servers', 'put-back\n    nodes: peers', /leaves servers out/],
    [
      '  - { id: reset,',
      '  - { id: wipe, uses: wipe-db, nodes: peers }\n  - { id: reset,',
      /not the only step that moves/,
    ],
    ['  - { id: save, uses: stage-database, nodes: seed }', '', /not the only step that moves data/],
    ['steps:', 'steps:\n  - { id: early, uses: shell, with: { run: "true" } }', /before anyone approves/],
  ])('validate refuses a runbook with %j changed to %j', (from, to, message) => {
    expect(
      validateOrder(parse(shipped('undo').replace(from, to)))
        .map((found) => found.message)
        .join(),
    ).toMatch(message);
  });
});

describe("another engineer's cluster file", () => {
  const mine = (n: number) => nodeOf({ name: `mine-${n}`, host: `cp-${n}.example.com`, ssh: { user: 'bo' } });
  const circumstances = (present: number[], fenced: number[] = [], silent: number[] = []) => ({
    cluster: { name: 'production', nodes: [...[1, 2, 3].map(mine), plan.operation.nodes[3]!], disposable: false },
    owner: 'bo',
    present: present.map((n) => ({ node: mine(n), seen: server(n) })),
    fenced: fenced.map(mine),
    silent: silent.map((n) => ({ node: mine(n), problem: error('unreachable', '', '') })),
  });

  test('gives the way to the hosts, and the plan keeps its own names', () => {
    const { operation, batches } = resumedPlan(plan, circumstances([3, 2, 1]));
    expect(operation).toMatchObject({ id: 'op', owner: 'bo', cluster: { name: 'production' } });
    expect(operation.nodes[1]).toMatchObject({
      name: 'cp-2',
      runbookRole: 'peer',
      host: 'cp-2.example.com',
      ssh: { user: 'bo' },
    });
    expect(batches).toEqual(plan.batches);
  });

  test('a server that is now fenced leaves every step, and its peer port is watched', () => {
    const { operation, batches } = resumedPlan(plan, circumstances([1, 3], [2]));
    expect(JSON.stringify(batches)).not.toContain('cp-2');
    expect(batches.filter(({ step }) => step === 'rejoin').map(({ nodes }) => nodes)).toEqual([['cp-3']]);
    expect(operation.fenced).toEqual([{ name: 'cp-2', peerEndpoints: [server(2).peerEndpoint], late: true }]);
  });

  test('an undo can go on without its first server', () => {
    const undo = { operation: 'earlier', steps: [], members: {}, harmless: false };
    const { operation } = resumedPlan({ ...plan, operation: { ...plan.operation, undo } }, circumstances([2, 3], [1]));
    expect(operation.nodes.map(({ runbookRole }) => runbookRole)).toEqual(['seed', 'peer', 'agent']);
  });

  test.each([
    ['unreachable', circumstances([1, 3], [], [2])],
    ['server-missing', circumstances([1, 3])],
    ['seed-fenced', circumstances([2, 3], [1])],
  ])('it is refused as %s', (code, given) => {
    expect(refusal(() => resumedPlan(plan, given))).toMatchObject([{ code }]);
  });
});

test.each([
  ['receipts', 'op/format:2', 1],
  ['a plan', 'op/format:1', PLAN_VERSION + 1],
])('%s of a newer format are refused', async (_, listing, version) => {
  const entries = parseOperations(listing).map(
    (record) => ({ ...record, server: { node: nodeOf() } }) as OperationOnServer,
  );
  const session = { host: () => ({ run: async () => JSON.stringify({ version }) }) } as unknown as Session;
  await expect(readOperation(session, entries, 'op')).rejects.toMatchObject({ findings: [{ code: 'newer-format' }] });
});

describe('watching a unit', () => {
  function watched(...rounds: [seconds: number, pid: number, restarts: number, excused?: boolean][]) {
    const watch = new UnitWatch(0, 600_000);
    for (const [seconds, pid, restarts, excused = false] of rounds)
      watch.see(
        { ...server(1), service: { state: pid ? 'active' : 'activating', detail: '', pid, restarts } },
        seconds * 1000,
        excused,
      );
    return watch.isLooping('cp-1') ? 'looping' : watch.isSettling('cp-1') ? 'settling' : 'quiet';
  }

  test('it is believed once it has stayed active, which takes longer after a crash', () => {
    expect(watched([0, 7, 0], [2, 7, 0])).toBe('settling');
    expect(watched([0, 7, 0], [4, 7, 0])).toBe('quiet');
    expect(watched([0, 7, 0], [4, 8, 1], [12, 8, 1])).toBe('settling');
    expect(watched([0, 7, 0], [4, 8, 1], [20, 8, 1])).toBe('quiet');
  });

  test('only restarts during the check count, and not those that the seed is to blame for', () => {
    expect(watched([0, 0, 40], [10, 0, 42])).toBe('quiet');
    expect(watched([0, 0, 40], [15, 9, 43])).toBe('looping');
    expect(watched([0, 0, 40], [1, 0, 0], [16, 0, 3])).toBe('looping');
    expect(watched([0, 0, 0, true], [30, 0, 6, true], [35, 0, 7])).toBe('quiet');
  });
});
