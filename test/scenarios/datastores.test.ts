import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { out } from '../support/cluster.js';
import { expectClean } from '../support/doctor.js';
import { errorCodes } from '../support/operator.js';
import { useLab } from '../support/suite.js';

const OF_ETCD = fileURLToPath(new URL('../fixtures/snapshots/etcd-snapshot-server-1-1767607200', import.meta.url));

const world = useLab({ distro: 'k3s', datastore: 'sqlite' });

test('a server on SQLite is seen to serve, and what needs etcd is refused and leaves it running', async () => {
  const { lab, operator } = world;
  const [host] = lab.servers;
  const state = () => out(host, `systemctl show k3s -p MainPID,ActiveState; ls -i ${host.dataDir}/server/db`);
  const before = await state();
  const plan = (...args: string[]) => operator.cli('plan', ...args, '-c', lab.clusterFile, '--json');

  const [restore, recover, doctor] = await Promise.all([
    plan('restore-snapshot', '--set', `snapshot=${OF_ETCD}`),
    plan('recover-quorum'),
    expectClean(world),
  ]);

  expect([restore.code, errorCodes(restore)]).toEqual([4, ['snapshot-other-datastore']]);
  expect([recover.code, errorCodes(recover)]).toEqual([4, ['sqlite-datastore']]);
  expect(doctor.json.verdict).toMatchObject({ healthy: true, summary: expect.stringContaining('SQLite') });
  expect(await state()).toBe(before);
});
