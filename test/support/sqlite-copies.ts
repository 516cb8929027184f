// Snapshots of a server on SQLite, for the stand-in and for a real K3s.
import { existsSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { reachKine } from '../../bench/support/kine.js';
import { askEtcd } from '../../dist/activities/observe/observe.js';
import { copyKine } from '../../dist/activities/snapshots/copy-kine.js';
import { waitFor, type Lab } from '../../dist/lab/index.js';
import { putKey } from '../../dist/lab/kine/client.js';
import { query } from '../unit/support/kine.js';
import { openBucket } from './bucket.js';
import type { World } from './doctor.js';
import { sets } from './operator.js';
import { get } from './shop.js';

const LIVE = `SELECT name, CAST(value AS TEXT) AS value, id, lease FROM kine
  WHERE id IN (SELECT max(id) FROM kine WHERE name LIKE '/load/%' GROUP BY name) AND NOT deleted ORDER BY name`;

/** Creates, changes and deletes keys with no pause, and notes each write once kine has acknowledged it. */
function writeOn(client) {
  const writes: { name: string; value?: string; id: number; lease: number }[] = [];
  const live = new Set<string>();
  let isOver = false;
  const done = (async () => {
    for (let n = 0; !isOver; n++) {
      // Some keys are written all the time, and others stay as they are for thousands of revisions.
      const name = n % 2 ? `/load/hot/${n % 37}` : `/load/cold/${(n * 31) % 2999}`;
      const [key, value, lease] = [Buffer.from(name), `write ${n}`, n % 5 ? 0 : 86_400];
      if (n % 3 === 0 && live.delete(name)) {
        const { header } = await client.kv.txn({
          success: [{ request_range: { key } }, { request_delete_range: { key } }],
        });
        writes.push({ name, id: Number(header.revision), lease: 0 });
      } else {
        writes.push({ name, value, id: await putKey(client, key, Buffer.from(value), {}, lease), lease });
        live.add(name);
      }
      if (n % 400 === 399) await client.kv.compact({ revision: writes.at(-1)!.id });
    }
  })();
  const at = (revision: number) =>
    [...new Map(writes.filter(({ id }) => id <= revision).map((write) => [write.name, write])).values()]
      .filter(({ value }) => value)
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  return { last: () => writes.at(-1)?.id ?? 0, count: () => writes.length, at, stop: () => ((isOver = true), done) };
}

/** `midCopy` is called before the second page of the last copy. */
export async function expectCopiesUnderLoad(
  { lab, operator }: World,
  copies: number,
  midCopy?: () => Promise<unknown>,
) {
  const { session, server, client, close } = await reachKine(lab.clusterFile);
  const [load, file] = [writeOn(client), `${operator.dir}/copy`];
  const watcher = { progress() {}, signal: new AbortController().signal };
  let [pages, refused] = [0, 0];
  try {
    await waitFor('the first writes', () => load.count() > 100);
    for (let n = 1; n <= copies; n++) {
      const acknowledged = load.last();
      await askEtcd(session, server, ({ log }) => {
        const page = async (...request) => {
          if (n === copies && ++pages === 2) await midCopy?.();
          const answer = await log.page(...request);
          if (!answer) refused++;
          return answer;
        };
        return copyKine(watcher, Object.assign(Object.create(log), { page }), file, [1000, 50, 0][n % 3]);
      });
      expect(query(file, 'PRAGMA integrity_check')).toEqual([{ integrity_check: 'ok' }]);
      const revision = Number(query(file, 'SELECT max(id) AS id FROM kine')[0].id);
      expect(revision, `copy ${n}`).toBeGreaterThanOrEqual(acknowledged);
      await waitFor('a later write', () => load.last() >= revision);
      expect(JSON.stringify(query(file, LIVE)), `copy ${n}`).toBe(JSON.stringify(load.at(revision)));
    }
    if (midCopy) expect(refused, 'pages whose revision was compacted').toBeGreaterThan(0);
    process.stderr.write(`${copies} copies beside ${load.count()} writes\n`);
  } finally {
    await load.stop().finally(close);
  }
}

/** With the token and the bucket's keys off the server. */
function commands({ lab, operator }: World) {
  const file = operator.clusterFile(lab, (cluster) => Object.assign(cluster, lab.offTheServers()));
  const cli = async (...args: string[]) => {
    const result = await operator.cli(...args, '-c', file, '--json');
    expect(result.code, result.text).toBe(0);
    return result.json;
  };
  return { cli, run: (runbook: string, inputs = {}) => cli('run', runbook, ...sets(inputs), '--yes') };
}

const pidOf = async ({ servers: [host] }: Lab) => (await host.sh('systemctl show k3s -p MainPID')).stdout;

export async function expectSavedAndRead(world: World) {
  const { lab, operator } = world;
  const [[host], { cli, run }, pid] = [lab.servers, commands(world), await pidOf(lab)];
  await host.kubectl('create', 'secret', 'generic', 'saved', '--from-literal=key=a-hidden-value');
  const folder = `${host.dataDir}/server/db/snapshots`;
  // What a worker leaves that dies after its upload.
  await host.sh(`mkdir -p ${folder} && touch ${folder}/nightly+0a1b2c3d.part`);
  await run('save-snapshot', { name: 'nightly' });
  expect((await host.sh(`ls ${folder}`)).stdout).not.toContain('.part');

  const [mode, name] = (await host.sh(`cd ${folder} && stat -c '%a %n' nightly-*`)).stdout.trim().split(' ');
  expect([mode, name]).toEqual(['600', expect.stringMatching(new RegExp(`^nightly-${host.name}-\\d{10}$`))]);
  const bytes = await host.readFile(`${folder}/${name}`);
  expect((await openBucket(lab.s3!).get(`${lab.s3!.folder}/${name}`)).equals(bytes)).toBe(true);
  const key = '/registry/secrets/default/saved';
  const stored = (await host.sqlite.entries(key)).get(key);
  expect((await host.sqlite.at(`${folder}/${name}`).entries(key)).get(key)).toEqual(stored ?? 'a stored Secret');

  const clusterId = (await get(host, 'namespace', 'kube-system')).metadata.uid;
  const [listed, inspected, got] = await Promise.all([
    cli('snapshots', 'list'),
    cli('snapshots', 'inspect', 'latest'),
    cli('snapshots', 'get', name, 'secret/saved', '-n', 'default', '--reveal-secrets'),
    cli('snapshots', 'copy', `s3://${lab.s3!.bucket}/${lab.s3!.folder}/${name}`, 'mine'),
  ]);
  expect(listed.snapshots).toMatchObject([0, 1].map(() => ({ name, clusterId, node: host.name, marks: [] })));
  expect(inspected).toMatchObject({ name, datastore: 'sqlite', checksum: 'ok', token: 'ok', clusterId, findings: [] });
  expect(atob(got.objects[0].data.key)).toBe('a-hidden-value');
  expect(readFileSync(`${operator.dir}/mine`).equals(bytes)).toBe(true);

  await host.kubectl('delete', 'secret', 'saved');
  const [diff, found] = await Promise.all([
    cli('snapshots', 'diff', name),
    cli('snapshots', 'find', 'secret/default/saved'),
  ]);
  expect([diff.removed.includes(key), found.newest.name]).toEqual([true, name]);
  await run('restore-objects', { snapshot: 'latest', namespaces: 'default', kinds: 'secrets' });
  expect(atob((await get(host, 'secret', 'saved')).data.key)).toBe('a-hidden-value');
  expect(await pidOf(lab)).toBe(pid);
}

export async function expectDrilled(world: World) {
  const drilled = await commands(world).run('drill', { require: 'secret/default/saved' });
  expect(JSON.stringify(drilled)).toMatch(
    /s3:\/\/.*checksum that matches.*passes integrity_check.*kine was not started/,
  );
}

export async function expectUndeleted(world: World) {
  const [host] = world.lab.servers;
  await host.kubectl('create', 'secret', 'generic', 'only-now', '--from-literal=key=in-no-snapshot');
  await host.kubectl('delete', 'secret', 'only-now');
  await commands(world).run('restore-objects', { snapshot: 'now', deleted: true, names: 'secret/only-now' });
  expect(atob((await get(host, 'secret', 'only-now')).data.key)).toBe('in-no-snapshot');
}

/** The files that kine itself wrote, in each place and packing. It leaves the server stopped. */
export async function expectOwnBackupsRead(world: World) {
  const { lab, operator } = world;
  const [[host], { cli }, bucket] = [lab.servers, commands(world), openBucket(lab.s3!)];
  await host.sqlite.put({ '/lab/last': 'x' });
  // Killed, it leaves its newest writes in the log.
  await host.sh('kill -9 "$(systemctl show k3s -p MainPID | cut -d= -f2)"');
  await host.stopService();
  const [folder, revision] = [`${host.dataDir}/backup`, await host.sqlite.revision()];
  await host.sh(`mkdir ${folder} && cd ${host.dataDir} && cp server/db/state.db* backup`);
  await host.sh(`cd ${host.dataDir} && tar -czf backup/server.tgz --exclude=kine.sock server`);
  for (const name of ['state.db', 'state.db-wal']) await bucket.put(name, await host.readFile(`${folder}/${name}`));
  const sums = async () => (await host.sh(`sha256sum ${folder}/*`)).stdout;
  const before = await sums();

  const places = [
    `${host.name}:${folder}/state.db`,
    `${host.name}:${folder}/server.tgz`,
    `s3://${lab.s3!.bucket}/state.db`,
  ];
  for (const place of places)
    expect(await cli('snapshots', 'inspect', place), place).toMatchObject({
      ...{ revision, checksum: 'none', token: 'ok', findings: [] },
    });
  await cli('snapshots', 'copy', places[0], 'merged');
  expect(existsSync(`${operator.dir}/merged-wal`)).toBe(false);
  expect(query(`${operator.dir}/merged`, 'SELECT max(id) AS id FROM kine')).toEqual([{ id: revision }]);
  expect(await sums()).toBe(before);
}
