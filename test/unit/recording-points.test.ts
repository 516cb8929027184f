import { readdirSync, readFileSync, renameSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { readStatus } from '../../activities/snapshots/recorded/read-status.js';
import { withRecording } from '../../activities/snapshots/recorded/recording.js';
import { parseCluster } from '../../core/cluster/cluster-file.js';
import { fingerprint } from '../../core/cluster/token.js';
import { statusOf } from '../../core/recording/status.js';
import { describePlace, parseSnapshotQuery } from '../../core/snapshots/copies.js';
import { inspectSnapshot } from '../../snapshot/inspect.js';
import { at, newRecording, refusal, second } from './support/recording.js';

/** Revisions 11 to 14, at the seconds 1, 3, 5 and 7, in three segments that reach to second 8. */
async function ordinary() {
  const world = await newRecording();
  const chain = await world.chain({
    base: [
      ['/a', 'old'],
      ['/b', 'a-secret-value'],
    ],
  });
  chain.write(1, ['/a', 'new']).cut(2);
  chain.write(3, ['/c', 'c'], ['/d', '']).write(5, ['/b']).cut(6);
  await chain.write(7, ['/c'], ['/e', 'e']).cut(8).stored();
  return { ...world, first: chain };
}

describe('a point of a recording', () => {
  test.each([
    [at(0), { '/a': 'old', '/b': 'a-secret-value' }],
    [at(2.999), { '/a': 'new', '/b': 'a-secret-value' }],
    [at(3), { '/a': 'new', '/b': 'a-secret-value', '/c': 'c', '/d': '' }],
    ['revision:10', { '/a': 'old', '/b': 'a-secret-value' }],
    ['revision:13', { '/a': 'new', '/c': 'c', '/d': '' }],
    ['revision:latest', { '/a': 'new', '/d': '', '/e': 'e' }],
    ['at:2026-03-01T13:00:08+01:00', { '/a': 'new', '/d': '', '/e': 'e' }],
  ])('%s has whole transactions, and none that came later', async (form, keys) => {
    expect(await (await ordinary()).keysAt(form)).toEqual(keys);
  });

  test('is an ordinary snapshot, at its revision even if that was a deletion, and the same each time', async () => {
    const { withFile, find } = await ordinary();
    const read = () => withFile(at(5), (file) => inspectSnapshot(file, 'it', ''));
    const [one, other] = [await read(), await read()];
    expect(one).toMatchObject({ checksum: 'ok', revision: 13, etcdVersion: '3.5.0', sha256: other.sha256 });
    expect(one.members).toMatchObject([{ id: 'f1e2d3c4b5a69788', name: 'cp-1-0a1b2c3d' }]);
    expect(describePlace((await find(at(5))).place)).toBe('revision:13@1');
    expect((await find('revision:13@1')).createdAt).toBe('2026-03-01T12:00:05.000Z');
  });

  test('outside it, or in a gap, is refused with the nearest that can be had', async () => {
    const { find, chain, keysAt } = await ordinary();
    const later = await chain({ revision: 50, seconds: 600, reason: 'compacted', base: [['/z', 'z']] });
    await later.write(601, ['/y', 'y']).cut(602).stored();

    const nearest = 'at:2026-03-01T12:00:08.000Z (revision:14), or at:2026-03-01T12:10:00.000Z (revision:50)';
    for (const form of [at(9), 'revision:15', 'revision:49'])
      expect(await refusal(find(form))).toMatchObject({
        code: 'not-recorded',
        message: expect.stringContaining('in a gap'),
        remedy: expect.stringContaining(nearest),
      });
    expect((await refusal(find(at(-1)))).remedy).toContain('at:2026-03-01T12:00:00.000Z (revision:10)');
    expect((await refusal(find(at(603)))).remedy).toContain('at:2026-03-01T12:10:02.000Z (revision:51)');
    expect(await keysAt(at(601))).toEqual({ '/y': 'y', '/z': 'z' });
  });

  test('among changes that arrived late is refused, and each time that it offers works', async () => {
    const { find, first, keysAt } = await ordinary();
    first.write([8, 30], ['/f', 'f']).cut();
    await first.write([9, 31], ['/g', 'g']).write(33, ['/h', 'h']).cut(34).stored();

    for (const time of [8.5, 20, 30.5]) {
      const { remedy } = await refusal(find(at(time)));
      expect(remedy).toContain(`${at(8)} (revision:14), or ${at(31.001)} (revision:16)`);
    }
    expect(Object.keys(await keysAt(at(31.001)))).toEqual(['/a', '/d', '/e', '/f', '/g']);
    expect(Object.keys(await keysAt('revision:15'))).toEqual(['/a', '/d', '/e', '/f']);
  });

  test('is not dated by a catch-up that was cut off', async () => {
    const { find, first, chain } = await ordinary();
    await first.write([8, 300], ['/f', 'f']).cut().stored();
    expect(await find('revision:latest')).toMatchObject({ name: 'revision:15', createdAt: at(8).slice(3) });

    const next = await chain({ revision: 15, seconds: 8 });
    next.writer.position = first.writer.position;
    await next.cut(301).stored();
    expect((await refusal(find(at(100)))).message).toContain('reached the recorder late');
    expect((await find(at(301))).name).toBe('revision:15');
  });

  test('of an earlier timeline can still be had, and a revision that two have has to name one', async () => {
    const { find, chain, keysAt } = await ordinary();
    const next = await chain({ revision: 11, seconds: 60, timeline: 2, reason: 'timeline', base: [['/a', 'new']] });
    await next.write(61, ['/other', 'history']).cut(62).stored();

    expect((await refusal(find('revision:12'))).remedy).toBe('Say which: revision:12@1 or revision:12@2.');
    expect((await find(at(3))).name).toBe('revision:12@1');
    expect(await keysAt('revision:12@2')).toEqual({ '/a': 'new', '/other': 'history' });
    expect(await keysAt('revision:14')).toEqual({ '/a': 'new', '/d': '', '/e': 'e' });
    expect((await refusal(find(at(30)))).message).toContain('between two timelines');
    expect((await refusal(find('revision:12@3'))).remedy).toBe('It has 1 and 2.');
  });

  test('is in a gap if a restore followed days with no recorder', async () => {
    const { find, chain } = await ordinary();
    const next = await chain({ revision: 90, seconds: 3 * 86_400, timeline: 2, reason: 'timeline', base: [] });
    await next.cut(3 * 86_400 + 2).stored();
    expect((await refusal(find(at(86_400)))).message).toContain(
      'in a gap of the recording: the cluster was down or no recorder ran',
    );
  });

  test('takes each revision once where two recorders overlap, and is refused where they disagree', async () => {
    const { chain, keysAt } = await ordinary();
    const other = await chain({ revision: 12, seconds: 3 });
    await other.write(5, ['/b']).write(7, ['/c'], ['/e', 'e']).write(9, ['/b', 'again']).cut(10).stored();
    expect(await keysAt('revision:15')).toEqual({ '/a': 'new', '/b': 'again', '/d': '', '/e': 'e' });

    await (await chain({ revision: 13, seconds: 5 })).write(7, ['/e', 'another']).cut().stored();
    expect((await refusal(keysAt('revision:15'))).message).toMatch(/disagree about revision 14$/);
    expect(await keysAt('revision:13')).toEqual({ '/a': 'new', '/c': 'c', '/d': '' });
  });

  test.each([
    ['at:2026-03-01T14:30', 'has no time zone'],
    ['at:2026-03-01', 'has no time zone'],
    ['at:2026-02-30T14:30Z', 'has no usable time'],
    ['at:', 'has no usable time'],
    ['revision:-1', 'has no revision'],
    ['revision:1e3', 'has no revision'],
  ])('%s is refused', (form, why) => expect(() => parseSnapshotQuery(form, [], 0)).toThrow(why));
});

describe('damage is named', () => {
  const flip = (path: string) =>
    writeFileSync(
      path,
      readFileSync(path).map((byte, n) => (n === 40 ? byte ^ 1 : byte)),
    );
  const harms = {
    'is cut off': (path: string) => truncateSync(path, statSync(path).size - 1),
    'is empty': (path: string) => truncateSync(path, 0),
    'has one bit changed': flip,
  };

  test.each(Object.entries(harms))('in a segment that %s, and earlier points still work', async (_, harm) => {
    const { folder, first, keysAt } = await ordinary();
    const name = first.files('changes')[1];
    harm(`${folder}/${name}`);
    expect(await refusal(keysAt('revision:14'))).toMatchObject({
      code: 'recording-damaged',
      message: `${name} is cut off, or has been altered`,
    });
    expect(await keysAt('revision:11')).toEqual({ '/a': 'new', '/b': 'a-secret-value' });
  });

  test('in a segment that is missing', async () => {
    const { folder, first, keysAt, context, cluster } = await ordinary();
    const [before, name, after] = first.files('changes');
    rmSync(`${folder}/${name}`);
    expect((await refusal(keysAt('revision:14'))).message).toBe(
      `the segment after ${before} is missing, with revisions 12 to 13`,
    );
    expect((await refusal(keysAt(at(4)))).message).toContain(`the segment after ${before} is missing`);
    const { findings } = await readStatus(context, cluster, 'prod');
    expect(findings[0].message).toBe(`the segment before ${after} is missing`);
  });

  test('in a segment that has been given other times, or a record that has been edited', async () => {
    const { folder, first, keysAt } = await ordinary();
    const name = first.files('changes')[2];
    renameSync(`${folder}/${name}`, `${folder}/${name.replace(String(second(8)), String(second(99)))}`);
    expect((await refusal(keysAt(at(50)))).message).toContain('has been altered');

    const record = `${folder}/${first.id}.json`;
    writeFileSync(record, readFileSync(record, 'utf8').replace('"timeline": 1', '"timeline": 2'));
    expect((await refusal(keysAt('revision:11'))).message).toBe(`${first.id}.json has been altered`);
    writeFileSync(record, readFileSync(record, 'utf8').replace('"version": 1', '"version": 2'));
    expect((await refusal(keysAt('revision:11'))).remedy).toBe('Upgrade requorum.');
  });

  test('where it hides the newest chain, and an older point does not take the place of the newest', async () => {
    const { folder, first, chain, find } = await ordinary();
    const latest = () => refusal(find('revision:latest'));
    await (await chain({ revision: 14, seconds: 8 })).write(9, ['/f', 'f']).cut().stored();
    rmSync(`${folder}/${first.files('changes')[2]}`);
    expect(await latest()).toMatchObject({
      message: expect.stringContaining('the segments up to revision 14'),
      remedy: expect.stringContaining('the newest point is revision:13, of 2026-03-01T12:00:06.000Z'),
    });
    await expect(find(at(9))).rejects.toThrow('the segments up to revision 14');

    const next = await chain({ revision: 90, seconds: 60, timeline: 2, reason: 'timeline', base: [] });
    await next.cut(62).stored();
    expect((await find('revision:latest')).name).toBe('revision:90');
    rmSync(`${folder}/${next.id}.base`);
    await expect(find('revision:latest')).rejects.toThrow(`the base ${next.id}.base is missing`);
    truncateSync(`${folder}/${next.id}.json`, 9);
    expect((await latest()).message).toBe(`${next.id}.json is missing, cut off or altered`);
  });

  test('in a base', async () => {
    const { folder, first, keysAt } = await ordinary();
    const [piece] = first.files('base');
    rmSync(`${folder}/${piece}`);
    expect((await refusal(keysAt('revision:14'))).message).toBe(`${piece} is missing`);
    rmSync(`${folder}/${first.id}.base`);
    expect((await refusal(keysAt('revision:14'))).message).toBe(`the base ${first.id}.base is missing`);
  });
});

describe('the store', () => {
  test("shows no key, value or token's fingerprint, and only its owner reads it", async () => {
    const { folder } = await ordinary();
    const paths = readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`);
    const text = paths.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, 'latin1'));
    expect(text).toHaveLength(7);
    for (const secret of ['a-secret-value', fingerprint('first-token'), '\x1f\x8b\x08\x00'])
      expect(text.join()).not.toContain(secret);
    expect([folder, ...paths].filter((path) => statSync(path).mode & 0o077)).toEqual([]);
  });

  test('after a rotation of the token, an older point names the one that it needs', async () => {
    const { chain, cluster, token, keysAt, first } = await ordinary();
    const start = { revision: 14, seconds: 8, reason: 'continues', follows: first.id };
    const next = await chain({ ...start, password: 'second-token', base: [['/a', 'new']] });
    await next.write(9, ['/z', 'z']).cut(10).stored();

    cluster.token = token('second-token');
    expect(await keysAt('revision:15')).toEqual({ '/a': 'new', '/z': 'z' });
    expect(await refusal(keysAt('revision:12'))).toMatchObject({
      code: 'recording-key',
      message: expect.stringContaining('in first-token.txt from 2026-03-01T12:00:00.000Z to 2026-03-01T12:00:08.000Z'),
    });
    cluster.recording.key = token('first-token');
    expect(Object.keys(await keysAt('revision:12'))).toHaveLength(4);
  });
});

describe("a recording's status", () => {
  test('has its span, lag and gaps, and tells a stop from a recorder that is behind', async () => {
    const { chain, context, source, store } = await ordinary();
    const later = await chain({ revision: 50, seconds: 600, reason: 'compacted', base: [] });
    await later.cut(602).stored();
    const statusAt = (seconds: number) =>
      withRecording(context, source, async ({ chains }) => statusOf(chains, 86_400_000, 'prod', second(seconds)));

    expect(await statusAt(603.5)).toMatchObject({
      ...{ state: 'recording', lagSeconds: 1.5, from: at(0).slice(3), to: at(602).slice(3) },
      gaps: [{ from: at(8).slice(3), to: at(600).slice(3), reason: 'compacted' }],
      findings: [{ code: 'recording-gap' }],
    });
    expect((await statusAt(700)).findings[0]).toMatchObject({ code: 'recording-behind', severity: 'error' });
    await store.write(`${later.id}.stopped`, Buffer.alloc(0));
    expect((await statusAt(603)).state).toBe('stopped');
  });

  test('says so if changes are stored, but no new base is', async () => {
    const { first, context, source } = await ordinary();
    await first.cut(6 * 3600).stored();
    const { findings } = await withRecording(context, source, async ({ chains }) =>
      statusOf(chains, 86_400_000, 'prod', second(6 * 3600)),
    );
    expect(findings).toMatchObject([{ code: 'recording-upkeep', message: expect.stringContaining('is 6h old') }]);
  });

  test('is unknown if the store or the key does not open it', async () => {
    const { context, cluster, token, folder, first } = await ordinary();
    const wrongKey = await readStatus(context, { ...cluster, token: token('second-token') }, 'prod');
    expect(wrongKey).toMatchObject({ state: 'unknown', to: null, findings: [{ code: 'recording-key' }] });
    const notAFolder = { ...cluster, recording: { store: `${folder}/${first.id}.json` } };
    expect(await readStatus(context, notAFolder, 'prod')).toMatchObject({
      state: 'unknown',
      findings: [{ code: 'recording-store' }],
    });
    const noKeys = await readStatus(context, { ...cluster, recording: { store: 's3://backups/changes' } }, 'prod');
    expect(noKeys.findings[0].message).toContain('the cluster file has no "s3"');
  });
});

describe('"recording" in a cluster file', () => {
  const parse = (text: string) =>
    parseCluster(
      { path: 'prod.yaml', text: `name: prod\nservers: [cp-1]\nrecording: ${text}` },
      (path) => `/etc/${path}`,
    ).cluster.recording;

  test('keeps seven days by default, and its paths are relative to the file', () => {
    expect(parse('{ store: changes, key: { file: key } }')).toEqual({
      store: '/etc/changes',
      keep: '7d',
      key: { file: '/etc/key' },
    });
    expect(parse('{ store: S3://backups/Prod/, keep: 36h }')).toMatchObject({
      store: 's3://backups/Prod/',
      keep: '36h',
    });
  });

  test.each([
    ['{ store: "gs://backups" }', 'must be s3://BUCKET/FOLDER'],
    ['{ store: "s3:/backups" }', 'must be s3://BUCKET/FOLDER'],
    ['{ store: " " }', 'must be s3://BUCKET/FOLDER'],
    ['{ store: changes, keep: 0d }', 'must be 10s or more'],
    ['{ store: changes, keep: a week }', 'must be a duration'],
    ['{ store: changes, key: hunter2 }', 'never inline'],
  ])('%s is refused', (text, why) => expect(() => parse(text)).toThrow(why));
});
