import { WorkflowFailedError, WorkflowNotFoundError, type Client } from '@temporalio/client';
import { rootCause } from '@temporalio/common';
import { error, ignore, messageOf, warning, type Finding } from '../core/finding.js';
import { notificationId } from '../core/run/temporal.js';

const ANSWER_MS = 10_000;

/** A run's notifications that have failed, or are being retried. The run itself cannot know, as they may outlive it. */
export const undelivered = (client: Client, id: string): Promise<Finding[]> =>
  client
    .withDeadline(Date.now() + ANSWER_MS, () => askDeliveries(client, id))
    .catch((thrown: unknown) => [
      warning('not-checked', `its notifications were not checked: ${messageOf(thrown)}`, 'Ask again.'),
    ]);

async function askDeliveries(client: Client, id: string): Promise<Finding[]> {
  const { runId, raw } = await client.workflow.getHandle(id).describe();
  const firstRunId = raw.workflowExecutionInfo?.firstRunId || runId;
  const findings: Finding[] = [];
  for (let number = 1; ; number++) {
    const handle = client.workflow.getHandle(notificationId(id, firstRunId, number));
    const delivery = await handle.describe().catch(ignore(WorkflowNotFoundError));
    if (!delivery) return findings;

    const tell = (what: string) =>
      findings.push(
        error('notify-failed', `notification ${number} ${what}`, 'Check the webhook, and that the worker reaches it.'),
      );
    const lastFailure = delivery.raw.pendingActivities?.[0]?.lastFailure?.message;
    if (lastFailure) tell(`is not delivered yet: ${lastFailure}`);
    if (delivery.status.name === 'FAILED')
      await handle.result().catch((thrown: unknown) => {
        if (!(thrown instanceof WorkflowFailedError)) throw thrown;
        tell(`was not delivered: ${rootCause(thrown.cause)}`);
      });
  }
}
