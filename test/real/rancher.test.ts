// A real K3s, laid out as Rancher does it, under the lab's stand-in for rancher-system-agent.
import { describe, expect, test } from 'vitest';
import { expectRestored, incident } from '../support/cluster.js';
import { ACCEPT, expectHandedBack, timesApplied } from '../support/rancher.js';
import { createSecret, expectSecret, lacksRealK3s, realLab } from '../support/real-k3s.js';
import { useLab } from '../support/suite.js';

describe.skipIf(lacksRealK3s('a restore under Rancher'))('a real K3s that Rancher provisioned', () => {
  const world = useLab(realLab({ servers: 2, rancher: true }));

  test('is restored, and keeps the restored data when the agents restart it', { timeout: 15 * 60_000 }, async () => {
    const { lab, operator } = world;
    const [init] = lab.servers;
    await createSecret(init, 'deleted');
    const event = await incident(lab, init);
    await init.kubectl('delete', 'secret', 'deleted');

    const result = await operator.restore(lab.clusterFile, { snapshot: 'latest', ...ACCEPT });

    expect(result.code, result.text).toBe(0);
    await expectHandedBack(lab.servers);
    expect(await Promise.all(lab.servers.map(timesApplied))).toEqual([2, 2]);
    await expectRestored(lab, event);
    await expectSecret(lab.servers, 'deleted');
  });
});
