export const TASK_QUEUE = 'requorum';

/** The workflow type that continues an operation whose run has ended. */
export const RESUME = 'resume';

/** Begins the reason with which a worker terminates an open run that it cannot replay. A sentence of advice follows. */
export const OUTDATED = 'another release of requorum began this run, and its history no longer replays';

/** An ISO time as the ids of runs and operations have it, such as 20260131-235959. */
export const timeInId = (time: string) => time.slice(0, 19).replace(/[-:]/g, '').replace('T', '-');

/** The workflow id of the run that takes the place of such a run. */
export const successorId = (id: string) => `${id}-continued`;

export const RECORD_CHANGES = 'recordChanges';

/** The workflow types that are not runs. A runbook's name has no capitals. */
const SERVANTS = ['deliverNotification', 'holdSchedule', 'readArchive', RECORD_CHANGES];

/** Queries for Temporal's list. */
export const ALL_RUNS = `TaskQueue = '${TASK_QUEUE}' AND WorkflowType NOT IN (${SERVANTS.map((type) => `'${type}'`).join(', ')})`;

export const OPEN_RUNS = `${ALL_RUNS} AND ExecutionStatus = 'Running'`;

export const OPEN_RECORDINGS = `TaskQueue = '${TASK_QUEUE}' AND WorkflowType = '${RECORD_CHANGES}' AND ExecutionStatus = 'Running'`;

export const FAILED_NOTIFICATIONS = `TaskQueue = '${TASK_QUEUE}' AND WorkflowType = 'deliverNotification' AND ExecutionStatus = 'Failed'`;

/** The workflow id of a run's notification, counted from 1. */
export const notificationId = (id: string, firstRunId: string, number: number) =>
  `notify:${id}:${firstRunId.slice(-6)}:${number}`;

export const SEARCH_ATTRIBUTES = { cluster: 'RequorumCluster', state: 'RequorumState' };

/** Temporal refuses this query unless it has both attributes. */
export const ATTRIBUTES_QUERY = `${SEARCH_ATTRIBUTES.cluster} = 'x' AND ${SEARCH_ATTRIBUTES.state} = 'x'`;
