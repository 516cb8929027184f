import { does } from '../effects.js';
import { summaryOf } from '../run/figures.js';
import { groupBy } from '../text.js';
import { RECORD_VERSION, type RunRecord } from './record.js';

/** A yearly audit looks back a year, and takes a while. */
export const ARCHIVE_DAYS = 400;

/** What is known of a record without reading it again. */
export type ArchivedRun = ReturnType<typeof archivedRun>;

export function archivedRun(file: string, { run, version }: RunRecord) {
  const proves = run.state === 'succeeded' && run.steps.some(does('drills', 'saves-snapshot'));
  return {
    ...summaryOf(run),
    file,
    operation: run.operation,
    endedAt: run.endedAt ?? run.startedAt,
    /** When the snapshot was taken, if this run saved or drilled one with success. */
    provenAt: (proves && run.snapshot?.createdAt) || null,
    /** Whether it left its operation open. */
    unfinished: run.unfinished,
    /** Whether it stays for good: a person had it stop or start services, or a later release wrote it. */
    lasts: version !== RECORD_VERSION || (run.disrupted && !run.schedule),
  };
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
