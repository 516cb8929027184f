import type { ActionName, InputsOf } from '../../core/actions/index.js';
import { decisiveLine } from '../../core/diagnosis/log-line.js';
import { withCause } from '../../core/diagnosis/logs/blocked.js';
import { error, Fault } from '../../core/finding.js';
import type { Batch, Operation, PlannedNode } from '../../core/runbook/plan.js';
import { formatDuration, lines } from '../../core/text.js';
import type { Script, Vars } from '../../remote/scripts.js';
import { runJob, stepFolder, type Job } from '../../remote/wrapper.js';
import { lockedOut, ticketFor } from './claims.js';
import type { Sighting } from '../cluster/observe.js';
import { isRepeated, readiness, type StepRequest } from './readiness.js';
import type { Context } from '../session.js';
import { PATIENCE_MS, patiently } from '../waiting.js';

/** One action on one node, whose needs have just been seen to hold. */
export interface Step<With = unknown> extends Context, Sighting {
  operation: Operation;
  batch: Batch;
  node: PlannedNode;
  with: With;
  /** Changes the host through the wrapper. A `part` is a change of its own, ahead of the step's main one. */
  change(this: void, script: Script, vars: Vars, options?: { part?: string; repeat?: Job['repeat'] }): Promise<void>;
}

export type HostAction<Name extends ActionName> = (step: Step<InputsOf<Name>>) => Promise<void>;

/** Observes, checks the action's needs, and only then acts. */
export async function performOnHost<With, Result>(
  context: Context,
  request: StepRequest,
  act: (step: Step<With>) => Promise<Result>,
): Promise<Result | undefined> {
  const { operation, batch, permit } = request;
  const { step, action, order, timeoutMs } = batch;
  const node = operation.nodes.find(({ name }) => name === request.node)!;
  // A dead agent must not hold up the others for long.
  const limitMs = Math.min(timeoutMs, batch.optional.includes(node.name) ? PATIENCE_MS / 4 : PATIENCE_MS);
  const sighting = await patiently(context, limitMs, () => readiness(context, request, node));
  if (!sighting) return undefined;

  const change: Step['change'] = (
    script,
    vars,
    { part, repeat = isRepeated(request) ? 'always' : 'unfinished' } = {},
  ) =>
    runChange(context, operation, node, {
      step: part ? `${step}+${part}` : step,
      ...{ action, order, script, vars, timeoutMs, repeat, permit },
    });
  return act({ ...context, ...sighting, operation, batch, node, with: batch.with as With, change });
}

const KILLED = 137;

export async function runChange(context: Context, operation: Operation, node: PlannedNode, job: Job): Promise<void> {
  const ticket = ticketFor(operation, node);
  const { answer, status, log, claim } = await runJob(context.session.host(node), ticket, job, (sofar) => {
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
  const remedy = `Read ${stepFolder(ticket, job.step)}/log on that host, and mend the cause.`;
  const failed = error('step-failed', `${job.step} ${how}`, remedy, { node: node.name, evidence: line ? [line] : [] });
  throw new Fault(withCause(failed, [{ prefix: '', text }]), job.repeat !== 'never');
}
