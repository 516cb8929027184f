// A server's way from SQLite to etcd, back, and on to a second server. It is the same on the stand-in and on a real K3s.
import { randomBytes } from 'node:crypto';
import { beforeAll, expect, test } from 'vitest';
import { waitFor, type LabHost } from '../../dist/lab/index.js';
import { expectFree, expectOneCluster, out, property } from './cluster.js';
import { expectClean, run, succeed, type World } from './doctor.js';
import { errorCodes, finding } from './operator.js';
import { createSecret, expectSecret } from './real-k3s.js';
import { configurationOf } from './rebuild.js';
import { expectMovedOn, revisionOf } from './revisions.js';

const LARGE = '/registry/lab/large';
const EVENT = '/registry/events/default/seen';
const EVENT_OBJECT = {
  apiVersion: 'v1',
  kind: 'Event',
  metadata: { name: 'seen' },
  involvedObject: { namespace: 'default' },
};

const json = async (host: LabHost, ...args: string[]) => JSON.parse(await host.etcdctl(...args, '-w=json'));
const configMaps = (host: LabHost) => host.kubectl('get', 'configmaps', '-o=jsonpath={.items[*].metadata.name}');

/** etcd began with just what the operation's stopped SQLite had: each key, with its value and its revision. */
async function expectAllArrived(host: LabHost, operation: string) {
  const kept = host.sqlite.at(`db/requorum-kept/${operation}/reset/state.db`);
  const rows = await kept.query(`SELECT name, id, value FROM kine
    WHERE id IN (SELECT MAX(id) FROM kine WHERE name LIKE '/%' GROUP BY name) AND NOT deleted ORDER BY name`);
  const began = (await json(host, 'endpoint', 'hashkv'))[0].HashKV.compact_revision;
  const { kvs } = await json(host, 'get', '/', '--prefix', `--rev=${began}`);
  expect(rows.length).toBeGreaterThan(300);
  expect(kvs.map(({ key, mod_revision }) => [atob(key), mod_revision])).toEqual(rows.map(({ name, id }) => [name, id]));
  expect(rows.filter(({ value }, at) => value.toString('base64') !== kvs[at].value).map(({ name }) => name)).toEqual(
    [],
  );

  const { lease } = kvs.find(({ key }) => atob(key) === EVENT);
  const left = await host.etcdctl('lease', 'timetolive', lease.toString(16), '--keys');
  expect(left).toContain(EVENT);
  expect(left).toMatch(/granted with TTL\(36\d\ds\)/);

  await expectOneCluster([host]);
  await expectMovedOn([host], await kept.revision());
  await expectSecret([host], 'from-sqlite');
  await expectFree([host]);
  expect(await out(host, `ls ${host.dataDir}/server/db`)).not.toContain('state.db');
}

/** They build on each other. The lab has one K3s server on SQLite, with `--secrets-encryption`. */
export function migrationTests(world: World) {
  let configuration: unknown;
  let migration: string;

  beforeAll(async () => {
    const [host] = world.lab.servers;
    configuration = await configurationOf(host);
    await host.kubectl('create', 'configmap', 'from-sqlite');
    await createSecret(host, 'from-sqlite');
    await host.sh(`k3s kubectl create --raw /api/v1/namespaces/default/events -f -`, {
      input: JSON.stringify(EVENT_OBJECT),
    });
    // Enough for a tree of several levels.
    const many = Array.from({ length: 150 }, (_, n) => [`/registry/lab/many/${n}`, randomBytes(17_000)]);
    await host.sqlite.put({ ...Object.fromEntries(many), [LARGE]: randomBytes(1_700_000) });
  });

  test("a migration by K3s's own cluster-init that has failed is finished", async () => {
    const [host] = world.lab.servers;
    await host.stopService();
    const { stderr } = await host.sh(
      'timeout 200 k3s server --secrets-encryption --cluster-init 2>&1 | tail -n 20 >&2',
    );
    expect(stderr).toMatch(/failed to migrate content from sqlite to etcd.*too large/);
    // From now on K3s prefers that part of the data.
    expect(await host.datastore()).toBe('etcd');

    const refused = await run(world, 'migrate-to-etcd');
    expect([refused.code, errorCodes(refused)], refused.text).toEqual([4, ['large-objects']]);
    const { operation } = (await succeed(world, 'migrate-to-etcd', { accept: 'large-objects' })).json;

    await expectAllArrived(host, operation);
    expect(await host.etcdctl('get', LARGE, '--keys-only')).toContain(LARGE);
  });

  test('undo goes back to SQLite, at a higher revision', async () => {
    const [host] = world.lab.servers;
    await host.kubectl('create', 'configmap', 'from-etcd');
    const seen = await revisionOf(host);

    await succeed(world, 'undo');

    expect(await host.datastore()).toBe('sqlite');
    expect(await host.sqlite.compacted()).toBeGreaterThan(seen);
    expect(await configMaps(host)).toContain('from-sqlite');
    expect(await configMaps(host)).not.toContain('from-etcd');
    expect(await configurationOf(host)).toEqual(configuration);
    await expectFree([host]);
  });

  test('a server that serves is copied and moved, with its last write, and stays on etcd', async () => {
    const [host] = world.lab.servers;
    await host.sqlite.delete(LARGE);
    const written: string[] = [];
    let isOver = false;
    const writing = (async () => {
      for (let n = 0; !isOver; n++, await host.sh('sleep 1'))
        await host.kubectl('create', 'configmap', `during-${n}`, '--request-timeout=5s').then(
          () => written.push(`during-${n}`),
          () => {},
        );
    })();

    migration = (await succeed(world, 'migrate-to-etcd').finally(() => ((isOver = true), writing))).json.operation;

    await expectAllArrived(host, migration);
    expect(written).not.toEqual([]);
    expect((await configMaps(host)).split(' ')).toEqual(expect.arrayContaining(written));
    expect(await out(host, `ls ${host.dataDir}/server/db/snapshots`)).toMatch(/before-etcd-[^]*first-on-etcd-/);
    expect(await configurationOf(host)).toEqual(configuration);

    await host.reboot();
    await world.lab.waitHealthy();
    await expectOneCluster([host]);
    const pid = await property(host, 'MainPID');
    const again = await run(world, 'migrate-to-etcd');
    expect([again.code, errorCodes(again)], again.text).toEqual([4, ['nothing-to-migrate']]);
    expect(await property(host, 'MainPID')).toBe(pid);
  });

  test('add-server grows it, after which it cannot be undone', async () => {
    const { lab } = world;
    await lab.useNewServers({
      count: 1,
      beside: true,
      config: () => ({ 'secrets-encryption': true, disable: ['metrics-server'] }),
    });

    await succeed(world, 'add-server', { server: lab.servers[1].name });

    await expectOneCluster(lab.servers);
    await waitFor('its API server', () => configMaps(lab.servers[1]));
    await expectSecret(lab.servers, 'from-sqlite');
    await expectClean(world);
    const refused = await run(world, 'undo', { operation: migration });
    expect(refused.code, refused.text).toBe(4);
    expect(finding(refused, 'membership-changed').evidence, refused.text).toContain(
      `${lab.servers[1].name} has joined`,
    );
    await expectOneCluster(lab.servers);
  });
}
