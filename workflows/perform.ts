import type { StepRequest } from '../activities/steps/activity.js';
import { does } from '../core/effects.js';
import { deadlineOf, fieldsUsed } from '../core/plan/late-values.js';
import { narrowed, type Batch, type Plan } from '../core/plan/plan.js';
import { stepLabel } from '../core/run/describe.js';
import { actionOf } from './activities.js';
import type { Run } from './run.js';

/** Calls a batch's activity for one node, or once. */
export function perform(
  { state, sight, unconfirmed }: Run,
  plan: Plan,
  batch: Batch,
  node: string | null,
  resumedAt: number,
) {
  const request: StepRequest = { operation: narrowed(plan.operation, [node ?? '']), batch, node, resumedAt };
  const fields = fieldsUsed(plan, batch.step);
  if (fields.length) request.fields = fields;
  if (sight) request.sight = sight;
  if (unconfirmed.length) request.unconfirmed = unconfirmed;
  if (batch.references) [request.values, request.runDeadline] = [state.values, deadlineOf(plan, state.startedAt)];
  // Otherwise a finally step could overtake what it is to reverse, or miss the value that it needs for that.
  if (state.owed?.length && (fields.length || does('sends-request')(batch))) request.outlastsAbort = true;
  const summary = stepLabel({ id: batch.step, node, finally: !!batch.finally });
  return actionOf(batch, summary, request.outlastsAbort)(request);
}
