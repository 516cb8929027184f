// What `import ... from 'requorum'` gives. Everything else in the package may change without notice.
import { prepareRun } from './run-request.js';
import { Runs, withRuns } from './runs.js';
import type { Command, OperatorMessage } from '../core/run/messages.js';
import { hasEnded, waitsForPerson, type RunState } from '../core/run/state.js';
import type { Plan } from '../core/plan/plan.js';

export { Fault, type Finding } from '../core/finding.js';
export { describePlan } from '../core/run/describe.js';
export type { Phase, StepState } from '../core/run/state.js';
export type { Command, OperatorMessage, Plan, RunState };

export interface StartOptions {
  /** A name or a path, as on the command line. */
  runbook: string;
  /** A name or a path. */
  cluster: string;
  inputs?: Record<string, string | number | boolean | string[]>;
  /** @default user@host */
  by?: string;
  reason?: string;
}

export interface RequorumOptions {
  /** Hears remarks such as that the embedded service is starting. Nothing is printed. */
  onNote?: (line: string) => void;
}

const POLL_MS = 250;

/**
 * A client of the Temporal that the commands use: the one in `TEMPORAL_ADDRESS`, or else the embedded one, which it
 * starts if need be. It holds no connection between calls. A refusal is a `Fault` with findings.
 */
export class Requorum {
  private readonly note: (line: string) => void;

  constructor({ onNote }: RequorumOptions = {}) {
    this.note = (line) => onNote?.(line);
  }

  /** Returns the run's id. The run goes on if this process ends. */
  async start({ runbook, inputs = {}, ...options }: StartOptions): Promise<string> {
    const set = Object.entries(inputs).map(([name, value]) => `${name}=${String(value)}`);
    const { type, request, variables } = prepareRun(runbook, { ...options, set });
    return withRuns(this.note, variables, (runs) => runs.start(type, request));
  }

  status(id: string): Promise<RunState> {
    return withRuns(this.note, [], async (runs) => (await runs.status(id)).run);
  }

  /** Null until preflight has passed. */
  plan(id: string): Promise<Plan | null> {
    return withRuns(this.note, [], (runs) => runs.plan(id));
  }

  /** Yields the run whenever it has changed, until it has ended. Rides out a restart of Temporal or the worker. */
  async *follow(id: string, { signal }: { signal?: AbortSignal } = {}): AsyncGenerator<RunState, void> {
    const runs = await Runs.open(this.note);
    try {
      let last: RunState | undefined;
      while (!last || !hasEnded(last.state)) {
        // The first try of a wait does not heed the signal, and the caller may have aborted since the last yield.
        if (last) signal?.throwIfAborted();
        const before = JSON.stringify(last);
        last = await runs.until(id, { intervalMs: POLL_MS, signal }, ({ run }) => JSON.stringify(run) !== before);
        yield last;
      }
    } finally {
      await runs.close();
    }
  }

  /** Waits until the run has ended, or waits for a person. */
  settled(id: string, { signal }: { signal?: AbortSignal } = {}): Promise<RunState> {
    return withRuns(this.note, [], (runs) =>
      runs.until(id, { intervalMs: POLL_MS, signal }, ({ run }) => hasEnded(run.state) || waitsForPerson(run.state)),
    );
  }

  /** `approve` needs the cluster's name as `confirm`. */
  send(id: string, command: Command, message: OperatorMessage): Promise<void> {
    return withRuns(this.note, [], async (runs) => {
      if (command !== 'pause' && command !== 'abort') await runs.provideFor((await runs.readyForAnswer(id)).id);
      await runs.send(id, command, message);
    });
  }
}
