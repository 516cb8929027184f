// What Temporal meets on a real machine: proxy variables, an upgraded program, a webhook that refuses.
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import { issue } from '../../dist/lab/stand-in/x509.js';
import { temporalProgram } from '../../dist/worker/temporal-program.js';
import { freePorts } from '../support/etcd.js';
import { blockedPort, ELSEWHERE, NO_PROXIES, startHttpProxy } from '../support/http-proxy.js';
import { scrape } from '../support/metrics.js';
import { Operator } from '../support/operator.js';
import { startGateway, startTemporal } from '../support/shared-temporal.js';
import { startWebhook } from '../support/webhook.js';

function laptop(env: Record<string, string> = {}) {
  const operator = new Operator({ ...NO_PROXIES, ...env });
  onTestFinished(() => operator.stop());
  return operator;
}

/** A run on it is refused at once, for want of its SSH key. */
function clusterFile(operator: Operator, more = {}) {
  const cluster = { name: 'prod', ssh: { identityFile: 'absent' }, servers: ['127.0.0.1'], ...more };
  return operator.write('prod.yaml', JSON.stringify(cluster));
}

function background(operator: Operator, ...args: string[]) {
  const started = operator.start(...args);
  onTestFinished(async () => void (started.child.kill(), await started.done));
  return started;
}

test('the embedded Temporal is never reached through a proxy', async () => {
  const proxy = await startHttpProxy(await blockedPort());
  const operator = laptop({ grpc_proxy: proxy.url, https_proxy: proxy.url, http_proxy: proxy.url });
  const result = await operator.cli('runs', '--json');
  expect([result.json, proxy.asked], result.text).toEqual([{ runs: [] }, []]);
});

test('commands and the worker both reach a shared Temporal through the proxy, with TLS to its own name', async () => {
  const ca = issue({ name: 'ca' });
  const temporal = await startTemporal('team', laptop().dir);
  onTestFinished(temporal.stop);
  const gateway = await startGateway(temporal.address, ca, 'temporal.test', 'key');
  onTestFinished(gateway.stop);
  const proxy = await startHttpProxy(Number(gateway.address.split(':')[1]));
  const [address, { cert, key }] = [`${ELSEWHERE}:${await blockedPort()}`, issue({ name: 'alice' }, ca)];
  const operator = laptop({
    ...{ TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: 'team', TEMPORAL_API_KEY: 'key', https_proxy: proxy.url },
    ...{ TEMPORAL_TLS_SERVER_CA_CERT_DATA: ca.cert, TEMPORAL_TLS_SERVER_NAME: 'temporal.test' },
    ...{ TEMPORAL_TLS_CLIENT_CERT_DATA: cert, TEMPORAL_TLS_CLIENT_KEY_DATA: key },
  });

  const worker = background(operator, 'worker');
  const polls = () => gateway.calls.some(({ method }) => method === 'PollWorkflowTaskQueue');
  await waitFor('the worker', () => polls() || worker.child.exitCode !== null);
  expect(polls(), worker.printed.stderr).toBe(true);
  expect((await operator.cli('runs', '--json')).json).toEqual({ runs: [] });
  expect(new Set(proxy.asked)).toEqual(new Set([`CONNECT ${address}`]));

  Object.assign(operator.env, { https_proxy: '', HTTPS_PROXY: `http://egress:hunter2@${proxy.address}` });
  const { text } = await operator.cli('runs');
  expect(text).toContain(`cannot reach Temporal at ${address} through the proxy ${proxy.address}`);
  expect(text).not.toContain('hunter2');
});

test('schedules outlive a change of the temporal program on PATH', async () => {
  const operator = laptop();
  mkdirSync(`${operator.dir}/bin`);
  operator.env.PATH = `${operator.dir}/bin:${process.env.PATH}`;
  const file = clusterFile(operator, { schedules: [{ runbook: 'drill', cron: '0 3 1 1 *' }] });
  expect((await operator.cli('schedules', 'apply', '-c', file)).code).toBe(0);
  await operator.cli('serve', '--stop');

  // A later release, which knows only its own tables.
  const later = `#!/bin/sh
if [ -e '${operator.home}/temporal/state.db' ]; then echo 'SQL logic error: no such table' >&2; exit 1; fi
: >'${operator.dir}/used'
exec '${await temporalProgram(console.error)}' "$@"
`;
  chmodSync(operator.write('bin/temporal', later), 0o755);
  const listed = await operator.cli('schedules', 'list', '--json');
  expect(listed.json, listed.text).toMatchObject({ schedules: [{ cluster: 'prod', runbook: 'drill' }] });
  await operator.cli('serve', '--stop');

  // A database that has no program beside it is not tied to one that cannot open it.
  rmSync(`${operator.home}/temporal/temporal`);
  expect((await operator.cli('runs')).text).toContain('another version');
  expect(existsSync(`${operator.home}/temporal/temporal`)).toBe(false);

  rmSync(`${operator.home}/temporal`, { recursive: true });
  expect([(await operator.cli('runs')).code, readFileSync(`${operator.dir}/used`, 'utf8')]).toEqual([0, '']);
});

test("a notification that is not delivered shows in the run's status, and in the metrics", async () => {
  const webhook = await startWebhook();
  onTestFinished(webhook.stop);
  webhook.answer = () => 503;
  const operator = laptop({ HOOK: webhook.url });
  const [port] = await freePorts(1);
  const service = background(operator, 'serve', '--metrics', `${port}`);
  await waitFor('the service', () => operator.service().ready);
  const file = clusterFile(operator, { notify: { url: { env: 'HOOK' } } });
  const refusedRun = async () => (await operator.cli('run', 'drill', '-c', file, '--json')).json.id;
  const failures = async (id: string) =>
    (await operator.status(id)).findings.filter(({ code }) => code === 'notify-failed').map(({ message }) => message);
  const metric = async () => (await scrape(port))['notifications_failed{cluster="prod"}'];
  const patiently = { timeout: 60_000 };

  const id = await refusedRun();
  await expect.poll(() => failures(id), patiently).toEqual([expect.stringMatching(/not delivered yet.*status 503/)]);
  expect(await metric()).toBe(0);
  webhook.answer = () => 400;
  await expect.poll(() => failures(id), patiently).toEqual([expect.stringMatching(/was not delivered.*status 400/)]);
  await expect.poll(metric, patiently).toBe(1);

  webhook.answer = () => 200;
  const next = await refusedRun();
  await webhook.heard({ id: next });
  expect(await failures(next)).toEqual([]);
  expect(operator.transcript + service.printed.stderr).not.toContain('a-secret-path');
});
