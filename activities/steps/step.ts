import type { Action } from '../../core/actions/action.js';
import { error, Fault } from '../../core/finding.js';
import { diskFull } from '../../core/host/disk-full.js';
import type { DistroName } from '../../core/host/distro.js';
import type { ReachedNode } from '../../core/host/observation.js';
import { withCause } from '../../core/logs/blocked.js';
import { decisiveLine } from '../../core/logs/log-line.js';
import { required, type PlannedNode } from '../../core/plan/plan.js';
import { formatDuration, lines } from '../../core/text.js';
import type { Script, Vars } from '../../remote/scripts.js';
import { runJob, stepFolder, type Job } from '../../remote/wrapper.js';
import type { OperationContext } from '../session.js';
import { PATIENCE_MS, patiently } from '../waiting.js';
import { onWorker, type Activity, type Extras, type Outcome, type WorkerStep } from './activity.js';
import { callerFor, lockedOut } from './claims.js';
import { isRepeated, readiness } from './readiness.js';
import { lookAhead } from './sight.js';

/** One action on one node, whose needs have just been seen to hold. */
export interface Step<With = unknown, Planned = unknown> extends Omit<WorkerStep<With, Planned>, 'node'>, ReachedNode {
  node: PlannedNode;
  /** Changes the host through the wrapper. One with a `suffix` is a change of its own, ahead of the step's main one. */
  change(this: void, script: Script, vars: Vars, options?: { suffix?: string; repeat?: Job['repeat'] }): Promise<void>;
}

/** For an action that runs on each of its step's nodes. */
export const onHost = <With, Planned>(
  action: Action<With, Planned>,
  act: (step: Step<With, Planned>) => Promise<Outcome>,
  extras: Extras<Planned> = {},
) => onWorker(action, (step) => performOnHost(step, act, extras.explainNeeds), extras);

/** Observes, checks the action's needs, and only then acts. */
export async function performOnHost<With, Planned>(
  request: WorkerStep<With, Planned>,
  act: (step: Step<With, Planned>) => Promise<Outcome>,
  explainNeeds?: Activity['explainNeeds'],
): Promise<Outcome> {
  const { operation, batch, resumedAt } = request;
  const { step, action, timeoutMs } = batch;
  const order = batch.finally ? undefined : batch.order;
  const planned = operation.nodes.find(({ name }) => name === request.node);
  const node = required(planned, `node ${request.node}`);
  // A dead agent must not hold up the others for long, nor any dead host an abort.
  const isHurried = batch.optional.includes(node.name) || batch.finally;
  const limitMs = Math.min(timeoutMs, isHurried ? PATIENCE_MS / 4 : PATIENCE_MS);
  const reached = await patiently(request, limitMs, () => readiness(request, node, explainNeeds));
  if (!reached) return;

  const usual = isRepeated(request) ? 'always' : 'unfinished';
  const change: Step['change'] = (script, vars, { suffix, repeat = usual } = {}) => {
    const id = suffix ? `${step}+${suffix}` : step;
    return runChange(
      request,
      node,
      { step: id, action, order, script, vars, timeoutMs, repeat, resumedAt },
      reached.seen.distro,
    );
  };
  const outcome = await act({ ...request, ...reached, node, change });
  if (!batch.finally) lookAhead(request, node);
  return outcome;
}

const KILLED = 137;

export async function runChange(
  context: OperationContext,
  node: PlannedNode,
  job: Job,
  distro?: DistroName,
): Promise<void> {
  const caller = callerFor(context.operation, node);
  const { answer, status, log, claim } = await runJob(context.session.host(node), caller, job, (sofar) => {
    context.signal.throwIfAborted();
    context.session.keepReady();
    const line = lines(context.session.redactor.scrub(sofar)).at(-1);
    context.progress(line ? `${node.name}: ${line.slice(0, 300)}` : '');
  });
  if (answer === 'done') return;
  if (answer === 'held' || answer === 'closed') throw lockedOut(node.name, claim);
  if (answer === 'superseded') {
    const message = `a later step has begun there, so ${job.step} can no longer run`;
    throw Fault.of('superseded', message, 'Skip this step.', { node: node.name });
  }
  const how =
    answer === 'interrupted'
      ? 'was interrupted, and nobody knows how far it got'
      : status === KILLED
        ? `was killed, most likely at its deadline of ${formatDuration(job.timeoutMs)}`
        : `exited with status ${status}`;
  const text = context.session.redactor.scrub(log);
  const line = decisiveLine(text);
  const remedy = `Read ${stepFolder(caller, job.step)}/log on that host, and fix the cause.`;
  const failed = error('step-failed', `${job.step} ${how}`, remedy, { node: node.name, evidence: line ? [line] : [] });
  throw new Fault(
    diskFull(node.name, lines(text)) ?? withCause(failed, [{ prefix: '', text }], distro),
    job.repeat !== 'never',
  );
}
