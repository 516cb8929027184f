// The workflows that are not runs. Their names are also in core/run/temporal.ts, which keeps them out of the lists.
import { condition, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';
import type { Question } from '../activities/runs/archive.js';
import type { RecordRequest } from '../core/recording/workflow.js';
import type { Notification } from '../core/run/notification.js';
import { activities } from './activities.js';

/** A workflow of its own, so that a dead webhook holds up neither a run nor its end. */
export const deliverNotification = (cluster: string, news: Notification) =>
  proxyActivities<Activities>({
    scheduleToCloseTimeout: '1h',
    startToCloseTimeout: '30s',
    heartbeatTimeout: '5s',
    retry: { initialInterval: '1s', maximumInterval: '2m' },
  }).notify(cluster, news);

/** Its id is a lock, which the end of its parent frees. */
export const holdSchedule = () => condition(() => false);

export const readArchive = (question: Question) =>
  activities({ summary: "read the worker's archive", timeoutMs: 10_000, retry: { attempts: 2 } }).askArchive(question);

/** One activity, whose retries and heartbeats add nothing to the history. Cancelling the workflow stops the recording. */
export const recordChanges = (request: RecordRequest) =>
  proxyActivities<Activities>({
    summary: 'follow etcd, and store every change',
    startToCloseTimeout: '3650d',
    heartbeatTimeout: '5s',
    retry: { initialInterval: '1s', backoffCoefficient: 1 },
    cancellationType: 'WAIT_CANCELLATION_COMPLETED',
  }).record(request);
