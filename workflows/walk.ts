import { does } from '../core/effects.js';
import { error, headline, isError, warning, type Finding } from '../core/finding.js';
import { lasts, narrowed, required, stagesSnapshot, without, type Batch, type Plan } from '../core/plan/plan.js';
import { stepLabel } from '../core/run/describe.js';
import { GAVE_WAY, type StepResult } from '../core/run/result.js';
import { ofSeed } from '../core/run/silent-seed.js';
import type { StepState } from '../core/run/state.js';
import { formatDuration } from '../core/text.js';
import { activities, findingsOfFailure, reportOfFailure } from './activities.js';
import { owe, owedFrom } from './finally.js';
import { perform } from './perform.js';
import type { PreparedRun } from './prepare.js';
import { Stop, type Run } from './run.js';

/** An approval that has been given, and what it rests on. */
interface Approval {
  by: string;
  fingerprints: Plan['fingerprints'];
}

/** Carries out the Plan's batches in order. It knows no action, only their effects. */
export async function walk(run: Run, { plan, approved, consent, retries, failure, claim }: PreparedRun): Promise<void> {
  // An approval further on may be a runbook's way to wait for a person's own work, and is asked for again.
  const firstAfterStaging = plan.batches.findIndex((batch) => !batch.skip && !stagesSnapshot(batch));
  let last: (Approval & { index: number; messages: number }) | undefined;
  for (const [index, batch] of plan.batches.entries()) {
    if (batch.skip || batch.finally) continue;
    while (run.state.pauseRequested) await run.waitForPerson('paused');
    const oweSoFar = () => owe(run, plan, (one) => owedFrom(plan, one) <= batch.order);
    await oweSoFar();
    let note: string | undefined;
    if (does('asks-approval')(batch) && !approved.includes(batch.step)) {
      const given = await approval(
        run,
        plan,
        index,
        plan.fingerprints,
        index === firstAfterStaging ? consent : undefined,
      );
      last = { ...given, index, messages: run.state.messages.length };
      note = `approved by ${given.by}`;
    }
    // A pause or a block may have lasted as long as any approval.
    const hasWaited = last && run.state.messages.slice(last.messages).some(({ command }) => command !== 'pause');
    if (last && hasWaited && does('disrupts')(batch) && !run.state.disrupted)
      await approval(run, plan, last.index, last.fingerprints, last.by, index);
    await claim();
    await oweSoFar();
    // The batch that failed may be skipped by now, and then the next one waits in its place.
    const known = failure && index >= failure.batch ? failure.findings : undefined;
    if (known) failure = undefined;
    await runBatch(run, plan, index, retries ? Date.parse(run.state.startedAt) : 0, note, known);
  }
}

/** Asks, unless somebody has `given` it, and asks again if the cluster has changed. `next` is the batch ahead. */
async function approval(
  run: Run,
  plan: Plan,
  index: number,
  fingerprints: Plan['fingerprints'],
  given: string | undefined,
  next = index,
): Promise<Approval> {
  const { timeoutMs } = batchAt(plan, index);
  const { disrupted } = run.state;
  // `refused` promises that the cluster is as it was.
  const ending = plan.batches.slice(0, next).some(lasts) ? 'failed' : 'refused';
  let lapsed: Finding[] = [];
  run.apply({ type: 'step', batch: index, state: 'running' });
  if (run.state.schedule && plan.operation.cluster.disposable) {
    const message = { by: `schedule ${run.state.schedule}`, reason: 'the cluster is disposable' };
    run.apply({ type: 'message', command: 'approve', message });
    return { by: message.by, fingerprints };
  }

  for (let by = given; ; by = undefined) {
    // Once a service has stopped, giving up would help nobody.
    by ??= (await run.waitForPerson('awaiting-approval', lapsed, disrupted ? undefined : timeoutMs))?.by;
    if (!by)
      throw new Stop(ending, [
        error('approval-timeout', `nobody approved within ${formatDuration(timeoutMs)}`, 'Start a new run.'),
      ]);

    const now = disrupted
      ? fingerprints
      : await activities({ summary: 'preflight again', timeoutMs: 3_600_000 })
          .recheck({ ...plan, operation: narrowed(plan.operation, []) })
          .catch((thrown: unknown) => {
            throw new Stop(ending, findingsOfFailure(thrown));
          });
    const changed = Object.keys(now).filter((aspect) => now[aspect] !== fingerprints[aspect]);
    if (!changed.length) return { by, fingerprints };
    fingerprints = now;
    const message = `the cluster's ${changed.join(' and ')} changed after the plan was made`;
    lapsed = [warning('approval-lapsed', message, 'Approve again if the plan is still right.')];
  }
}

/**
 * `firstResumedAt` is when a person asked for a failed step to run again, or 0. With `known` problems, it begins as if
 * its first attempt had just met them.
 */
async function runBatch(
  run: Run,
  plan: Plan,
  index: number,
  firstResumedAt: number,
  note: string | undefined,
  known: Finding[] | undefined,
) {
  const batch = batchAt(plan, index);
  if (does('disrupts')(batch)) run.apply({ type: 'disrupted' });

  for (let resumedAt = firstResumedAt; ; resumedAt = Date.now()) {
    const { problems, earlier } = known ? { problems: known } : await attempt(run, plan, index, resumedAt);
    known = undefined;
    if (!problems.length) {
      run.apply({ type: 'kept', folders: batch.keeps });
      note ??= earlier ? 'checked before' : undefined;
      return run.apply({ type: 'step', batch: index, state: 'done', note });
    }
    run.apply({ type: 'step', batch: index, state: 'failed' });
    if (problems.some(({ code }) => code === GAVE_WAY)) throw new Stop('aborted', problems);
    // Nobody is watching a scheduled run, and it would keep the next from starting.
    if (does('ends-run')(batch) || run.state.schedule || problems.some(isLockOut)) throw new Stop('failed', problems);

    if (plan.operation.changes) await run.seekAdvice();
    const { operation } = plan;
    // A run that changes no server, such as save-snapshot, has no seed.
    const seed = operation.nodes.find(({ runbookRole }) => runbookRole === 'seed');
    const shown = problems.map((found) => (found.node === seed?.name ? ofSeed(found, operation) : found));
    const message = await run.waitForPerson('blocked', shown);
    if (message?.command === 'skip') {
      const [what, evidence] = [`${message.by} skipped step ${batch.step}`, problems.map(briefly)];
      const skipped = warning('step-skipped', what, 'Do it by hand, if it matters.', { evidence });
      run.apply({ type: 'found', findings: [skipped] });
      return run.apply({ type: 'step', batch: index, state: 'skipped', note: `skipped by ${message.by}` });
    }
  }
}

const batchAt = ({ batches }: Plan, index: number) => required(batches[index], `batch ${index}`);

const briefly = (found: Finding) => `[${found.code}] ${headline(found)}`;

const isLockOut = ({ code }: Finding) => code === 'locked-out';

/** Returns the findings that fail the step. Other errors fail the run at its end. */
function record(run: Run, index: number, batch: Batch, answer: StepResult | Finding[]): Finding[] {
  const { findings, ...result } = Array.isArray(answer) ? { findings: answer } : answer;
  const fails = (found: Finding) => does('ends-run')(batch) && isError(found);
  run.apply({ type: 'result', batch: index, result });
  run.apply({ type: 'found', findings: findings.filter((found) => !fails(found)) });
  return findings.filter(fails);
}

/** The action on each node, then the check. Returns what stands in the way. */
async function attempt(
  run: Run,
  plan: Plan,
  index: number,
  resumedAt: number,
): Promise<{ problems: Finding[]; earlier?: boolean | undefined }> {
  const batch = batchAt(plan, index);
  const operation = narrowed(plan.operation, batch.nodes);
  const giveUpOn = (node: string, findings: Finding[]) => {
    const evidence = findings.flatMap((found) => [briefly(found), ...found.evidence]);
    const remedy = 'Fix that, and restart its service. The servers do not depend on it.';
    const skipped = warning('agent-skipped', `step ${batch.step} did not succeed there`, remedy, { node, evidence });
    run.apply({ type: 'found', findings: [skipped] });
    run.apply({ type: 'step', batch: index, node, state: 'skipped', note: findings[0]?.message });
  };

  run.apply({ type: 'step', batch: index, state: 'running' });
  const targets = does('only-checks', 'asks-approval')(batch) ? [] : batch.nodes.length ? batch.nodes : [null];
  const failures = await Promise.all(
    targets.map(async (node) => {
      const findings = await perform(run, plan, batch, node, resumedAt).then(
        (answer) => (answer ? record(run, index, batch, answer) : []),
        (thrown: unknown) => findingsOfFailure(thrown, node ?? undefined),
      );
      if (!findings.length || !node || !batch.optional.includes(node) || findings.some(isLockOut)) return findings;
      giveUpOn(node, findings);
      return [];
    }),
  );
  run.sight = undefined;
  if (failures.flat().length) return { problems: failures.flat() };

  run.apply({ type: 'step', batch: index, state: 'checking' });
  // A check may also ask after the nodes that were left to settle earlier in its step.
  const isAsked = ({ batch: at, id }: StepState) => at === index || (id === batch.step && batchAt(plan, at).settling);
  const givenUp = run.state.steps.filter((step) => isAsked(step) && step.state === 'skipped').map(({ node }) => node);
  const remaining = without(batch, givenUp);
  if (givenUp.length && !remaining.nodes.length) return { problems: [] };
  try {
    const summary = `after ${stepLabel({ id: batch.step, node: batch.nodes.length === 1 ? batch.nodes.join() : null })}`;
    const {
      report,
      findings,
      earlier,
      sight,
      unconfirmed = [],
    } = await activities({ summary, timeoutMs: batch.timeoutMs }).check(
      narrowed(operation, remaining.nodes),
      remaining,
      run.unconfirmed,
    );
    [run.sight, run.unconfirmed] = [sight, unconfirmed];
    run.apply({ type: 'checked', batch: index, check: report });
    for (const found of findings) {
      if (found.code === 'not-checked' || !found.node) run.apply({ type: 'found', findings: [found] });
      else giveUpOn(found.node, [found]);
    }
    return { problems: [], earlier };
  } catch (thrown) {
    const check = reportOfFailure(thrown);
    if (check) run.apply({ type: 'checked', batch: index, check });
    return { problems: findingsOfFailure(thrown) };
  }
}
