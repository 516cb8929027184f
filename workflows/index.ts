import {
  allHandlersFinished,
  ApplicationFailure,
  CancellationScope,
  condition,
  isCancellation,
} from '@temporalio/workflow';
import type { Finish } from '../activities/runs/finish.js';
import { does } from '../core/effects.js';
import { error, Fault, isError, type Finding } from '../core/finding.js';
import { narrowed, stagesSnapshot, type Plan } from '../core/plan/plan.js';
import { callsForAdvice } from '../core/run/advice.js';
import { textOf } from '../core/run/messages.js';
import { unproven, type Ending } from '../core/run/state.js';
import { RESUME } from '../core/run/temporal.js';
import { activities, findingsOfFailure, hasWebhook, searchable } from './activities.js';
import { runFinally } from './finally.js';
import { prepare, type UncheckedInput } from './prepare.js';
import { Run, Stop } from './run.js';
import { excludeOthers, ownSchedule } from './schedule.js';
import { walk } from './walk.js';

export { deliverNotification, holdSchedule, readArchive, recordChanges } from './helpers.js';

/** As the default export, this takes every workflow type: the type is a runbook's name, or `resume`. */
export default async function runbook(request: UncheckedInput) {
  const run = new Run({ cluster: textOf(request?.cluster) ?? '', servers: textOf(request?.servers) });
  let ending: Ending;
  let complete = false;
  try {
    const doubts = await run.scope.run(async () => {
      run.searchable = await searchable();
      run.publish();
      await begin(run, request);
      await walk(run, await prepare(run, request));
      return unproven(run.state);
    });
    run.apply({ type: 'found', findings: doubts });
    [ending, complete] = [run.state.findings.some(isError) ? 'failed' : 'succeeded', true];
  } catch (thrown) {
    if (!(thrown instanceof Stop) && !isCancellation(thrown)) throw thrown;
    ending = thrown instanceof Stop ? thrown.ending : 'aborted';
    if (thrown instanceof Stop) run.apply({ type: 'found', findings: thrown.findings });
    else if (!run.state.messages.some(({ command }) => command === 'abort')) {
      const message = { by: 'Temporal', reason: 'the workflow was cancelled' };
      run.apply({ type: 'message', command: 'abort', message });
    }
  }

  await CancellationScope.nonCancellable(async () => {
    if (run.plan) run.apply({ type: 'found', findings: await settle(run, run.plan) });
    if (run.plan && !(await runFinally(run, run.plan)) && ending === 'succeeded') ending = 'failed';
    const finished = run.plan ? await finish(run, run.plan, ending, complete) : leftByFormerRun(run);
    const { findings = [], disrupted, unfinished = false, absent = [] } = finished;
    run.apply({ type: 'not-kept', folders: absent });
    run.apply({ type: 'found', findings });
    if (disrupted) run.apply({ type: 'disrupted' });
    if (ending === 'succeeded' && findings.some(isError)) ending = 'failed';
    const isStuck = unfinished || callsForAdvice(run.state.findings) || (!run.plan && run.state.runbook === RESUME);
    if (isStuck || (complete && leavesWork(run.plan))) await run.seekAdvice();
    // `refused` promises that the cluster is as it was.
    run.apply({ type: 'ended', state: ending === 'refused' && unfinished ? 'failed' : ending, unfinished });
    // A failure does not matter, since a worker also archives by itself whatever it finds missing.
    await Promise.allSettled([
      activities({ summary: 'archive the run', timeoutMs: 30_000, retry: { attempts: 2 } }).archive(),
    ]);
    await run.told;
    await condition(allHandlersFinished);
  });

  const { id, operation, runbook: name, cluster, state, findings, kept } = run.state;
  const result = { id, operation, runbook: name, cluster, state, findings, kept };
  if (state === 'succeeded') return result;
  throw ApplicationFailure.nonRetryable(
    [state, new Fault(findings.filter(isError)).message].filter(Boolean).join(': '),
    state,
    result,
  );
}

/** Whether the cluster may need another repair, although the run has done all its steps. */
const leavesWork = (plan: Plan | undefined) => {
  const { changes, fenced = [], undo, live } = plan?.operation ?? {};
  return !!changes && (fenced.length > 0 || !!undo?.harmless || !!live?.absent);
};

/** A successor that could not read the Plan back leaves its operation open, as the former run had it. */
function leftByFormerRun({ isSuccessor, state }: Run): Partial<Finish> {
  if (!isSuccessor || state.findings.some(({ code }) => code === 'nothing-to-resume')) return {};
  const message = `the operation still holds the cluster${state.disrupted ? ', and servers may be stopped' : ''}`;
  return { findings: [error('operation-open', message, 'Fix the cause, and resume it.')], unfinished: true };
}

async function begin(run: Run, request: UncheckedInput): Promise<void> {
  const schedule = ownSchedule();
  run.apply({ type: 'started', by: textOf(request?.by), reason: textOf(request?.reason), schedule });
  // This comes before the webhook is known, since a run that overlaps another must notify nobody.
  if (schedule) await excludeOthers(schedule);
  if (await hasWebhook(run.state.cluster)) run.webhookOf = run.state.cluster;
}

/**
 * Waits for the jobs of a batch that was cut off. Only requorum's own scripts in an operation that stays open are left
 * to finish alone: the claims keep others out, and whoever goes on reattaches.
 */
async function settle({ state }: Run, { operation, batches }: Plan): Promise<Finding[]> {
  const cutOff = state.steps.filter((step) => step.state === 'running' && step.node);
  const batch = cutOff[0] && batches[cutOff[0].batch];
  if (!batch || !operation.changes || does('only-checks')(batch) || (state.disrupted && !does('runs-script')(batch)))
    return [];
  const nodes = operation.nodes.filter(({ name }) => batch.nodes.includes(name));
  return activities({ summary: `wait for ${batch.step} to end`, timeoutMs: batch.timeoutMs })
    .settle(nodes, batch.timeoutMs)
    .catch((thrown: unknown) => findingsOfFailure(thrown));
}

function finish(run: Run, { operation, batches }: Plan, outcome: Ending, complete: boolean): Promise<Partial<Finish>> {
  const { disrupted, kept } = run.state;
  const request = {
    operation: narrowed(operation, []),
    outcome,
    complete,
    disrupted,
    kept,
    unconfirmed: run.unconfirmed,
    steps: (batches.at(-1)?.order ?? 0) + 1,
    stageStep: batches.find(stagesSnapshot)?.step,
  };
  return activities({ summary: 'tidy up', timeoutMs: 120_000 })
    .finish(request)
    .catch((thrown: unknown) => ({ findings: findingsOfFailure(thrown), unfinished: true }));
}
