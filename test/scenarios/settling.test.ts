// The next peer starts before the last has answered for itself. These are the ways in which that one can still go wrong.
// These tests build on each other.
import { expect, test } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import { Barrier, installShims } from '../support/barriers.js';
import { expectData, expectOneCluster, incident, takeDown } from '../support/cluster.js';
import { finding } from '../support/operator.js';
import { useLab } from '../support/suite.js';

const world = useLab({ distro: 'k3s', servers: 3 });

test('a peer that dies once it votes is named, and the run goes on when it is back', async () => {
  const { lab, operator } = world;
  const [seed, first, second] = lab.servers;
  const { before, after } = await incident(lab, seed);
  await installShims(lab, first, ['sync']);
  const promoted = await new Barrier(first, `runs 'sync *' && has rejoin verified`).arm();
  const restore = operator.restore(lab.clusterFile, { snapshot: 'latest', seed: seed.name });
  await promoted.reached();
  await takeDown([first]);
  await promoted.release();

  const blocked = await restore;
  expect(finding(blocked, 'needs-unmet').evidence[0], blocked.text).toMatch(/^cp-2 has joined, but .* is inactive/);

  await first.startService();
  await waitFor('its etcd', () => first.members());
  const resumed = await operator.cli('resume', blocked.json.id, '--json');
  expect(resumed.code, resumed.text).toBe(0);
  await expectOneCluster([seed, first, second]);
  await expectData(lab.servers, lab.servers, { has: [before], lacks: [after] });
});

test('a peer that was skipped does not fail the check of the next', async () => {
  const { lab, operator } = world;
  const [seed, first, second] = lab.servers;
  await incident(lab, seed);
  await installShims(lab, seed, ['sync']);
  const reset = await new Barrier(seed, `runs 'sync *' && [ -e ${seed.dataDir}/server/db/reset-flag ]`).arm();
  const restore = operator.restore(lab.clusterFile, { snapshot: 'latest', seed: seed.name });
  await reset.reached();
  await first.writeFile(first.path('/etc/rancher/k3s/config.yaml.d/bad.yaml'), 'cluster-domain: other.local\n');
  await reset.release();
  const { json } = await restore;
  expect(json.steps.filter(({ state }) => state === 'failed')).toMatchObject([{ id: 'rejoin', node: first.name }]);
  await takeDown([first]);

  await operator.cli('skip', json.id, '--detach');

  const stateOf = async () =>
    (await operator.status(json.id)).steps.find(({ id, node }) => id === 'rejoin' && node === second.name).state;
  await expect.poll(stateOf, { timeout: 120_000, interval: 2000 }).toBe('done');
  await expectOneCluster([seed, second]);
});
