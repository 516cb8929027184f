// The lab has no such database, so its server fails on the setting without dialling it.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { configFile, out, takeDown } from '../support/cluster.js';
import { errorCodes, finding } from '../support/operator.js';
import { useLab } from '../support/suite.js';

const world = useLab({ distro: 'k3s', servers: 1 });
const PASSWORD = 'db:pass@word';

test('an external datastore is named and refused, with or without an old etcd on disk, and its password stays hidden', async () => {
  const { lab, operator } = world;
  const [host] = lab.servers;
  const { name: snapshot } = await host.saveSnapshot();
  const endpoint = `mysql://k3s:${PASSWORD}@tcp(db.example.com:3306)/k3s`;
  await host.writeFile(configFile(lab, host, 'sql.yaml'), `datastore-endpoint: ${endpoint}\n`);
  const doctor = (...flags: string[]) => operator.cli('doctor', '-c', lab.clusterFile, ...flags);

  const both = await doctor('--json');
  expect(finding(both, 'external-datastore').remedy, both.text).toContain('starts on old data');

  await takeDown([host]);
  const journal = host.path(`/var/log/journal/${host.unit}.service`);
  const lines = [
    `level=fatal msg="creating storage endpoint: ${endpoint}"`,
    `level=error msg="cannot log in with ${PASSWORD}"`,
  ];
  await host.sh(`rm -r ${host.dataDir}/server/db/etcd; cat >>${journal}`, { input: `${lines.join('\n')}\n` });
  const state = () => out(host, `systemctl show k3s -p ActiveState; ls -i ${host.dataDir}/server/db`);
  const before = await state();

  const alone = await doctor('--json', '--bundle', 'bundle.json');
  await doctor();
  const restore = await operator.restore(lab.clusterFile, { snapshot });

  expect(errorCodes(alone), alone.text).toEqual(['service-stopped', 'external-datastore']);
  expect(finding(alone, 'external-datastore').remedy).toContain('mysqldump');
  expect(alone.json.next).toBeFalsy();
  expect([restore.code, errorCodes(restore)], restore.text).toEqual([4, ['external-datastore']]);
  expect(await state()).toBe(before);
  const bundle = readFileSync(`${operator.dir}/bundle.json`, 'utf8');
  expect(bundle).toContain('cannot log in with [secret]');
  const { events } = await operator.temporal().workflow.getHandle(restore.json.id).fetchHistory();
  const history = JSON.stringify(events).replace(/"data":"([^"]*)"/g, (_, data: string) => atob(data));
  expect(history).toContain('external-datastore');
  expect(operator.transcript + bundle + history).not.toMatch(/pass@word|db:pass/);
});
