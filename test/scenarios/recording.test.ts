// These tests build on each other.
import { expect, test } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import { openBucket } from '../support/bucket.js';
import { expectData, fingerprint, write } from '../support/cluster.js';
import { errorCodes } from '../support/operator.js';
import { bringBackFromJustBefore, recorded, restoreToJustBefore } from '../support/recording.js';
import { useLab } from '../support/suite.js';

const world = useLab({ distro: 'rke2', servers: 2, controllers: true, s3: true });
const LONG = 15 * 60_000;
let cluster: ReturnType<typeof recorded>;

test('start refuses a key that only the servers have, and else returns once a base is stored', async () => {
  const refused = await recorded(world, { token: undefined }).cli('recording', 'start');
  expect([refused.code, errorCodes(refused)]).toEqual([1, ['no-offsite-token']]);
  expect(await openBucket(world.lab.s3).keys()).toEqual([]);

  cluster = recorded(world);
  await cluster.ok('recording', 'start');
  expect((await openBucket(world.lab.s3).keys()).filter((key) => key.endsWith('.base'))).toHaveLength(1);
  expect(await cluster.status()).toMatchObject({ state: 'recording', gaps: [], findings: [] });
});

test(
  'a restore goes back to just before a deletion that history finds',
  () => restoreToJustBefore(world, cluster),
  LONG,
);

test(
  'restore-objects does the same, and keeps what was written since',
  () => bringBackFromJustBefore(world, cluster),
  LONG,
);

test(
  'when all servers burn, a rebuild loses nothing that was stored, and a damaged segment is found first',
  async () => {
    const { lab, operator } = world;
    await write(lab.servers[0], 'last-words');
    await cluster.caughtUp();
    const history = await operator.temporal().workflow.getHandle('recording:lab').fetchHistory();
    expect(history.events.length).toBeLessThan(10);
    await Promise.all(lab.servers.map((host) => host.burn()));
    await cluster.ok('recording', 'stop');
    await operator.cli('serve', '--stop');

    // With no Temporal and no server.
    expect((await cluster.status()).state).toBe('stopped');
    const wrong = await cluster.cli('history', '--token-file', operator.write('wrong', 'not-the-token'));
    expect([wrong.code, errorCodes(wrong)]).toEqual([1, ['recording-key']]);
    expect((await cluster.cli('doctor')).text).toContain('run rebuild -c');
    expect((await cluster.cli('doctor')).text).toContain('--set snapshot=revision:latest');

    await lab.useNewServers({ count: 1 });
    const rebuilt = recorded(world);
    await rebuilt.ok('bind');
    const bucket = openBucket(lab.s3);
    const name = (await bucket.keys()).findLast((key) => /changes-.*-c-/.test(key));
    const whole = await bucket.get(name);
    await bucket.put(name, whole.subarray(0, -1));
    const refused = await rebuilt.cli('run', 'rebuild', '--set', 'snapshot=revision:latest', '--yes');
    expect([refused.code, errorCodes(refused)]).toEqual([4, ['recording-damaged']]);
    expect(refused.text).toContain(name.replace('changes/', ''));
    expect(await lab.servers[0].datastore()).toBeUndefined();

    await bucket.put(name, whole);
    await rebuilt.ok('run', 'rebuild', '--set', 'snapshot=revision:latest', '--yes');
    await expectData(lab.servers, lab.servers, { has: ['last-words'], lacks: ['shop-c'] });
    const before = await fingerprint(lab.servers);
    await rebuilt.ok('recording', 'start');
    await waitFor('a third timeline', async () => (await rebuilt.status()).spans.at(-1).timeline === 3);
    expect(await fingerprint(lab.servers)).toEqual(before);
  },
  LONG,
);
