import { groupBy } from '../text.js';
import type { RunSummary } from '../run/figures.js';

/** A yearly audit looks back a year, and takes a while. */
export const ARCHIVE_DAYS = 400;

/** What is known of a record without reading it again. */
export interface ArchivedRun extends RunSummary {
  file: string;
  operation: string | null;
  endedAt: string;
  isDrill: boolean;
  /** When the snapshot was taken, if this run saved or drilled one with success. */
  provenAt: string | null;
  /** Whether it left its operation open. */
  unfinished: boolean;
  /** Whether it stays for good: a person had it stop or start services, or a later release wrote it. */
  lasts: boolean;
}

/** The runs that ended before the cutoff and that no metric or report needs. `runs` must be sorted newest first. */
export function expiredRuns(runs: ArchivedRun[], cutoff: string): ArchivedRun[] {
  const firstOfEach = (among: ArchivedRun[], keyOf: (run: ArchivedRun) => unknown) =>
    [...groupBy(among, (run) => JSON.stringify(keyOf(run))).values()].map(([first]) => first);
  const proofs = runs
    .filter(({ provenAt }) => provenAt)
    .sort((a, b) => (b.provenAt ?? '').localeCompare(a.provenAt ?? ''));
  const needed = new Set([
    ...runs.filter(({ endedAt, lasts }) => lasts || !(endedAt < cutoff)),
    // The metrics tell of each cluster's last runs, and of its newest proven snapshot.
    ...firstOfEach(runs, ({ cluster, runbook, isDrill, state, cause }) => [cluster, runbook, isDrill, state, cause]),
    ...firstOfEach(proofs, ({ cluster }) => cluster),
    ...firstOfEach(runs, ({ operation }) => operation).filter(({ unfinished }) => unfinished),
  ]);
  // A report is made of all the runs of its operation.
  const operations = new Set([...needed].flatMap(({ operation }) => operation ?? []));
  return runs.filter((run) => !needed.has(run) && !operations.has(run.operation ?? ''));
}
