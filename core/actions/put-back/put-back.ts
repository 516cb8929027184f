import { z } from 'zod';
import type { Expectation } from '../../conditions/index.js';
import { does } from '../../effects.js';
import { leftEmpty, membersOf, withoutNodes, type Batch } from '../../plan/plan.js';
import { action, DISRUPTS, DOWN, leavesServersOut, needs, SERVERS, type BoundStep } from '../action.js';
import { stagesDatabase } from '../stage-database.js';
import { surveyApprovedUndo, surveyForUndo } from './survey.js';

export const putBack = action({
  name: 'put-back',
  summary: 'Put back the database, credentials and join settings that an operation moved',
  inputs: z.strictObject({
    operation: z
      .string()
      .min(1)
      .optional()
      .describe("An operation's id, or that of one of its runs. Default: the last."),
    onlyFree: z.boolean().optional().describe('Put nothing back, and only free the claims of an unfinished operation.'),
  }),
  effects: [...DISRUPTS, 'moves-data', 'undoes'],
  runsOn: SERVERS,
  timeout: '15m',
  timeoutGrowsWithSize: true,
  runsOnlyOwnScripts: true,

  needs: () => [...needs('node', 'approval: given'), ...needs('servers', ...DOWN)],
  gives: () => ['data: original'],
  order({ step, before, after, nodes }) {
    const problem = (message: string, remedy: string) => [{ message, remedy }];
    if (before.some(does('moves-data')) || (after.some(does('moves-data')) && !isRebuild(after)))
      return problem('is not the only step that moves data', 'Run the others in a runbook of their own.');
    if (leavesServersOut({ step, nodes }))
      return problem('leaves servers out, which could form a second cluster', 'Write "nodes: servers".');
    if (!before[0]?.effects.includes('asks-approval'))
      return problem('takes the cluster from another operation before anyone approves', 'Begin with an approval.');
    return [];
  },

  *survey(step, draft, request) {
    if (!draft.approved) return yield* surveyForUndo(draft, request, step.with);
    // An approved Plan has frozen the operation, and may have skipped this step.
    const { id, undo } = draft.approved.operation;
    return undo && (yield* surveyApprovedUndo(id, undo, request));
  },
  rewrite(batches, { order }, operation) {
    const { sqlite = [], wereApart, otherCluster } = operation.undo ?? {};
    // Separate clusters have nothing to agree on, and a new one on SQLite may have been beside others.
    const canHold = ({ condition }: Expectation) =>
      wereApart
        ? condition.startsWith('service: ')
        : !otherCluster || !sqlite.length || /^(service|api): /.test(condition);
    const proving = (batch: Batch): Batch =>
      does('only-checks')(batch) && !batch.skip && !operation.undo?.rebuilds
        ? {
            ...batch,
            checks: [...batch.checks.filter(canHold), { condition: 'data: original', nodes: membersOf(operation) }],
          }
        : batch;
    const later = batches.filter((batch) => batch.order > order).map(proving);
    return [
      ...batches.filter((batch) => batch.order <= order),
      // A server that had no database before the undone operation would found a cluster of its own.
      ...withoutNodes(later, leftEmpty(operation), 'they had no database'),
    ];
  },
});

/**
 * Whether these steps reset the seed from what was put back, and make a snapshot of its stopped database to restore.
 * That reset is skipped where the seed's log is damaged.
 */
function isRebuild(after: BoundStep[]): boolean {
  const first = after.find((step) => does('moves-data', 'starts')(step) || stagesDatabase(step));
  const isFromCurrent =
    !!first &&
    (does('resets')(first) || stagesDatabase(first)) &&
    first.needs.some(({ fact }) => fact === 'database: current');
  return isFromCurrent && after.some(stagesDatabase) && !after.some(does('undoes'));
}
