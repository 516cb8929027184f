import { Fault } from '../../core/finding.js';
import type { Plan } from '../../core/plan/plan.js';
import type { Planning } from '../../core/plan/rounds.js';
import { planRun, type PlanRequest } from '../../core/planner/planner.js';
import { recheck as planAgain } from '../../core/planner/recheck.js';
import * as list from '../actions/list.js';
import { COMMON_OBSERVERS } from '../observe/observers.js';
import { inRounds } from '../observe/rounds.js';
import type { Context } from '../session.js';
import { PATIENCE_MS, patiently } from '../waiting.js';
import { RESUME_OBSERVERS } from './reopen.js';

export const OBSERVERS = [
  ...COMMON_OBSERVERS,
  ...RESUME_OBSERVERS,
  ...Object.values(list).flatMap(({ observers = [] }) => observers),
];

function planNow<Result>(context: Context, start: (now: number) => Planning<Result>): Promise<Result> {
  const now = Date.now();
  return inRounds(context, OBSERVERS, () => start(now));
}

/** Observes the cluster and freezes the Plan, or throws every reason to refuse at once. Changes nothing. */
export async function preflight(context: Context, request: PlanRequest): Promise<Plan> {
  const { session } = context;
  const plan = await planNow(context, (now) => planRun(request, now)).catch((thrown: unknown) => {
    // A command shows these itself, with no activity's runner to scrub them.
    if (thrown instanceof Fault) thrown.findings.splice(0, Infinity, ...session.scrub(thrown.findings));
    throw thrown;
  });
  return { ...plan, findings: session.scrub(plan.findings) };
}

/** Preflight again, after an approval. Gives the cluster's fingerprints as they are now. */
export const recheck = (context: Context, plan: Plan) =>
  patiently(context, PATIENCE_MS, () => planNow(context, (now) => planAgain(plan, now)));
