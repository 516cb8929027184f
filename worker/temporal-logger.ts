import { inspect } from 'node:util';
import { ApplicationFailure, SdkComponent } from '@temporalio/common';
import { DefaultLogger, type LogEntry } from '@temporalio/worker';
import { Redactor } from '../core/secrets.js';
import { plain } from '../core/text.js';

/**
 * A failure of ours is an outcome and no crash, so it gets no stack. If an unexpected error was behind it, that has been
 * logged where it was caught.
 */
export function textOf({
  level,
  message,
  meta = {},
}: Pick<LogEntry, 'level' | 'message' | 'meta'>): string | undefined {
  if (level === 'INFO') return meta.sdkComponent === SdkComponent.workflow ? message : undefined;
  const error: unknown = meta.error;
  // The line before it says why. An error from a workflow's thread has lost its class, which only its stack still names.
  if (
    message === 'Workflow failed' &&
    /^(Application|Activity)Failure\b/.test((error as Error | undefined)?.stack ?? '')
  )
    return undefined;
  if (!(error instanceof ApplicationFailure)) return `[${level}] ${message} ${inspect(meta)}`;
  const [first = ''] = error.message.split('\n');
  return plain(`${meta.workflowId}: ${meta.activityType}, try ${meta.attempt}: [${error.type}] ${first}`);
}

/** Writes the course of each run, and Temporal's warnings, to standard error. */
export const workerLogger = () =>
  new DefaultLogger('INFO', (entry) => {
    const text = textOf(entry);
    if (text) console.error(`${new Date().toISOString()} ${new Redactor().scrub(text)}`);
  });
