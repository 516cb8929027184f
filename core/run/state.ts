import type { Result } from '../conditions/index.js';
import { does, type Effect } from '../effects.js';
import { error, type Finding } from '../finding.js';
import type { ObjectGroup } from '../object-list.js';
import type { StepValues } from '../plan/late-values.js';
import type { Batch, Plan } from '../plan/plan.js';
import { inWords, unique } from '../text.js';
import type { Advice } from './advice.js';
import { textOf, type Command, type OperatorMessage } from './messages.js';
import { factsOf, type SnapshotFacts, type StepPart, type StepResult } from './result.js';
import { RESUME } from './temporal.js';

export type Ending = 'succeeded' | 'refused' | 'aborted' | 'failed';
export type Phase = 'planning' | 'awaiting-approval' | 'running' | 'paused' | 'blocked' | Ending;

/** What one etcd member said after a step. */
export interface MemberReport {
  node: string;
  /** `serving` is all that can be said of SQLite. */
  state: 'serving' | 'leader' | 'follower' | 'learner' | 'no-leader' | 'down' | 'unknown';
  id?: string;
  leader?: string | null;
  revision?: number;
  members?: string[] | undefined;
  /** Why it said nothing. */
  detail?: string;
}

export interface CheckReport {
  state: 'passed' | 'failed';
  results: Result[];
  members: MemberReport[];
  /** Absent for etcd. */
  datastore?: 'sqlite';
  /** The servers that the seed has just made voters. They answer no client at first, so a later check asks them. */
  starting?: string[];
}

export interface StepState {
  id: string;
  node: string | null;
  action: string;
  effects: readonly Effect[];
  /** The index of its batch in the Plan. */
  batch: number;
  state: 'pending' | 'running' | 'checking' | 'done' | 'skipped' | 'failed';
  /** For success: it may be skipped, it must be checked, or it also proves the cluster sound whatever came before. */
  weight: 'none' | 'checked' | 'proof';
  check: CheckReport | null;
  note?: string | undefined;
  startedAt?: string;
  endedAt?: string;
  parts?: StepPart[] | undefined;
  finally?: boolean;
}

export interface RunState {
  version: 1;
  id: string;
  operation: string | null;
  runbook: string;
  cluster: string;
  state: Phase;
  startedAt: string;
  endedAt: string | null;
  /** Whether a step that stops or starts a service has begun. */
  disrupted: boolean;
  /** Whether it ended and left its operation open, to be resumed or undone. */
  unfinished: boolean;
  pauseRequested: boolean;
  steps: StepState[];
  /** Lasting findings, then those that block the run now. */
  findings: Finding[];
  blocking: number;
  /** Folders that hold what was moved aside. */
  kept: { node: string; path: string }[];
  snapshot?: SnapshotFacts | undefined;
  /** What has become of each Kubernetes object, once a step has said so. */
  objectGroups?: ObjectGroup[] | undefined;
  /** The finally steps that have to run, and have not yet succeeded. */
  owed?: string[];
  values?: StepValues | undefined;
  /** What its plan says is lost or disturbed. */
  costs?: string[];
  /** Whether it continues the operation of an earlier run. */
  resumes?: boolean;
  /** When an earlier run of its operation first stopped a server, as the servers have recorded it. */
  stoppedAt?: string | undefined;
  /** What to do next, as of the moment at which it blocked or ended. */
  advice?: Advice | undefined;
  /** Who started it, by their own word. */
  by?: string | undefined;
  reason?: string | undefined;
  /** The Temporal Schedule that started it. */
  schedule?: string | undefined;
  /** What has blocked it so far, the last few times. */
  blocks?: { at: string; findings: Finding[] }[];
  messages: (OperatorMessage & { command: Command; at: string })[];
}

export type RunEvent =
  | ({ type: 'started' } & Pick<RunState, 'by' | 'reason' | 'schedule'>)
  | { type: 'planned'; plan: Plan }
  | { type: 'step'; batch: number; node?: string | undefined; state: StepState['state']; note?: string | undefined }
  | { type: 'checked'; batch: number; check: CheckReport }
  | { type: 'kept' | 'not-kept'; folders: RunState['kept'] }
  | { type: 'found'; findings: Finding[] }
  | { type: 'result'; batch: number; result: Omit<StepResult, 'findings'> }
  | { type: 'disrupted'; stoppedAt?: string | undefined }
  | { type: 'owed'; steps: string[]; isOwed: boolean }
  | { type: 'finally' }
  | { type: 'advised'; advice: Advice | undefined }
  | { type: 'waiting'; state: 'awaiting-approval' | 'paused' | 'blocked'; findings?: Finding[] }
  | { type: 'message'; command: Command; message: OperatorMessage }
  | { type: 'ended'; state: Ending; unfinished: boolean };

export const hasEnded = (phase: Phase) => ['succeeded', 'refused', 'aborted', 'failed'].includes(phase);

export const waitsForPerson = (phase: Phase) => ['awaiting-approval', 'paused', 'blocked'].includes(phase);

export const initialState = (id: string, runbook: string, cluster: string, at: string): RunState => ({
  version: 1,
  id,
  operation: null,
  runbook,
  cluster,
  state: 'planning',
  startedAt: at,
  endedAt: null,
  disrupted: false,
  unfinished: false,
  pauseRequested: false,
  steps: [],
  findings: [],
  blocking: 0,
  kept: [],
  messages: [],
});

export const stepsOf = (plan: Plan): StepState[] =>
  plan.batches.flatMap((batch, index) =>
    (batch.nodes.length ? batch.nodes : [null]).map((node) => ({
      id: batch.step,
      node,
      action: batch.action,
      effects: batch.effects,
      batch: index,
      weight: weightOf(batch, node),
      check: null,
      state: batch.skip ? 'skipped' : 'pending',
      note: batch.skip,
      ...(batch.finally && { finally: true }),
    })),
  );

function snapshotOf({ operation: { snapshot }, reads }: Plan): SnapshotFacts | undefined {
  return snapshot ? factsOf(snapshot, snapshot) : reads && factsOf(reads);
}

function weightOf({ effects, checks, skip, optional }: Batch, node: string | null): StepState['weight'] {
  const conditions = checks.map(({ condition }) => condition).filter((condition) => condition !== 'data: marked');
  if (skip || !conditions.length || optional.includes(node ?? '')) return 'none';
  return effects.includes('only-checks') && !node && conditions.includes('etcd: healthy') ? 'proof' : 'checked';
}

/** Why a command cannot be taken now, if it cannot. */
export function objection(
  run: RunState,
  command: Command,
  message: Partial<OperatorMessage> | undefined,
): string | undefined {
  if (typeof message?.by !== 'string' || !message.by.trim())
    return 'Say who you are: {"by": "your name", "reason": "why"}';
  const allowed: Record<Command, boolean> = {
    approve: run.state === 'awaiting-approval',
    pause: run.state === 'running' || run.state === 'planning',
    resume: run.state === 'blocked' || run.state === 'paused' || (run.pauseRequested && !hasEnded(run.state)),
    skip: run.state === 'blocked',
    abort: !hasEnded(run.state),
  };
  if (!allowed[command]) return `Cannot ${command} a run that is ${run.state}`;
  if (command === 'approve' && message.confirm !== run.cluster)
    return `To approve, set "confirm" to the cluster's name: ${run.cluster}`;
  return undefined;
}

export function reduce(run: RunState, event: RunEvent, at: string): RunState {
  if (hasEnded(run.state)) return run;
  const lasting = run.findings.slice(0, run.findings.length - run.blocking);
  const inBatch = (batch: number, change: (step: StepState) => StepState) =>
    run.steps.map((step) =>
      step.batch === batch && step.state !== 'done' && step.state !== 'skipped' ? change(step) : step,
    );

  switch (event.type) {
    case 'started':
      return { ...run, by: event.by, reason: event.reason, schedule: event.schedule };
    case 'planned': {
      const { plan } = event;
      if (run.operation) return run;
      return {
        ...run,
        state: 'running',
        operation: plan.operation.id,
        cluster: plan.operation.cluster.name,
        runbook: plan.runbook,
        steps: stepsOf(plan),
        findings: plan.findings,
        snapshot: snapshotOf(plan),
        costs: plan.costs,
        resumes: run.runbook === RESUME,
      };
    }
    case 'step': {
      const { state, note } = event;
      const ends = state !== 'running' && state !== 'checking';
      const steps = inBatch(event.batch, (step) =>
        (event.node && event.node !== step.node) ||
        (state === 'done' && !step.finally && step.check?.state !== 'passed')
          ? step
          : { ...step, state, note, startedAt: step.startedAt ?? at, endedAt: ends ? at : step.endedAt },
      );
      return { ...run, steps };
    }
    case 'checked':
      return {
        ...run,
        steps: inBatch(event.batch, (step) => ({ ...step, check: ownResults(event.check, step, run) })),
      };
    case 'kept':
      return { ...run, kept: [...run.kept, ...event.folders] };
    case 'not-kept': {
      const kept = run.kept.filter(
        ({ node, path }) => !event.folders.some((one) => one.node === node && one.path === path),
      );
      return { ...run, kept };
    }
    case 'found':
      return { ...run, findings: [...lasting, ...event.findings, ...run.findings.slice(lasting.length)] };
    case 'result': {
      const { snapshot = run.snapshot, objectGroups = run.objectGroups, parts } = event.result;
      const values = event.result.values ? { ...run.values, ...event.result.values } : run.values;
      return { ...run, snapshot, objectGroups, values, steps: inBatch(event.batch, (step) => ({ ...step, parts })) };
    }
    case 'disrupted':
      return { ...run, disrupted: true, stoppedAt: run.stoppedAt ?? event.stoppedAt };
    case 'owed': {
      const others = (run.owed ?? []).filter((id) => !event.steps.includes(id));
      return { ...run, owed: event.isOwed ? [...others, ...event.steps] : others };
    }
    // What blocked the run stays ahead of whatever the finally steps find, and nobody is waited for any longer.
    case 'finally':
      return { ...run, state: 'running', blocking: 0, steps: interrupted(run.steps, at) };
    case 'advised':
      return { ...run, advice: event.advice };
    case 'waiting': {
      const { state, findings = [] } = event;
      const blocks = state === 'blocked' ? [...(run.blocks ?? []), { at, findings }].slice(-10) : run.blocks;
      return { ...run, blocks, state, findings: [...lasting, ...findings], blocking: findings.length };
    }
    case 'message': {
      const { command, message } = event;
      const noted = {
        ...run,
        messages: [...run.messages, { command, by: message.by, reason: textOf(message.reason), at }],
      };
      if (command === 'pause') return { ...noted, pauseRequested: true };
      if (command === 'abort') return { ...noted, advice: undefined };
      const going = waitsForPerson(run.state) && (command === 'approve' || run.state !== 'awaiting-approval');
      const pauseRequested = run.pauseRequested && command !== 'resume';
      return going
        ? { ...noted, pauseRequested, state: 'running', findings: lasting, blocking: 0, advice: undefined }
        : { ...noted, pauseRequested };
    }
    case 'ended': {
      const [steps, findings] = [interrupted(run.steps, at), [...run.findings, ...stillOwed(run)]];
      const unearned = event.state === 'succeeded' && (!run.operation || unproven(run).length > 0);
      return {
        ...run,
        state: unearned ? 'failed' : event.state,
        unfinished: event.unfinished,
        endedAt: at,
        steps,
        findings,
      };
    }
  }
}

const interrupted = (steps: StepState[], at: string) =>
  steps.map((step): StepState =>
    step.state === 'running' || step.state === 'checking' ? { ...step, state: 'failed', endedAt: at } : step,
  );

/** Only a run that Temporal has ended leaves any untried. One that has failed has a finding of its own. */
function stillOwed({ owed = [], steps }: RunState): Finding[] {
  const untried = steps.filter(({ id, state }) => owed.includes(id) && (state === 'pending' || state === 'running'));
  if (!untried.length) return [];
  const message = `these "finally" steps have not run yet: ${inWords(unique(untried.map(({ id }) => id)))}`;
  const byUndo = steps.some(does('changes')) ? ', and so does an undo' : '';
  return [error('finally-owed', message, `A resume runs them${byUndo}.`)];
}

/** Ends the state of a run that Temporal has ended, as by Terminate. Its workflow had no chance to do so. */
export function cutShort(run: RunState, how: string, at: string): RunState {
  const remedy = !run.operation
    ? 'It had begun no step. Start it again.'
    : run.steps.some(does('changes'))
      ? 'It still holds the servers, and any that it stopped are still locked against starting. Resume it, or undo it.'
      : 'It holds no server. Resume it, or start a new run.';
  const ended = error('terminated', `Temporal ended the run (${how.toLowerCase()}) before it could clean up`, remedy);
  const told = reduce(run, { type: 'found', findings: [ended] }, at);
  return reduce(told, { type: 'ended', state: 'aborted', unfinished: run.operation !== null }, at);
}

/** A node's row leaves out the results that belong on the rows of others in its batch. */
function ownResults(check: CheckReport, step: StepState, run: RunState): CheckReport {
  const others = new Set(run.steps.filter((row) => row.batch === step.batch && row !== step).map(({ node }) => node));
  return { ...check, results: check.results.filter(({ node }) => !others.has(node)) };
}

/** Steps that were not carried out, or were passed over without their checks and not made good by a later one. */
export function unproven({ steps }: RunState): Finding[] {
  const proof = steps.findLast(({ weight, state }) => weight === 'proof' && state === 'done')?.batch ?? -1;
  return steps
    .filter((step) => !step.finally)
    .filter(({ state, weight, batch }) => (state === 'skipped' ? weight !== 'none' && batch > proof : state !== 'done'))
    .map(({ id, node }) =>
      error('unproven', `step ${id} was skipped, so its result is not verified`, 'Check the cluster by hand.', {
        node,
      }),
    );
}
