import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { fingerprint } from '../../core/cluster/token.js';
import { chooseCopies, describePlace, parseSnapshotQuery, snapshotCopy } from '../../core/snapshots/copies.js';
import { openBootstrap } from '../../snapshot/bootstrap.js';
import { inspectSnapshot } from '../../snapshot/inspect.js';
import { readKeyspace } from '../../snapshot/keyspace.js';
import { folderWith, refusal } from './support/files.js';

const fixture = (name: string) => readFileSync(new URL(`../fixtures/snapshots/${name}`, import.meta.url));
const PLAIN = fixture('etcd-snapshot-server-1-1767607200');
const ZIP = fixture('on-demand-server-1-1767610800.zip');

function inspect(bytes: Buffer) {
  const folder = folderWith();
  writeFileSync(`${folder}/given`, bytes);
  return inspectSnapshot(`${folder}/given`, 'nightly', `${folder}/unzipped`);
}

const sha256 = (bytes: Buffer) => createHash('sha256').update(bytes).digest();

describe('reading', () => {
  test.each([
    ['a plain file', 241, 225, 'first.keys.txt', PLAIN],
    ['a zip, whatever its name', 256, 223, 'second.keys.txt', ZIP],
  ])('%s has the revision and keys that etcd itself reports', async (_, revision, keys, list, bytes) => {
    const content = await inspect(bytes);
    expect(content).toMatchObject({
      ...{ revision, keys, kubernetesVersions: ['v1.31.4+rke2r1'] },
      nodes: ['agent-1', 'server-1', 'server-2', 'server-3'],
      sha256: sha256(readFileSync(content.path)).toString('hex'),
    });
    const keyspace = await readKeyspace(content.path, { extract: () => null });
    expect([...keyspace.keys.keys()]).toEqual(fixture(list).toString().trim().split('\n'));
  });

  test('two databases have one digest up to the last revision that they share, and not beyond', async () => {
    const files = [await inspect(PLAIN), await inspect(ZIP)];
    const digests = (upTo: number) =>
      Promise.all(files.map(async ({ path }) => (await readKeyspace(path, { upTo, extract: () => null })).digest));
    expect(new Set(await digests(240)).size).toBe(1);
    expect(new Set(await digests(241)).size).toBe(2);
  });

  test('only the right token opens the bootstrap data', async () => {
    const { bootstrap } = await inspect(PLAIN);
    expect([...bootstrap.keys()]).toEqual([fingerprint('example-token')]);
    const [value = ''] = bootstrap.values();
    expect(openBootstrap(value, 'example-token')).toHaveProperty('ServerCA');
    expect(openBootstrap(value, 'example-token2')).toBeUndefined();
    expect(openBootstrap(value.slice(0, 30), 'example-token')).toBeUndefined();
  });

  test("a value made from the description of upstream's encryption opens", () => {
    expect(openBootstrap('0011223344556677:AQEBAQEBAQEBAQEBpBxmHM0AUAhBX5pVwdCp3/N3pg==', 'secret')).toEqual({});
  });
});

describe('choosing', () => {
  const parse = (text: string) => parseSnapshotQuery(text, ['cp-1', 'cp-2'], Date.parse('2026-03-01T14:30Z'));

  test.each([
    ['latest', { kind: 'newest' }],
    ['before:2026-03-01', { kind: 'newest', before: '2026-03-01T00:00:00.000Z' }],
    ['before: 2026-03-01 00:30+01:00', { kind: 'newest', before: '2026-02-28T23:30:00.000Z' }],
    ['before:20m', { kind: 'newest', before: '2026-03-01T14:10:00.000Z' }],
    ['before:1d2h', { kind: 'newest', before: '2026-02-28T12:30:00.000Z' }],
    ['before:99999999999d', { kind: 'newest', before: '1970-01-01T00:00:00.000Z' }],
    ['s3://backups/a/b.zip', { kind: 's3', bucket: 'backups', key: 'a/b.zip' }],
    ['/srv/a', { kind: 'server', node: undefined, path: '/srv/a' }],
    ['cp-2:/srv/a', { kind: 'server', node: 'cp-2', path: '/srv/a' }],
    ['file:///home/a b', { kind: 'file', path: '/home/a b' }],
    ['etcd-snapshot-2020-08-01_06:00:00_UTC.db', { kind: 'name', name: 'etcd-snapshot-2020-08-01_06:00:00_UTC.db' }],
  ])('%s is understood', (text, expected) => {
    expect(parse(text)).toEqual(expected);
  });

  test.each([
    ['before:2026-03-01T14:30', /no usable time/],
    ['before:20', /no usable time/],
    ['before:-20m', /no usable time/],
    ['before:01/02/2026', /no usable time/],
    ['before:2026-02-30', /no usable time/],
    ['before:2026-03-01T25:00Z', /no usable time/],
    ['s3://backups/folder/', /names no object/],
    ['backups/a', /not a file on this machine/],
    ['cp-9:/srv/a', /names cp-9, which is not in the cluster file/],
  ])('%s is refused', (text, expected) => {
    expect(refusal(() => parse(text))).toMatchObject([{ message: expect.stringMatching(expected) }]);
  });

  const on = (node: string, name: string, modified = '2026-06-01') =>
    snapshotCopy({ kind: 'server', node, path: `/${name}` }, 1, new Date(modified));

  test.each([
    ['etcd-snapshot-lab-server1-17-27000-1691790000', '2023-08-11T21:40:00.000Z'],
    ['on-demand-ip-192-0-2-11-1642500000.zip', '2022-01-18T10:00:00.000Z'],
    ['v1226-before-change', '2026-06-01T00:00:00.000Z'],
    ['backup-2026010112', '2026-06-01T00:00:00.000Z'],
  ])('%s was taken at %s', (name, expected) => {
    expect(on('cp-1', name).createdAt).toBe(expected);
  });

  const copies = [
    on('cp-1', 'a-1767607200'),
    on('cp-1', 'b-1767610800'),
    on('cp-1', 'c-1767614400.part'),
    on('cp-1', '.hidden'),
    { ...on('cp-1', 'manual', '2025-01-01'), size: 4096 + 32 },
    { ...on('cp-2', 'manual', '2025-06-01'), size: 4096 + 32 },
    on('cp-2', 'notes.txt', '2030-01-01'),
    snapshotCopy({ kind: 's3', bucket: 'backups', key: 'prod/b-1767610800.zip' }, 1, new Date(0)),
  ];

  test.each([
    ['latest', ['cp-1:/b-1767610800', 's3://backups/prod/b-1767610800.zip']],
    ['b-1767610800.zip', ['cp-1:/b-1767610800', 's3://backups/prod/b-1767610800.zip']],
    ['before:2026-01-05T11:00Z', ['cp-1:/a-1767607200']],
    // One name on two servers, but not one snapshot.
    ['before:2026-01-01', ['cp-2:/manual']],
    ['before:2020-01-01', []],
    ['c-1767614400', []],
  ])('%s means %j', (text, expected) => {
    const query = parse(text) as Parameters<typeof chooseCopies>[0];
    expect(chooseCopies(query, copies).map(({ place }) => describePlace(place))).toEqual(expected);
  });
});
