import { randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';
import type { Question } from '../activities/runs/archive.js';
import { causeOf, Fault, messageOf } from '../core/finding.js';
import { TASK_QUEUE } from '../core/run/temporal.js';
import { openArchive } from '../worker/mirror.js';
import { sharedTemporal } from '../worker/temporal-settings.js';

/** The embedded worker's archive is on this machine. A shared Temporal's workers have to be asked. */
export async function askArchive<Answer>(client: Client | undefined, question: Question): Promise<Answer[]> {
  if (!client || !sharedTemporal()) return openArchive().answer(question) as Answer[];
  const options = { workflowId: `archive:${randomUUID()}`, taskQueue: TASK_QUEUE, workflowExecutionTimeout: 20_000 };
  return client.workflow
    .execute<(asked: Question) => Promise<Answer[]>>('readArchive', { ...options, args: [question] })
    .catch((thrown: unknown) => {
      const evidence = [messageOf(causeOf(thrown))];
      throw Fault.of('no-worker', 'no worker answers from its archive', 'Check that "requorum worker" runs.', {
        evidence,
      });
    });
}
