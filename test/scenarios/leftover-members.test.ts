// https://github.com/k3s-io/k3s/issues/13271
import { readFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { putEntry } from '../support/bbolt.js';
import { databaseOn } from '../support/cluster.js';
import { expectClean, keepWriting, succeed } from '../support/doctor.js';
import { useLab } from '../support/suite.js';

const world = useLab({ distro: 'k3s', servers: 2 });
const aboutMembers = async () =>
  (await expectClean(world)).json.findings.filter(({ code }) => ['leftover-members', 'not-checked'].includes(code));

async function plant(host) {
  // In the lab's own range, where nothing listens: the doctor tries the members of kept databases.
  const peerURLs = [`https://${host.address.replace(/\d+$/, '9')}:2380`];
  const record = JSON.stringify({ id: 0xabcdef, peerURLs, name: 'cp-9-0a1b2c3d' });
  const database = databaseOn(host);
  await host.stopService();
  const copy = world.operator.write('database', await host.readFile(database));
  const file = await open(copy, 'r+');
  await putEntry(file, 'members', 'abcdef', Buffer.from(record)).finally(() => file.close());
  await host.writeFile(database, readFileSync(copy));
  await host.startService();
  await world.lab.waitHealthy();
}

test('a cluster whose second server joined as a learner has none', async () => {
  expect(await aboutMembers()).toEqual([]);
});

test.each(['restore-snapshot', 'recover-quorum'])(
  'the doctor finds one that only a database lists, also under writes, and %s leaves none',
  async (runbook) => {
    const [host] = world.lab.servers;
    await plant(host);
    expect(await host.members()).toHaveLength(2);

    const stopWriting = keepWriting(host);
    expect(await aboutMembers().finally(stopWriting)).toMatchObject([
      { code: 'leftover-members', evidence: ['cp-1: cp-9-0a1b2c3d (abcdef)'] },
    ]);

    const inputs = runbook === 'restore-snapshot' ? { snapshot: (await host.saveSnapshot()).name } : {};
    await succeed(world, runbook, { ...inputs, seed: 'cp-1' });
    expect(await aboutMembers()).toEqual([]);
  },
);
