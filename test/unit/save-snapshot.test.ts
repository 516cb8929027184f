import { expect, test, vi } from 'vitest';
import { saveSnapshot } from '../../activities/actions/save-snapshot.js';
import { server } from './support/nodes.js';
import { clusterOf, errorsOf } from './support/stored.js';

const cluster = clusterOf(2);

vi.mock('../../activities/observe/observe.js', () => ({
  reachServers: async () => ({
    silent: [],
    servers: cluster.nodes.map((node, at) => ({
      node,
      seen: server(at + 1),
      install: { serverCa: `authority ${at}`, dataDir: '/data' },
    })),
  }),
}));

test('no snapshot is saved while the servers that serve are of two clusters', async () => {
  const run = vi.fn(async () => '');
  const context = { session: { host: () => ({ run }) } };
  const request = { operation: { cluster, nodes: [] }, batch: { with: {} }, node: null, resumedAt: 0 };

  const errors = await errorsOf(saveSnapshot.run(context, request, {}));

  expect(errors).toMatchObject([{ code: 'two-clusters', remedy: expect.stringContaining('--set seed=') }]);
  expect(run.mock.calls.map(([script]) => script)).toEqual(['origins', 'origins']);
});
