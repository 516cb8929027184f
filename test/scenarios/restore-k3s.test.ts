import { expect, test } from 'vitest';
import { expectRestored, incident, out, takeDown } from '../support/cluster.js';
import { expectNoSecrets, watchProcesses } from '../support/secrets.js';
import { useLab } from '../support/suite.js';

const world = useLab({ distro: 'k3s', s3: true });

test('a healthy cluster goes back to the latest snapshot, a zip that only S3 has, from another server', async () => {
  const { lab, operator } = world;
  const [first, second] = lab.servers;
  const units = () =>
    Promise.all(lab.servers.map((host) => out(host, `cat ${host.path('/etc/systemd/system')}/k3s.service`)));
  const event = await incident(lab, first, { compress: true, s3: true });
  await first.sh(`rm ${event.snapshot.path}`);
  event.snapshots.set(first.name, '');
  const unitsBefore = await units();

  const processes = await watchProcesses(lab);
  const result = await operator.restore(lab.clusterFile, { snapshot: 'latest', seed: second.name });
  const seen = processes();

  expect(result.code, result.text).toBe(0);
  await expectRestored(lab, event);
  await expectNoSecrets(lab, operator, result.json.id, seen);
  expect(await units()).toEqual(unitsBefore);
});

test("a cluster that is down goes back to a file on the operator's machine, from the first server", async () => {
  const { lab, operator } = world;
  const event = await incident(lab, lab.servers[2]);
  operator.write('last good.db', await lab.servers[2].readFile(event.snapshot.path));
  await takeDown(lab.servers);

  const result = await operator.restore(lab.clusterFile, { snapshot: './last good.db' });

  expect(result.code, result.text).toBe(0);
  await expectRestored(lab, event);
});
