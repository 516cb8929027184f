import { z } from 'zod';
import type { Expectation } from '../conditions/index.js';
import { does } from '../effects.js';
import { datastoreOf } from '../host/datastore.js';
import { keptFolders } from '../host/layout.js';
import { hasCheck, membersOf, seedOf, type Batch, type Operation } from '../plan/plan.js';
import { unfitForSqlite } from '../preflight/sqlite.js';
import { namesOf } from '../text.js';
import { action, DISRUPTS, needs } from './action.js';
import { onNodes, RUNNING } from './service.js';

/** The seed's first start after a reset writes the marker key. */
const planned = z.object({ writesMarker: z.boolean() }).optional();

export const startService = action({
  ...onNodes,
  name: 'start-service',
  summary: 'Unlock the service, and start it with the database that it has',
  planned,
  effects: [...DISRUPTS, 'starts', 'needs-no-undo'],
  repeats: 'always',
  timeout: '10m',
  timeoutGrowsWithSize: true,

  needs: () => needs('node', 'database: current'),
  gives: () => ['fence: lifted', 'service: started'],
  takes: RUNNING,
  // The check that `withMarker` adds always waits for this.
  implies: ({ step: { nodes = [] }, before }) => ({
    nodes: before.some(does('resets')) ? nodes.filter(({ runbookRole }) => runbookRole === 'seed') : [],
    holds: 'etcd: voter',
  }),

  scope: ({ named }) => ({ starting: named }),
  // A reset and an undo have checks of their own.
  plan({ nodes = [] }, { survey, steps, choices }) {
    if (datastoreOf(choices).hasMembers || steps.some(does('resets', 'undoes'))) return {};
    return { findings: survey.servers.filter(({ name }) => namesOf(nodes).includes(name)).flatMap(unfitForSqlite) };
  },
  rewrite(batches, { order }, operation) {
    const kept = batches.map((batch) => (batch.order === order ? keepingCredentials(batch, operation) : batch));
    return withMarker(kept, order, operation);
  },
});

/** After a reset, a server without etcd loses its credentials, which may be newer than the restored cluster's. */
function keepingCredentials(batch: Batch, { id, nodes }: Operation): Batch {
  const keeps = nodes
    .filter(({ name, runbookRole }) => batch.reset && runbookRole === 'control-plane' && batch.nodes.includes(name))
    .map(({ name, dataDir }) => ({ node: name, path: keptFolders(dataDir, id, batch.step).credentials }));
  return { ...batch, keeps };
}

/** From the seed's first start after a reset until the next reset, every check needs the marker key on every member. */
function withMarker(batches: Batch[], order: number, operation: Operation): Batch[] {
  const seed = seedOf(operation).name;
  const first = batches.find((batch) => batch.order === order && batch.nodes.includes(seed));
  const isWritten = batches.some(
    (batch) => batch.action === first?.action && batch.reset?.step === first.reset?.step && batch.planned,
  );
  if (!first?.reset || isWritten) return batches;
  const nextReset =
    batches.find((batch) => batch.order > order && does('resets')(batch) && !batch.skip)?.order ?? Infinity;
  const marked: Expectation = { condition: 'data: marked', nodes: membersOf(operation) };
  return batches.map((batch, at) => {
    if (batch === first) {
      const alone: Expectation[] = hasCheck(batch, 'etcd: sole-voter')
        ? []
        : [{ condition: 'etcd: sole-voter', nodes: [seed] }];
      return { ...batch, planned: { writesMarker: true }, checks: [...batch.checks, ...alone, marked] };
    }
    const follows = at > batches.indexOf(first) && batch.order < nextReset;
    // A step that stops etcd cannot be asked for the marker.
    const asks = follows && !batch.skip && !hasCheck(batch, 'service: stopped');
    return asks ? { ...batch, checks: [...batch.checks, marked] } : batch;
  });
}
