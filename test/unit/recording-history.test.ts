import { truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readHistory } from '../../activities/snapshots/recorded/read-history.js';
import { describeLine, inLines } from '../../core/recording/history.js';
import { parseObject } from '../../core/snapshots/objects.js';
import { newRecording, second, type Write } from './support/recording.js';

const FOLDERS = { Namespace: 'namespaces', ConfigMap: 'configmaps', Secret: 'secrets', Lease: 'leases' };
const keyOf = (kind: string, path: string) => `/registry/${FOLDERS[kind]}/${path}`;
const created = (kind: string, path: string, more = {}): Write => [
  keyOf(kind, path),
  JSON.stringify({ kind, metadata: {}, ...more }),
];
const changed = (kind: string, path: string, more = {}): Write => [...created(kind, path, more), { version: 2 }];
const marked = (kind: string, path: string) =>
  changed(kind, path, { metadata: { deletionTimestamp: '2026-03-01T12:00:00Z' } });
const deleted = (kind: string, path: string): Write => [keyOf(kind, path)];

async function shop() {
  const world = await newRecording();
  const chain = await world.chain({
    base: [
      created('ConfigMap', 'shop/prices', { data: { tea: '3', milk: '1' } }),
      created('Secret', 'shop/database', { data: { password: 'old-password' } }),
    ],
  });
  chain.write(1, changed('Lease', 'kube-node-lease/cp-1')).cut(2);
  chain.write(3, changed('ConfigMap', 'shop/prices', { data: { tea: '4', rice: '2' } }));
  chain.write(4, changed('Secret', 'shop/database', { data: { password: 'new-password' } })).cut(5);
  chain.write(10, marked('Namespace', 'shop')).cut(11);
  chain.write(15, deleted('ConfigMap', 'shop/prices')).write(15, created('ConfigMap', 'other/busy'));
  chain.write(16, deleted('Secret', 'shop/database')).write(60, deleted('Namespace', 'shop'));
  await chain.write(70, deleted('ConfigMap', 'other/busy')).cut(80).stored();
  const history = (query = {}) => readHistory(world.context, world.source, { wants: () => true, ...query });
  const versionsOf = (object: string) => history({ wants: parseObject(object), withFields: true });
  return { ...world, first: chain, history, versionsOf };
}

test('the deletion of a namespace is one line, which points to before that began, and leases are left out', async () => {
  const { changes } = await (await shop()).history();
  expect(inLines(changes).map((line) => [...describeLine(line), line[0].before].join(' | '))).toEqual([
    'changed | ConfigMap shop/prices | revision:11',
    'changed | Secret shop/database | revision:12',
    'deleted | Namespace shop, and 1 Secret and 1 ConfigMap | revision:13',
    'created | ConfigMap other/busy | revision:15',
    'deleted | ConfigMap other/busy | revision:18',
  ]);
});

test('a deletion that began before --since still points to before its beginning', async () => {
  const { changes } = await (await shop()).history({ since: second(50), until: second(65) });
  expect(changes).toEqual([
    {
      ...{ time: '2026-03-01T12:01:00.000Z', earliest: null, revision: 18, type: 'deleted' },
      ...{ kind: 'Namespace', namespace: '', name: 'shop', before: 'revision:13' },
    },
  ]);
});

test("one object's versions are compared, and a Secret's values are never given", async () => {
  const { versionsOf } = await shop();
  expect((await versionsOf('cm/shop/prices')).changes.map(({ fields }) => fields)).toEqual([
    [
      { path: 'data.tea', change: 'changed', from: '3', to: '4' },
      { path: 'data.milk', change: 'removed', from: '1' },
      { path: 'data.rice', change: 'added', to: '2' },
    ],
    undefined,
  ]);
  const secret = await versionsOf('secret/shop/database');
  expect(secret.changes[0].fields).toEqual([{ path: 'data.password', change: 'changed' }]);
  expect(JSON.stringify(secret)).not.toMatch(/(old|new)-password/);
});

test('what could not be read is said, and never passed off as no change', async () => {
  const { history, folder, first, chain, cluster, token } = await shop();
  const codes = async (query = {}) => (await history(query)).findings.map(({ code }) => code);
  expect(await codes({ until: second(-5) })).toEqual(['not-recorded']);
  await chain({ revision: 90, seconds: 900, reason: 'compacted', base: [] });
  expect(await codes()).toEqual(['recording-gap']);
  truncateSync(`${folder}/${first.files('changes')[1]}`, 50);
  expect(await codes()).toEqual(['recording-damaged', 'recording-gap']);
  cluster.token = token('second-token');
  expect(await codes()).toEqual(['recording-key', 'recording-gap']);
});
