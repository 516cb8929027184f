import { readFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import protobuf from 'protobufjs';
import { describe, expect, test } from 'vitest';
import { readLeftSqlite, readSqlite } from '../../core/actions/convert-database.js';
import { listKeptFiles } from '../../core/actions/put-back/find-undo.js';
import { error } from '../../core/finding.js';
import { plan as planSchema } from '../../core/plan/schema.js';
import { describePlan } from '../../core/run/describe.js';
import { Bbolt } from '../../snapshot/bbolt.js';
import { inspectSnapshot } from '../../snapshot/inspect.js';
import { differingKeys, writeEtcdSnapshot } from '../../snapshot/kine-to-etcd.js';
import { KineFile } from './support/kine.js';
import { DOWN, journalOf } from './support/nodes.js';
import { NOW, outline, RecordedCluster, refusals, shipped, type NodeState } from './support/planning.js';

const MIGRATE = 'migrate-to-etcd';
const TOKEN = { fingerprint: '0123456789ab', location: '/data/server/token on cp-1' };
const holding =
  (more = {}) =>
  () => ({ revision: 900, sizes: new Map([['/registry/a', 10]]), token: TOKEN, problems: [], ...more });
const sized = (...sizes: number[]) => holding({ sizes: new Map(sizes.map((bytes, n) => [`/registry/${n}`, bytes])) });

const onSqlite = (state: NodeState = {}, servers = 1) =>
  new RecordedCluster(servers, 0).set({ onSqlite: true, ...state }).answer(readSqlite, holding());

const codes = (prod: RecordedCluster, runbook = MIGRATE, inputs = {}) =>
  refusals(() => prod.plan(runbook, inputs)).map(({ code }) => code);

describe('planning', () => {
  test('a copy is saved before anything stops, nothing is lost, and the run ends on etcd', () => {
    const prod = onSqlite();
    const plan = prod.plan(MIGRATE);

    expect(outline(plan).join()).toBe(
      'approve,save,stop cp-1,killall cp-1,convert cp-1,reset cp-1,start cp-1,verify,save-etcd',
    );
    expect(planSchema.parse(plan).operation).toMatchObject({
      ...{ datastore: 'etcd', revision: NOW * 100, token: TOKEN },
      nodes: [{ hadSqlite: true, member: null }],
    });
    expect(plan.costs.join('\n')).toContain("All the data in the server's database is kept.");
    expect(plan.costs.join('\n')).not.toMatch(/lost/);
    expect(plan.findings.map(({ code }) => code)).not.toContain('quorum-intact');
    expect(prod.recheck(plan)).toEqual(plan.fingerprints);
  });

  test('the plan names the checks of SQLite before the conversion, and those of etcd after it', () => {
    const text = describePlan(onSqlite().plan(MIGRATE)).join('\n');
    expect(text).toMatch(/killall .*\[sqlite: closed\]/);
    expect(text).toMatch(/reset .*\[.*etcd: down/);
    expect(text).toMatch(/start .*\[.*etcd: sole-voter/);
  });

  test("the revision is above a stopped database's, which no copy is saved of", () => {
    const plan = onSqlite({ seen: DOWN })
      .answer(readSqlite, holding({ revision: NOW * 200 }))
      .plan(MIGRATE);
    expect(plan.operation.revision).toBeGreaterThan(NOW * 200);
    expect(outline(plan)).not.toContain('save');
    expect(outline(plan)).toContain('save-etcd');
  });

  test.each([
    [3, 'none', 'Nothing.'],
    [1, 'none', 'Nothing.'],
    [1, 'unused', 'It does not read /data/server/db/state.db'],
  ] as const)(
    '%i servers on etcd, with %s state.db, are told only that there is nothing to do',
    (servers, left, remedy) => {
      const prod = new RecordedCluster(servers).answer(readLeftSqlite, () => left);
      expect(refusals(() => prod.plan(MIGRATE))).toMatchObject([
        { code: 'nothing-to-migrate', remedy: expect.stringContaining(remedy) },
      ]);
    },
  );

  test('after a failed cluster-init it goes on from SQLite, which is also what an undo would bring back', () => {
    const files = { '/data/server/db/etcd/member/wal/0.wal': '' };
    const prod = onSqlite({ files, seen: DOWN }).answer(readLeftSqlite, () => 'unfinished');
    const plan = prod.plan(MIGRATE);
    expect(plan.operation.nodes).toMatchObject([{ hadSqlite: true, member: null }]);
    expect(plan.batches.find(({ step }) => step === 'convert').planned).toEqual({
      unfinished: expect.stringMatching(/^cp-1-/),
    });
    expect(plan.costs.join()).toContain('An earlier cluster-init has failed');
    expect(prod.recheck(plan)).toEqual(plan.fingerprints);

    prod.answer(readLeftSqlite, () => 'unused');
    expect(refusals(() => prod.recheck(plan))).toMatchObject([{ code: 'nothing-to-migrate' }]);
  });

  test('a run that has reached etcd is not refused by its own result', () => {
    const plan = onSqlite().plan(MIGRATE);
    const prod = new RecordedCluster(1, 0).set({
      seen: { journal: journalOf(['op stop stop-service', 'op reset cluster-reset']) },
    });
    expect(prod.recheck(plan)).toEqual(plan.fingerprints);
  });

  test.each<[string, () => RecordedCluster]>([
    ['nothing-to-migrate', () => onSqlite({ isBlank: true })],
    ['port-in-use', () => onSqlite({ seen: { etcdListeners: ['127.0.0.1:2379'] } })],
    [
      'snapshot-over-quota',
      () => onSqlite({ config: 'etcd-arg: quota-backend-bytes=2000000' }).answer(readSqlite, sized(1e6, 1e6)),
    ],
    ['large-objects', () => onSqlite().answer(readSqlite, sized(1.6e6))],
    ['disk-space', () => onSqlite({ survey: { disk: '/dev/sda1 2000 1000 1000 50% /' } })],
    [
      'token-mismatch',
      () => onSqlite().answer(readSqlite, holding({ problems: [error('token-mismatch', 'no token fits', '')] })),
    ],
    ['sqlite-datastore', () => onSqlite({}, 2).set({ isBlank: true }, 'cp-2')],
  ])('%s refuses it before anything stops', (code, prod) => {
    expect(codes(prod())).toEqual([code]);
  });

  test('a large object is no obstacle where etcd is set to take it', () => {
    expect(codes(onSqlite({ config: 'etcd-arg: max-request-bytes=4194304' }).answer(readSqlite, sized(1.6e6)))).toEqual(
      [],
    );
  });

  test('a runbook that starts SQLite again between the conversion and the reset is refused', () => {
    const again = ['start-service', 'stop-service', 'killall'].map(
      (uses, n) => `  - { id: again-${n}, uses: ${uses}, nodes: seed }\n`,
    );
    const runbook = shipped(MIGRATE).replace('  - { id: reset', `${again.join('')}$&`);
    expect(
      refusals(() => onSqlite().plan(runbook))
        .map(({ message }) => message)
        .join(),
    ).toContain('lacks whatever is written after it');
  });
});

describe('its undo', () => {
  const JOURNAL = journalOf(['op stop stop-service', 'op reset cluster-reset', 'op start start-service']);

  function migrated(config = '') {
    const plan = onSqlite().plan(MIGRATE);
    const files = { '/data/server/db/etcd/member/wal/0.wal': '' };
    return onSqlite({ config, files, seen: { journal: JOURNAL } })
      .remember(plan, 'succeeded')
      .answer(listKeptFiles, () => ({
        noted: [],
        present: ['1 /data/server/db/requorum-kept/op/reset/state.db'],
        databases: [],
      }));
  }

  test('goes back to SQLite above the revision that etcd began at', () => {
    const { operation } = migrated().plan('undo', {}, 'op2');
    expect(operation).toMatchObject({ datastore: 'sqlite', undo: { rebuilds: true, sqlite: ['cp-1'] } });
    expect(operation.revision).toBeGreaterThan(NOW * 100);
  });

  test.each([
    ['add-server', ['op2 stop stop-service', 'op2 rejoin rejoin'], ['membership-changed', 'later-operation']],
    ['hand', [], ['membership-changed']],
  ])('is refused once a server has joined by %s', (_, lines, expected) => {
    const prod = new RecordedCluster(2, 0)
      .remember(onSqlite().plan(MIGRATE), 'succeeded')
      .set({ seen: { journal: JOURNAL } }, 'cp-1')
      .set({ seen: { journal: journalOf(lines) } }, 'cp-2');
    const found = refusals(() => prod.plan('undo', { operation: 'op' }, 'op3'));
    expect(found.map(({ code }) => code)).toEqual(expected);
    expect(found[0].evidence).toContain('cp-2 has joined');
  });

  test('is refused while a setting would take the server to etcd again', () => {
    expect(codes(migrated('cluster-init: true'), 'undo')).toEqual(['would-leave-sqlite']);
  });
});

describe('the conversion', () => {
  const proto = protobuf.parse(readFileSync('node_modules/etcd3/proto/kv.proto', 'utf8')).root;
  proto.add(
    protobuf.parse('syntax = "proto3"; message Lease { int64 id = 1; int64 ttl = 2; }').root.lookupType('Lease'),
  );

  async function convert(kine: KineFile) {
    kine.checkpoint().database.close();
    const path = `${kine.path}.etcd`;
    const { expiring } = await writeEtcdSnapshot(kine.path, path);
    const file = await open(path);
    const bolt = await Bbolt.open(file);
    await bolt.check();
    const read = async (bucket: string, name: string) => {
      const [type, found] = [proto.lookupType(name), []];
      await bolt.each(bucket, (_, value) =>
        found.push(type.toObject(type.decode(Buffer.from(value)), { longs: Number, defaults: true })),
      );
      return found;
    };
    const [kvs, leases] = [await read('key', 'KeyValue'), await read('lease', 'Lease')];
    await file.close();
    return { path, expiring, kvs, leases };
  }

  test('each live key keeps its value and both revisions, and nothing of kine itself comes along', async () => {
    const kine = new KineFile()
      .write('/registry/a', 'old')
      .write('/registry/gone', 'x')
      .write('/registry/a', Buffer.of(0, 255));
    kine
      .write('/registry/gone')
      .write('compact_rev_key_apiserver', '1|5')
      .sql('UPDATE sqlite_sequence SET seq = 180000000000000');
    const { kvs, leases, path } = await convert(kine.write('/bootstrap/é', ''));

    expect(
      kvs.map(({ key, value, createRevision, modRevision }) => [`${key}`, [...value], createRevision, modRevision]),
    ).toEqual([
      ['/registry/a', [0, 255], 2, 4],
      ['/bootstrap/é', [], 180000000000001, 180000000000001],
    ]);
    expect(leases).toEqual([]);
    expect(await inspectSnapshot(path, 'it', '')).toMatchObject({ datastore: 'etcd', keys: 2 });
    expect(await differingKeys(kine.path, path)).toEqual([]);
  });

  test('keys that expire get a lease of their length, a thousand to each, in a tree of three levels', async () => {
    const kine = new KineFile().sql('BEGIN').write('/registry/masterleases/a', 'x', 15).write('/registry/kept', 'x');
    for (let n = 0; n < 1500; n++) kine.write(`/registry/events/${n}`, Buffer.alloc(1200, n), 3660);
    const { kvs, leases, expiring, path } = await convert(kine.sql('COMMIT'));

    const keysOn = (id: number) => kvs.filter(({ lease }) => lease === id).length;
    expect(leases.map(({ id, ttl }) => `${keysOn(id)} for ${ttl}`)).toEqual([
      '1 for 15',
      '1000 for 3660',
      '500 for 3660',
    ]);
    expect([expiring, keysOn(0)]).toEqual([1501, 1]);
    expect(await differingKeys(kine.path, path)).toEqual([]);
  });

  test('the comparison names a key that is missing, added or changed', async () => {
    const { path } = await convert(new KineFile().write('/same', 'x').write('/changed', 'x').write('/added', 'x'));
    const other = new KineFile().write('/same', 'x').write('/changed', 'y').write('/missing', 'x');
    other.checkpoint().database.close();
    expect((await differingKeys(other.path, path)).sort()).toEqual(['/added', '/changed', '/missing']);
  });
});
