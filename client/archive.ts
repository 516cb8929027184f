import { randomUUID } from 'node:crypto';
import type { Question } from '../activities/runs/archive.js';
import { causeOf, error, Fault, messageOf } from '../core/finding.js';
import { TASK_QUEUE } from '../core/run/temporal.js';
import { openArchive } from '../worker/home.js';
import { sharedTemporal } from '../worker/temporal-settings.js';
import type { Runs } from './runs.js';

/** The embedded worker's archive is on this machine. A shared Temporal's workers have to be asked. */
export async function askArchive<Answer>(runs: Runs | undefined, question: Question): Promise<Answer[]> {
  if (!runs || !sharedTemporal()) return openArchive().answer(question) as Answer[];
  const options = { workflowId: `archive:${randomUUID()}`, taskQueue: TASK_QUEUE, workflowExecutionTimeout: 20_000 };
  return runs.client.workflow
    .execute<(asked: Question) => Promise<Answer[]>>('readArchive', { ...options, args: [question] })
    .catch((thrown: unknown) => {
      const evidence = [messageOf(causeOf(thrown))];
      throw new Fault(
        error('no-worker', 'no worker answers from its archive', 'Check that "requorum worker" runs.', { evidence }),
      );
    });
}
