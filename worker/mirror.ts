import type { Client } from '@temporalio/client';
import { Archive } from '../activities/runs/archive.js';
import { ALL_RUNS } from '../core/run/temporal.js';
import { logUnexpected } from './log.js';
import { homePath } from './home.js';

/** Temporal's list lags, and its clock is not ours. */
const OVERLAP_MS = 600_000;
const MAX_TRIES = 3;

/** Archives the runs that ended on other workers or were terminated, so that every worker has them all, and prunes the old. */
export class Mirror {
  private since = 0;
  private readonly failures = new Map<string, number>();
  private working: Promise<void> | undefined;

  constructor(
    private readonly client: Client,
    private readonly archive: Archive,
  ) {}

  /** Never fails, since the next call tries again. */
  catchUp(): Promise<void> {
    this.working ??= this.copy().finally(() => (this.working = undefined));
    return this.working.catch(logUnexpected('The archive is behind'));
  }

  private async copy(): Promise<void> {
    let next = Date.now() - OVERLAP_MS;
    const from = new Date(Math.max(this.since, this.archive.prunedUntil() + OVERLAP_MS)).toISOString();
    const query = `${ALL_RUNS} AND ExecutionStatus != 'Running' AND CloseTime > '${from}'`;
    for await (const { workflowId, runId } of this.client.workflow.list({ query })) {
      const tries = this.failures.get(runId) ?? 0;
      if (this.archive.has(runId) || tries >= MAX_TRIES) continue;
      await this.archive.keep(this.client, workflowId, runId).catch((thrown: unknown) => {
        logUnexpected(`Run ${workflowId} was not archived`)(thrown);
        this.failures.set(runId, tries + 1);
        next = this.since;
      });
    }
    // Pruning moves the start of later searches forward, so it waits until no run is missing.
    if (next !== this.since) this.archive.prune();
    this.since = next;
  }
}

export const openArchive = () => new Archive(homePath('reports'));
