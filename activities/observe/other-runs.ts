import type { RunStanding } from '../../core/preflight/observables.js';
import { asyncLocalStorage, Context as Activity } from '@temporalio/activity';
import {
  ServiceError,
  type Client,
  WorkflowNotFoundError,
  WorkflowUpdateFailedError,
  WorkflowUpdateRPCTimeoutOrCancelledError,
} from '@temporalio/client';
import { ignore } from '../../core/finding.js';
import type { Claim } from '../../core/host/state-files.js';
import type { OperatorMessage } from '../../core/run/messages.js';
import { hasEnded, type Phase } from '../../core/run/state.js';
import { RESUME } from '../../core/run/temporal.js';
import type { Plan } from '../../core/plan/plan.js';
import { readHistory, storedPlanIn, type RecordedRun } from './history.js';

/** False in the commands that run without Temporal, such as `plan`. */
export const hasTemporal = () => asyncLocalStorage.getStore() !== undefined;

/** What this Temporal knows of the run that holds a claim. The run that is `asking` is in nobody's way. */
export async function stateOfRun(client: Client, { run, owner }: Claim, asking?: string): Promise<RunStanding> {
  try {
    await client.workflow.getHandle(run, owner).describe();
    // A Reset goes on under the same workflow id, which a person may also have given to this run.
    const { status, memo } = await client.workflow.getHandle(run).describe();
    // Its workflow lasts a moment longer, to have it archived.
    if (hasEnded(memo?.state as Phase)) return 'ended';
    if (status.name !== 'RUNNING' || run === asking) return 'ended';
    return memo?.state === 'blocked' || memo?.state === 'paused' ? 'waiting' : 'open';
  } catch (thrown) {
    if (thrown instanceof WorkflowNotFoundError) return 'unknown';
    throw thrown;
  }
}

/** The Plan as its first run froze it, if that was on this Temporal. That of a resume came from the hosts, and proves nothing. */
export function originalPlan(run: string, owner: string): Promise<Plan | undefined> {
  const { client } = Activity.current();
  const handle = client.workflow.getHandle(run, owner);
  return client
    .withDeadline(Date.now() + 20_000, async () =>
      (await handle.describe()).type === RESUME ? undefined : storedPlanIn(await handle.fetchHistory()),
    )
    .catch(ignore(WorkflowNotFoundError));
}

/** What a run takes over from the one that no longer replays, so that it does no more than that one was allowed to. */
export interface Handover extends Pick<RecordedRun, 'failure'> {
  schedule: string | undefined;
  disrupted: boolean;
  /** Whether it waits for a person before its first step. */
  pauses: boolean;
}

export function handoverOf({ run, published, failure }: RecordedRun): Handover {
  // The servers have no receipt for a step that a person has skipped, so the new run would try it again.
  const hasSkipped = run.messages.some(({ command }) => command === 'skip');
  const waits = published === 'paused' || (published === 'blocked' && !failure);
  return {
    schedule: run.schedule,
    disrupted: run.disrupted,
    failure,
    pauses: run.pauseRequested || hasSkipped || waits,
  };
}

export const readHandover = async (id: string) =>
  handoverOf(await readHistory(Activity.current().client.workflow.getHandle(id)));

/** The hosts have locked that run out already, so it does no harm if it has just ended, or no worker answers for it. */
export async function abortFormerRun(claim: Claim, message: OperatorMessage): Promise<void> {
  const { client, info } = Activity.current();
  await client
    .withDeadline(Date.now() + 5000, async () => {
      if (['open', 'waiting'].includes(await stateOfRun(client, claim, info.workflowExecution?.workflowId)))
        await client.workflow.getHandle(claim.run).executeUpdate('abort', { args: [message] });
    })
    .catch(
      ignore(WorkflowNotFoundError, WorkflowUpdateFailedError, WorkflowUpdateRPCTimeoutOrCancelledError, ServiceError),
    );
}
