import {
  ActivityFailure,
  ApplicationFailure,
  proxyActivities,
  proxyLocalActivities,
  rootCause,
  type ActivityOptions,
} from '@temporalio/workflow';
import type { ActionActivities, Activities } from '../activities/index.js';
import { error, type Finding } from '../core/finding.js';
import { required, type Batch } from '../core/plan/plan.js';
import type { CheckReport } from '../core/run/state.js';

interface Policy {
  summary: string;
  timeoutMs: number;
  retry?: Partial<Batch['retry']>;
}

const optionsFor = ({ summary, timeoutMs, retry: { attempts = 5, delayMs = 1000 } = {} }: Policy): ActivityOptions => ({
  summary,
  // The work has its own deadline, whose expiry says more than Temporal's would.
  startToCloseTimeout: timeoutMs * 2 + 120_000,
  // This is how soon a dead worker is noticed.
  heartbeatTimeout: '5s',
  retry: {
    maximumAttempts: attempts,
    initialInterval: delayMs,
    maximumInterval: Math.max(delayMs, 10_000),
  },
});

export const activities = (policy: Policy) => proxyActivities<Activities>(optionsFor(policy));

export function actionOf({ action, timeoutMs, retry }: Batch, summary: string, outlastsAbort = false) {
  const options = optionsFor({ summary, timeoutMs, retry });
  if (outlastsAbort) options.cancellationType = 'WAIT_CANCELLATION_COMPLETED';
  return required(proxyActivities<ActionActivities>(options)[action], `action ${action}`);
}

const atOnce = (summary: string) => proxyLocalActivities<Activities>({ summary, startToCloseTimeout: '5s' });
export const { searchable } = atOnce('look for search attributes');
export const { hasWebhook } = atOnce('look for a webhook');

const detailsOf = (thrown: unknown) =>
  (thrown instanceof ActivityFailure && thrown.cause instanceof ApplicationFailure && thrown.cause.details) || [];

/** What etcd said when a check failed. */
export const reportOfFailure = (thrown: unknown) => detailsOf(thrown)[1] as CheckReport | undefined;

/** What a failed activity found. Anything else, such as a cancellation, is thrown on. */
export function findingsOfFailure(thrown: unknown, node?: string): Finding[] {
  if (!(thrown instanceof ActivityFailure) || thrown.cause?.name === 'CancelledFailure') throw thrown;
  const [found] = detailsOf(thrown);
  if (Array.isArray(found)) return found as Finding[];
  const message = `${thrown.activityType} did not finish: ${rootCause(thrown)}`;
  return [error('worker-lost', message, 'Check that a worker is running.', { node })];
}
