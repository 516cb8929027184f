import { defineSearchAttributeKey, WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { sleep, startChild, workflowInfo } from '@temporalio/workflow';
import { error } from '../core/finding.js';
import { Stop } from './run.js';
import { holdSchedule } from './helpers.js';

/** Temporal itself sets this, so a schedule that was made by hand counts too. */
export const ownSchedule = () =>
  workflowInfo().typedSearchAttributes.get(defineSearchAttributeKey('TemporalScheduledById', 'KEYWORD'));

/** A trigger by hand may override a schedule's overlap policy, and by default does. */
export async function excludeOthers(schedule: string): Promise<void> {
  // The lock of a run that has just ended takes a moment to go.
  for (const isLast of [false, true]) {
    try {
      return void (await startChild(holdSchedule, { workflowId: `lock:${schedule}`, parentClosePolicy: 'TERMINATE' }));
    } catch (thrown) {
      if (!(thrown instanceof WorkflowExecutionAlreadyStartedError)) throw thrown;
      if (!isLast) await sleep('1s');
    }
  }
  throw new Stop('refused', [error('schedule-overlap', `another run of ${schedule} is still open`, 'Wait for it.')]);
}
