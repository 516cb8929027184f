import { beforeEach, vi } from 'vitest';
import { listKept, purgeKept } from '../../activities/observe/kept.js';
import { testsUnder } from './support/local-host.js';
import { journalOf } from './support/nodes.js';
import { resetWorld, world } from './support/observed.js';

vi.mock('../../activities/observe/observe.js', () => import('./support/observed.js'));
beforeEach(resetWorld);

const test = testsUnder('dash');
const [OLD, NEW] = ['20260301-120000-aaaaaa', '20260302-120000-bbbbbb'];

/** One server whose journal has this action, an agent that answers, and one that does not. */
function after(action: string, host) {
  const nodes = ['cp-1', 'agent-1', 'agent-2'].map((name) => {
    return { name, role: name === 'cp-1' ? 'server' : 'agent', paths: { stateDir: host.path(name) } };
  });
  world.seen = () => [
    { name: 'cp-1', dataDir: host.path('data'), journal: journalOf([`${OLD} step ${action}`]) },
    { name: 'agent-1', dataDir: host.path('agent-data'), journal: [] },
  ];
  return [{ host: () => host, disconnect: () => undefined }, { nodes }];
}

test('what a rebuild kept on an agent is listed and purged', async ({ host, expect }) => {
  const [old, unfinished] = [`agent-1/kept/${OLD}`, `agent-1/kept/${NEW}.partial`];
  host.write({ [`${old}/join.yaml`]: 'x', [`${unfinished}/join.yaml`]: 'x' });
  host.write({ [`cp-1/operations/${OLD}/closed`]: 'succeeded someone\n' });
  const [session, cluster] = after('recover-settings', host);

  const inventory = await listKept(session, cluster);
  expect(inventory.kept).toMatchObject([
    { operation: OLD, node: 'agent-1', state: 'succeeded', paths: [host.path(old)] },
    { operation: NEW, node: 'agent-1', state: 'unknown', paths: [host.path(unfinished)] },
  ]);
  expect(inventory.findings).toMatchObject([{ code: 'unreachable', node: 'agent-2' }]);

  await purgeKept(session, inventory, inventory.kept.slice(0, 1));
  expect([old, unfinished].map(host.has)).toEqual([false, true]);
});

test('without a rebuild, an agent that is off does not matter', async ({ host, expect }) => {
  expect(await listKept(...after('cluster-reset', host))).toMatchObject({ kept: [], findings: [] });
});
