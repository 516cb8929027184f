// A restore and an undo of K3s on SQLite, for the stand-in and for a real K3s. Only the host says what came of them.
import { expect } from 'vitest';
import { waitFor, type LabHost } from '../../dist/lab/index.js';
import { exists, expectFree, out } from './cluster.js';
import { expectClean, succeed, type World } from './doctor.js';
import { configurationOf } from './rebuild.js';

const configMaps = async (host: LabHost) =>
  (await host.kubectl('get', 'configmaps', '-o=jsonpath={.items[*].metadata.name}'))
    .split(' ')
    .filter((name) => name.endsWith('-data'));

export const serves = (host: LabHost) =>
  waitFor('the API server', () => host.kubectl('get', '--raw', '/api/v1/nodes'), { timeoutMs: 180_000 });

/** It serves just these ConfigMaps from SQLite, and tells a client that has `seen` a revision to list again. */
export async function expectOnSqlite(host: LabHost, names: string[], seen: number) {
  expect([await host.datastore(), await configMaps(host)]).toEqual(['sqlite', names]);
  expect(await host.sqlite.compacted()).toBeGreaterThan(seen);
  await expect(host.sqlite.etcdctl('get', '/registry/', '--prefix', `--rev=${seen}`)).rejects.toThrow('compacted');
  const revision = await host.sqlite.put({ '/test/next': 'x' }).then(() => host.sqlite.revision());
  expect(revision).toBeGreaterThan(await host.sqlite.compacted());
  expect(await host.sqlite.query("SELECT count(*) AS n FROM kine WHERE name LIKE 'gap-%'")).toEqual([{ n: 0 }]);
  expect(await host.sqlite.query('PRAGMA integrity_check')).toEqual([{ integrity_check: 'ok' }]);
  await expectFree([host]);
}

/** The backup that upstream's manual asks for. */
export async function tarOfDb(host: LabHost) {
  const path = `${host.dataDir}/backup.tar.gz`;
  await host.stopService();
  await host.sh(`tar -C ${host.dataDir}/server -czf ${path} db`);
  await host.startService();
  await serves(host);
  return path;
}

export async function restoreAndUndo(world: World, backUp: (host: LabHost) => Promise<string>) {
  const [host] = world.lab.servers;
  const server = `${host.dataDir}/server`;
  const secret = async () => atob(await host.kubectl('get', 'secret', 'lasting', '-o=jsonpath={.data.word}'));
  const identity = () => out(host, `cd ${server} && cat token tls/server-ca.crt tls/mine.crt`);
  await host.kubectl('create', 'configmap', 'saved-data');
  await host.kubectl('create', 'secret', 'generic', 'lasting', '--from-literal=word=swordfish');
  await host.sh(`echo mine >${server}/tls/mine.crt`);
  const snapshot = await backUp(host);
  await waitFor('a write', () => host.kubectl('create', 'configmap', 'unsaved-data'), { timeoutMs: 60_000 });
  const before = [await identity(), await configurationOf(host)];
  let seen = await host.sqlite.revision();

  const { operation } = (await succeed(world, 'restore-snapshot', { snapshot })).json;

  await expectOnSqlite(host, ['saved-data'], seen);
  expect([await secret(), await identity(), await configurationOf(host)]).toEqual(['swordfish', ...before]);
  // Reading it in place would merge its log, and undo would find it changed.
  await host.sh(`cp -a ${server}/db/requorum-kept/${operation}/reset ${host.dataDir}/looked-at`);
  const kept = host.sqlite.at(`${host.dataDir}/looked-at/state.db`);
  expect(await kept.get('/registry/configmaps/default/unsaved-data')).toBeDefined();
  for (const name of ['token', 'cred/passwd', 'tls/server-ca.key'])
    expect(await exists(host, `${server}/requorum-kept/${operation}/reset/${name}`), name).toBe(true);
  await expectClean(world);
  await host.kubectl('create', 'configmap', 'restored-data');
  seen = await host.sqlite.revision();

  await succeed(world, 'undo');

  await expectOnSqlite(host, ['saved-data', 'unsaved-data'], seen);
  await host.stopService();
  await host.startService();
  await serves(host);
  expect([await secret(), await identity(), await configurationOf(host)]).toEqual(['swordfish', ...before]);
}
