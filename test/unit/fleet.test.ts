import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Catalog } from '../../activities/catalog.js';
import { checkCluster } from '../../activities/fleet/check-fleet.js';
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
import { nodeOf } from './support/hosts.js';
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
  const never = () => new Promise(() => {});
  const after = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms, true));

  /** Six at once. Each host greets after `greetsMs`, and then works for `worksMs`. */
  function hosts() {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const [turns, began] = [new Turns({ count: 6, greetingMs: 100, patienceMs: 2000 }), Date.now()];
    const seen = { working: 0, most: 0, lastMs: 0 };
    const add = (count: number, greetsMs?: number, worksMs?: number, share = 1) => {
      const work = async (onLogin) => {
        onLogin('dialled');
        await (greetsMs ? after(greetsMs) : never());
        onLogin('greeted');
        seen.most = Math.max(seen.most, ++seen.working);
        await (worksMs ? after(worksMs) : never());
        [seen.working, seen.lastMs] = [seen.working - 1, Date.now() - began];
      };
      for (let n = 0; n < count; n++) void turns.take(share, work, () => true);
    };
    return { add, seen };
  }

  test.each([
    ['no other', 0, undefined, 2000],
    ['six that never greet', 6, undefined, 2100],
    ['six that hang after the greeting', 6, 10, 4010],
  ])('twelve hosts that take a second each, behind %s', async (_, count, greetsMs, lastMs) => {
    const { add, seen } = hosts();
    add(count, greetsMs);
    add(12, 10, 990);
    await vi.runAllTimersAsync();
    expect(seen.lastMs).toBe(lastMs);
  });

  test('a host that greets late counts again, and the servers of a cluster share one turn', async () => {
    const { add, seen } = hosts();
    add(400, 150, 1000, 1 / 4);
    await vi.runAllTimersAsync();
    expect(seen.most).toBe(48);
  });

  test('are kept where every answer is slow, so that the load does not grow', async () => {
    const { add, seen } = hosts();
    add(1, 10, 9000);
    await vi.runAllTimersAsync();
    add(30, 10, 9000);
    await vi.runAllTimersAsync();
    expect(seen.most).toBe(6);
  });

  test.each([
    ['servers', (port: number) => ({ port })],
    ['jump hosts', (port: number) => ({ jump: `127.0.0.1:${port}` })],
  ])('sixty silent %s do not keep a cluster behind them waiting', async (_, through) => {
    const sockets: Socket[] = [];
    const listening = async (onSocket: (socket: Socket) => void) => {
      const listener = createServer(onSocket);
      await once(listener.listen(0, '127.0.0.1'), 'listening');
      onTestFinished(() => void listener.close());
      return (listener.address() as AddressInfo).port;
    };
    const silent = await listening((socket) => sockets.push(socket.on('error', () => undefined)));
    const hangsUp = await listening((socket) => socket.destroy());
    const folder = folderWith();
    const tools = { catalog: {} as Catalog, scratch: folder, proofs: folder, signal: new AbortController().signal };
    const check = (port: number) => {
      const nodes = [nodeOf({ host: '127.0.0.1', ssh: through(port) })];
      return checkCluster(tools, { name: 'c', cluster: { name: 'c', disposable: false, nodes }, findings: [] });
    };
    let ended = 0;
    const dead = Array.from({ length: 60 }, () => check(silent).finally(() => ended++));

    const { findings } = await check(hangsUp);

    expect([ended, findings[0].code]).toEqual([0, 'unreachable']);
    const hangUp = setInterval(() => sockets.forEach((socket) => socket.destroy()), 5);
    await Promise.all(dead).finally(() => clearInterval(hangUp));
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
