// Two workers with a home each, and so no disk in common, on a team's Temporal.
// These tests build on each other.
import { mkdirSync, readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { waitFor } from '../../dist/lab/index.js';
import { lacksChromium, openBrowser } from '../support/browser.js';
import { expectRestored, incident, type Incident } from '../support/cluster.js';
import { freePorts } from '../support/etcd.js';
import { scrape } from '../support/metrics.js';
import { Operator } from '../support/operator.js';
import { holdableEtcd } from '../support/scratch-etcd.js';
import { startTemporal } from '../support/shared-temporal.js';
import { useLab } from '../support/suite.js';

const HOSTILE = '<img src=x onerror=alert(1)></td>"| [a](javascript:b) `c`';
const world = useLab({ distro: 'rke2', servers: 3, agents: 1, s3: true });
const workers: Awaited<ReturnType<typeof startWorker>>[] = [];
const ids = { drill: '', restore: '', failure: '' };
let temporal: Awaited<ReturnType<typeof startTemporal>>;
let etcd: Awaited<ReturnType<typeof holdableEtcd>>;
let event: Incident;

beforeAll(async () => {
  const { lab, operator } = world;
  temporal = await startTemporal('default', operator.dir);
  operator.env.TEMPORAL_ADDRESS = temporal.address;
  etcd = await holdableEtcd(`${operator.dir}/etcd`);
  event = await incident(lab, lab.servers[0], { s3: true });
});
afterAll(async () => {
  for (const worker of workers) await worker.kill().then(() => worker.host.stop());
  await temporal?.stop();
});

async function startWorker(host = new Operator({ TEMPORAL_ADDRESS: temporal.address, REQUORUM_ETCD: etcd.folder })) {
  host.write('lab.yaml', readFileSync(world.lab.clusterFile, 'utf8') + stringify(world.lab.offTheServers()));
  const [port] = await freePorts(1);
  const { child, printed, done } = host.start('worker', '--clusters', host.dir, '--metrics', String(port));
  const worker = { host, port, kill: () => (child.kill('SIGKILL'), done) };
  workers.push(worker);
  await waitFor('a worker', () => printed.stdout.includes('Clusters: lab.'));
  return worker;
}

const run = (...args: string[]) => world.operator.start('run', ...args, '-c', 'lab', '--json');

test('a drill finishes although its worker is killed while the scratch etcd runs', async () => {
  const first = await startWorker();
  etcd.hold();
  const drill = run('drill');
  const scratch = await etcd.held();
  expect(scratch.dataDir).toContain(first.host.home);
  await startWorker();
  await first.kill();

  const result = await drill.done;
  expect([result.code, scratch.isAlive()], result.text).toEqual([0, false]);
  ids.drill = result.json.id;
});

test('so does a restore from the bucket, whose worker is killed with every server down', async () => {
  const { lab, operator } = world;
  const snapshot = `snapshot=s3://${lab.s3!.bucket}/${lab.s3!.folder}/${event.snapshot.name}`;
  const started = await run('restore-snapshot', '--set', snapshot).done;
  expect(started.json.state, started.text).toBe('awaiting-approval');
  expect(await scrape(workers[1].port)).toMatchObject({ 'runs_awaiting_approval{cluster="lab"}': 1 });
  await startWorker();

  const signed = ['--by', 'on-call', '--reason', HOSTILE];
  const restore = operator.start('approve', started.json.id, '--confirm', 'lab', ...signed, '--json');
  await waitFor('the killall', () => /^ok +killall/m.test(restore.printed.stderr));
  await workers[1].kill();

  const result = await restore.done;
  expect(result.code, result.text).toBe(0);
  await expectRestored(lab, event);
  ids.restore = result.json.id;
});

test('a worker that has just started has the figures of runs that it never saw', async () => {
  ids.failure = (await run('drill', '--set', 'require=secret/shop/till', '--reason', HOSTILE).done).json.id;
  await workers[2].kill();
  const { port } = await startWorker();
  const expected = {
    temporal_up: 1,
    'drill_failing{cluster="lab"}': 1,
    'runs_blocked{cluster="lab"}': 0,
    'runs_awaiting_approval{cluster="lab"}': 0,
  };
  await expect.poll(() => scrape(port), { timeout: 30_000 }).toMatchObject(expected);

  const samples = await scrape(port);
  const [drill, restore] = [await world.operator.status(ids.drill), await world.operator.status(ids.restore)];
  const between = (from: string, to: string) => (Date.parse(to) - Date.parse(from)) / 1000;
  const step = (name: string) => restore.steps.find(({ id }) => id === name);
  const outage = samples['recovery_time_seconds{cluster="lab",runbook="restore-snapshot"}'];
  expect(samples['drill_last_success_timestamp_seconds{cluster="lab"}']).toBe(Date.parse(drill.endedAt) / 1000);
  expect(outage).toBeGreaterThan(between(step('stop').startedAt, step('restart').startedAt));
  expect(outage).toBeLessThan(between(step('stop').startedAt, restore.endedAt));
  const age = Date.now() / 1000 - Number(event.snapshot.name.split('-').at(-1));
  expect(Math.abs(samples['snapshot_age_seconds{cluster="lab"}'] - age)).toBeLessThan(30);
});

test('reports outlive the runs in Temporal', async () => {
  const { operator } = world;
  const before = (await operator.cli('report', ids.restore, '--json')).json;
  for (const workflowId of Object.values(ids)) {
    await temporal.client.workflowService.deleteWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId },
    });
    await waitFor('Temporal to forget it', async () => (await operator.cli('status', workflowId)).code === 2);
  }

  expect((await operator.cli('report', ids.restore, '--json')).json).toEqual(before);
  expect(before).toMatchObject({
    approvals: [{ by: 'on-call', reason: HOSTILE }],
    snapshot: { name: event.snapshot.name },
    dataAgeSeconds: expect.any(Number),
    kept: expect.arrayContaining([{ node: 'cp-2', path: expect.stringContaining('requorum-kept') }]),
  });
  const { stdout } = await operator.cli('runs', '-c', 'lab', '--runbook', 'drill', '--all');
  expect(stdout).toMatch(
    new RegExp(`${ids.failure} .* failed .* object-missing\n${ids.drill} .* succeeded [^]*1 of 2`),
  );
});

test.skipIf(lacksChromium('the HTML reports'))(
  'the pages load nothing, and hostile text in them stays text',
  async () => {
    const { operator } = world;
    const { page, outside, close } = await openBrowser();
    try {
      for (const [name, id] of Object.entries(ids)) {
        await operator.cli('report', id, '-o', `${name}.html`);
        await page.goto(`file://${operator.dir}/${name}.html`);
        expect(await page.locator('.verdict').innerText()).toMatch(
          name === 'failure' ? /^Failed: .*till/ : /^Succeeded/,
        );
        expect(await page.locator('img, script, a, link').count()).toBe(0);
        expect(await page.locator('svg rect.bar').count()).toBeGreaterThan(4);
        if (name !== 'drill') expect(await page.locator('.facts').innerText()).toContain(HOSTILE);
        if (!process.env.SCREENSHOTS) continue;
        mkdirSync(process.env.SCREENSHOTS, { recursive: true });
        await page.screenshot({ path: `${process.env.SCREENSHOTS}/report-${name}.png`, fullPage: true });
      }
      expect(outside).toEqual([]);
    } finally {
      await close();
    }
  },
);
