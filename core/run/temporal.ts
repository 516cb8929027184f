export const TASK_QUEUE = 'requorum';

/** The workflow type that continues an operation whose run has ended. */
export const RESUME = 'resume';

/** The workflow types that serve runs, and are none. A runbook's name has no capitals. */
const SERVANTS = ['deliverNotification', 'holdSchedule', 'readArchive'];

/** Queries for Temporal's list. */
export const ALL_RUNS = `TaskQueue = '${TASK_QUEUE}' AND WorkflowType NOT IN (${SERVANTS.map((type) => `'${type}'`).join(', ')})`;

export const OPEN_RUNS = `${ALL_RUNS} AND ExecutionStatus = 'Running'`;

export const SEARCH_ATTRIBUTES = { cluster: 'RequorumCluster', state: 'RequorumState' };
