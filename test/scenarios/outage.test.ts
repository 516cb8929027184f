// What crosses the network while the API is down, and that so little still proves which file was restored.
import { randomBytes } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import type { LabHost } from '../../dist/lab/index.js';
import { RESET_MESSAGE } from '../../core/host/commands.js';
import { installShims } from '../support/barriers.js';
import { startProxy } from '../support/bucket.js';
import { exists, out, property } from '../support/cluster.js';
import type { World } from '../support/doctor.js';
import { arm } from '../support/interruptions.js';
import { useLab } from '../support/suite.js';

const BALLAST = 20 * 900_000;

/** The bytes that cross SSH from before the stop until the seed's start has been checked. */
async function bytesInOutage({ lab, operator }: World, snapshot: string) {
  const [host] = lab.servers;
  const cluster = parse(readFileSync(lab.clusterFile, 'utf8'));
  const [{ host: address, ssh }] = cluster.servers;
  const target = `${address}:${ssh.port}`;
  const chunks: { at: number; bytes: number }[] = [];
  const relay = (caller, dial) => {
    const onward = dial();
    for (const side of [caller, onward])
      side.on('data', ({ length }) => chunks.push({ at: Date.now(), bytes: length }));
    caller.pipe(onward).pipe(caller);
  };
  const { port, stop } = await startProxy(() => target, relay, undefined, address);
  onTestFinished(stop);
  const known = readFileSync(cluster.ssh.knownHostsFile, 'utf8').replace(`]:${ssh.port} `, `]:${port} `);
  [ssh.port, cluster.ssh.knownHostsFile] = [port, operator.write('counted_hosts', known)];

  const result = await operator.restore(operator.write('counted.yaml', stringify({ ...cluster, name: 'counted' })), {
    snapshot,
  });
  expect(result.code, result.text).toBe(0);
  const timeOf = (receipt: string) =>
    statSync(host.path(`/var/lib/requorum/operations/${result.json.operation}/${receipt}`)).mtimeMs;
  const between = (from: number, to: number) =>
    chunks.filter(({ at }) => at >= from && at <= to).reduce((sum, { bytes }) => sum + bytes, 0);
  expect(between(0, timeOf('approve/verified')), 'preflight reads the snapshot').toBeGreaterThan(BALLAST);
  return between(timeOf('approve/verified'), timeOf('restart/verified'));
}

/** A restore whose reset has little time, since its check waits for as long as it may. */
async function expectCaught({ lab, operator }: World, snapshot: string, why: RegExp) {
  const [host] = lab.servers;
  const runbook = parse(readFileSync(new URL('../../runbooks/restore-snapshot.yaml', import.meta.url), 'utf8'));
  runbook.steps.find(({ id }) => id === 'reset').timeout = '20s';
  const path = operator.write('hasty.yaml', stringify({ ...runbook, name: 'hasty' }));
  const result = await operator.cli(
    'run',
    path,
    '-c',
    lab.clusterFile,
    '--set',
    `snapshot=${snapshot}`,
    '--yes',
    '--json',
  );

  const { check } = result.json.steps.find(({ id }) => id === 'reset');
  expect(result.json.state, result.text).toBe('blocked');
  expect(check.results.find(({ condition }) => condition === 'data: snapshot')).toMatchObject({
    state: 'fails',
    detail: expect.stringMatching(why),
  });
  expect([await property(host, 'ActiveState'), await exists(host, host.path('/etc/requorum/fenced'))]).toEqual([
    'inactive',
    true,
  ]);
  await operator.cli('abort', result.json.id, '--reason', 'caught');
}

async function addBallast(host: LabHost) {
  for (let n = 0; n < 20; n++) {
    await host.writeFile(`${host.dataDir}/ballast`, randomBytes(900_000));
    await host.kubectl('create', 'secret', 'generic', `ballast-${n}`, `--from-file=${host.dataDir}/ballast`);
  }
}

describe('on etcd', { timeout: 600_000 }, () => {
  const world = useLab({ distro: 'rke2', servers: 1 });
  beforeAll(() => installShims(world.lab, world.lab.servers[0]));

  test('a restore sends no database while the API is down', async () => {
    const [host] = world.lab.servers;
    await addBallast(host);
    const { name } = await host.saveSnapshot();
    expect(await bytesInOutage(world, name)).toBeLessThan(BALLAST / 10);
  });

  test('a reset that restored another file is caught, and so is one that restored nothing', async () => {
    const { lab, operator } = world;
    const [host] = lab.servers;
    const { name, path } = await host.saveSnapshot();
    const isReset = `runs 'rke2 server*--cluster-reset*'`;
    // It has the very same keys, but clients would not notice that it has been restored.
    const other = await arm(
      host,
      `${isReset} && exec "$dir/real/rke2" server --cluster-reset --cluster-reset-restore-path=${path} 2>&1`,
    );
    await expectCaught(world, name, /so it has other data$/);
    await other.release();
    const undone = await operator.cli('run', 'undo', '-c', lab.clusterFile, '--yes');
    expect(undone.code, undone.text).toBe(0);

    const db = `${host.dataDir}/server/db`;
    await arm(
      host,
      `${isReset} && cp -aT "$(ls -dt ${db}/requorum-kept/*/reset/etcd | head -n 1)" ${db}/etcd && echo '${RESET_MESSAGE}' && exit 0`,
    );
    await expectCaught(world, name, /so it has other data$/);
  });
});

describe('on SQLite', { timeout: 600_000 }, () => {
  const world = useLab({ distro: 'k3s', datastore: 'sqlite' });

  test('a restore sends no database while the API is down, and another file in its place is caught', async () => {
    const { lab, operator } = world;
    const [host] = lab.servers;
    await addBallast(host);
    expect((await operator.cli('run', 'save-snapshot', '-c', lab.clusterFile)).code).toBe(0);
    expect(await bytesInOutage(world, 'latest')).toBeLessThan(BALLAST / 10);
    expect(await out(host, `ls ${host.dataDir}/server/requorum-staged`)).toBe('');

    await installShims(lab, host, ['sync']);
    await host.kubectl('create', 'configmap', 'unsaved');
    const db = `${host.dataDir}/server/db`;
    const swap = `cp "$(ls -dt ${db}/requorum-kept/*/reset | head -n 1)"/state.db* ${db}`;
    await arm(
      host,
      `runs 'sync */reset' && in_unit && [ -e ${db}/state.db ] && case $line in */reset/done*) ${swap} ;; esac && false`,
    );
    await expectCaught(world, 'latest', /^its keys differ/);
  });
});
