// Recording a real K3s, and restoring it from a file that no etcd has written.
import { describe, test } from 'vitest';
import { lacksRealK3s, realLab } from '../support/real-k3s.js';
import { bringBackFromJustBefore, recorded, restoreToJustBefore } from '../support/recording.js';
import { useLab } from '../support/suite.js';

describe.skipIf(lacksRealK3s('recording a real K3s'))('a real K3s', { timeout: 15 * 60_000 }, () => {
  const world = useLab(realLab({ servers: 1 }));

  test('goes back to just before a deletion, as a whole and then for one namespace', async () => {
    const cluster = recorded(world);
    await cluster.ok('recording', 'start');
    await restoreToJustBefore(world, cluster);
    await bringBackFromJustBefore(world, cluster);
  });
});
