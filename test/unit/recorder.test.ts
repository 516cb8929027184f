// The recorder against a made-up member, for what a real etcd does too seldom to wait for.
import { afterEach, describe, expect, test, vi } from 'vitest';
import { chooseServer, continuityWith } from '../../activities/recording/choose-server.js';
import { follow } from '../../activities/recording/follow.js';
import { Leases } from '../../activities/recording/leases.js';
import { Outbox } from '../../activities/recording/outbox.js';
import { requireSameCluster } from '../../activities/recording/stored-end.js';
import { samplesAfter } from '../../activities/recording/writer.js';
import { Session } from '../../activities/session.js';
import { Fault } from '../../core/finding.js';
import { ChangeClock } from '../../core/recording/clock.js';
import { needsBase } from '../../core/recording/continuity.js';
import { nodeOf } from './support/hosts.js';
import { changeOf, ETCD, newRecording } from './support/recording.js';

afterEach(() => void vi.useRealTimers());

const answer = (revision: number, etcd = ETCD) => ({ askedAt: Date.now(), answeredAt: Date.now(), revision, etcd });

describe('following a watch', () => {
  /** The watch gives `batches`, and then stays open and silent. */
  async function following(batches: number[][], member = {}) {
    const world = await newRecording();
    const { writer } = await world.chain({ base: [] });
    const etcd = {
      now: async () => answer(batches.flat().at(-1) ?? 10),
      isCompacted: async () => false,
      async *from() {
        for (const batch of batches) yield batch.map((revision) => changeOf([`/${revision}`, 'x'], revision));
        await new Promise(() => undefined);
      },
      ...member,
    };
    const ended = follow(etcd, { outbox: world.outbox, writer: () => writer, afterSegment() {} }, world.context.signal);
    return { writer, ended };
  }

  test('a revision that etcd leaves out ends it, and nothing after the hole is stored', async () => {
    const { writer, ended } = await following([[11], [13]]);
    await expect(ended).rejects.toThrow('its watch went from revision 11 to 13');
    expect(writer.position.revision).toBe(11);
  });

  test('a catch-up from the very revision of a compaction is not believed', async () => {
    const { writer, ended } = await following([[11, 12]], { isCompacted: async (revision: number) => revision < 11 });
    await expect(ended).rejects.toThrow('compacted at revision 11');
    expect(writer.position.revision).toBe(10);
  });

  test('a watch that stays silent while the revision moves on ends it', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const now = async () => (vi.setSystemTime(Date.now() + 20_000), answer(12));
    await expect((await following([], { now })).ended).rejects.toThrow('fallen silent');
  });

  test('a member that loses its leader, or whose revision goes back, ends it', async () => {
    const now = () => Promise.reject(new Error('etcdserver: no leader'));
    await expect((await following([], { now })).ended).rejects.toThrow('no leader');
    await expect((await following([], { now: async () => answer(5) })).ended).rejects.toThrow('gone back');
  });
});

test('a change has a time if the answers around it are close, and otherwise a range', () => {
  const clock = new ChangeClock(1000);
  clock.note({ askedAt: 9000, answeredAt: 9010, revision: 12 });
  clock.note({ askedAt: 9500, answeredAt: 9510, revision: 13 });
  expect(clock.completeUntil(10)).toBe(1000);
  expect(clock.timeOf(11, 60_000)).toEqual({ earliest: 1000, time: 9010 });
  // It too arrives a minute late, but two answers say when it was made.
  expect(clock.timeOf(13, 60_000)).toEqual({ earliest: 0, time: 9510 });
  expect(clock.timeOf(14, 60_000)).toEqual({ earliest: 9500, time: 60_000 });
});

describe('whether a member continues what is stored', () => {
  async function judge(revision: number, keys: object | 'compacted', etcd = ETCD) {
    const chain = await (await newRecording()).chain({ base: [] });
    await chain.write(1, ['/kept', 'x']).write(1, ['/gone']).cut().stored();
    const keyAt = async (key: Buffer) =>
      keys === 'compacted' ? undefined : keys[`${key}`] ? changeOf([`${key}`, keys[`${key}`]], 11) : null;
    const member = { now: async () => answer(revision, etcd), isCompacted: async () => keys === 'compacted', keyAt };
    return continuityWith(member, { ...chain.writer.position, time: Date.now() });
  }

  test.each([
    ['the same keys, after a reset by hand', 'continues', 20, { '/kept': 'x' }, { ...ETCD, clusterId: '2' }],
    ['a lower revision', 'timeline', 11, { '/kept': 'x' }, ETCD],
    ['the same cluster id and revision, but another value', 'timeline', 20, { '/kept': 'y' }, ETCD],
    ['a key that was deleted', 'timeline', 20, { '/kept': 'x', '/gone': 'x' }, ETCD],
    ['a compaction', 'compacted', 900, 'compacted', ETCD],
    ['a raised revision', 'timeline', 1e14, 'compacted', ETCD],
    ['a compaction after a restore by hand', 'timeline', 900, 'compacted', { ...ETCD, term: 1 }],
  ])('%s: %s', async (_, expected, revision, keys, etcd) => expect(await judge(revision, keys, etcd)).toBe(expected));
});

test('the samples are the last keys that were written and deleted, in whatever order a base has them', () => {
  const puts = (...revisions: number[]) => revisions.map((revision) => changeOf([`/${revision}`, 'x'], revision));
  const ofBase = samplesAfter(samplesAfter([], puts(9, 2, 8, 7)), puts(3, 1, 5, 4));
  expect(ofBase.map(([, revision]) => revision)).toEqual([3, 4, 5, 7, 8, 9]);
  const later = [['/a'], ['/b'], ['/9'], ['/3', 'y']].map((write, at) => changeOf(write, 10 + at));
  const keys = samplesAfter(ofBase, later).map(([key, revision]) => `${key}@${revision}`);
  expect(keys).toEqual(['/b@0', '/9@0', '/4@4', '/5@5', '/7@7', '/8@8', '/3@13']);
});

test("a store is refused if it has another cluster's recording, or a clone's", () => {
  const end = { chain: { cluster: 'prod', clusterId: 'uid' } };
  expect(() => requireSameCluster(end, 'prod', 'new-uid', false)).toThrow('another cluster of this name');
  expect(() => requireSameCluster(end, 'clone', 'uid', false)).toThrow('another cluster, prod');
  expect(() => requireSameCluster(end, 'renamed', 'uid', true)).not.toThrow();
});

test('a server that refuses the sudo password is left alone, and the others are still tried', async () => {
  const asked: string[] = [];
  const session = Object.assign(new Session(), {
    host: ({ name }) => ({
      run: () => (
        asked.push(name),
        Promise.reject(Fault.of(name === 'cp-2' ? 'sudo-password' : 'unreachable', 'no', ''))
      ),
    }),
  });
  const [cluster, refusals] = [{ nodes: ['cp-1', 'cp-2'].map((name) => nodeOf({ name })) }, new Map()];
  for (let round = 0; round < 2; round++)
    await expect(chooseServer(session, cluster, undefined, refusals)).rejects.toThrow('no\nno');
  expect(asked).toEqual(['cp-1', 'cp-2', 'cp-1']);
});

test('a lease that has ended before it was asked about still gets a time', async () => {
  const leases = new Leases({ leaseSeconds: async (id: string) => (id === '7' ? 3600 : 0) });
  expect(await leases.of([{ lease: '7' }, { lease: '' }, { lease: '8' }])).toEqual({ 7: 3600, 8: 60 });
});

test('a full store delays objects, keeps their order, and bounds what waits for it', async () => {
  const [written, { signal }] = [[] as string[], new AbortController()];
  let isFull = true;
  const write = async (name: string) => (isFull ? Promise.reject(new Error('no space left')) : void written.push(name));
  const outbox = new Outbox(write, signal);
  outbox.add('first', Buffer.alloc(10));
  outbox.add('second', Buffer.alloc(33 * 2 ** 20));
  await vi.waitFor(() => expect(outbox.problem?.message).toBe('no space left'));
  expect(outbox.isFull).toBe(true);
  isFull = false;
  await outbox.stored(signal);
  expect([written, outbox.isFull, outbox.problem]).toEqual([['first', 'second'], false, undefined]);
});

test('a new base is due after two hours, a million changes or a gibibyte', () => {
  const isDue = (since: object, keepMs = 7 * 86_400_000) =>
    needsBase({ time: 7_199_000, sinceBase: { time: 0, changes: 0, bytes: 0, baseBytes: 0, ...since } }, keepMs);
  expect([isDue({}), isDue({ bytes: 2 ** 30, baseBytes: 2 ** 31 })]).toEqual([false, false]);
  expect([
    isDue({ time: -1000 }),
    isDue({ changes: 1e6 }),
    isDue({ bytes: 2 ** 30 }),
    isDue({}, 3_600_000),
  ]).not.toContain(false);
});
