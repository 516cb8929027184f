// These tests build on each other.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import { lacksChromium, openBrowser } from '../support/browser.js';
import { takeDown, write } from '../support/cluster.js';
import { freePorts } from '../support/etcd.js';
import { scrape } from '../support/metrics.js';
import { errorCodes, finding } from '../support/operator.js';
import { recorded } from '../support/recording.js';
import { configMap, create, get, namespace } from '../support/shop.js';
import { useLab } from '../support/suite.js';

const world = useLab({ distro: 'k3s', servers: 1, s3: true });
const host = () => world.lab.servers[0];
const store = () => `${world.operator.dir}/changes`;
let [cluster, port] = [] as unknown as [ReturnType<typeof recorded>, number];
const edit = (from: string, to: string) =>
  writeFileSync(cluster.file, readFileSync(cluster.file, 'utf8').replace(from, to));

test('start refuses a wrong token, and a store that it cannot write', async () => {
  const token = { file: world.operator.write('wrong', 'not-the-token') };
  expect(errorCodes(await recorded(world, { token }).cli('recording', 'start'))).toEqual(['token-mismatch']);
  const underAFile = { store: `${token.file}/changes` };
  expect(errorCodes(await recorded(world, { recording: underAFile }).cli('recording', 'start'))).toEqual([
    'recording-store',
  ]);
  await world.operator.cli('serve', '--stop');
});

test('doctor, a drill, fleet and the metrics cover the recording', async () => {
  const { operator } = world;
  cluster = recorded(world, { recording: { store: './changes', keep: '1h' } });
  await host().saveSnapshot({ s3: true });
  expect(finding(await cluster.cli('doctor'), 'recording-stopped').severity).toBe('warning');
  [port] = await freePorts(1);
  const serve = operator.start('serve', '--metrics', String(port), '--check-every', '5s');
  await waitFor('the service', () => serve.printed.stdout.includes('Serving on'));
  await cluster.ok('recording', 'start');

  const doctor = await cluster.cli('doctor');
  expect([doctor.code, doctor.json.recording.state, finding(doctor, 'recording-span').severity]).toEqual([
    0,
    'recording',
    'info',
  ]);
  const { id } = await cluster.ok('run', 'drill');
  expect((await operator.cli('report', id)).stdout).toMatch(/restore \(recording\).*a temporary etcd serves/);
  const [row] = (await operator.cli('fleet', '--json')).json.clusters;
  expect(row.recording).toMatchObject({ state: 'recording', gaps: [] });
  expect((await operator.cli('fleet')).stdout).toMatch(/\ds from the recording/);
  await expect
    .poll(() => scrape(port), { timeout: 60_000 })
    .toMatchObject({ 'recording_up{cluster="lab"}': 1, 'recording_gaps{cluster="lab"}': 0 });
});

test('at: is taken by inspect, diff, get, a drill and a plan', async () => {
  await write(host(), 'early');
  const at = `at:${(await cluster.caughtUp()).to}`;
  await write(host(), 'late');

  expect(await cluster.ok('snapshots', 'inspect', at)).toMatchObject({ usable: true, checksum: 'ok', token: 'ok' });
  expect((await cluster.ok('snapshots', 'diff', at, 'at:0s')).added).toEqual(expect.arrayContaining(['/test/late']));
  const names = (await cluster.ok('snapshots', 'get', at, 'cm', '-n', 'default')).objects.map(
    ({ metadata }) => metadata.name,
  );
  expect([names.includes('early'), names.includes('late')]).toEqual([true, false]);
  await cluster.ok('run', 'drill', '--set', `snapshot=${at}`, '--set', 'require=configmap/default/early');
  const plan = await cluster.ok('plan', 'restore-snapshot', '--set', `snapshot=${at}`);
  expect(JSON.stringify(plan)).toContain('Volumes, and anything outside the cluster, are not turned back');
});

describe.skipIf(lacksChromium("the recording on a cluster's page"))('the page', () => {
  test('shows a deletion, and leads from it and from any second to a plan', async () => {
    await create(host(), [namespace('shop'), configMap('shop', 'prices', '3')]);
    await host().kubectl('-n', 'shop', 'delete', 'configmap', 'prices');
    const ui = world.operator.start('ui');
    onTestFinished(() => void ui.child.kill());
    const { page, close } = await openBrowser();
    onTestFinished(close);
    page.setDefaultTimeout(120_000);
    await page.goto(await waitFor('its link', () => /http:\S+/.exec(ui.printed.stdout)?.[0]));
    await page.getByRole('link', { name: 'lab', exact: true }).first().click();

    await page.getByRole('link', { name: 'Roll back to before ConfigMap shop/prices was deleted' }).waitFor();
    if (process.env.REQUORUM_SCREENSHOTS)
      await page.screenshot({ path: `${process.env.REQUORUM_SCREENSHOTS}/page-recording.png`, fullPage: true });
    await page.getByRole('link', { name: 'Roll back to before ConfigMap shop/prices was deleted' }).click();
    await page.getByText('comes back: 1 ConfigMap').waitFor();
    await page.goBack();
    await page.getByRole('button', { name: 'Roll back' }).click();
    await page.getByRole('button', { name: 'Start restore-snapshot' }).waitFor();
    expect(await get(host(), '-n', 'shop', 'configmap', 'prices')).toBeUndefined();
  });
});

test('a restore by hand starts a timeline, and the time before it can still be read', async () => {
  const { path } = await host().saveSnapshot();
  await write(host(), 'undone');
  const { to: before } = await cluster.caughtUp();
  await takeDown([host()]);
  await host().sh(`${host().binDir}/k3s server --cluster-reset --etcd-s3=false --cluster-reset-restore-path=${path}`);
  await host().startService();
  await world.lab.waitHealthy();
  await write(host(), 'afterwards');
  const { spans, gaps } = await cluster.caughtUp();

  expect([spans.map(({ timeline }) => timeline), gaps]).toEqual([[1, 2], []]);
  const { added, removed } = await cluster.ok('snapshots', 'diff', `at:${before}`, 'revision:latest');
  expect([added.includes('/test/afterwards'), removed.includes('/test/undone')]).toEqual([true, true]);
});

test('a new key takes a new base with no gap, and older points name the key that they need', async () => {
  const { to: before } = await cluster.caughtUp();
  const bases = () => readdirSync(store()).filter((name) => name.endsWith('.base')).length;
  const count = bases();
  const withOld = world.operator.write('old.yaml', readFileSync(cluster.file));
  edit('keep: 1h', `keep: 1h\n  key: { file: ${world.operator.write('key', 'a new key')} }`);
  await waitFor('a new base', () => bases() > count);

  expect((await cluster.caughtUp()).gaps).toEqual([]);
  await cluster.ok('snapshots', 'inspect', `at:${before}`);
  const refused = await world.operator.cli('snapshots', 'inspect', 'revision:latest', '-c', withOld, '--json');
  expect(finding(refused, 'recording-key').message).toContain(`${world.operator.dir}/key`);
});

test('it prunes by keep with no hole, and takes a new base if its store is emptied', async () => {
  const [oldest] = readdirSync(store()).sort();
  edit('keep: 1h', 'keep: 20s');
  await waitFor('the first chain to go', () => !existsSync(`${store()}/${oldest}.json`));
  const { spans } = await waitFor('one timeline to be left', async () => {
    const status = await cluster.status();
    return status.spans.length === 1 && status;
  });
  expect(Date.parse(spans[0].to) - Date.parse(spans[0].from)).toBeGreaterThan(15_000);

  const emptiedAt = new Date().toISOString();
  rmSync(store(), { recursive: true, maxRetries: 5 });
  await waitFor('a new base', async () => (await cluster.status()).to > emptiedAt);
  await cluster.ok('snapshots', 'inspect', 'revision:latest');
  await cluster.ok('recording', 'stop');
  expect(errorCodes(await cluster.cli('run', 'drill'))).toEqual(['recording-stopped']);
});
