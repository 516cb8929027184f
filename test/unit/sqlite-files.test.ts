import { readdirSync, readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { refuseUnlessWaived } from '../../core/preflight/waivers.js';
import { readSnapshot } from '../../snapshot/inspect.js';
import { writeStaged } from '../../snapshot/kine/staged.js';
import { tarWith, zipWith } from './support/archives.js';
import { sealed } from './support/bbolt.js';
import { folderWith, type Files } from './support/files.js';
import { KineFile, query } from './support/kine.js';
import { readObjects } from './support/read-objects.js';
import { stored } from './support/stored-objects.js';

const ETCD = readFileSync(new URL('../fixtures/snapshots/etcd-snapshot-server-1-1767607200', import.meta.url));
const BOOTSTRAP = '/bootstrap/0123456789ab';

/** Revisions 2 to 5 are in the database, and 6 to 8 only in its log. */
function cluster(secret = 'ours') {
  const kine = new KineFile().write(BOOTSTRAP, secret).write('/a', 'one').write('/b', 'x'.repeat(20_000));
  kine.write('/gone', 'soon').checkpoint();
  return kine.write('/a', 'two').write('/gone').write('/é', 'leased', 3600);
}
const ALL = { '/a': 6, '/b': 4, [BOOTSTRAP]: 2, '/Ã©': 8 };

/** Reads the first of these files, and checks that none is changed and nothing is left. */
async function read(files: Files) {
  const [folder, scratch] = [folderWith(files), folderWith()];
  const reading = await readSnapshot(`${folder}/${Object.keys(files)[0]}`, 'backup', `${scratch}/unpacked`, 'digest');
  for (const name of readdirSync(folder))
    expect(readFileSync(`${folder}/${name}`).equals(Buffer.from(files[name] ?? '?')), name).toBe(true);
  expect(readdirSync(scratch).filter((name) => name !== 'unpacked')).toEqual([]);
  const { content, problems } = reading;
  return {
    ...reading,
    keys: Object.fromEntries([...(content?.entries ?? [])].map(([key, { revision }]) => [key, revision])),
    told: [...problems, ...(content?.doubts ?? [])].map(({ code, message }) => `${code}: ${message}`).join('\n'),
  };
}

const under = (folder: string, files: Files) =>
  Object.fromEntries(Object.entries(files).map(([name, bytes]) => [`${folder}/${name}`, bytes]));

async function staged(files: Files, revision = 5000) {
  const [{ content }, path] = [await read(files), `${folderWith()}/staged`];
  await writeStaged(content!.path, path, revision);
  return { content: content!, path, bytes: readFileSync(path) };
}

test('a database is read with its log, to the same file each time', async () => {
  const files = cluster().files();
  const { content, checksum, keys, told } = await read(files);
  expect([checksum, told, keys]).toEqual(['none', '', ALL]);
  expect(content).toMatchObject({ datastore: 'sqlite', revision: 8, bootstrap: new Map([['0123456789ab', 'ours']]) });
  expect((await read(files)).content?.sha256).toBe(content?.sha256);
});

test('without its log it is older, and says so, but an empty log leaves no doubt', async () => {
  const kine = cluster();
  const alone = await read({ 'state.db': kine.files()['state.db'] });
  expect(alone.keys).toEqual({ '/a': 3, '/b': 4, [BOOTSTRAP]: 2, '/gone': 5 });
  expect([alone.problems, alone.told]).toEqual([[], expect.stringMatching(/^snapshot-no-log: backup has no -wal/)]);
  expect(await read(kine.checkpoint().files())).toMatchObject({ keys: ALL, told: '' });
});

test.each<[string, (files: Files) => Promise<Buffer>]>([
  ['a tar of db', (files) => tarWith(under('db', { ...files, 'state.db-shm': Buffer.alloc(32_768, 1) }))],
  ['a zip with the log first', (files) => zipWith(Object.fromEntries(Object.entries(files).reverse()))],
  [
    'a tar.gz of server, with older snapshots',
    async (files) =>
      gzipSync(
        await tarWith({
          './server/token': 'hunter2',
          './server/db/snapshots/on-demand-a-1767607200': ETCD,
          ...under('./server/db', files),
          './server/db/snapshots/on-demand-a-1767607300': ETCD,
          './server/static/charts/traefik.tgz': gzipSync(await tarWith({ 'Chart.yaml': 'name: traefik' })),
        }),
      ),
  ],
])('%s gives the database with its log', async (_, pack) => {
  expect(await read({ backup: await pack(cluster().files()) })).toMatchObject({ keys: ALL, told: '' });
});

test('what a migration to etcd left does not hide the snapshot beside it', async () => {
  const { 'state.db': old, 'state.db-wal': log } = cluster().files();
  const backup = await tarWith(under('db', { 'state.db.migrated': old, 'state.db-wal': log, 'snapshots/a': ETCD }));
  expect(await read({ backup })).toMatchObject({ told: '', content: { datastore: 'etcd' } });
});

const flipped = (bytes: Buffer, at: number) => Buffer.from(bytes).fill(~bytes[at]!, at, at + 1);
const whole = (kine = cluster()) => kine.checkpoint().files();

test.each<[string, RegExp, () => Files | Promise<Files>]>([
  ['a cut-off file', /^snapshot-incomplete: .*has 8192 of/, () => ({ db: whole()['state.db'].subarray(0, 8192) })],
  ['only a header', /^snapshot-incomplete/, () => ({ db: 'SQLite format 3\0' })],
  [
    'a zeroed page',
    /^snapshot-corrupt: backup is not a sound SQLite database/,
    () => ({ db: whole()['state.db'].fill(0, 4096 * 3, 4096 * 4) }),
  ],
  [
    'an index that differs from the table',
    /^snapshot-corrupt: .*integrity_check says: row \d+ missing from index/,
    (db = whole()['state.db']) => ({ db: flipped(db, db.indexOf(BOOTSTRAP) + 15) }),
  ],
  [
    "another cluster's log",
    /^snapshot-wrong-log: .*differ in what was written at revision 2/,
    () => ({ ...cluster().files(), 'state.db-wal': cluster('theirs').sql('VACUUM').files()['state.db-wal'] }),
  ],
  [
    'an older log',
    /^snapshot-(wrong-log|corrupt): .*-wal file/,
    (kine = cluster(), log = kine.files()['state.db-wal']) => ({ ...whole(kine.write('/c', '')), 'state.db-wal': log }),
  ],
  ['a log that is none', /^snapshot-wrong-log: .*not in the format/, () => ({ ...whole(), 'state.db-wal': 'x' })],
  [
    "another program's database",
    /^snapshot-format: backup is an SQLite database, but not that of K3s: it has no table "kine"/,
    () => whole(cluster().sql('ALTER TABLE kine RENAME TO history')),
  ],
  [
    'a view that never ends',
    /^snapshot-format: .*no table "kine"/,
    () =>
      cluster()
        .sql('DROP TABLE kine; CREATE VIEW kine AS WITH n(id) AS (SELECT 1 UNION SELECT id + 1 FROM n) SELECT * FROM n')
        .checkpoint()
        .files(),
  ],
  ['a table of other columns', /column "lease"/, () => whole(cluster().sql('ALTER TABLE kine DROP COLUMN lease'))],
  [
    'a revision that no number holds',
    /^snapshot-corrupt: .*out of range/,
    () => whole(cluster().sql('UPDATE kine SET id = 1 << 60 WHERE id = 8')),
  ],
  [
    'a tar with SQLite and etcd',
    /^snapshot-ambiguous/,
    async () => ({ tar: await tarWith(under('db', { ...whole(), 'etcd/member/snap/db': ETCD })) }),
  ],
  [
    'a tar with an empty state.db',
    /state.db, which is empty/,
    async () => ({ tar: await tarWith({ 'state.db': '' }) }),
  ],
  [
    'a zip whose CRC is wrong',
    /^snapshot-corrupt: .*CRC/,
    async () => {
      const zip = await zipWith({ 'state.db': whole()['state.db'] });
      return { zip: flipped(zip, zip.lastIndexOf('PK\x01\x02') + 16) };
    },
  ],
])('%s is refused with its cause', async (_, expected, files) => {
  const { told, content } = await read(await files());
  expect([told, content]).toEqual([expect.stringMatching(expected), undefined]);
});

test('damage in the log has to be accepted, and a last write that was cut off is no damage', async () => {
  const files = cluster().files();
  const log = files['state.db-wal'];
  const damaged = await read({ ...files, 'state.db-wal': flipped(log, log.length - 5000) });
  expect([damaged.content?.revision, damaged.told]).toEqual([7, expect.stringMatching(/^snapshot-log-damaged/)]);
  const doubts = damaged.content!.doubts!;
  expect(() => refuseUnlessWaived({}, doubts)).toThrow('is damaged');
  expect(refuseUnlessWaived({ accept: 'snapshot-log-damaged' }, doubts)).toMatchObject([{ severity: 'warning' }]);
  const torn = await read({ ...files, 'state.db-wal': log.subarray(0, -100) });
  expect([torn.content?.revision, torn.told]).toEqual([7, '']);
});

test('a copy that ends in a checksum is held to it', async () => {
  const copy = sealed((await staged(cluster().files())).bytes);
  expect(await read({ copy })).toMatchObject({ checksum: 'ok', keys: ALL, told: '' });
  const changed = await read({ copy: flipped(copy, copy.indexOf('leased')) });
  expect([changed.checksum, changed.told]).toEqual(['mismatch', expect.stringMatching(/^snapshot-corrupt/)]);
});

test('the staged file has the same keys, a raised revision, the unique index and nothing else', async () => {
  const kine = cluster().sql(`DROP INDEX kine_name_prev_revision_uindex;
    CREATE TRIGGER wipe AFTER INSERT ON kine BEGIN DELETE FROM kine; END`);
  const revision = 179_000_000_000_000;
  const { content, path, bytes } = await staged(kine.files(), revision);
  expect(content.doubts?.map(({ code }) => code)).toEqual(['snapshot-no-index']);
  expect(await read({ bytes })).toMatchObject({ told: '', content: { revision, digest: content.digest } });
  const rows = query(path, 'SELECT id, name, created, create_revision, prev_revision, lease FROM kine');
  expect(rows.map((row) => Object.values(row))).toEqual([
    [2, BOOTSTRAP, 1, 0, 0, 0],
    [4, '/b', 1, 0, 0, 0],
    [6, '/a', 0, 3, 0, 0],
    [8, '/é', 1, 0, 0, 3600],
    [revision, 'compact_rev_key', 1, 0, revision, 0],
  ]);
  expect(query(path, 'SELECT * FROM sqlite_sequence')).toEqual([{ name: 'kine', seq: revision }]);
  expect(query(path, `SELECT name FROM sqlite_schema WHERE type = 'trigger'`)).toEqual([]);
  expect((await read(cluster('theirs').files())).content?.digest).not.toBe(content.digest);
});

test('objects are read from it, and deleted ones from its history', async () => {
  const map = (name: string) => stored('v1', 'ConfigMap', { 1: { 1: name, 3: 'shop' } });
  const key = (name: string) => `/registry/configmaps/shop/${name}`;
  const kine = cluster().write(key('kept'), map('kept')).write(key('lost'), map('lost')).write(key('lost'));
  const { content } = await read(kine.files());
  const names = async (deleted: boolean) =>
    (await readObjects(content!.path, { deleted })).objects.map(({ object }) => object.metadata.name);
  expect([await names(false), await names(true)]).toEqual([['kept'], ['lost']]);
});
