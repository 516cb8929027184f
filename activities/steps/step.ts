import type { ActionName, InputsOf } from '../../core/actions/index.js';
import { decisiveLine } from '../../core/logs/log-line.js';
import { withCause } from '../../core/logs/blocked.js';
import { error, Fault } from '../../core/finding.js';
import type { Batch, Operation, PlannedNode } from '../../core/plan/plan.js';
import { formatDuration, lines } from '../../core/text.js';
import type { Script, Vars } from '../../remote/scripts.js';
import { runJob, stepFolder, type Job } from '../../remote/wrapper.js';
import { lockedOut, callerFor } from './claims.js';
import type { ReachedNode } from '../observe/observe.js';
import { isRepeated, readiness, type StepRequest } from './readiness.js';
import type { Context } from '../session.js';
import { PATIENCE_MS, patiently } from '../waiting.js';

/** One action on one node, whose needs have just been seen to hold. */
export interface Step<With = unknown> extends Context, ReachedNode {
  operation: Operation;
  batch: Batch;
  node: PlannedNode;
  with: With;
  /** Changes the host through the wrapper. One with a `suffix` is a change of its own, ahead of the step's main one. */
  change(this: void, script: Script, vars: Vars, options?: { suffix?: string; repeat?: Job['repeat'] }): Promise<void>;
}

export type HostAction<Name extends ActionName> = (step: Step<InputsOf<Name>>) => Promise<void>;

/** Observes, checks the action's needs, and only then acts. */
export async function performOnHost<With, Result>(
  context: Context,
  request: StepRequest,
  act: (step: Step<With>) => Promise<Result>,
): Promise<Result | undefined> {
  const { operation, batch, resumedAt } = request;
  const { step, action, order, timeoutMs } = batch;
  const node = operation.nodes.find(({ name }) => name === request.node)!;
  // A dead agent must not hold up the others for long.
  const limitMs = Math.min(timeoutMs, batch.optional.includes(node.name) ? PATIENCE_MS / 4 : PATIENCE_MS);
  const reachedNode = await patiently(context, limitMs, () => readiness(context, request, node));
  if (!reachedNode) return undefined;

  const change: Step['change'] = (
    script,
    vars,
    { suffix, repeat = isRepeated(request) ? 'always' : 'unfinished' } = {},
  ) =>
    runChange(context, operation, node, {
      step: suffix ? `${step}+${suffix}` : step,
      ...{ action, order, script, vars, timeoutMs, repeat, resumedAt },
    });
  return act({ ...context, ...reachedNode, operation, batch, node, with: batch.with as With, change });
}

const KILLED = 137;

export async function runChange(context: Context, operation: Operation, node: PlannedNode, job: Job): Promise<void> {
  const caller = callerFor(operation, node);
  const { answer, status, log, claim } = await runJob(context.session.host(node), caller, job, (sofar) => {
    context.signal.throwIfAborted();
    const line = lines(context.session.redactor.scrub(sofar)).at(-1);
    context.progress(line ? `${node.name}: ${line.slice(0, 300)}` : '');
  });
  if (answer === 'done') return;
  if (answer === 'held' || answer === 'closed') throw lockedOut(node.name, claim);
  if (answer === 'superseded') {
    throw new Fault(
      error('superseded', `a later step has begun there, so ${job.step} can no longer run`, 'Skip this step.', {
        node: node.name,
      }),
    );
  }
  const how =
    answer === 'interrupted'
      ? 'was interrupted, and nobody knows how far it got'
      : status === KILLED
        ? `was killed, most likely at its deadline of ${formatDuration(job.timeoutMs)}`
        : `exited with status ${status}`;
  const text = context.session.redactor.scrub(log);
  const line = decisiveLine(text);
  const remedy = `Read ${stepFolder(caller, job.step)}/log on that host, and mend the cause.`;
  const failed = error('step-failed', `${job.step} ${how}`, remedy, { node: node.name, evidence: line ? [line] : [] });
  throw new Fault(withCause(failed, [{ prefix: '', text }]), job.repeat !== 'never');
}
