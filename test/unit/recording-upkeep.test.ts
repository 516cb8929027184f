// Pruning, and the recorder's activity on a store that runs out of room. The member is made up.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { MockActivityEnvironment } from '@temporalio/testing';
import { DefaultLogger } from '@temporalio/worker';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { storeBase } from '../../activities/recording/base.js';
import { chooseServer } from '../../activities/recording/choose-server.js';
import { prune } from '../../activities/recording/prune.js';
import { record } from '../../activities/recording/record.js';
import { withRecording } from '../../activities/snapshots/recorded/recording.js';
import { openStore } from '../../activities/snapshots/recorded/store.js';
import { Fault } from '../../core/finding.js';
import { NO_WORKER_MS, STORING } from '../../core/recording/workflow.js';
import { at, changeOf, ETCD, newRecording, refusal, second } from './support/recording.js';

vi.mock('../../activities/recording/choose-server.js');
vi.mock('../../activities/snapshots/recorded/store.js', { spy: true });
vi.mock('../../activities/observe/observe.js', () => ({
  askEtcd: (_, { member }, use) => use(member),
  observe: async () => ({ reached: [{}] }),
}));
vi.mock('../../activities/observe/tokens.js', async (original) => ({
  ...(await original()),
  tokensOn: () => [{ password: 'first-token', location: 'cp-1:/token' }],
}));

/** A chain for each ten seconds up to second 60 and revision 22. Only that of second 20 has no base. */
async function sixChains() {
  const world = await newRecording();
  const chains = [];
  for (let n = 0; n < 6; n++) {
    const start = n ? { reason: 'continues', follows: chains.at(-1).id } : {};
    const base = n === 2 ? undefined : [['/n', `${n}`]];
    const chain = await world.chain({ ...start, revision: 10 + 2 * n, seconds: 10 * n, base });
    chain.write(10 * n + 1, ['/n', `${n}.5`]).write(10 * n + 9, ['/n', `${n + 1}`]);
    chains.push(await chain.cut(10 * n + 10).stored());
  }
  const pruneAt = (seconds: number, password = 'first-token') =>
    withRecording(world.context, { cluster: { ...world.cluster, token: world.token(password) }, servers: [] }, (one) =>
      prune(one, 35_000, second(seconds), world.context.signal),
    );
  const left = () =>
    chains.flatMap(({ id }, n) => (readdirSync(world.folder).some((name) => name.startsWith(id)) ? n : []));
  return { ...world, chains, pruneAt, left };
}

describe('pruning', () => {
  const KEYS = ['first-token', 'second-token'];

  test.each(KEYS)('with %s takes whole chains, and none that the oldest time to be kept needs', async (key) => {
    const { keysAt, pruneAt, left } = await sixChains();
    await pruneAt(60, key);
    expect([left(), await keysAt(at(25))]).toEqual([[1, 2, 3, 4, 5], { '/n': '2.5' }]);
  });

  test('takes no more if the clock jumps ahead', async () => {
    const { pruneAt, left } = await sixChains();
    await pruneAt(1e9);
    expect(left()).toEqual([1, 2, 3, 4, 5]);
  });

  const edit = (from: string | RegExp, to: string) => (path: string) =>
    writeFileSync(path, readFileSync(path, 'utf8').replace(from, to));
  const cut = (path: string) => truncateSync(path, 30);

  test.each([
    ['a piece is cut off', '/base-', cut, KEYS],
    ['a piece is missing', '/base-', rmSync, KEYS],
    ['its list is cut off', '.base', cut, KEYS],
    ["its chain's key is altered", '.json', edit('"wrapped": "', '"wrapped": "AAAA'), KEYS],
    ['its checksums are missing', '/SHA256SUMS', rmSync, ['second-token']],
    ['its checksums lack their last line', '/SHA256SUMS', edit(/.*\n$/, ''), ['second-token']],
  ])('takes nothing if, of the base that would be left, %s', async (_, part, harm, keys) => {
    const { folder, chains, pruneAt, left } = await sixChains();
    const name = readdirSync(folder, { recursive: true }).find((one) => one.startsWith(chains[1].id + part));
    harm(`${folder}/${name}`);
    for (const key of keys) {
      const named = { code: 'recording-damaged', message: expect.stringContaining(name) };
      expect([await refusal(pruneAt(60, key)), left()]).toMatchObject([named, [0, 1, 2, 3, 4, 5]]);
    }
  });
});

test("a base's checksums are those that sha256sum checks", async () => {
  const { folder, chain } = await newRecording();
  const { id, files } = await chain({ base: [['/a', 'a']] });
  const said = execFileSync('sha256sum', ['-c', `${id}/SHA256SUMS`], { cwd: folder, env: { PATH: process.env.PATH } });
  expect(String(said)).toBe([`${id}.json`, ...files('base'), `${id}.base`].map((name) => `${name}: OK\n`).join(''));
});

function memberWith(pagesAt = () => [[changeOf(['/n', '6'], 22)]]) {
  const now = async () => ({ askedAt: Date.now(), answeredAt: Date.now(), revision: 22, etcd: ETCD });
  const from = () => ({ [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => undefined) }) });
  const kubeSystem = Buffer.from('k8s\0\x12\x07\x0a\x05\x2a\x03uid');
  return { changes: { now, from, pagesAt, version: () => '3.5.21' }, members: () => [], getBytes: () => kubeSystem };
}

describe('a base that fails leaves nothing behind', () => {
  const large = () => [['/a', '/b'].map((key) => changeOf([key, Buffer.alloc(2 ** 21)], 2))];

  test.each(['base-000002', 'SHA256SUMS', '.base'])('if %s arrives, and the answer does not', async (part) => {
    const { chain, store, folder, context } = await newRecording();
    const { writer, id } = await chain();
    const write = (name: string, bytes: Buffer) =>
      store.write(name, bytes).then(() => name.includes(part) && Promise.reject(new Error('timed out')));
    const storing = storeBase(memberWith(large), { ...store, write }, writer, writer.position, context.signal);
    await expect(storing).rejects.toThrow('timed out');
    expect(readdirSync(folder, { recursive: true }).sort()).toEqual([id, `${id}.json`]);
  });

  test('nor a chain, if it was to be the first', async () => {
    const world = await newRecording();
    const member = memberWith(function* () {
      yield* large();
      throw new Error('required revision has been compacted');
    });
    const { ended } = recorderOn(world, { member });
    await expect(ended).rejects.toThrow('has been compacted');
    expect(readdirSync(world.folder)).toEqual([]);
  });
});

/** Runs the activity at second 60, `waitedMs` after `recording start`. */
function recorderOn(
  world,
  { member = memberWith(), key = 'first-token', keyIs = 'key', keep = '35s', waitedMs = 0, isFull = () => false } = {},
) {
  vi.useFakeTimers({ toFake: ['Date'], now: second(60), shouldAdvanceTime: true });
  const server = { node: { name: 'cp-1' }, member };
  vi.mocked(chooseServer).mockImplementation(async (_, __, stored) => ({ server, continuity: stored && 'continues' }));
  const write = (name: string, bytes: Buffer) =>
    isFull() ? Promise.reject(Fault.of('recording-store', 'no space left', '')) : world.store.write(name, bytes);
  vi.mocked(openStore).mockResolvedValueOnce({ ...world.store, write });

  const [file, said] = [`${world.dir}/prod.yaml`, [] as string[]];
  const recording = { store: world.folder, keep, ...(keyIs === 'key' && { key: world.token(key) }) };
  writeFileSync(file, JSON.stringify({ name: 'prod', servers: ['cp-1'], token: world.token(key), recording }));
  const context = { ...world.context, localFiles: true, progress: (text: string) => said.push(text) };
  const client = { withAbortSignal: (_, work) => work(), withDeadline: async () => undefined };
  const quiet = { client, logger: new DefaultLogger('ERROR') };
  const activity = new MockActivityEnvironment({ scheduledTimestampMs: Date.now() - waitedMs }, quiet);
  const ended = activity.run(record, context, { cluster: 'prod', file });
  onTestFinished(async () => {
    activity.cancel();
    await ended.catch(() => undefined);
    vi.useRealTimers().resetAllMocks();
  });
  const says = (text: string) => Promise.race([ended, vi.waitUntil(() => said.includes(text), 20_000)]);
  return { ended, says };
}

describe('a store that is full', () => {
  test.each([
    ['at a start', {}],
    ['after a change of the key', { key: 'second-token', waitedMs: NO_WORKER_MS }],
  ])('is pruned, and then takes changes again, %s', async (_, how) => {
    const world = await sixChains();
    await recorderOn(world, { ...how, isFull: () => world.left().includes(0) }).says(STORING);
    // The clock runs on, so a slow machine may prune more.
    expect([world.left().includes(0), world.left().at(-1)]).toEqual([false, 5]);
  });

  test('is the answer to a start, if nothing can be pruned', async () => {
    await expect(recorderOn(await newRecording(), { isFull: () => true }).ended).rejects.toThrow('no space left');
  });
});

describe('with no server to follow', () => {
  const down = () => vi.mocked(chooseServer).mockRejectedValueOnce(Fault.of('unreachable', 'no answer', ''));

  test('a start fails, and prunes nothing', async () => {
    const world = await sixChains();
    down();
    await expect(recorderOn(world).ended).rejects.toThrow('no answer');
    expect(world.left()).toHaveLength(6);
  });

  test('a start that nobody waits for any more keeps trying', async () => {
    const world = await newRecording();
    down();
    const { says } = recorderOn(world, { waitedMs: NO_WORKER_MS });
    await says('waiting, since no answer');
    await says(STORING);
    expect(await world.keysAt('revision:22')).toEqual({ '/n': '6' });
  });
});

describe("a token that is not the servers'", () => {
  const how = { key: 'second-token', keyIs: 'token' };

  test('is the answer to a start', async () => {
    await expect(recorderOn(await newRecording(), how).ended).rejects.toThrow('is not the token that the servers have');
  });

  test('is reported by a start that nobody waits for, which stores the changes all the same', async () => {
    const world = await newRecording();
    const { says } = recorderOn(world, { ...how, waitedMs: NO_WORKER_MS });
    await says(`${STORING}, but ${world.token('second-token').file} is not the token that the servers have`);
    world.cluster.token = world.token('second-token');
    expect(await world.keysAt('revision:22')).toEqual({ '/n': '6' });
  });
});

test('a recorder takes the base that the last one owed after a change of the key', async () => {
  const world = await newRecording();
  const first = await world.chain({ revision: 22, seconds: 58, base: [['/n', '6']] });
  await first.cut(59).stored();
  await (await world.chain({ revision: 22, seconds: 59, password: 'second-token' })).cut(60).stored();
  recorderOn(world, { key: 'second-token', keep: '7d' });
  await vi.waitUntil(() => readdirSync(world.folder).filter((name) => name.endsWith('.base')).length > 1, 20_000);
  world.cluster.token = world.token('second-token');
  expect(await world.keysAt('revision:22')).toEqual({ '/n': '6' });
});
