import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Catalog } from '../../activities/catalog.js';
import { Proofs } from '../../activities/fleet/proofs.js';
import { Turns } from '../../activities/fleet/turns.js';
import { error, warning } from '../../core/finding.js';
import { fleetCells, fleetDocument, fleetVerdict } from '../../core/fleet/document.js';
import { maxAgeOf } from '../../core/fleet/findings.js';
import { healthOf } from '../../core/fleet/health.js';
import { lastDrills, rowOf, unknownCluster, type ClusterState } from '../../core/fleet/row.js';
import { toHtml } from '../../core/report/html.js';
import { FleetWatch, intervalOf } from '../../worker/fleet-watch.js';
import { folderWith, refusal } from './support/files.js';
import { DOWN, server } from './support/nodes.js';

const NO_RUNS = { open: [], drills: [], findings: [] };
const fine = (name = 'prod', change: Partial<ClusterState> = {}): ClusterState => ({
  ...unknownCluster(name, '', [], Date.now()),
  ...{ health: { state: 'serving', summary: '' }, restorable: true, dataAgeSeconds: 7200 },
  ...change,
});

describe('health', () => {
  const down = (n: number) => ({ ...server(n), ...DOWN });
  const mute = (n: number) => ({ ...server(n), etcd: { silent: 'no forwarding' } });
  const alone = (n: number) => server(n, { members: [server(n).etcd.members[n - 1]] });
  const sqlite = (n: number) => ({ ...server(n, { id: '', members: null }), database: 'sqlite' });
  test.each([
    ['serving', 'its server', [sqlite(1)], []],
    ['down', 'no server serves', [{ ...sqlite(1), ...DOWN }], []],
    ['unknown', 'answers on cp-1', [{ ...sqlite(1), ...DOWN, service: server(1).service }], []],
    ['degraded', 'cp-3 does not', [server(1), server(2), sqlite(3)], []],
    ['serving', 'all 3', [server(1), server(2), server(3)], []],
    ['degraded', 'cp-3 does not', [server(1), server(2), down(3)], []],
    ['degraded', 'cp-3 does not', [server(1), server(2), { ...server(3), service: DOWN.service }], []],
    ['degraded', 'NOSPACE', [server(1), server(2), server(3, { errors: ['memberID:1 alarm:NOSPACE'] })], []],
    ['degraded', 'more than one cluster', [alone(1), alone(2)], []],
    ['down', 'no server serves', [server(1, { serving: false }), down(2), down(3)], []],
    ['unknown', 'cp-3 could not be seen', [server(1), server(2)], ['cp-3']],
    ['unknown', '1 member that the cluster file lacks', [server(1), server(2)], []],
    ['unknown', 'cp-2 and cp-3 could not be seen', [down(1)], ['cp-2', 'cp-3']],
    ['unknown', 'answers on cp-1, cp-2 and cp-3', [mute(1), mute(2), mute(3)], []],
    ['unknown', 'no server could be examined', [], ['cp-1']],
  ])('is %s: %s', (state, words, servers, silent) => {
    expect(healthOf(servers, silent)).toEqual({ state, summary: expect.stringContaining(words) });
  });
});

test('the limit on age is the strictest of the drills of the latest snapshot', () => {
  const drill = (inputs: object) => ({ runbook: 'drill', inputs });
  const limit = (...schedules: object[]) => maxAgeOf({ schedules } as never);
  expect(limit(drill({ maxAge: 'soon' }), drill({ snapshot: 'before:90d', maxAge: '100d' }))).toBe('25h');
  expect(limit(drill({ maxAge: '8d' }), drill({ maxAge: '36h' }))).toBe('36h');
});

test('a drill that gave way hides no verdict, and runs that could not be asked for are not "never"', () => {
  const endedAt = new Date(Date.now() - 3_600_000).toISOString();
  const drill = (id: string, state: string, cause: string) => ({
    id,
    cluster: 'prod',
    isDrill: true,
    state,
    cause,
    endedAt,
  });
  const drills = lastDrills([drill('b', 'refused', 'gave-way'), drill('a', 'failed', 'snapshot-stale')] as never);
  const cells = (runs: object) => fleetCells(rowOf(fine(), { ...NO_RUNS, ...runs }), Date.now()).slice(3);
  expect(cells({ drills })).toEqual(['2h', 'failed 1h ago', '-']);
  expect(cells({})).toEqual(['2h', 'never', '-']);
  expect(cells({ findings: [warning('not-checked', 'Temporal is down', '')] })).toEqual(['2h', 'unknown', 'unknown']);
});

test.each<Partial<ClusterState>>([
  { restorable: null },
  { restorable: false },
  { health: { state: 'unknown', summary: '' } },
  { findings: [error('snapshot-stale', 'old', '')] },
  { findings: [error('no-offsite-token', 'only there', '')] },
])('a fleet is not fine with %j, and its verdict names the cluster', (change) => {
  const verdictWith = (own: object) => fleetVerdict([fine('one'), fine('two', own)].map((one) => rowOf(one, NO_RUNS)));
  expect(verdictWith({})).toEqual({ isFine: true, verdict: '2 of 2 clusters can be restored.' });
  expect(verdictWith(change)).toEqual({ isFine: false, verdict: expect.stringMatching(/: two\.$/) });
});

test('markup in a name or a finding stays text', () => {
  const name = '"><img src=x>';
  const row = rowOf(unknownCluster(name, name, [error('invalid-file', name, name, { evidence: [name] })], 0), NO_RUNS);
  const page = toHtml(fleetDocument([row], 0, (one) => `/${one}`));
  expect(page).toContain('&#60;img');
  expect(page).not.toContain('<img');
});

test('a proof holds for one state of one object, and a file that cannot be used holds none', () => {
  const path = `${folderWith()}/proofs/prod.json`;
  const proof = { stamp: 'one', provenAt: 'then', problems: [], remarks: [], opens: { abc: true } };
  new Proofs(path).set('s3://b/old', proof, ['s3://b/old']);
  new Proofs(path).set('s3://b/new', proof, ['s3://b/new']);
  const read = (location: string, stamp: string) => new Proofs(path).get(location, stamp);
  expect([read('s3://b/new', 'one'), read('s3://b/new', 'two'), read('s3://b/old', 'one')]).toEqual([
    proof,
    undefined,
    undefined,
  ]);

  const stored = readFileSync(path, 'utf8');
  for (const text of [stored.slice(0, -2), stored.replace('"version":1', '"version":2'), stored.replace('true', '1')]) {
    writeFileSync(path, text);
    expect(read('s3://b/new', 'one')).toBeUndefined();
  }
});

describe('turns', () => {
  test('are not held by hosts that never answer', async () => {
    const turns = new Turns(2, 10);
    for (let dead = 0; dead < 5; dead++) void turns.take(() => new Promise(() => {}), Boolean);
    expect(await turns.take(() => Promise.resolve('up'), Boolean)).toBe('up');
  });

  test('are kept where every answer is slow, so that the load does not grow', async () => {
    const turns = new Turns(1, 1);
    await turns.take(() => sleep(1000, true), Boolean);
    let [running, most] = [0, 0];
    const work = async () => {
      most = Math.max(most, ++running);
      await sleep(30);
      running--;
    };
    await Promise.all([1, 2, 3].map(() => turns.take(work, Boolean)));
    expect(most).toBe(1);
  });
});

describe("a worker's checks", () => {
  const MINUTE = 60_000;
  function watch(check: (name: string) => Promise<ClusterState>) {
    vi.useFakeTimers();
    const catalog = new Catalog({ cluster: [folderWith({ 'a.yaml': '', 'b.yaml': '' })], runbook: [] });
    const asked: string[] = [];
    const fleet = new FleetWatch({ catalog } as never, 5 * MINUTE, (_, { name }) => (asked.push(name), check(name)));
    onTestFinished(() => void (fleet.stop(), vi.useRealTimers()));
    return { fleet, count: (name: string) => asked.filter((one) => one === name).length };
  }

  test('go on beside one that hangs, whose last answer is soon no longer believed', async () => {
    let hangs = false;
    const { fleet, count } = watch((name) =>
      hangs && name === 'a' ? new Promise(() => {}) : Promise.resolve(fine(name)),
    );
    await vi.advanceTimersByTimeAsync(MINUTE);
    expect(fleet.stateOf('a')?.restorable).toBe(true);
    hangs = true;
    await vi.advanceTimersByTimeAsync(20 * MINUTE);
    expect([fleet.stateOf('a'), fleet.stateOf('b')?.restorable, count('a'), count('b')]).toEqual([
      undefined,
      true,
      2,
      5,
    ]);
  });

  test('do not lock an account by trying a wrong sudo password again and again', async () => {
    const findings = [error('sudo-password', 'refused', '')];
    const { count } = watch((name) => Promise.resolve(fine(name, name === 'a' ? { findings } : {})));
    await vi.advanceTimersByTimeAsync(31 * MINUTE);
    expect([count('a'), count('b')]).toEqual([3, 7]);
  });

  test.each(['0s', '5', '30d'])('are not every %s', (text) => {
    expect(refusal(() => intervalOf(text))).toMatchObject([{ code: 'invalid-input' }]);
  });
});
