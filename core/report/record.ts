import type { RunState } from '../run/state.js';
import type { Plan } from '../plan/plan.js';

export const RECORD_VERSION = 1;

/** All that is kept of a run beyond Temporal's retention. */
export type RunRecord = ReturnType<typeof recordOf>;

export const recordOf = (run: RunState, plan: Plan | null) => ({
  version: RECORD_VERSION,
  run,
  /** Null for a run that was refused before it had one. */
  plan: plan && { summary: plan.summary, inputs: plan.inputs, costs: plan.costs },
});

/** The runs of its operation that came before it. */
export const earlierRuns = ({ operation, startedAt }: RunState, others: RunState[]) =>
  others
    .filter((other) => operation && other.operation === operation && other.startedAt < startedAt)
    .sort((a, b) => a.startedAt.localeCompare(b.startedAt));
