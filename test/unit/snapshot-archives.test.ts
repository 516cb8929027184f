import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { stageSnapshot } from '../../activities/actions/stage-snapshot.js';
import { stagedFile } from '../../core/host/layout.js';
import { parseRecords } from '../../core/host/records.js';
import { chooseCopies, snapshotCopy, type SnapshotPlace } from '../../core/snapshots/copies.js';
import { isRecognised } from '../../core/snapshots/retention.js';
import { isNearlyEmpty } from '../../core/snapshots/storage.js';
import { fetchSnapshot } from '../../activities/snapshots/fetch-snapshot.js';
import { inspectSnapshot, readSnapshot } from '../../snapshot/inspect.js';
import { tarWith, zipWith } from './support/archives.js';
import { folderWith } from './support/files.js';
import { testsUnder } from './support/local-host.js';

// The staging action is called with a step that the test makes, in place of one from an observed node.
vi.mock('../../activities/steps/step.js', () => ({ onHost: (_: unknown, act: unknown) => ({ act }) }));

const fixture = (name: string) => readFileSync(new URL(`../fixtures/snapshots/${name}`, import.meta.url));
const NAME = 'etcd-snapshot-server-1-1767607200';
const PLAIN = fixture(NAME);
const OTHER = fixture('on-demand-server-1-1767610800.zip');
const PADDED = Buffer.concat([gzipSync(PLAIN), Buffer.alloc(300_000)]);
const APPLE_DOUBLE = Buffer.from('\0\x05\x16\x07\0\x02\0\0Mac OS X        ');

type Bytes = () => Buffer | Promise<Buffer>;

async function read(bytes: Buffer) {
  const folder = folderWith({ given: bytes });
  const reading = await readSnapshot(`${folder}/given`, 'nightly', `${folder}/unpacked`, 'digest');
  expect(readdirSync(folder).filter((name) => name !== 'unpacked')).toEqual(['given']);
  return reading;
}

const gzipped = (bytes: Buffer, times: number): Buffer => (times ? gzipped(gzipSync(bytes), times - 1) : bytes);
const binary = (start: string) => Buffer.concat([Buffer.from(start, 'latin1'), Buffer.alloc(5000, 0x90)]);

/** Changes a zip's only entry where its directory describes it. */
async function zipDescribedAs(change: (entry: Buffer) => void) {
  const zip = await zipWith({ db: PLAIN });
  change(zip.subarray(zip.lastIndexOf('PK\x01\x02')));
  return zip;
}

test.each<[string, Bytes]>([
  ['gzip', () => gzipSync(PLAIN)],
  ['gzip in two members', () => Buffer.concat([gzipSync(PLAIN.subarray(0, 99)), gzipSync(PLAIN.subarray(99))])],
  ['a gzip with padding', () => PADDED],
  ['a tar of that', () => tarWith({ 'db.gz': PADDED, token: 'hunter2' })],
  ['tar', () => tarWith({ [NAME]: PLAIN })],
  ['tar.gz', async () => gzipSync(await tarWith({ './': '', './db': PLAIN }))],
  ['a second zip', async () => zipWith({ [`${NAME}.zip`]: await zipWith({ [NAME]: PLAIN }) })],
  ['a zip of a folder', () => zipWith({ [`${NAME}/`]: '', [`${NAME}/db`]: PLAIN })],
  [
    'a zip from a Mac',
    () => zipWith({ [NAME]: PLAIN, '__MACOSX/': '', [`__MACOSX/._${NAME}`]: APPLE_DOUBLE, '.DS_Store': binary('\0') }),
  ],
  ['a tar from a Mac', () => tarWith({ [`._${NAME}`]: APPLE_DOUBLE, [NAME]: PLAIN })],
  [
    'a tar with its metadata, a token and logs',
    () =>
      tarWith({
        [`.metadata/${NAME}`]: '{}',
        'journal.gz': gzipSync(Buffer.alloc(300_000, 'a line\n')),
        [`snapshots/${NAME}`]: PLAIN,
        'token.age': 'age-encryption.org/v1\n',
        'index.html': `<html>${' '.repeat(100_000)}`,
      }),
  ],
  [
    'a zip whose entry is named ../db',
    async () =>
      Buffer.from((await zipWith({ 'up/db': PLAIN })).toString('latin1').replaceAll('up/db', '../db'), 'latin1'),
  ],
  [
    'four layers',
    async () => zipWith({ 'a.tgz': gzipSync(await tarWith({ 'a.zip': await zipWith({ [NAME]: PLAIN }) })) }),
  ],
])('a snapshot in %s reads as the plain one', async (_, bytes) => {
  const [plain, packed] = [await read(PLAIN), await read(await bytes())];
  expect(packed.problems).toEqual([]);
  expect(packed).toEqual({ ...plain, content: { ...plain.content, path: expect.stringMatching(/unpacked$/) } });
});

const POINTER = 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n';

test.each<[string, RegExp, Bytes]>([
  [
    'two snapshots',
    /^snapshot-ambiguous: nightly holds more than one snapshot, among them a and b.zip\/on-demand\S+ \| Unpack/,
    () => tarWith({ a: PLAIN, 'b.zip': OTHER }),
  ],
  ['a second one after a padded gzip', /^snapshot-ambiguous/, () => tarWith({ 'a.gz': PADDED, b: PLAIN })],
  ['a sound and a cut-off one', /^snapshot-ambiguous/, () => zipWith({ old: PLAIN, new: PLAIN.subarray(0, 9000) })],
  [
    'a sound one beside an empty one',
    /^snapshot-corrupt: nightly holds new-1767610800, which is empty/,
    () => zipWith({ [NAME]: PLAIN, 'new-1767610800': '' }),
  ],
  [
    'a sound one beside what may be another',
    /^snapshot-format: nightly holds new.xz, which is compressed with xz/,
    () => tarWith({ old: PLAIN, 'new.xz': binary('\xfd7zXZ\0') }),
  ],
  [
    'an archive of other files',
    /^snapshot-format: nightly holds no snapshot, only token and a b.json \|/,
    async () => gzipSync(await tarWith({ token: 'hunter2', 'a\nb.json': '{}' })),
  ],
  ['an empty zip', /^snapshot-format: nightly is an archive with no files/, () => zipWith({ 'folder/': '' })],
  ['a cut-off gzip', /^snapshot-corrupt: nightly is a cut-off or corrupt gzip/, () => gzipSync(PLAIN).subarray(0, -4)],
  [
    'a cut-off tar',
    /^snapshot-corrupt: nightly is a cut-off or corrupt tar/,
    async () => (await tarWith({ db: PLAIN })).subarray(0, 102_400),
  ],
  [
    'a cut-off tar.gz',
    /^snapshot-corrupt: nightly is a cut-off or corrupt gzip/,
    async () => gzipSync(await tarWith({ db: PLAIN })).subarray(0, 20_000),
  ],
  [
    'a cut-off tar of a zip',
    /^snapshot-corrupt: nightly is a cut-off or corrupt tar/,
    async () => (await tarWith({ 'a.zip': OTHER })).subarray(0, 20_000),
  ],
  [
    'a sound tar of a cut-off zip',
    /^snapshot-corrupt: nightly holds a.zip, which is a cut-off or corrupt zip/,
    () => tarWith({ 'a.zip': OTHER.subarray(0, 20_000) }),
  ],
  [
    'a sound gzip of a cut-off snapshot',
    /^snapshot-incomplete: the snapshot in nightly is cut off/,
    () => gzipSync(PLAIN.subarray(0, 100_000)),
  ],
  [
    'a zip with a password',
    /^snapshot-format: nightly holds db, which is encrypted \| Unzip it with its password/,
    () => zipDescribedAs((entry) => entry.writeUInt16LE(1, 8)),
  ],
  [
    'a zip in Deflate64',
    /^snapshot-format: .* zip's method 9.* \| Unpack/,
    () => zipDescribedAs((entry) => entry.writeUInt16LE(9, 10)),
  ],
  ['five layers', /^snapshot-format: .*more than 4 layers/, () => gzipped(PLAIN, 5)],
  [
    'too many files',
    /^snapshot-format: nightly holds more than 10000 files/,
    async () => Buffer.concat(Array(10_001).fill((await tarWith({ 'folder/': '' })).subarray(0, 512))),
  ],
  [
    'a gzip that unpacks a thousandfold',
    /^snapshot-format: .*zip bomb/,
    () => tarWith({ 'zeros.gz': Buffer.concat(Array(70).fill(gzipSync(Buffer.alloc(2 ** 24)))) }),
  ],
  ['xz', /^snapshot-format: nightly is compressed with xz.* \| .*"xz -d"/, () => binary('\xfd7zXZ\0')],
  ['zstd', /is compressed with zstd.* \| .*"zstd -d"/, () => binary('\x28\xb5\x2f\xfd')],
  ['bzip2', /is compressed with bzip2.* \| .*"bzip2 -d"/, () => binary('BZh91AY&SY')],
  ['7-Zip', /is compressed with 7-Zip/, () => binary('7z\xbc\xaf\x27\x1c')],
  ['OpenPGP', /is encrypted with OpenPGP \| .*"gpg -d"/, () => binary('\x8c\x0d\x04\x09')],
  ['age', /is encrypted with age/, () => binary('age-encryption.org/v1\n')],
  ['OpenSSL', /is encrypted with OpenSSL/, () => binary('Salted__')],
  ["SQLite's log", /is SQLite's write-ahead log.* \| Give state.db/, () => binary('\x37\x7f\x06\x82')],
  ['a login page', /^snapshot-format: nightly is a web page.* \| Download/, () => Buffer.from('\n<!DOCTYPE html><p>')],
  ['a gzipped page', /nightly is a web page/, () => gzipSync('<html><head><title>502 Bad Gateway</title>')],
  [
    "a bucket's refusal",
    /nightly is a storage service's error message \(AccessDenied\)/,
    () => Buffer.from('<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code><Key>hunter2</Key></Error>'),
  ],
  ['a Git LFS pointer', /nightly is a Git LFS pointer.* \| .*git lfs pull/, () => Buffer.from(POINTER)],
  ['one in a zip', /holds repo\/\S+, which is a Git LFS pointer/, () => zipWith({ [`repo/${NAME}`]: POINTER })],
  ["a snapshot's metadata", /nightly is JSON/, () => Buffer.from('{"provisioning-cluster-spec":"hunter2"}')],
  ['the token', /nightly is text/, () => Buffer.from('hunter2\n')],
  [
    "PowerShell's redirection",
    /nightly was saved as UTF-16 text/,
    () => Buffer.from(`\ufeff${PLAIN.toString('latin1')}`, 'utf16le'),
  ],
])('%s is refused with its cause', { timeout: 120_000 }, async (_, expected, bytes) => {
  const { problems, checksum } = await read(await bytes());
  const [told] = problems.map(({ code, message, remedy }) => `${code}: ${message} | ${remedy}`);
  expect(told).toMatch(expected);
  expect(checksum).toBe(told.startsWith('snapshot-incomplete') ? 'missing' : 'unchecked');
  expect(JSON.stringify(problems)).not.toContain('hunter2');
});

test("a failure to write is this machine's trouble, and not the archive's", async () => {
  const folder = folderWith({ given: gzipSync(await tarWith({ db: PLAIN })) });
  const failure = await inspectSnapshot(`${folder}/given`, 'nightly', `${folder}/no/such`).catch((thrown) => thrown);
  expect(failure).toMatchObject({ code: 'ENOENT', syscall: 'open' });
});

describe.each(['.gz', '.tar', '.tgz', '.tar.gz', '.zip.zip'])('a snapshot whose name ends in %s', (ending) => {
  const stored = (name: string) =>
    snapshotCopy({ kind: 'server', node: 'cp-1', path: `/${name}` }, 30_000, new Date('2026-06-01'));
  const packed = stored(`b-1767610800${ending}`);
  const copies = [stored('a-1767607200'), packed, stored('certificates.tar.gz')];

  test('is found by its name and by the time in that', () => {
    expect(packed.createdAt).toBe('2026-01-05T11:00:00.000Z');
    expect(chooseCopies({ kind: 'newest' }, copies)).toEqual([packed]);
    expect(chooseCopies({ kind: 'name', name: 'b-1767610800' }, copies)).toEqual([packed]);
    expect(isNearlyEmpty(packed)).toBe(ending === '.tar');
  });

  test('is never pruned, since a person made it', () => {
    expect(isRecognised(packed)).toBe(false);
  });
});

const onHost = testsUnder('dash');

onHost('a server tells whose a gzipped snapshot is', async ({ host }) => {
  host.write({ plain: PLAIN, 'a.tgz': gzipSync(await tarWith({ db: PLAIN })) });
  const originOf = (name: string) => host.run('origins', { paths: [host.path(name)], tokens: true });
  const [plain, packed] = [await originOf('plain'), await originOf('a.tgz')].map((output) => [
    ...parseRecords(output).values(),
  ]);
  expect(plain).toEqual([expect.stringContaining('/bootstrap/')]);
  expect(packed).toEqual(plain);
});

async function bucketWith(bytes: Buffer) {
  const server = createServer((_, response) => response.end(bytes));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const key = { env: 'KEY' };
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { endpoint, accessKey: key, secretKey: key, via: 'worker' };
}

onHost.for(['file', 'server', 's3'] as const)(
  'from an archive at a place of the kind %s, the seed gets the plain database',
  { timeout: 60_000 },
  async (kind, { host }) => {
    const bytes = gzipSync(await tarWith({ [`._${NAME}`]: APPLE_DOUBLE, [NAME]: PLAIN }));
    host.write({ 'a.tgz': bytes });
    const path = host.path('a.tgz');
    const places = { file: { path }, server: { node: 'cp-1', path }, s3: { bucket: 'backups', key: 'a.tgz' } };
    const copy = snapshotCopy({ kind, ...places[kind] } as SnapshotPlace, bytes.length, new Date());
    const staged = stagedFile(host.path('data'), 'op');
    for (const folder of [dirname(staged), host.path('op/stage')]) mkdirSync(folder, { recursive: true });
    const [node, cluster] = [{ name: 'cp-1' }, { s3: await bucketWith(bytes) }];
    const install = { dataDir: host.path('data'), settings: new Map() };
    const context = {
      scratch: host.path('scratch'),
      progress: () => undefined,
      session: {
        host: () => ({ upload: (from, to) => copyFile(from, to), download: copyFile }),
        secret: () => 'example',
      },
    };
    const {
      sha256,
      bytes: size,
      revision,
    } = await fetchSnapshot(context, { cluster, servers: [{ node, install }] }, copy);

    await stageSnapshot.act({
      ...context,
      node,
      install,
      attempt: 1,
      operation: { id: 'op', cluster, nodes: [], revision: 9000, snapshot: { ...copy, sha256, bytes: size, revision } },
      change: (script, values) => host.run(script, { ...values, step_dir: host.path('op/stage') }),
    });

    const plain = await inspectSnapshot(`${folderWith({ plain: PLAIN })}/plain`, 'plain', '');
    expect(await inspectSnapshot(staged, 'staged', '')).toMatchObject({
      path: staged,
      digest: plain.digest,
      keys: 225,
    });
  },
);
