// The commands that read a file by itself: no cluster, no Temporal.
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { Bbolt } from '../../dist/snapshot/bbolt.js';
import { startEtcd } from '../support/etcd.js';
import { errorCodes, Operator } from '../support/operator.js';
import { BboltWriter } from '../unit/support/bbolt.js';

const fixture = (name: string) => fileURLToPath(new URL(`../fixtures/snapshots/${name}`, import.meta.url));
const [FIRST, SECOND] = ['etcd-snapshot-server-1-1767607200', 'on-demand-server-1-1767610800.zip'].map(fixture);

const operator = new Operator();
const snapshots = (...args: string[]) => operator.cli('snapshots', ...args);
afterAll(async () => {
  expect(existsSync(`${operator.home}/service`), 'a Temporal was started').toBe(false);
  await operator.stop();
});

describe('snapshots with known contents', () => {
  test('copy leaves a proven, private file with its own date, or none, and overwrites nothing', async () => {
    const taken = operator.write('taken', 'mine');
    const cut = operator.write('cut', readFileSync(FIRST).subarray(0, -100));
    const results = await Promise.all([
      snapshots('copy', SECOND, 'kept', '--json'),
      snapshots('copy', FIRST, taken, '--json'),
      snapshots('copy', FIRST, 'nowhere/', '--json'),
      snapshots('copy', cut, 'unsound', '--json'),
    ]);
    expect(results.map((result) => [result.code, ...errorCodes(result)])).toEqual([
      [0],
      [2, 'unwritable-file'],
      [2, 'unwritable-file'],
      [1, 'snapshot-incomplete'],
    ]);
    const kept = `${operator.dir}/kept`;
    expect(readFileSync(kept).equals(readFileSync(SECOND))).toBe(true);
    expect([statSync(kept).mode & 0o777, statSync(kept).mtimeMs]).toEqual([0o600, 1767610800_000]);
    expect([readFileSync(taken, 'utf8'), existsSync(`${operator.dir}/unsound`)]).toEqual(['mine', false]);
  });

  test('inspect gives their figures, and tries a token', async () => {
    const token = operator.write('token', `K10${'0'.repeat(64)}::server:example-token\n`);
    const [first, second, wrong] = await Promise.all([
      snapshots('inspect', FIRST, '--token-file', token, '--json'),
      snapshots('inspect', SECOND, '--json'),
      snapshots('inspect', FIRST, '--token-file', operator.write('other', 'another-token'), '--json'),
    ]);
    const both = { usable: true, checksum: 'ok', kubernetesVersions: ['v1.31.4+rke2r1'], alarms: [], findings: [] };
    expect(first.json).toMatchObject({ ...both, token: 'ok', revision: 241, keys: 225 });
    expect(second.json).toMatchObject({ ...both, token: 'unchecked', revision: 256, keys: 223 });
    expect(first.json.nodes).toEqual(['agent-1', 'server-1', 'server-2', 'server-3']);
    // These Nodes record no settings, which is not the same as having none.
    expect(first.json.rebuild).toMatchObject({ install: expect.stringContaining('=v1.31.4+rke2r1 '), settings: null });
    expect([first.code, wrong.code, wrong.json.token, wrong.json.usable]).toEqual([0, 1, 'mismatch', false]);

    const keys = readFileSync(fixture('first.keys.txt'), 'utf8');
    const count = (pattern: RegExp) => keys.match(pattern)!.length;
    expect(first.json.kinds).toContainEqual({
      name: 'Secret',
      count: count(/\/registry\/secrets\//g),
      bytes: expect.any(Number),
    });
    expect(first.json.namespaces).toContainEqual(expect.objectContaining({ name: 'shop', count: count(/\/shop\//g) }));
  });

  test('inspect still reads a file whose checksum is wrong or missing', async () => {
    const bytes = readFileSync(FIRST);
    const missing = await snapshots('inspect', operator.write('db', bytes.subarray(0, -32)), '--json');
    bytes[bytes.length - 1] ^= 1;
    const wrong = await snapshots('inspect', operator.write('flipped', bytes), '--json');
    expect(missing.json).toMatchObject({ usable: false, checksum: 'missing', revision: 241, keys: 225 });
    expect(wrong.json).toMatchObject({ usable: false, checksum: 'mismatch', revision: 241, keys: 225 });
    expect([wrong.code, errorCodes(wrong), errorCodes(missing)]).toEqual([
      1,
      ['snapshot-corrupt'],
      ['snapshot-incomplete'],
    ]);
  });

  test('diff names every key, and tells people by kind and namespace', async () => {
    const [{ json }, { stdout }] = await Promise.all([
      snapshots('diff', FIRST, SECOND, '--json'),
      snapshots('diff', FIRST, SECOND),
    ]);
    const changes = ['added', 'removed', 'changed'].flatMap((change) => json[change].map((key) => `${change} ${key}`));
    expect(changes.sort()).toEqual(readFileSync(fixture('changes.txt'), 'utf8').trim().split('\n').sort());
    expect(stdout).toMatch(/Removed: 5\n +5 ConfigMaps +billing +config-1, config-2/);
    expect(stdout).toMatch(/1 widgets\.example\.com +shop +widget-1/);
  });

  test.each([
    ['cm/billing/config-1', [FIRST]],
    ['Namespace/staging', [SECOND]],
    ['widget/shop/widget-1', [SECOND, FIRST]],
    ['secret/billing/no-such', []],
  ])('find %s', async (object, holders) => {
    const { code, json } = await snapshots('find', object, FIRST, SECOND, '--json');
    expect(json.snapshots.map(({ location }) => location)).toEqual(holders.map((path) => `file://${path}`));
    expect([code, json.newest]).toEqual([holders.length ? 0 : 1, json.snapshots[0] ?? null]);
  });

  test.each([
    [['inspect', 'no-such-file'], /is not a file on this machine[^]*add -c CLUSTER/],
    [['inspect', FIRST, '--token-file', 'no-such-file'], /cannot read the secret/],
    [['diff', FIRST], /Give a second snapshot, or -c CLUSTER/],
    [['find', 'web', FIRST], /KIND\/NAMESPACE\/NAME/],
  ])('%j is bad usage', async (args, message) => {
    expect(await snapshots(...args)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  });
});

describe('generated databases', () => {
  async function etcdFor(snapshot?: string) {
    const etcd = await startEtcd(snapshot);
    onTestFinished(() => etcd.stop());
    return etcd;
  }

  /** Some take overflow pages. There are few distinct ones, so that some writes change nothing. */
  const value = fc
    .constantFrom(0, 1, 100, 100, 100, 100, 900, 900, 5000)
    .map((size) => Buffer.alloc(size, 'hidden-value '));
  const key = fc.nat(2500).map((n) => `/registry/secrets/n${n % 7}/clé-${n}`);
  const transaction = fc.uniqueArray(fc.tuple(key, fc.option(value, { nil: undefined, freq: 4 })), {
    ...{ selector: ([name]) => name, minLength: 60, maxLength: 100 },
  });

  async function relaid(path: string, pageSize: number) {
    const [file, writer, tops] = [await open(path), new BboltWriter(pageSize), {}];
    const database = await Bbolt.open(file);
    for (const bucket of 'alarm auth authRoles authUsers cluster key lease members members_removed meta'.split(' ')) {
      const pairs = [];
      await database.each(bucket, (name, data) => pairs.push([Buffer.from(name), Buffer.from(data)]));
      tops[bucket] = writer.tree(pairs);
    }
    await file.close();
    writeFileSync(`${path}-${pageSize}`, writer.finish(tops));
    return `${path}-${pageSize}`;
  }

  test('inspect and diff agree with etcd after deletions and compactions, and in other page sizes', async () => {
    const etcd = await etcdFor();
    const stages = [];
    const save = () => {
      const path = `${operator.dir}/stage-${stages.length}`;
      etcd.ask('snapshot', 'save', path);
      stages.push({ path, ...etcd.dump() });
    };
    const compact = (back: number) => etcd.ask('compact', '--physical', String(etcd.dump().revision - back));
    const fill = async (seed: number) => {
      for (const changes of fc.sample(fc.noBias(transaction), { seed, numRuns: 40 })) await etcd.write(changes);
      await etcd.write([[`/large/${seed}`, Buffer.alloc(1_200_000, seed)]]);
    };
    const seed = Number(process.env.FUZZ_SEED ?? 1);

    save();
    await fill(seed);
    save();
    await fill(seed + 1);
    compact(20);
    save();
    // The last revision then has no entry left.
    etcd.ask('del', '--prefix', '/registry/secrets/n3/');
    compact(0);
    etcd.ask('defrag');
    save();
    for (const pageSize of [1024, 16_384, 65_536]) {
      const path = await relaid(stages[pageSize === 1024 ? 2 : 3].path, pageSize);
      stages.push({ path, ...(await etcdFor(path)).dump() });
    }

    expect(stages.slice(1).filter(({ values }) => values.size < 1000)).toEqual([]);
    for (const [index, { path, revision, values }] of stages.entries()) {
      const before = stages.at(index - 1);
      const [{ json: facts }, diff] = await Promise.all([
        snapshots('inspect', path, '--json'),
        snapshots('diff', before.path, path, '--json'),
      ]);
      expect(facts, path).toMatchObject({ checksum: 'ok', revision, keys: values.size, token: 'no-bootstrap-data' });
      expect(diff.json, path).toMatchObject({
        added: [...values.keys()].filter((name) => !before.values.has(name)),
        removed: [...before.values.keys()].filter((name) => !values.has(name)),
        changed: [...values.keys()].filter(
          (name) => before.values.has(name) && before.values.get(name) !== values.get(name),
        ),
      });
    }
    await snapshots('diff', stages[1].path, stages[2].path);
    expect(operator.transcript).not.toMatch(/hidden-value|aGlkZGVu/);
  });
});
