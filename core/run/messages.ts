export const TASK_QUEUE = 'requorum';

/** The workflow type that continues an operation whose run has ended. */
export const RESUME = 'resume';

/** The workflow types that serve runs, and are none. A runbook's name has no capitals. */
const SERVANTS = ['deliverNotification', 'holdSchedule', 'readArchive'];

/** Queries for Temporal's list. */
export const ALL_RUNS = `TaskQueue = '${TASK_QUEUE}' AND WorkflowType NOT IN (${SERVANTS.map((type) => `'${type}'`).join(', ')})`;
export const OPEN_RUNS = `${ALL_RUNS} AND ExecutionStatus = 'Running'`;

export const SEARCH_ATTRIBUTES = { cluster: 'RequorumCluster', state: 'RequorumState' };

/** Temporal records no user, so every message names its sender. */
export interface OperatorMessage {
  by: string;
  reason?: string | undefined;
  /** The cluster's name; only `approve` needs it. */
  confirm?: string | undefined;
}

export const COMMANDS = {
  approve: 'Approve the plan. Input: {"by": "your name", "reason": "why", "confirm": "the cluster\'s name"}',
  pause: 'Stop before the next step. Input: {"by": "your name", "reason": "why"}',
  resume: 'Go on after a pause, or try the blocked step again. Input: {"by": "your name", "reason": "why"}',
  skip: 'Pass over the blocked step; it then counts as not done. Input: {"by": "your name", "reason": "why"}',
  abort: 'End the run. Stopped servers stay fenced. Input: {"by": "your name", "reason": "why"}',
};
export type Command = keyof typeof COMMANDS;
