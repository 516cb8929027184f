import { Context as Activity } from '@temporalio/activity';
import { WorkflowNotFoundError } from '@temporalio/client';
import type { Claim } from '../../core/cluster/state-files.js';
import type { OperatorMessage } from '../../core/run/messages.js';
import { hasEnded, type Phase } from '../../core/run/state.js';

/** What this Temporal knows of the run that holds a claim. */
export async function stateOfRun({ run, owner }: Claim): Promise<'open' | 'ended' | 'unknown'> {
  const { client, info } = Activity.current();
  try {
    await client.workflow.getHandle(run, owner).describe();
    // A Reset goes on under the same workflow id, which a person may also have given to this run.
    const { status, memo } = await client.workflow.getHandle(run).describe();
    // Its workflow lasts a moment longer, to have it archived.
    if (hasEnded(memo?.state as Phase)) return 'ended';
    return status.name === 'RUNNING' && run !== info.workflowExecution?.workflowId ? 'open' : 'ended';
  } catch (thrown) {
    if (thrown instanceof WorkflowNotFoundError) return 'unknown';
    throw thrown;
  }
}

/** Only tidiness: the hosts have locked that run out already. */
export async function abortFormerRun(claim: Claim, message: OperatorMessage): Promise<void> {
  const { client } = Activity.current();
  await client
    .withDeadline(Date.now() + 5000, async () => {
      if ((await stateOfRun(claim)) === 'open')
        await client.workflow.getHandle(claim.run).executeUpdate('abort', { args: [message] });
    })
    .catch(() => undefined);
}
