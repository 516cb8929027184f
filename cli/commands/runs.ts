import type { RunSummary } from '../../core/run/figures.js';
import { hasEnded } from '../../core/run/state.js';
import { columns, formatDuration } from '../../core/text.js';
import { recentRuns } from '../../client/history.js';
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
    const found = await recentRuns(temporal, {
      cluster: options.cluster && clusterName(options.cluster),
      runbook,
      all,
    });
    const lines = [...columns([HEAD, ...found.map(row)]), ...(runbook ? successRate(found) : [])];
    output.result({ runs: found }, found.length ? lines : 'There are no runs.');
  });

const span = (seconds: number | null | undefined) =>
  typeof seconds === 'number' ? formatDuration(Math.ceil(seconds) * 1000) : '';

const HEAD = ['RUN', 'RUNBOOK', 'CLUSTER', 'STATE', 'STARTED', 'DATA AGE', 'RECOVERY', 'CAUSE'];

function row({ id, runbook, cluster, state, startedAt, isDrill, dataAgeSeconds, recoverySeconds, cause }: RunSummary) {
  const recovery = isDrill ? '' : span(recoverySeconds);
  return [id, runbook, cluster, state, startedAt, span(dataAgeSeconds), recovery, cause ?? ''];
}

function successRate(found: RunSummary[]): string[] {
  const ended = found.filter(({ state }) => hasEnded(state));
  const passed = ended.filter(({ state }) => state === 'succeeded');
  const last =
    passed[0] && ` The last success began ${formatDuration(Date.now() - Date.parse(passed[0].startedAt))} ago.`;
  return ['', `${passed.length} of ${ended.length} succeeded.${last ?? ''}`];
}
