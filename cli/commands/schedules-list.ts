import { WorkflowNotFoundError, type Client } from '@temporalio/client';
import { ignore } from '../../core/finding.js';
import type { RunSummary } from '../../core/run/figures.js';
import { hasEnded } from '../../core/run/state.js';
import { columns } from '../../core/text.js';
import { openArchive } from '../../worker/mirror.js';
import type { Output } from '../output.js';
import { withRuns } from '../../client/runs.js';
import { knownSchedules, sourceOf, unlessGone, type Known } from '../../client/schedules.js';
import { clusterName } from '../../client/targets.js';

export const list = (output: Output, options: { cluster?: string }) =>
  withRuns(output.note, [], async ({ client }) => {
    const cluster = options.cluster && clusterName(options.cluster);
    const known = (await knownSchedules(client)).filter((one) => !cluster || one.cluster === cluster);
    const schedules = (await Promise.all(known.map((one) => unlessGone(describe(client, one))))).filter((one) => !!one);
    const rows = schedules.map(({ cluster: own, name, cron, timezone, paused, nextRun, lastRun }) => [
      own,
      name,
      `${cron ?? '?'} (${timezone})`,
      paused ? 'paused' : minute(nextRun),
      minute(lastRun?.startedAt),
      lastRun ? `${lastRun.state}${lastRun.cause ? ` (${lastRun.cause})` : ''}` : '',
    ]);
    const head = ['CLUSTER', 'NAME', 'WHEN', 'NEXT RUN', 'LAST RUN', 'RESULT'];
    output.result({ schedules }, rows.length ? columns([head, ...rows]) : 'There are no schedules.');
  });

const minute = (at: string | null | undefined) => (at ? `${at.slice(0, 16)}Z` : 'never');

async function describe(client: Client, known: Known) {
  const description = await client.schedule.getHandle(known.id).describe();
  const { action, spec, state, info } = description;
  let lastRun = null;
  for (const { takenAt, action: started } of info.recentActions.toReversed()) {
    const { workflowId: id, firstExecutionRunId } = started.workflow;
    lastRun = { id, startedAt: takenAt.toISOString(), ...(await resultOf(client, id, firstExecutionRunId)) };
    // A trigger that met an open run says nothing of the cluster.
    if (lastRun.cause !== 'schedule-overlap') break;
  }
  return {
    ...known,
    runbook: action.workflowType,
    cron: sourceOf(description)?.cron ?? null,
    timezone: spec.timezone || 'UTC',
    paused: state.paused,
    nextRun: info.nextActionTimes[0]?.toISOString() ?? null,
    lastRun,
  };
}

/** `expired` if Temporal has forgotten the run, and its record is on another machine. */
async function resultOf(client: Client, id: string, runId: string): Promise<{ state: string; cause: string | null }> {
  const found = await client.workflow.getHandle(id, runId).describe().catch(ignore(WorkflowNotFoundError));
  const summary = (found?.memo ??
    openArchive()
      .entries()
      .find((entry) => entry.id === id)) as RunSummary | undefined;
  if (!summary) return { state: 'expired', cause: null };
  return {
    state: found?.closeTime && !hasEnded(summary.state) ? 'aborted' : summary.state,
    cause: summary.cause ?? null,
  };
}
