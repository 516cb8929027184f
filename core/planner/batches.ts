import type { Participant } from '../actions/action.js';
import { actionNamed } from '../actions/index.js';
import { inChunks } from '../chunks.js';
import type { ConditionName } from '../conditions/index.js';
import { does } from '../effects.js';
import { keptFolders } from '../host/layout.js';
import { serversOf, staysDown, type Batch, type Operation } from '../plan/plan.js';
import type { RunbookStep } from '../runbook/bind.js';
import { namesOf, parseDuration, unique } from '../text.js';

const GIB = 2 ** 30;

/** These speak of the seed's disk, wherever the step runs. */
const SEED_ONLY: ConditionName[] = ['snapshot: staged', 'data: snapshot'];

/** Flattens steps into batches, each with the check that follows it. Then each step's action may rewrite them. */
export const toBatches = (steps: RunbookStep[], operation: Operation): Batch[] =>
  steps.reduce(
    (batches, step, order) =>
      (!step.skip && actionNamed(step.uses).rewrite?.(batches, { ...step, order }, operation)) || batches,
    steps.flatMap((step, order) => batchesOf(step, order, operation)),
  );

/** No action rewrites these, and nothing is checked after them. They follow the others, from `firstOrder` on. */
export const finallyBatches = (steps: RunbookStep[], firstOrder: number, operation: Operation): Batch[] =>
  steps.flatMap((step, index) =>
    batchesOf(step, firstOrder + index, operation).map((batch) => ({ ...batch, finally: { from: step.from } })),
  );

function batchesOf(step: RunbookStep, order: number, operation: Operation): Batch[] {
  const action = actionNamed(step.uses);
  const seed = namesOf(operation.nodes.filter(({ runbookRole }) => runbookRole === 'seed'));
  const servers = namesOf(serversOf(operation)).filter((name) => !staysDown(operation).includes(name));
  const conditions = step.skip
    ? []
    : unique([...step.gives, ...step.expect]).filter((fact) => fact !== 'approval: given');
  const bytes =
    action.timeoutGrowsWithSize && !step.timeout ? (operation.snapshot?.bytes ?? operation.databaseBytes ?? 0) : 0;

  return groupsOf(step).map((group) => {
    const nodes = namesOf(group);
    return {
      step: step.id,
      order,
      action: step.uses,
      summary: action.summary,
      effects: step.effects,
      with: step.skip ? {} : step.with,
      references: step.skip ? undefined : step.references,
      planned: step.planned,
      nodes,
      optional: action.agentsOnlyWarn ? namesOf(group.filter(({ runbookRole }) => runbookRole === 'agent')) : [],
      skip: step.skip,
      checks: conditions.map((condition) => ({
        condition,
        nodes: SEED_ONLY.includes(condition) ? seed : step.nodes ? nodes : servers,
      })),
      timeoutMs: parseDuration(step.timeout ?? action.timeout) * (1 + Math.floor(bytes / GIB)),
      retry: {
        attempts: step.retry?.attempts ?? action.attempts?.(step.with) ?? 5,
        delayMs: parseDuration(step.retry?.delay ?? '1s'),
      },
      keeps: does('moves-data')(step) ? foldersOn(nodes, step.id, operation) : [],
    };
  });
}

const foldersOn = (names: string[], step: string, { id, nodes }: Operation) =>
  nodes
    .filter(({ name }) => names.includes(name))
    .flatMap(({ name: node, runbookRole, dataDir }) => {
      const { database, credentials } = keptFolders(dataDir, id, step);
      const paths = runbookRole === 'control-plane' ? [credentials] : [database, credentials];
      return paths.map((path) => ({ node, path }));
    });

function groupsOf({ nodes, parallel = 1, skip }: RunbookStep): Participant[][] {
  if (!nodes || skip) return [[]];
  if (typeof parallel === 'number') return inChunks(nodes, parallel);
  const percent = parallel === 'all' ? 100 : parseInt(parallel);
  return inChunks(nodes, Math.max(1, Math.floor((nodes.length * percent) / 100)));
}
