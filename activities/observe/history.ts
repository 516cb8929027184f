// A Query replays a run's history with today's workflow code, so a run of another release cannot answer one. This reads
// the history as data instead. It relies only on what every release keeps: the names of the activities `preflight`,
// `reopen`, `claim` and `check`, the batch in an activity's input, the memo, the Updates and the workflow's result.
import { status } from '@grpc/grpc-js';
import { isGrpcServiceError, QueryNotRegisteredError, type WorkflowHandle } from '@temporalio/client';
import { arrayFromPayloads, defaultPayloadConverter, type Payload } from '@temporalio/common';
import { effectsOf } from '../../core/actions/index.js';
import { does } from '../../core/effects.js';
import { causeOf, error, type Finding } from '../../core/finding.js';
import { PLAN_VERSION, type Batch, type Plan } from '../../core/plan/plan.js';
import { migratePlan } from '../../core/planner/migrate.js';
import { newerFormat } from '../../core/planner/stored-plan.js';
import type { Command, OperatorMessage } from '../../core/run/messages.js';
import type { StepResult } from '../../core/run/result.js';
import {
  initialState,
  reduce,
  type CheckReport,
  type Phase,
  type RunEvent,
  type RunState,
} from '../../core/run/state.js';
import { OUTDATED, RESUME } from '../../core/run/temporal.js';

/** A run as its history shows it. Steps have no notes, and a run that was cut short lacks its later warnings. */
export interface RecordedRun {
  run: RunState;
  plan: Plan | null;
  type: string;
  input: { cluster?: string; inputs?: unknown; by?: string; reason?: string };
  /** The last state that the run itself published. */
  published: Phase;
  /** Whether it has begun to claim the servers. From then on they have its Plan. */
  hasClaimed: boolean;
  /** The batch that failed last, unless the run has moved on or a person has answered. */
  failure?: { batch: number; findings: Finding[] } | undefined;
}

type History = Awaited<ReturnType<WorkflowHandle['fetchHistory']>>;
type Event = NonNullable<History['events']>[number];

/** An activity that the run has asked for. `batch` is an index into the Plan, or -1. */
interface Activity {
  name: string;
  batch: number;
  node: string | undefined;
}

const decode = <Values extends unknown[]>(from?: { payloads?: Payload[] | null } | null) =>
  arrayFromPayloads(defaultPayloadConverter, from?.payloads) as Partial<Values>;

/** What an activity last said that it is doing. */
export const heartbeatText = (details: Parameters<typeof decode>[0]) => decode<[string]>(details)[0];
const field = (fields: Record<string, Payload> | null | undefined, name: string) =>
  fields?.[name] && defaultPayloadConverter.fromPayload<string>(fields[name]);

/** Undefined if a worker has tried, and cannot replay the run. The SDK has one error for every Query that a worker fails. */
export const queryIfReplays = <Answer>(handle: WorkflowHandle, query: 'status' | 'plan') =>
  handle.query<Answer>(query).catch((thrown: unknown) => {
    const cause = causeOf(thrown);
    // Temporal does not pass a Query on once the run's workflow task has failed a few times.
    const keepsFailing =
      isGrpcServiceError(cause) && cause.code === status.FAILED_PRECONDITION && cause.details.includes('failed state');
    if (thrown instanceof QueryNotRegisteredError || keepsFailing) return undefined;
    throw thrown;
  });

/** The Plan that a run froze or read from the servers, in the format of the release that did so. */
export function storedPlanIn({ events }: History): Plan | undefined {
  const planning = (events ?? []).find(({ activityTaskScheduledEventAttributes: scheduled }) =>
    ['preflight', 'reopen'].includes(scheduled?.activityType?.name ?? ''),
  );
  const completed = (events ?? [])
    .map((event) => event.activityTaskCompletedEventAttributes)
    .find((one) => one && String(one.scheduledEventId) === String(planning?.eventId));
  const [result] = decode<[Plan | { plan: Plan }]>(completed?.result);
  return result && ('plan' in result ? result.plan : result);
}

export const readHistory = async (handle: WorkflowHandle) =>
  new HistoryReader(handle.workflowId, await handle.fetchHistory()).recorded;

/** Gives `reduce` the events that the workflow gave it, as far as the history shows them. */
class HistoryReader {
  readonly recorded: RecordedRun;
  private readonly activities = new Map<string, Activity>();
  private unfinished = false;
  private at = '';

  constructor(id: string, history: History) {
    const [first, ...events] = history.events ?? [];
    const started = first?.workflowExecutionStartedEventAttributes;
    const type = started?.workflowType?.name ?? '';
    const input = decode<[RecordedRun['input'] | null]>(started?.input)[0] ?? {};
    const stored = storedPlanIn(history);
    if (stored && stored.version > PLAN_VERSION) throw newerFormat('Temporal', stored.operation.id);

    this.at = timeOf(first);
    const run = initialState(id, type, String(input.cluster ?? ''), this.at);
    const plan = stored ? inPresentFormat(stored) : null;
    this.recorded = { run, plan, type, input, published: 'planning', hasClaimed: false };
    const { by, reason } = input;
    const schedule = field(started?.searchAttributes?.indexedFields, 'TemporalScheduledById');
    this.apply({ type: 'started', by, reason, schedule });
    if (type === RESUME) this.onMessage('resume', { by: by ?? 'someone in the Temporal UI', reason });
    if (plan) this.apply({ type: 'planned', plan });
    for (const event of events) this.onEvent(event);
  }

  private apply(event: RunEvent): void {
    this.recorded.run = reduce(this.recorded.run, event, this.at);
  }

  private onEvent(event: Event): void {
    this.at = timeOf(event);
    const scheduled = event.activityTaskScheduledEventAttributes;
    if (scheduled) this.onScheduled(String(event.eventId), scheduled.activityType?.name ?? '', decode(scheduled.input));

    const completed = event.activityTaskCompletedEventAttributes;
    const failed = event.activityTaskFailedEventAttributes ?? event.activityTaskTimedOutEventAttributes;
    const activity = this.activities.get(String((completed ?? failed)?.scheduledEventId));
    if (activity && completed) this.onCompleted(activity, decode(completed.result)[0] ?? {});
    if (activity && failed) {
      const lost = error('worker-lost', `${activity.name} did not finish`, 'Check that a worker is running.');
      const [findings = [lost], check] = decode<[Finding[], CheckReport]>(
        failed.failure?.applicationFailureInfo?.details,
      );
      this.onFailed(activity, findings, check);
    }

    const update = event.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest?.input;
    const [message] = decode<[OperatorMessage]>(update?.args);
    if (message) this.onMessage(update?.name as Command, message);
    if (event.workflowExecutionCancelRequestedEventAttributes)
      this.onMessage('abort', { by: 'Temporal', reason: 'the workflow was cancelled' });

    const state = field(event.workflowPropertiesModifiedEventAttributes?.upsertedMemo?.fields, 'state');
    if (state) this.onPublished(state as Phase);

    const [result] = decode<[Pick<RunState, 'state' | 'findings' | 'kept'>]>(
      event.workflowExecutionCompletedEventAttributes?.result ??
        event.workflowExecutionFailedEventAttributes?.failure?.applicationFailureInfo?.details,
    );
    if (result) this.recorded.run = { ...this.recorded.run, ...result, blocking: 0 };

    const reason = event.workflowExecutionTerminatedEventAttributes?.reason;
    if (reason?.startsWith(OUTDATED)) {
      this.apply({ type: 'found', findings: [error('terminated', OUTDATED, reason.slice(OUTDATED.length + 2))] });
      this.apply({ type: 'ended', state: 'aborted', unfinished: this.recorded.hasClaimed });
    }
  }

  private onScheduled(eventId: string, name: string, args: unknown[]): void {
    const { recorded } = this;
    const parts = args as (Partial<Batch & { batch: Batch; node: string | null }> | null)[];
    const { step, nodes: [first] = [] } = parts.map((part) => part?.batch ?? part).find((part) => part?.step) ?? {};
    const batches = recorded.plan?.batches ?? [];
    const batch = batches.findIndex((one) => one.step === step && (!first || one.nodes.includes(first)));
    this.activities.set(eventId, { name, batch, node: parts[0]?.node ?? undefined });
    if (name === 'claim') recorded.hasClaimed = true;
    if (name === 'noteOwed') {
      const [{ steps, isOwed }] = args as [{ steps: Batch[]; isOwed: boolean }];
      this.apply({ type: 'owed', steps: steps.map((one) => one.step), isOwed });
    }

    const planned = batches[batch];
    if (!planned) return;
    if (recorded.failure?.batch !== batch) recorded.failure = undefined;
    if (does('disrupts')(planned)) this.apply({ type: 'disrupted' });
    this.apply({ type: 'step', batch, state: 'running' });
  }

  private onCompleted({ name, batch, node }: Activity, answer: unknown): void {
    const { report, earlier, disrupted, unfinished, snapshot, parts, objectGroups, values, skipped } =
      answer as Partial<
        StepResult & Pick<RunState, 'disrupted' | 'unfinished'> & { report: CheckReport; earlier: boolean }
      >;
    if (disrupted) this.apply({ type: 'disrupted' });
    this.unfinished = unfinished ?? this.unfinished;
    if (snapshot ?? parts ?? objectGroups ?? values)
      this.apply({ type: 'result', batch, result: { snapshot, parts, objectGroups, values } });
    if (this.recorded.plan?.batches[batch]?.finally)
      this.apply({ type: 'step', batch, node, state: skipped ? 'skipped' : 'done', note: skipped });
    if (name !== 'check' || !report) return;
    this.apply({ type: 'checked', batch, check: report });
    this.apply({ type: 'kept', folders: this.recorded.plan?.batches[batch]?.keeps ?? [] });
    this.apply({ type: 'step', batch, state: 'done', note: earlier ? 'checked before' : undefined });
  }

  private onFailed({ batch, node }: Activity, findings: Finding[], check: CheckReport | undefined): void {
    const { recorded } = this;
    const planned = recorded.plan?.batches[batch];
    if (!planned) return;
    if (node && planned.optional.includes(node))
      return this.apply({ type: 'step', batch, node, state: 'skipped', note: findings[0]?.message });
    if (check) this.apply({ type: 'checked', batch, check });
    this.apply({ type: 'step', batch, state: 'failed' });
    recorded.failure = { batch, findings: [...(recorded.failure?.findings ?? []), ...findings] };
  }

  private onMessage(command: Command, message: OperatorMessage): void {
    const { failure, published } = this.recorded;
    this.apply({ type: 'message', command, message });
    if (published !== 'blocked' || !failure || (command !== 'resume' && command !== 'skip')) return;
    this.recorded.failure = undefined;
    if (command === 'skip')
      this.apply({ type: 'step', batch: failure.batch, state: 'skipped', note: `skipped by ${message.by}` });
  }

  private onPublished(state: Phase): void {
    this.recorded.published = state;
    if (state === 'planning' || state === 'running') return;
    if (state === 'awaiting-approval' || state === 'paused' || state === 'blocked')
      this.apply({ type: 'waiting', state, findings: this.recorded.failure?.findings ?? [] });
    else this.apply({ type: 'ended', state, unfinished: this.unfinished });
  }
}

/** A worker made this Plan, and no host has had it, so it is not validated as the servers' copies are. */
export function inPresentFormat(stored: Plan): Plan {
  const plan = migratePlan(stored) as Plan;
  return { ...plan, batches: plan.batches.map((batch) => ({ ...batch, effects: effectsOf(batch.action) })) };
}

function timeOf(event: Event | undefined): string {
  const { seconds, nanos } = event?.eventTime ?? {};
  return new Date(Number(seconds) * 1000 + (nanos ?? 0) / 1e6).toISOString();
}
