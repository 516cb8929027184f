// These tests build on each other.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startLab, waitFor, type Lab, type LabHost } from '../../dist/lab/index.js';
import { etcdAnswers, journal, list, read, reset, RESET_DONE, start } from './support.js';

let lab: Lab;
let host: LabHost;
let server: string;

beforeAll(async () => {
  lab = await startLab({ distro: 'k3s', datastore: 'sqlite', agents: 1 });
  host = lab.servers[0]!;
  server = `${host.dataDir}/server`;
});
afterAll(() => lab?.stop());

const failedStart = async (flags = '') => (await host.sh(`timeout 60 k3s server ${flags}`, { check: false })).stderr;

test("the API server's objects are rows, and the newest are only in the log", async () => {
  await host.kubectl('create', 'configmap', 'note', '--from-literal=a=written');
  expect(await host.sqlite.get('/registry/configmaps/default/note')).toContain('written');
  expect([...(await host.sqlite.entries('/bootstrap/')).keys()]).toHaveLength(1);
  expect([await host.datastore(), await etcdAnswers(host)]).toEqual(['sqlite', false]);
  expect(await list(host, 'db')).toEqual(['etcd', 'state.db', 'state.db-shm', 'state.db-wal']);

  await host.sqlite.put({ '/lab/last': 'x' });
  await host.sh(`cp ${server}/db/state.db ${server}/alone.db`);
  expect(await host.sqlite.get('/lab/last')).toBe('x');
  const alone = host.sqlite.at('alone.db');
  expect(await alone.get('/lab/last').catch(() => undefined)).toBeUndefined();
});

test("kine pages and counts, expires a key, and lacks the rest of etcd's API", async () => {
  const { sqlite } = host;
  await sqlite.put({ '/lab/page/a': '1', '/lab/page/b': '2', '/lab/page/c': '3' });
  const page = JSON.parse(await sqlite.etcdctl('get', '/lab/page/', '--prefix', '--limit=2', '-w=json'));
  expect([page.kvs.length, page.count, page.more]).toEqual([2, 3, true]);
  await sqlite.etcdctl('put', '/lab/page/a', 'dropped');
  expect(await sqlite.get('/lab/page/a')).toBe('1');
  await expect(sqlite.etcdctl('del', '/lab/page/a')).rejects.toThrow('delete is not implemented by kine');
  await expect(sqlite.etcdctl('endpoint', 'hashkv')).rejects.toThrow('hash kv is not supported');
  await expect(sqlite.etcdctl('snapshot', 'save', 'never')).rejects.toThrow('snapshot is not supported');
  await expect(host.saveSnapshot()).rejects.toThrow('etcd datastore disabled');

  const revision = await sqlite.put({ '/lab/brief': 'x' }, { ttl: 1 });
  await waitFor('the key to expire', async () => !(await sqlite.get('/lab/brief')));
  expect(await sqlite.etcdctl('get', '/lab/brief', `--rev=${revision}`)).toContain('x');
  expect(await sqlite.compact()).toBe(await sqlite.compacted());
  await expect(sqlite.etcdctl('get', '/lab/brief', `--rev=${revision}`)).rejects.toThrow('has been compacted');
  expect(await sqlite.query("SELECT id FROM kine WHERE name = '/lab/brief'")).toEqual([]);
});

test('a wrong token, and a file that is newer than the datastore, stop a start', async () => {
  await host.stopService();
  expect(await failedStart('--token=wrong')).toContain('encrypted with different token');
  await host.sh(`cd ${server}/cred; mv ipsec.psk ..; echo other >ipsec.psk; touch -d tomorrow ipsec.psk`);
  expect(await failedStart()).toContain('ipsec.psk newer than datastore');
  await host.sh(`rm -r ${server}/cred`);
  await start(host);
  await host.sh(`cmp ${server}/ipsec.psk ${server}/cred/ipsec.psk`);
});

test('a gap in the ids is filled with one row for each', async () => {
  await host.stopService();
  const last = await host.sqlite.revision();
  const { Database } = (await import('node-sqlite3-wasm')).default;
  const db = new Database(`${server}/db/state.db`);
  db.exec('PRAGMA locking_mode = EXCLUSIVE; UPDATE sqlite_sequence SET seq = seq + 300');
  db.close();
  await start(host);
  const gaps = await host.sqlite.query("SELECT name FROM kine WHERE name LIKE 'gap-%' ORDER BY id");
  expect([gaps.length, gaps[0]]).toEqual([300, { name: `gap-${last + 1}` }]);
});

test('a reset founds an empty etcd beside the data, which is not read again', async () => {
  await host.stopService();
  expect((await reset(host, 'k3s')).log).toContain(RESET_DONE);
  await start(host);
  expect(await read(host, '/registry/configmaps/default/note')).toBe('');
  expect(await list(host, 'db')).toContain('state.db');
  await host.stopService();
  await host.sh(`rm -r ${server}/db/etcd`);
});

test('a migration that fails is not tried again', async () => {
  const log = await failedStart('--cluster-init --etcd-arg=max-request-bytes=1000');
  expect(log).toMatch(/failed to migrate content from sqlite to etcd: .*too large/);
  const again = await failedStart('--cluster-init');
  expect(again).toContain('no bootstrap data found in datastore');
  expect(again).not.toContain('Migrating');
  await host.sh(`rm -r ${server}/db/etcd`);
});

test('--cluster-init moves the keys under /registry/, without their leases and revisions', async () => {
  await start(host);
  const revision = await host.sqlite.put({ '/registry/lab/leased': 'x' }, { ttl: 3600 });
  await host.stopService();
  await host.writeFile(host.path('/etc/rancher/k3s/config.yaml.d/init.yaml'), 'cluster-init: true\n');
  await start(host);
  await lab.waitHealthy();
  const [leased] = JSON.parse(await host.etcdctl('get', '/registry/lab/leased', '-w=json')).kvs;
  expect(leased.lease, await journal(host)).toBeUndefined();
  expect(leased.mod_revision).toBeLessThan(revision);
  expect(await read(host, '/lab/last')).toBe('');
  expect(await list(host, 'db')).toEqual(['etcd', 'state.db-shm', 'state.db-wal', 'state.db.migrated']);
});
