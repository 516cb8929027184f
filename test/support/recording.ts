// What the tests of a recording share, on the simulated distributions and on a real K3s.
import { expect } from 'vitest';
import { waitFor, type Lab } from '../../dist/lab/index.js';
import { expectData, expectFree, expectOneCluster, write } from './cluster.js';
import type { Operator } from './operator.js';
import { revisionOf } from './revisions.js';
import { formsOf } from './secrets.js';
import { configMap, CONTENTS, create, get, namespace, secret } from './shop.js';

interface World {
  lab: Lab;
  operator: Operator;
}

/** A cluster file that would outlast the servers, and the commands on it. */
export function recorded({ lab, operator }: World, more = {}) {
  const recording = { store: lab.s3 ? `s3://${lab.s3.bucket}/changes` : './changes' };
  const file = operator.clusterFile(lab, (cluster) => Object.assign(cluster, lab.offTheServers(), { recording }, more));
  const cli = (...args: string[]) => operator.cli(...args, '-c', file, '--json');
  const ok = async (...args: string[]) => {
    const { code, text, json } = await cli(...args);
    expect(code, text).toBe(0);
    return json;
  };
  const status = async () => (await cli('recording', 'status')).json;
  return {
    ...{ file, cli, ok, status },
    /** Until all that the cluster has now is stored. */
    async caughtUp(host = lab.servers[0]) {
      const [revision, now] = [await revisionOf(host), new Date().toISOString()];
      const probe = async () => {
        const found = await status();
        return found.to >= now && found.spans.at(-1).toRevision >= revision && found;
      };
      return waitFor(`revision ${revision} to be stored`, probe, { timeoutMs: 240_000, everyMs: 1000 });
    },
  };
}

/** Writes A and B, deletes a namespace, and writes C. Gives the form that `history` has for just before the deletion. */
export async function mistake(world: World, { ok, file }: ReturnType<typeof recorded>, at: string) {
  const [host] = world.lab.servers;
  await write(host, `${at}-a`);
  await create(host, [namespace(at), configMap(at, 'settings', 'kept'), secret(at, 'password', 'the first password')]);
  await create(host, [secret(at, 'password', CONTENTS.password)], 'replace');
  await write(host, `${at}-b`);
  await host.kubectl('delete', 'namespace', at, '--timeout=180s');
  await write(host, `${at}-c`);

  const { changes } = await waitFor('history to have it all', async () => {
    const found = await ok('history');
    return found.changes.some(({ name }) => name === `${at}-c`) && found;
  });
  expect(changes.filter(({ kind }) => ['Lease', 'Event', 'masterleases'].includes(kind))).toEqual([]);
  const { before } = changes.find(({ type, kind, name }) => type === 'deleted' && kind === 'Namespace' && name === at);
  const { stdout } = await world.operator.cli('history', '-c', file, '--namespace', at);
  expect(stdout.split('\n').filter((line) => / deleted {2}/.test(line))).toEqual([
    expect.stringMatching(new RegExp(`deleted +Namespace ${at}, and .*Secret.* ${before}$`)),
  ]);
  expect(stdout).toContain(`--set snapshot=${before} --set namespaces=${at}`);
  return before as string;
}

export async function expectBack({ servers }: Lab, at: string, { hasC }: { hasC: boolean }) {
  const [a, b, c] = ['a', 'b', 'c'].map((letter) => `${at}-${letter}`);
  await expectOneCluster(servers);
  await expectData(servers, servers, hasC ? { has: [a, b, c], lacks: [] } : { has: [a, b], lacks: [c] });
  for (const host of servers) {
    expect((await get(host, 'namespace', at)).status.phase, host.name).toBe('Active');
    expect((await get(host, '-n', at, 'configmap', 'settings')).data.value).toBe('kept');
    expect(atob((await get(host, '-n', at, 'secret', 'password')).data.value)).toBe(CONTENTS.password);
  }
  await expectFree(servers);
}

export async function restoreToJustBefore(world: World, cluster: ReturnType<typeof recorded>) {
  const { ok, caughtUp } = cluster;
  const snapshot = await mistake(world, cluster, 'shop');
  const versions = await ok('history', 'secret/shop/password');
  expect(versions.changes[1].fields).toEqual([{ path: 'data.value', change: 'changed' }]);

  await ok('run', 'restore-snapshot', '--set', `snapshot=${snapshot}`, '--yes');
  await expectBack(world.lab, 'shop', { hasC: false });
  for (const form of formsOf(CONTENTS.password)) expect(world.operator.transcript).not.toContain(form);

  // The recorder has gone on by itself, and what the restore took away can still be had.
  const { spans, gaps } = await caughtUp();
  expect([spans.map(({ timeline }) => timeline), gaps]).toEqual([[1, 2], []]);
  const { objects } = await ok(
    'snapshots',
    'get',
    `revision:${spans[0].toRevision}`,
    'configmap/shop-c',
    '-n',
    'default',
  );
  expect(objects).toHaveLength(1);
}

export async function bringBackFromJustBefore(world: World, cluster: ReturnType<typeof recorded>) {
  const snapshot = await mistake(world, cluster, 'stall');
  await cluster.ok('run', 'restore-objects', '--set', `snapshot=${snapshot}`, '--set', 'namespaces=stall', '--yes');
  await expectBack(world.lab, 'stall', { hasC: true });
}
