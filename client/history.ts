// Runs as Temporal has them, or else the archive.
import type { Question } from '../activities/runs/archive.js';
import { ignore, UsageFault } from '../core/finding.js';
import { earlierRuns, type RunRecord } from '../core/report/record.js';
import { reportOf, type Report } from '../core/report/report.js';
import type { RunSummary } from '../core/run/figures.js';
import type { RunState } from '../core/run/state.js';
import { sharedTemporal } from '../worker/temporal-settings.js';
import { askArchive } from './archive.js';
import type { Runs } from './runs.js';

interface Wanted {
  cluster?: string | undefined;
  runbook?: string | undefined;
  all?: boolean | undefined;
}

export async function recentRuns(runs: Runs | undefined, { cluster, runbook, all }: Wanted): Promise<RunSummary[]> {
  const limit = all ? 2000 : 50;
  const found: RunSummary[] = [];
  for await (const run of runs?.list(cluster) ?? [])
    if ((runbook ?? run.runbook) === run.runbook && found.push(run) === limit) break;
  // A shared Temporal's archive takes a worker, which may be the very thing that is down.
  if (found.length === limit || (!all && sharedTemporal())) return found;
  const archived = await askArchive<RunSummary>(runs?.client, { summaries: { cluster, runbook, limit } });
  return [...found, ...archived.filter(({ id }) => !found.some((run) => run.id === id))].slice(0, limit);
}

const archived = (runs: Runs | undefined, question: Question) => askArchive<RunRecord>(runs?.client, question);

export const archivedRecord = async (id: string, runs?: Runs) => (await archived(runs, { id }))[0];

/** The runs of its operation that it continues. */
export async function runsBefore(run: RunState, runs?: Runs): Promise<RunState[]> {
  const { operation, messages } = run;
  if (!operation || messages[0]?.command !== 'resume') return [];
  return earlierRuns(
    run,
    (await archived(runs, { operation })).map((record) => record.run),
  );
}

export const noRun = (id: string, remedy: string) =>
  UsageFault.of('no-run', `there is no run ${id}, in Temporal or in the archive`, remedy);

/** Undefined if neither has the run. */
export async function reportOn(id: string, runs?: Runs): Promise<Report | undefined> {
  const record = (await runs?.record(id).catch(ignore(UsageFault))) ?? (await archivedRecord(id, runs));
  return record && reportOf(record, await runsBefore(record.run, runs));
}
