import { rm } from 'node:fs/promises';
import { ApplicationFailure, Context as Activity } from '@temporalio/activity';
import { Fault, findingsOf, messageOf } from '../core/finding.js';
import { CheckFailed } from '../core/run/check-failed.js';
import { stateOfRun } from './observe/other-runs.js';
import { Session, type Context } from './session.js';

const HEARTBEAT_MS = 1000;
const IDLE_MS = 120_000;

interface Entry {
  session: Session;
  users: number;
  idle?: NodeJS.Timeout;
}

/** Runs activity bodies: keeps each run's connections, heartbeats, and lets no secret out in a failure. */
export class Runner {
  private readonly entries = new Map<string, Entry>();

  constructor(private readonly settings: Pick<Context, 'catalog' | 'scratch' | 'localFiles'>) {}

  /** With `outlastsAbort`, only the worker's own end cancels the body. */
  async run<T>(body: (context: Context) => Promise<T>, outlastsAbort = false): Promise<T> {
    const activity = Activity.current();
    const stop = new AbortController();
    const cancelled = activity.cancelled.catch((thrown: unknown) => {
      if (outlastsAbort && messageOf(thrown) !== 'WORKER_SHUTDOWN') return new Promise<never>(() => undefined);
      stop.abort(thrown);
      throw thrown;
    });
    const signal = outlastsAbort ? stop.signal : activity.cancellationSignal;
    const run = activity.info.workflowExecution?.runId ?? activity.info.activityId;
    const entry = this.entries.get(run) ?? { session: new Session(), users: 0 };
    this.entries.set(run, entry);
    clearTimeout(entry.idle);
    entry.users++;

    const { session } = entry;
    const scratch = `${this.settings.scratch}/${run}`;
    let waiting = '';
    const heartbeat = setInterval(() => activity.heartbeat(waiting), HEARTBEAT_MS);
    try {
      return await Promise.race([
        cancelled,
        body({
          ...this.settings,
          session,
          scratch,
          progress: (text) => (waiting = session.redactor.scrub(text)),
          signal,
          attempt: activity.info.attempt,
          stateOfRun: (claim) => stateOfRun(activity.client, claim, activity.info.workflowExecution?.workflowId),
        }),
      ]);
    } catch (thrown) {
      if (signal.aborted) throw thrown;
      const findings = session.scrub(findingsOf(thrown));
      // A new error with no cause: Temporal would record the old one's text too.
      throw ApplicationFailure.create({
        message: new Fault(findings).message,
        type: findings[0]?.code,
        nonRetryable: thrown instanceof Fault && !thrown.transient,
        details: thrown instanceof CheckFailed ? [findings, thrown.report] : [findings],
      });
    } finally {
      clearInterval(heartbeat);
      if (--entry.users === 0) entry.idle = setTimeout(() => void this.forget(run), IDLE_MS).unref();
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.entries.keys()].map((run) => this.forget(run)));
  }

  private async forget(run: string) {
    this.entries.get(run)?.session.close();
    this.entries.delete(run);
    await rm(`${this.settings.scratch}/${run}`, { recursive: true, force: true });
  }
}
