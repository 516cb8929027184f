import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import type { Client } from '@temporalio/client';
import { hasCode } from '../../core/expected-errors.js';
import { Fault } from '../../core/finding.js';
import { lastDrills, type LastDrill } from '../../core/fleet/row.js';
import { earlierRuns, RECORD_VERSION, recordOf, type RunRecord } from '../../core/report/record.js';
import { ARCHIVE_DAYS, archivedRun, expiredRuns, type ArchivedRun } from '../../core/report/retention.js';
import { summaryOf, type RunSummary } from '../../core/run/figures.js';
import { cutShort, hasEnded, type RunState } from '../../core/run/state.js';
import type { Plan } from '../../core/plan/plan.js';
import { migrateRun } from '../../core/planner/migrate.js';
import { replaceFile } from '../../remote/system-files.js';
import { queryIfReplays, readHistory } from '../observe/history.js';

export type Question =
  | { id: string }
  | { operation: string }
  | { lastDrills: true }
  | { summaries: { cluster?: string | undefined; runbook?: string | undefined; limit: number } };

const PRUNED_UNTIL = 'pruned-until';

/** The runs that have ended, a file each on this machine's disk. */
export class Archive {
  private readonly known = new Map<string, ArchivedRun | undefined>();

  constructor(private readonly folder: string) {}

  has = (runId: string) => existsSync(`${this.folder}/${runId}.json`);

  /** Whether the run has claimed servers through this machine's worker, and is not yet known to have ended. */
  isOpen = (runId: string) => existsSync(`${this.folder}/${runId}.open`);

  /** It only improves advice, so a disk that takes no file must not stop the run. */
  noteOpen(runId: string): void {
    try {
      this.write(`${runId}.open`, '');
    } catch (thrown) {
      if (!hasCode(thrown)) throw thrown;
    }
  }

  /** Gets the run's state by a Query, since as an activity's input it would be stored in the history. */
  async keep(client: Client, id: string, runId: string): Promise<void> {
    const handle = client.workflow.getHandle(id, runId);
    const record = await client.withDeadline(Date.now() + 20_000, async () => {
      const told = await queryIfReplays<RunState>(handle, 'status');
      const { run, plan } = told
        ? { run: told, plan: await handle.query<Plan | null>('plan') }
        : await readHistory(handle);
      if (hasEnded(run.state)) return recordOf(run, plan);
      const { status, closeTime } = await handle.describe();
      return closeTime && recordOf(cutShort(run, status.name, closeTime.toISOString()), plan);
    });
    if (record) this.add(runId, record);
  }

  add(runId: string, record: RunRecord): void {
    this.write(`${runId}.json`, JSON.stringify(record));
    rmSync(`${this.folder}/${runId}.open`, { force: true });
  }

  /** Deletes the old runs that nothing rests on. */
  prune(): void {
    const cutoff = new Date(Date.now() - ARCHIVE_DAYS * 86_400_000).toISOString();
    const expired = expiredRuns(this.entries(), cutoff);
    if (expired.length) this.write(PRUNED_UNTIL, cutoff);
    for (const { file } of expired) {
      rmSync(`${this.folder}/${file}`, { force: true });
      this.known.delete(file);
    }
  }

  /** A run that ended before this time, and is missing, has been pruned. In milliseconds; 0 if none has. */
  prunedUntil(): number {
    const path = `${this.folder}/${PRUNED_UNTIL}`;
    return (existsSync(path) && Date.parse(readFileSync(path, 'utf8'))) || 0;
  }

  /** Newest first. */
  entries(): ArchivedRun[] {
    const files = existsSync(this.folder) ? readdirSync(this.folder).filter((name) => name.endsWith('.json')) : [];
    for (const file of files.filter((name) => !this.known.has(name))) this.known.set(file, this.entryOf(file));
    return files.flatMap((file) => this.known.get(file) ?? []).sort((a, b) => b.startedAt.localeCompare(a.startedAt));
  }

  /** With the figures that only the earlier runs of its operation can give. */
  summaryOf({ file, operation }: ArchivedRun): RunSummary {
    const { run } = this.read(file);
    return summaryOf(run, earlierRuns(run, operation ? this.recordsOf(operation).map((record) => record.run) : []));
  }

  answer(question: Question): RunRecord[] | RunSummary[] | LastDrill[] {
    if ('lastDrills' in question) return lastDrills(this.entries());
    if ('operation' in question) return this.recordsOf(question.operation);
    if ('id' in question) {
      const entry = this.entries().find(({ id }) => id === question.id);
      return entry ? [this.read(entry.file)] : [];
    }
    const { cluster, runbook, limit } = question.summaries;
    return this.entries()
      .filter((entry) => (cluster ?? entry.cluster) === entry.cluster && (runbook ?? entry.runbook) === entry.runbook)
      .slice(0, limit)
      .map((entry) => summaryOf(this.read(entry.file).run));
  }

  private recordsOf(wanted: string): RunRecord[] {
    return this.entries()
      .filter(({ operation }) => operation === wanted)
      .map(({ file }) => this.read(file));
  }

  private write(file: string, text: string): void {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    replaceFile(`${this.folder}/${file}`, text);
  }

  private parse(file: string): RunRecord {
    const record = JSON.parse(readFileSync(`${this.folder}/${file}`, 'utf8')) as RunRecord;
    return { ...record, run: migrateRun(record.run) };
  }

  private read(file: string): RunRecord {
    const record = this.parse(file);
    if (record.version === RECORD_VERSION) return record;
    throw Fault.of('newer-format', `a later release wrote ${this.folder}/${file}`, 'Upgrade requorum.');
  }

  /** One damaged file must not hide all the others. */
  private entryOf(file: string): ArchivedRun | undefined {
    try {
      return archivedRun(file, this.parse(file));
    } catch (thrown) {
      // It is no JSON, has another shape, or cannot be read, as when another process has just pruned it.
      const isDamaged = thrown instanceof SyntaxError || thrown instanceof TypeError;
      if (isDamaged || (thrown as NodeJS.ErrnoException).syscall) return undefined;
      throw thrown;
    }
  }
}
