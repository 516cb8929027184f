import { expect, test } from 'vitest';
import { expectRestored, incident, out } from '../support/cluster.js';
import { useLab } from '../support/suite.js';

const world = useLab({ distro: 'rke2', servers: 2 });

test('a restore does not wait for the seed to promote its learner', async () => {
  const { lab, operator } = world;
  const [seed] = lab.servers;
  const event = await incident(lab, seed);
  const path = seed.path('/etc/lab/profile.json');
  const profile = JSON.parse((await seed.readFile(path)).toString());
  await seed.writeFile(
    `${path}.next`,
    JSON.stringify({ ...profile, pace: { ...profile.pace, promoteMs: 86_400_000 } }),
  );
  await seed.sh(`mv ${path}.next ${path}`);
  const promotions = () => out(seed, `journalctl -u ${seed.unit} -o cat | grep -c 'Promoted learner'`);
  expect(await promotions()).toBe('1');

  const result = await operator.restore(lab.clusterFile, { snapshot: 'latest', seed: seed.name });

  expect(result.code, result.text).toBe(0);
  await expectRestored(lab, event);
  expect(await promotions()).toBe('1');
});
