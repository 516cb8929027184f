import { does } from '../core/effects.js';
import { error, type Finding } from '../core/finding.js';
import { narrowed, type Batch, type Plan } from '../core/plan/plan.js';
import { groupBy } from '../core/text.js';
import { activities, findingsOfFailure } from './activities.js';
import { perform } from './perform.js';
import type { Run } from './run.js';

const finallySteps = ({ batches }: Plan) =>
  groupBy(
    [...batches.entries()].filter(([, batch]) => batch.finally && !batch.skip),
    ([, { step }]) => step,
  );

/** The order of the step with which this finally step becomes owed. */
export const owedFrom = ({ batches }: Plan, batch: Batch) =>
  batches.find(({ step }) => step === batch.finally?.from)?.order ?? 0;

/** The servers are told too, since Terminate runs no code. */
async function note(run: Run, { operation }: Plan, batches: Batch[], isOwed: boolean): Promise<void> {
  const steps = batches.map((batch) => ({ step: batch.step, finally: batch.finally }));
  const summary = isOwed ? 'note the finally steps that are owed' : 'note that a finally step is no longer owed';
  const findings = await activities({ summary, timeoutMs: 60_000 })
    .noteOwed({ operation: narrowed(operation, []), steps, isOwed })
    .catch((thrown: unknown) => findingsOfFailure(thrown));
  run.apply({ type: 'found', findings });
}

/** From now on, the run ends with the finally steps that are `due`. */
export async function owe(run: Run, plan: Plan, isDue: (batch: Batch) => boolean): Promise<void> {
  const due = [...finallySteps(plan).values()]
    .map(([[, batch]]) => batch)
    // Until an undo has the claims, the steps that it inherits are still the other run's.
    .filter((batch) => isDue(batch) && !run.noted.has(batch.step) && (run.hasClaims || !batch.finally?.of));
  if (!due.length) return;
  run.apply({ type: 'owed', steps: due.map(({ step }) => step), isOwed: true });
  if (!run.hasClaims) return;
  for (const { step } of due) run.noted.add(step);
  await note(run, plan, due, true);
}

/** Runs each finally step that is owed, whatever became of the others. None blocks. Returns whether all went well. */
export async function runFinally(run: Run, plan: Plan): Promise<boolean> {
  run.sight = undefined;
  if (run.state.owed?.length) run.apply({ type: 'finally' });
  let isClean = true;
  for (const [step, batches] of finallySteps(plan)) {
    const [[, first]] = batches;
    const isOwed = run.state.owed?.includes(step);
    const skip = !isOwed
      ? 'no step that it follows had begun'
      : does('changes')(first) && !run.hasClaims && 'the run never held the cluster';
    const problems: Finding[] = [];
    for (const [index, batch] of batches) {
      if (skip) run.apply({ type: 'step', batch: index, state: 'skipped', note: skip });
      else problems.push(...(await tryBatch(run, plan, batch, index)));
    }
    if (problems.length) {
      run.apply({ type: 'found', findings: problems.map((found) => failed(step, found)) });
      isClean = false;
    } else if (isOwed) {
      run.apply({ type: 'owed', steps: [step], isOwed: false });
      if (run.hasClaims) await note(run, plan, [first], false);
    }
  }
  return isClean;
}

/** One attempt, with no check after it. It gives its failures, where a step of the plan would block. */
async function tryBatch(run: Run, plan: Plan, batch: Batch, index: number): Promise<Finding[]> {
  run.apply({ type: 'step', batch: index, state: 'running' });
  const failures = (batch.nodes.length ? batch.nodes : [undefined]).map(async (node) => {
    try {
      const answer = await perform(run, plan, batch, node ?? null, 0);
      const { findings = [], skipped, values } = answer && 'findings' in answer ? answer : {};
      run.apply({ type: 'result', batch: index, result: { values } });
      run.apply({ type: 'found', findings });
      run.apply({ type: 'step', batch: index, node, state: skipped ? 'skipped' : 'done', note: skipped });
      return [];
    } catch (thrown) {
      run.apply({ type: 'step', batch: index, node, state: 'failed' });
      return findingsOfFailure(thrown, node);
    }
  });
  return (await Promise.all(failures)).flat();
}

const failed = (step: string, cause: Finding) =>
  error(
    'finally-failed',
    `finally step ${step} failed: ${cause.message}`,
    `${cause.remedy} Then do by hand what the step does. A resume also tries it again, after any steps that are left.`,
    { node: cause.node ?? undefined, evidence: cause.evidence },
  );
