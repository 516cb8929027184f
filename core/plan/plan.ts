import type { z } from 'zod';
import type { Expectation } from '../conditions/index.js';
import { does } from '../effects.js';
import { Fault } from '../finding.js';
import { datastoreOf, DATASTORES } from '../host/datastore.js';
import type { ResetInfo, SeenNode, Wanted } from '../host/observation.js';
// Only types come from there, which keeps zod out of the workflow's bundle.
import type * as schema from './schema.js';

export const PLAN_VERSION = 3;

/** All that a run will do. It holds no secret, and editing files never changes it. */
export type Plan = z.infer<typeof schema.plan>;
/** The frozen choices of one operation: all that an activity needs besides its batch. */
export type Operation = z.infer<typeof schema.operation>;
/** One step on some nodes at once, and the check that follows. */
export type Batch = z.infer<typeof schema.batch>;
/** What an undo goes back to. */
export type Undo = z.infer<typeof schema.undo>;
export type PlannedNode = z.infer<typeof schema.node>;
export type RunbookRole = PlannedNode['runbookRole'];
export type Inputs = Plan['inputs'];

export const hasCheck = ({ checks }: Batch, wanted: Expectation['condition']) =>
  checks.some(({ condition }) => condition === wanted);

export const stagesSnapshot = (batch: Batch) => hasCheck(batch, 'snapshot: staged');

/** Whether its change outlasts the run. A staged snapshot does not, since the end of a run removes it. */
export const lasts = (batch: Batch) => !batch.skip && does('changes')(batch) && !stagesSnapshot(batch);

/** For what preflight has put into every Plan with such a step. A Plan that comes back from the hosts may lack it. */
export function required<Value>(value: Value | undefined, what: string): Value {
  if (value !== undefined) return value;
  throw Fault.of('plan-invalid', `the plan has no ${what}`, 'Abort this run, and start a new one.');
}

export const serversOf = ({ nodes }: Operation) => nodes.filter(({ runbookRole }) => runbookRole !== 'agent');

export function seedOf({ nodes }: Operation): PlannedNode {
  const seed = nodes.find(({ runbookRole }) => runbookRole === 'seed');
  return required(seed, 'seed');
}

/** The names of the servers that run etcd. */
export const membersOf = ({ nodes }: Pick<Operation, 'nodes'>) =>
  nodes.filter(({ runbookRole }) => runbookRole === 'seed' || runbookRole === 'peer').map(({ name }) => name);

/** Whether it is an undo that gives every server its own database back. */
export const putsFilesBack = ({ undo }: Operation) => !!undo && !undo.rebuilds;

/** The operations that an undo closes for good. */
export const undoneBy = (undo: Undo | undefined) =>
  undo ? [undo, ...(undo.replaces ?? [])].map(({ operation }) => operation) : [];

/** Whether an undo gives this server its SQLite datastore back. */
export const onSqlite = ({ undo }: Operation, name: string) => !!undo?.sqlite?.includes(name);

/** The datastore with which the operation starts that server. */
export const datastoreOfNode = (operation: Operation, name: string) =>
  onSqlite(operation, name) ? DATASTORES.sqlite : datastoreOf(operation);

/** The etcd servers that an undo leaves without a database, as they were. They must not start. */
export const leftEmpty = (operation: Operation) =>
  membersOf(operation).filter(
    (name) => putsFilesBack(operation) && operation.undo?.members[name] === null && !onSqlite(operation, name),
  );

/** The servers that an operation leaves behind a fence on purpose. */
export const staysDown = (operation: Operation) => [
  ...leftEmpty(operation),
  ...(operation.live?.leaving?.forGood ? [operation.live.leaving.name] : []),
];

/** The staged file differs from the planned one, or is made by the operation itself, so the seed has its facts. */
export const withStagedSnapshot = (operation: Operation, seen: SeenNode[]): Operation => ({
  ...operation,
  snapshot: seen.find(({ name }) => name === seedOf(operation).name)?.staged ?? operation.snapshot,
});

/** The same operation with only the agents named, so that a large cluster does not fill the history. */
export const narrowed = (operation: Operation, agents: string[]): Operation => ({
  ...operation,
  nodes: operation.nodes.filter(({ runbookRole, name }) => runbookRole !== 'agent' || agents.includes(name)),
});

/** The servers that get their old database back. In a rebuild, the others get their data from the seed. */
function originals(operation: Operation): Wanted['undo'] {
  const { undo } = operation;
  if (!undo?.rebuilds) return undo && { ...undo, undone: undoneBy(undo) };
  const { name } = seedOf(operation);
  return { members: { [name]: undo.members[name] ?? null }, sqlite: undo.sqlite, undone: undoneBy(undo) };
}

export const wantedBy = (operation: Operation, reset?: ResetInfo): Wanted => ({
  datastore: operation.datastore,
  seed: operation.nodes.length ? seedOf(operation).name : '',
  members: membersOf(operation).filter(
    (name) => !staysDown(operation).includes(name) && datastoreOfNode(operation, name) === datastoreOf(operation),
  ),
  snapshot: operation.snapshot,
  reset,
  marker: reset && `${operation.id}/${reset.step}`,
  undo: originals(operation),
  // The cluster that an undo brings back still lists the members that were off.
  absent: putsFilesBack(operation) ? operation.fenced.length + leftEmpty(operation).length : operation.live?.absent,
  leaving: operation.live?.leaving,
});

/** Leaves nodes out of a batch and its checks. */
export function without(batch: Batch, gone: (string | null)[]): Batch {
  const rest = (nodes: string[]) => nodes.filter((node) => !gone.includes(node));
  return {
    ...batch,
    nodes: rest(batch.nodes),
    checks: batch.checks.map((check) => ({ ...check, nodes: rest(check.nodes) })),
    keeps: batch.keeps.filter(({ node }) => !gone.includes(node)),
  };
}

/** The same for many batches. A step that has no node left is skipped, for the reason given. */
export function withoutNodes(batches: Batch[], gone: string[], skip: string): Batch[] {
  const isEmptied = ({ nodes }: Batch) => nodes.length > 0 && nodes.every((node) => gone.includes(node));
  return batches.flatMap((batch) => {
    if (!isEmptied(batch)) return without(batch, gone);
    const siblings = batches.filter(({ step }) => step === batch.step);
    return siblings[0] === batch && siblings.every(isEmptied) ? { ...without(batch, gone), checks: [], skip } : [];
  });
}
