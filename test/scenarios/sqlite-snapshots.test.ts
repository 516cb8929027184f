// These tests build on each other.
import { expect, test } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import { openBucket } from '../support/bucket.js';
import { run } from '../support/doctor.js';
import { errorCodes } from '../support/operator.js';
import { recorded } from '../support/recording.js';
import * as copies from '../support/sqlite-copies.js';
import { useLab } from '../support/suite.js';

const world = useLab({ distro: 'k3s', datastore: 'sqlite', s3: true });

const stored = async () => {
  const [host] = world.lab.servers;
  return (await host.sh(`ls ${host.dataDir}/server/db/snapshots`)).stdout.split('\n').filter(Boolean);
};

test('a copy is saved to the disk and the bucket, and every command reads it', () => copies.expectSavedAndRead(world));

test('it passes a drill', () => copies.expectDrilled(world));

test('what was just deleted comes back', () => copies.expectUndeleted(world));

test('a recording is refused, since it needs etcd', async () => {
  const { code, json } = await recorded(world).cli('recording', 'start');
  expect([code, json.findings]).toMatchObject([
    1,
    [{ code: 'sqlite-datastore', remedy: expect.stringContaining('migrate-to-etcd') }],
  ]);
});

test('a copy that would fill the disk is not sent', async ({ onTestFinished }) => {
  const [[host], before] = [world.lab.servers, await stored()];
  await host.setFreeDisk(100 * 2 ** 20);
  onTestFinished(() => host.setFreeDisk(undefined));
  const saved = await run(world, 'save-snapshot');
  expect([errorCodes(saved), saved.text]).toEqual([['save-failed'], expect.stringContaining('has 100')]);
  expect(await stored()).toEqual(before);
});

test('a schedule saves one too, and pruning leaves the newest of each series', async () => {
  const [older, undelete] = await stored();
  const { lab, operator } = world;
  const schedules = [{ name: 'save', runbook: 'save-snapshot', cron: '0 3 1 1 *', inputs: { name: 'nightly' } }];
  const file = operator.clusterFile(lab, (cluster) => Object.assign(cluster, { schedules }));
  const applied = await operator.cli('schedules', 'apply', '-c', file);
  expect(applied.code, applied.text).toBe(0);
  const schedule = operator.temporal().schedule.getHandle('requorum:lab:save');
  await schedule.trigger();
  const { action } = await waitFor('its run', async () => (await schedule.describe()).info.recentActions[0]);
  await operator.temporal().workflow.getHandle(action.workflow.workflowId).result();
  const newer = (await stored()).find((name) => name !== older && name !== undelete);
  const pruned = await run(world, 'prune-snapshots', { keep: 1 });
  expect(pruned.code, pruned.text).toBe(0);
  expect(await stored()).toEqual([newer, undelete]);
  expect(await openBucket(world.lab.s3!).keys()).toEqual([`${world.lab.s3!.folder}/${newer}`]);
});

test('200 copies under constant writes are sound, and each is exactly of its revision', { timeout: 600_000 }, () =>
  copies.expectCopiesUnderLoad(world, 200, () => world.lab.servers[0].sqlite.compact()),
);

test("backups of kine's own files are read, and not changed", () => copies.expectOwnBackupsRead(world));
