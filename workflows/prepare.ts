import { CancellationScope, workflowInfo } from '@temporalio/workflow';
import type { Handover } from '../activities/observe/other-runs.js';
import type { Reopened } from '../core/planner/reopen.js';
import { error } from '../core/finding.js';
import { PLAN_VERSION, type Plan } from '../core/plan/plan.js';
import { textOf } from '../core/run/messages.js';
import type { ResumeRequest, RunRequest } from '../core/run/request.js';
import { RESUME, timeInId } from '../core/run/temporal.js';
import { activities, findingsOfFailure } from './activities.js';
import { owe } from './finally.js';
import { Stop, type Run } from './run.js';

/** A workflow's input, before an activity has checked it. */
export type UncheckedInput = Partial<Record<keyof RunRequest | keyof ResumeRequest | 'continues', unknown>> | undefined;

/** What a run has to do. */
export interface PreparedRun {
  plan: Plan;
  /** Approvals that an earlier run of the operation got. */
  approved: string[];
  /** Who has approved the whole Plan in taking it over. */
  consent: string | undefined;
  /** Whether a person has asked for a step that failed to run again. */
  retries: boolean;
  /** Where the run that this one continues had failed. That step is not tried again before a person asks. */
  failure?: Handover['failure'];
  /** Claims the servers, unless it has already. */
  claim(this: void): Promise<void>;
}

const refuse = (thrown: unknown) => {
  throw new Stop('refused', findingsOfFailure(thrown));
};

/** Freezes a new Plan, or reads an earlier one back from the hosts. */
export async function prepare(run: Run, request: UncheckedInput): Promise<PreparedRun> {
  const { workflowId, workflowType } = workflowInfo();
  const by = textOf(request?.by) ?? 'someone in the Temporal UI';
  const resumes = workflowType === RESUME;
  if (resumes) run.apply({ type: 'message', command: 'resume', message: { by, reason: textOf(request?.reason) } });

  const former = resumes ? await takeHandover(run, textOf(request?.continues)) : undefined;
  let found = await (resumes ? reopen(request) : preflight(run, request)).catch(refuse);
  const { plan, follows, frozen } = found;
  // A plain error fails the workflow task, so a history with another release's Plan counts as one that does not replay.
  if (plan.version !== PLAN_VERSION) throw new Error(`the plan has format ${String(plan.version)}, of another release`);
  run.apply({ type: 'planned', plan });
  if (found.disrupted) run.apply({ type: 'disrupted', stoppedAt: found.stoppedAt });

  const consent = found.asks ? await askToTakeOver(run) : undefined;
  if (consent) {
    // The other run may have gone on meanwhile, even to its end.
    found = await reopen(request).catch(refuse);
    if (JSON.stringify(found.plan) !== JSON.stringify(plan))
      throw new Stop('refused', [
        error('plan-outdated', 'the operation has changed since it was shown', 'Resume again.'),
      ]);
    if (found.disrupted) run.apply({ type: 'disrupted', stoppedAt: found.stoppedAt });
  }

  const holder = `${plan.runbook} ${workflowId}, ${resumes ? 'resumed' : 'started'} by ${by} at ${run.state.startedAt}`;
  const claimant = { holder: holder.replace(/\s+/g, ' '), run: workflowId.replaceAll('\n', ' '), by, follows, frozen };
  run.hasClaims = !plan.operation.changes;
  const claim = async () => {
    if (run.hasClaims) return;
    // Were it cancelled, it could still claim a server after the others had been freed.
    await CancellationScope.nonCancellable(() =>
      activities({ summary: 'claim the servers', timeoutMs: 120_000 }).claim(plan, claimant),
    ).catch(refuse);
    run.hasClaims = true;
  };
  // An undo closes the operation whose claim it takes, so it waits for its approval.
  if (resumes || !plan.operation.undo) await claim();
  if (found.values) run.apply({ type: 'result', batch: -1, result: { values: found.values } });
  await owe(run, plan, ({ step }) => !!found.owed?.includes(step));
  // Whoever takes over has yet to see how a step failed, and no person has started a worker's successor.
  const retries = resumes && request?.takeOver !== true && !former;
  return { plan, approved: found.approved, consent, claim, retries, failure: former?.failure };
}

/** For a run that a worker has started in the place of the run `id`, which no longer replays. */
async function takeHandover(run: Run, id: string | undefined): Promise<Handover | undefined> {
  if (!id) return undefined;
  const handover = await activities({ summary: `read the history of ${id}`, timeoutMs: 60_000 })
    .readHandover(id)
    .catch(refuse);
  const { by, reason } = run.state;
  run.apply({ type: 'started', by, reason, schedule: handover.schedule });
  run.isSuccessor = true;
  if (handover.disrupted) run.apply({ type: 'disrupted' });
  const message = { by: 'requorum', reason: `run ${id} was paused, or had a step skipped` };
  if (handover.pauses) run.apply({ type: 'message', command: 'pause', message });
  return handover;
}

/** Returns who approved. Until then the run holds nothing, so it can give up at no cost. */
async function askToTakeOver(run: Run): Promise<string> {
  // A successor's servers may be stopped, and giving up would help nobody.
  const timeoutMs = run.isSuccessor && run.state.disrupted ? undefined : 3_600_000;
  const message = await run.waitForPerson('awaiting-approval', [], timeoutMs);
  if (!message) throw new Stop('refused', [error('approval-timeout', 'nobody approved within 1h', 'Resume again.')]);
  return message.by;
}

async function preflight(run: Run, request: UncheckedInput): Promise<Reopened> {
  const { workflowType: runbook, firstExecutionRunId: owner } = workflowInfo();
  const operation = `${timeInId(run.state.startedAt)}-${owner.slice(-6)}`;
  const { preflight: planRun } = activities({
    summary: 'observe and plan',
    timeoutMs: 3_600_000,
    retry: { attempts: 3 },
  });
  const { id, startedAt, schedule } = run.state;
  const plan = await planRun({ runbook, request, operation, owner, scheduled: !!schedule, run: { id, startedAt } });
  return { plan, follows: [], approved: [], disrupted: false };
}

/** The activity refuses `continues`, so that a release which does not know the field cannot run without its waits. */
const reopen = (request: UncheckedInput) =>
  activities({ summary: 'read the plan from the servers', timeoutMs: 300_000, retry: { attempts: 3 } }).reopen(
    request?.continues ? { ...request, continues: undefined } : request,
    workflowInfo().firstExecutionRunId,
  );
