// One machine that looks after several clusters, with nobody at it.
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { startLab, waitFor } from '../../dist/lab/index.js';
import { findEtcd } from '../../dist/worker/etcd-programs.js';
import { onPath } from '../../dist/worker/programs.js';
import { temporalProgram } from '../../dist/worker/temporal-program.js';
import { blockedPort, NO_PROXIES, startHttpProxy } from '../support/http-proxy.js';
import { errorCodes, Operator } from '../support/operator.js';
import { startWebhook } from '../support/webhook.js';

const NEW_YEAR = [{ runbook: 'drill', cron: '0 3 1 1 *' }];

function box(env: Record<string, string> = {}) {
  const operator = new Operator(env);
  onTestFinished(() => operator.stop());
  mkdirSync(`${operator.dir}/clusters`);
  return operator;
}

async function scheduleIds(operator: Operator) {
  const ids = [];
  for await (const { scheduleId } of operator.temporal().schedule.list()) ids.push(scheduleId.split(':')[1]);
  return ids.sort();
}

test('schedules keep their secrets over a restart, tell of a broken file, and go with their cluster', async () => {
  const webhook = await startWebhook();
  onTestFinished(webhook.stop);
  const operator = box({ HOOK: webhook.url, OLD_TOKEN: 'old-token-4711' });
  // A run on any of them is refused at once, for want of its SSH key.
  const cluster = (name: string, more = {}) => {
    const common = { ssh: { identityFile: 'absent' }, servers: ['127.0.0.1'], schedules: NEW_YEAR };
    return operator.write(
      `clusters/${name}.yaml`,
      stringify({ name, ...common, notify: { url: { env: 'HOOK' } }, ...more }),
    );
  };
  const apply = () => operator.cli('schedules', 'apply', '--clusters', 'clusters', '--json');
  const changes = ({ json }) => json.schedules.map(({ id, change }) => `${change} ${id.split(':')[1]}`);
  const fire = (name: string) => operator.temporal().schedule.getHandle(`requorum:${name}:drill`).trigger();
  const kept = `${operator.home}/schedule-secrets.json`;
  const listed = (...names: string[]) => expect.poll(() => scheduleIds(operator), { timeout: 30_000 }).toEqual(names);

  cluster('prod');
  cluster('broken');
  const old = cluster('old', { token: { env: 'OLD_TOKEN' } });
  const keyless = cluster('keyless', { token: { env: 'NEVER_SET' } });
  const first = await apply();
  expect([first.code, errorCodes(first)], first.text).toEqual([2, ['secret-missing']]);
  await listed('broken', 'old', 'prod');
  rmSync(keyless);

  // As after a reboot: the next command comes from a shell that has none of the secrets.
  await operator.cli('serve', '--stop');
  Object.assign(operator.env, { HOOK: undefined, OLD_TOKEN: undefined });
  operator.write('clusters/broken.yaml', 'servers: [');
  rmSync(old);
  await operator.cli('runs');
  await Promise.all(['broken', 'old', 'prod'].map(fire));
  const [broken, deleted] = await Promise.all(
    ['broken', 'old', 'prod'].map((name) => webhook.heard({ cluster: name })),
  );
  expect(broken.findings[0].code).toBe('invalid-file');
  expect(deleted.findings[0].remedy).toContain('requorum schedules remove -c old');

  await expect
    .poll(() => operator.temporal().workflow.count("ExecutionStatus = 'Running'"), { timeout: 30_000 })
    .toMatchObject({ count: 0 });
  operator.env.HOOK = webhook.url;
  const second = await apply();
  expect([second.code, changes(second)], second.text).toEqual([2, ['unchanged prod', 'removed old']]);
  await listed('broken', 'prod');
  expect(readFileSync(kept, 'utf8')).not.toContain('old-token-4711');

  expect(changes(await operator.cli('schedules', 'remove', '-c', 'broken', '--json'))).toEqual(['removed broken']);
  await listed('prod');
  rmSync(`${operator.dir}/clusters/broken.yaml`);
  operator.env.HOOK = `${webhook.url}-rotated`;
  expect((await apply()).stderr).toContain('so that it has your HOOK');
  expect(readFileSync(kept, 'utf8')).toContain('-rotated');

  await operator.cli('schedules', 'remove', '-c', 'prod');
  await listed();
  expect(existsSync(kept)).toBe(false);
  expect(operator.transcript).not.toMatch(/a-secret-path|old-token-4711/);
});

/** Stand-ins for the package managers, which note each call. Only micromamba has anything. */
async function packageManagers(operator: Operator) {
  const [temporal, { etcd }] = await Promise.all([temporalProgram(console.error), findEtcd('3.5', console.error)]);
  const log = operator.write('downloads', '');
  mkdirSync(`${operator.dir}/bin`);
  const script = (name: string, body: string) => chmodSync(operator.write(name, `#!/bin/sh\n${body}\n`), 0o755);
  script('temporal', `exec '${temporal}' "$@"`);
  script('bin/apt-get', `echo apt-get >>'${log}'; exit 1`);
  script(
    'bin/micromamba',
    `echo "$8" >>'${log}'; mkdir -p "$4/bin"; ln -s '${operator.dir}/temporal' '${dirname(etcd)}'/etcd* "$4/bin"`,
  );
  Object.assign(operator.env, {
    ...{ PATH: `${operator.dir}/bin:${process.env.PATH}`, REQUORUM_CACHE: `${operator.dir}/cache`, REQUORUM_ETCD: '' },
  });
  return () => readFileSync(log, 'utf8');
}

test("after fetch, every command takes a name in serve's folder, with no download and no proxy for loopback", async () => {
  const proxy = await startHttpProxy(await blockedPort());
  const proxies = Object.keys(NO_PROXIES).map((name) => [name, /^no_/i.test(name) ? '' : proxy.url]);
  const operator = box(Object.fromEntries(proxies));
  const [lab, downloads] = await Promise.all([
    startLab({ distro: 'k3s', servers: 1, s3: true }),
    packageManagers(operator),
  ]);
  onTestFinished(() => lab.stop());
  const { name: snapshot } = await lab.servers[0].saveSnapshot({ s3: true });
  const more = stringify({ ...lab.offTheServers(), schedules: NEW_YEAR });
  operator.write('clusters/prod-eu.yaml', readFileSync(lab.clusterFile, 'utf8') + more);
  const succeed = async (...args: string[]) => {
    const result = await operator.cli(...args, '--json');
    expect(result.code, result.text).toBe(0);
    return result.json;
  };

  const { programs } = await succeed('fetch');
  expect(programs.flatMap(({ name, serves }) => serves ?? name)).toEqual(['temporal', '3.4', '3.5', '3.6', '3.7']);
  const fetched = downloads();
  if (!onPath('temporal')) expect(fetched).toMatch(/^temporalio-cli$/m);
  if (!onPath('etcd')) expect(fetched).toMatch(/^etcd$/m);

  const service = operator.start('serve', '--clusters', 'clusters');
  await waitFor('the service', () => service.printed.stdout.includes('Serving on'), { timeoutMs: 120_000 });
  const byName = (...args: string[]) => succeed(...args, '-c', 'prod-eu');
  const drill = await byName('run', 'drill');
  expect(await byName('status')).toMatchObject({ id: drill.id, cluster: 'prod-eu', state: 'succeeded' });
  expect((await byName('schedules', 'apply')).schedules).toEqual([{ id: 'requorum:prod-eu:drill', change: 'created' }]);
  await operator.cli('serve', '--stop');

  expect((await byName('doctor')).cluster).toBe('prod-eu');
  expect((await byName('plan', 'restore-snapshot', '--set', 'snapshot=latest')).cluster).toBe('prod-eu');
  expect((await byName('snapshots', 'list')).snapshots).toContainEqual(expect.objectContaining({ name: snapshot }));
  expect((await byName('kept', 'list')).kept).toEqual([]);
  expect([downloads(), proxy.asked]).toEqual([fetched, []]);
});
