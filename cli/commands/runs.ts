import type { RunSummary } from '../../core/run/figures.js';
import { hasEnded } from '../../core/run/state.js';
import { columns, formatDuration } from '../../core/text.js';
import { sharedTemporal } from '../../worker/temporal-settings.js';
import { askArchive } from '../../client/archive.js';
import type { Output } from '../output.js';
import { withRuns } from '../../client/runs.js';
import { clusterName } from '../../client/targets.js';

export interface RunsOptions {
  cluster?: string;
  runbook?: string;
  all?: boolean;
}

export const runs = (output: Output, { runbook, all, ...options }: RunsOptions) =>
  withRuns(output.note, [], async (temporal) => {
    const [cluster, limit] = [options.cluster && clusterName(options.cluster), all ? 2000 : 50];
    const found: RunSummary[] = [];
    for await (const run of temporal.list(cluster))
      if ((runbook ?? run.runbook) === run.runbook && found.push(run) === limit) break;
    // A shared Temporal's archive takes a worker, which may be the very thing that is down.
    if (found.length < limit && (all || !sharedTemporal())) {
      const archived = await askArchive<RunSummary>(temporal.client, { summaries: { cluster, runbook, limit } });
      const expired = archived.filter(({ id }) => !found.some((run) => run.id === id));
      found.push(...expired.slice(0, limit - found.length));
    }
    const lines = [...columns([HEAD, ...found.map(row)]), ...(runbook ? successRate(found) : [])];
    output.result({ runs: found }, found.length ? lines : 'There are no runs.');
  });

const span = (seconds: number | null | undefined) =>
  typeof seconds === 'number' ? formatDuration(Math.ceil(seconds) * 1000) : '';

const HEAD = ['RUN', 'RUNBOOK', 'CLUSTER', 'STATE', 'STARTED', 'DATA AGE', 'RECOVERY', 'CAUSE'];

function row({ id, runbook, cluster, state, startedAt, dataAgeSeconds, recoverySeconds, cause }: RunSummary) {
  return [id, runbook, cluster, state, startedAt, span(dataAgeSeconds), span(recoverySeconds), cause ?? ''];
}

function successRate(found: RunSummary[]): string[] {
  const ended = found.filter(({ state }) => hasEnded(state));
  const passed = ended.filter(({ state }) => state === 'succeeded');
  const last =
    passed[0] && ` The last success began ${formatDuration(Date.now() - Date.parse(passed[0].startedAt))} ago.`;
  return ['', `${passed.length} of ${ended.length} succeeded.${last ?? ''}`];
}
