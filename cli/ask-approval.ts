import { describePlan } from '../core/run/describe.js';
import type { OperatorMessage } from '../core/run/messages.js';
import type { RunState } from '../core/run/state.js';
import type { Output } from './output.js';
import { whoAmI, type Runs } from '../client/runs.js';

export interface ApprovalOptions extends Partial<Pick<OperatorMessage, 'by' | 'reason'>> {
  /** What to do when the run awaits approval. */
  approval: 'give' | 'ask' | 'leave';
}

/** Shows the plan, and approves it if told to or if the person confirms. Returns whether the run has been answered. */
export async function askApproval(
  runs: Runs,
  output: Output,
  run: RunState,
  { approval, by = whoAmI(), reason }: ApprovalOptions,
): Promise<boolean> {
  const plan = await runs.plan(run.id);
  if (plan) output.say(['', ...describePlan({ ...plan, findings: run.findings }), '']);
  if (approval === 'leave' || (approval === 'ask' && !process.stdin.isTTY)) return false;

  const answer =
    approval === 'give'
      ? run.cluster
      : await output.ask(`Type the cluster's name (${run.cluster}) to go ahead, or anything else to abort: `);
  if (answer === undefined) return false;
  // A resume or an undo reads steps from the servers, so only now is it known which secrets the worker needs.
  const isFromServers = run.resumes || plan?.batches.some((batch) => batch.finally?.of);
  if (answer === run.cluster && isFromServers) await runs.provideFor(run.id);
  if (answer === run.cluster) await runs.send(run.id, 'approve', { by, reason, confirm: answer });
  else {
    await runs.send(run.id, 'abort', { by, reason: 'the plan was not approved' });
    // An abort takes a moment to free the claims, and must not be asked about again.
    await runs.untilEnded(run.id);
  }
  return true;
}
