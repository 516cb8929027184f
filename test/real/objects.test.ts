import { describe, expect, test } from 'vitest';
import { createEveryKind, expectApplied, expectAsServed } from '../support/every-kind.js';
import { lacksRealK3s, realLab } from '../support/real-k3s.js';
import { useLab } from '../support/suite.js';

describe.skipIf(lacksRealK3s('reading objects on a real K3s'))('snapshots get on a real K3s', () => {
  const world = useLab(realLab({ servers: 1 }));

  test('every object is as kubectl gets it', async () => {
    const [host] = world.lab.servers;
    await createEveryKind(host);
    expect(await host.etcdctl('get', '/registry/secrets/shop/database', '--print-value-only')).toMatch(
      /^k8s:enc:aescbc:/,
    );
    const { count, kinds } = await expectAsServed(world);
    process.stderr.write(`${count} objects of ${kinds.size} kinds are equal\n`);
    expect(kinds.size).toBeGreaterThanOrEqual(40);
  });

  test('kubectl applies the YAML, and every value is as before', () => expectApplied(world));
});
