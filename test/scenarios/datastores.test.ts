import { expect, test } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import { configFile, exists, out, property, takeDown } from '../support/cluster.js';
import { errorCodes } from '../support/operator.js';
import { useLab } from '../support/suite.js';

const world = useLab({ distro: 'k3s', servers: 1 });

test('a server on SQLite, or on an external datastore, is refused and left running', async () => {
  const { lab, operator } = world;
  const [host] = lab.servers;
  const { name: snapshot } = await host.saveSnapshot();
  const db = `${host.dataDir}/server/db`;
  await takeDown([host]);
  await host.sh(
    `rm -r ${db}/etcd; sed -i /--cluster-init/d ${host.path('/etc/systemd/system/k3s.service')}; systemctl daemon-reload`,
  );
  await host.startService();
  await waitFor(
    'SQLite',
    async () => (await exists(host, `${db}/state.db`)) && (await property(host, 'ActiveState')) === 'active',
  );
  const state = () => out(host, `systemctl show k3s -p MainPID,ActiveState; ls -i ${db}; sha256sum ${db}/state.db`);
  const before = await state();

  const sqlite = await operator.restore(lab.clusterFile, { snapshot });
  await host.writeFile(
    configFile(lab, host, 'sql.yaml'),
    'datastore-endpoint: postgres://k3s:db-password@db.example.com/k3s\n',
  );
  const external = await operator.restore(lab.clusterFile, { snapshot });

  expect([sqlite.code, errorCodes(sqlite)]).toEqual([4, ['sqlite-datastore']]);
  expect([external.code, errorCodes(external)]).toEqual([4, ['external-datastore']]);
  expect(external.text).not.toContain('db-password');
  expect(await state()).toBe(before);
});
