// Formats 1 and 2 of a Plan, and run states without `effects`, as hosts and archives still have them.
import { z } from 'zod';
import { effectsOf } from '../actions/index.js';
import { PLAN_VERSION } from '../plan/plan.js';
import type { RunState } from '../run/state.js';

const object = z.looseObject;
const any = z.unknown().optional();

/** Format 2 only added optional fields to format 1. */
const earlierPlan = object({
  version: z.literal([1, 2]),
  operation: object({ nodes: z.array(object({ part: any })), tidy: any }),
  batches: z.array(object({ action: z.string() })),
});

const omit = (value: object, ...keys: string[]) =>
  Object.fromEntries(Object.entries(value).filter(([key]) => !keys.includes(key)));

/** Gives a Plan of an earlier format the present one, and anything else as it is. The result has yet to be validated. */
export function migratePlan(value: unknown): unknown {
  const { data } = earlierPlan.safeParse(value);
  if (!data) return value;
  const { basis, operation, batches, ...plan } = data;
  const { tidy, nodes, ...choices } = operation;
  return {
    ...plan,
    version: PLAN_VERSION,
    fingerprints: basis,
    operation: {
      ...omit(choices, 'examined'),
      nodes: nodes.map(({ part, ...node }) => ({ ...node, runbookRole: part })),
    },
    batches: batches.map(({ prepared, writesMarker, attempts, retryDelayMs, ...batch }) => ({
      ...omit(batch, 'needs', 'disrupts', 'lasts', 'endsRun'),
      planned: batch.action === 'tidy-nodes' ? tidy : writesMarker ? { writesMarker } : prepared,
      retry: { attempts, delayMs: retryDelayMs },
    })),
  };
}

export const migrateRun = (run: RunState): RunState => ({
  ...run,
  steps: run.steps.map((step) => ({ ...step, effects: step.effects ?? effectsOf(step.action) })),
});
