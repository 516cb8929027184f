import type { PerformedAction } from '../activities/index.js';
import { asWarning, error, isError, warning, type Finding } from '../core/finding.js';
import { stepLabel } from '../core/run/describe.js';
import { GAVE_WAY, type StepResult } from '../core/run/result.js';
import type { StepState } from '../core/run/state.js';
import { narrowed, without, type Batch, type Plan } from '../core/runbook/plan.js';
import { formatDuration } from '../core/text.js';
import { activities, findingsOfFailure, reportOfFailure } from './activities.js';
import type { Course } from './prepare.js';
import { Stop, type Run } from './run.js';

/** Carries out the Plan's batches in order. It knows no action but the two that have no side effects. */
export async function walk(run: Run, { plan, approved, retries, claim }: Course): Promise<void> {
  for (const [index, batch] of plan.batches.entries()) {
    if (batch.skip) continue;
    while (run.state.pauseRequested) await run.waitForPerson('paused');
    const asks = batch.action === 'approval' && !approved.includes(batch.step);
    const note = asks ? `approved by ${await approval(run, plan, index)}` : undefined;
    await claim();
    await untilSettled(run, plan, index, retries ? Date.parse(run.state.startedAt) : 0, note);
  }
}

/** Returns who approved. */
async function approval(run: Run, plan: Plan, index: number): Promise<string> {
  const { timeoutMs } = plan.batches[index]!;
  const { disrupted } = run.state;
  // `refused` promises that the cluster is as it was.
  const ending = plan.batches.slice(0, index).some(({ lasts, skip }) => lasts && !skip) ? 'failed' : 'refused';
  let { basis } = plan;
  let lapsed: Finding[] = [];
  run.apply({ type: 'step', batch: index, state: 'running' });
  if (run.state.schedule && plan.operation.cluster.disposable) {
    const message = { by: `schedule ${run.state.schedule}`, reason: 'the cluster is disposable' };
    run.apply({ type: 'message', command: 'approve', message });
    return message.by;
  }

  for (;;) {
    // Once a service has stopped, giving up would help nobody.
    const message = await run.waitForPerson('awaiting-approval', lapsed, disrupted ? undefined : timeoutMs);
    if (!message)
      throw new Stop(ending, [
        error('approval-timeout', `nobody approved within ${formatDuration(timeoutMs)}`, 'Start a new run.'),
      ]);

    const now = disrupted
      ? basis
      : await activities({ summary: 'preflight again', timeoutMs: 300_000 })
          .recheck({ ...plan, operation: narrowed(plan.operation, []) })
          .catch((thrown: unknown) => {
            throw new Stop(ending, findingsOfFailure(thrown));
          });
    const changed = Object.keys(now).filter((aspect) => now[aspect] !== basis[aspect]);
    if (!changed.length) return message.by;
    basis = now;
    lapsed = [
      warning(
        'approval-lapsed',
        `the cluster's ${changed.join(' and ')} changed after the plan was made`,
        'Approve again if the plan is still right.',
      ),
    ];
  }
}

async function untilSettled(run: Run, plan: Plan, index: number, firstPermit: number, note: string | undefined) {
  const batch = plan.batches[index]!;
  if (batch.disrupts) run.apply({ type: 'disrupted' });

  for (let permit = firstPermit; ; permit = Date.now()) {
    const { problems, earlier } = await attempt(run, plan, index, permit);
    if (!problems.length) {
      run.apply({ type: 'kept', folders: batch.keeps });
      return run.apply({
        type: 'step',
        batch: index,
        state: 'done',
        note: note ?? (earlier ? 'checked before' : undefined),
      });
    }
    run.apply({ type: 'step', batch: index, state: 'failed' });
    if (problems.some(({ code }) => code === GAVE_WAY)) throw new Stop('aborted', problems);
    // Nobody is watching a scheduled run, and it would keep the next from starting.
    if (batch.endsRun || run.state.schedule || problems.some(isLockOut)) throw new Stop('failed', problems);

    const message = await run.waitForPerson('blocked', problems);
    if (message?.command === 'skip') {
      run.apply({ type: 'found', findings: problems.map(asWarning) });
      return run.apply({ type: 'step', batch: index, state: 'skipped', note: `skipped by ${message.by}` });
    }
  }
}

const isLockOut = ({ code }: Finding) => code === 'locked-out';

/** Returns the findings that fail the step. Other errors fail the run at its end. */
function record(run: Run, index: number, { endsRun }: Batch, answer: StepResult | Finding[]): Finding[] {
  const { findings, ...result } = Array.isArray(answer) ? { findings: answer } : answer;
  const fails = (found: Finding) => !!endsRun && isError(found);
  run.apply({ type: 'result', batch: index, result });
  run.apply({ type: 'found', findings: findings.filter((found) => !fails(found)) });
  return findings.filter(fails);
}

/** The action on each node, then the check. Returns what stands in the way. */
async function attempt(
  run: Run,
  plan: Plan,
  index: number,
  permit: number,
): Promise<{ problems: Finding[]; earlier?: boolean | undefined }> {
  const batch = plan.batches[index]!;
  const operation = narrowed(plan.operation, batch.nodes);
  const giveUpOn = (node: string, findings: Finding[]) => {
    run.apply({ type: 'found', findings: findings.map(asWarning) });
    run.apply({ type: 'step', batch: index, node, state: 'skipped', note: findings[0]?.message });
  };

  run.apply({ type: 'step', batch: index, state: 'running' });
  const targets =
    batch.action === 'check' || batch.action === 'approval' ? [] : batch.nodes.length ? batch.nodes : [null];
  const failures = await Promise.all(
    targets.map(async (node) => {
      const perform = activities({ ...batch, summary: stepLabel({ id: batch.step, node }) })[
        batch.action as PerformedAction
      ];
      const request = { operation: narrowed(operation, [node ?? '']), batch, node, permit };
      const findings = await (perform(request) as Promise<StepResult | Finding[] | undefined>).then(
        (answer) => (answer ? record(run, index, batch, answer) : []),
        (thrown: unknown) => findingsOfFailure(thrown, node ?? undefined),
      );
      if (!findings.length || !node || !batch.optional.includes(node) || findings.some(isLockOut)) return findings;
      giveUpOn(node, findings);
      return [];
    }),
  );
  if (failures.flat().length) return { problems: failures.flat() };

  run.apply({ type: 'step', batch: index, state: 'checking' });
  // A check may also ask after the nodes that were left to settle earlier in its step.
  const isAsked = ({ batch: at, id }: StepState) => at === index || (id === batch.step && plan.batches[at]!.settling);
  const givenUp = run.state.steps.filter((step) => isAsked(step) && step.state === 'skipped').map(({ node }) => node);
  const remaining = without(batch, givenUp);
  if (givenUp.length && !remaining.nodes.length) return { problems: [] };
  try {
    const summary = `after ${stepLabel({ id: batch.step, node: batch.nodes.length === 1 ? batch.nodes[0]! : null })}`;
    const { report, findings, earlier } = await activities({ summary, timeoutMs: batch.timeoutMs }).check(
      narrowed(operation, remaining.nodes),
      remaining,
    );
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
