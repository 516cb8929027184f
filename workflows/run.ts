import { defineSearchAttributeKey } from '@temporalio/common';
import {
  CancellationScope,
  condition,
  defineQuery,
  defineUpdate,
  log,
  setCurrentDetails,
  setHandler,
  startChild,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import type { Unconfirmed } from '../activities/steps/receipts.js';
import type { Finding } from '../core/finding.js';
import type { Plan } from '../core/plan/plan.js';
import { verdictOf } from '../core/run/figures.js';
import { logLines } from '../core/run/log-lines.js';
import { COMMANDS, type Command, type OperatorMessage } from '../core/run/messages.js';
import { isNews, notificationOf } from '../core/run/notification.js';
import type { RunRequest } from '../core/run/request.js';
import {
  hasEnded,
  initialState,
  objection,
  reduce,
  type Ending,
  type RunEvent,
  type RunState,
} from '../core/run/state.js';
import { notificationId, SEARCH_ATTRIBUTES } from '../core/run/temporal.js';
import { activities, findingsOfFailure } from './activities.js';
import { details } from './details.js';
import { deliverNotification } from './helpers.js';

/** Ends a run early, for the reasons given. */
export class Stop extends Error {
  constructor(
    readonly ending: Ending,
    readonly findings: Finding[],
  ) {
    super(ending);
  }
}

/** Holds a run's state, shows it, and takes the operator's messages. */
export class Run {
  state: RunState;
  plan: Plan | undefined;
  /** Everything that `abort` interrupts. */
  readonly scope = new CancellationScope();
  /** Upserting an attribute that the server lacks would wedge the workflow. */
  searchable = false;
  /** The name by which workers know the cluster, if it has a webhook. */
  webhookOf: string | undefined;
  /** Settles once every notification so far is in the hands of a workflow of its own. */
  told: Promise<unknown> = Promise.resolve();
  /** Whether a worker has started it in the place of a run that no longer replays. No person then knows of it. */
  isSuccessor = false;
  /** Whether it has claimed the servers, or needs no claim. */
  hasClaims = false;
  /** The finally steps of which it has told the servers. */
  readonly noted = new Set<string>();
  /** What the last check gave for the next step, until a step has had it or a person has been waited for. */
  sight: string | undefined;
  /** The receipts that the last check did not wait for. */
  unconfirmed: Unconfirmed[] = [];
  private notifications = 0;
  private published = '';

  /** `asked` is the cluster as the run's input names it. */
  constructor(private readonly asked: Pick<RunRequest, 'cluster' | 'servers'>) {
    const { workflowId, workflowType } = workflowInfo();
    this.state = initialState(workflowId, workflowType, asked.cluster, new Date().toISOString());
    setHandler(defineQuery<RunState>('status'), () => this.state, {
      description: 'The run, with each step and its etcd check',
    });
    setHandler(defineQuery<Plan | null>('plan'), () => this.plan ?? null, { description: 'The plan of this run' });
    for (const [command, description] of Object.entries(COMMANDS) as [Command, string][]) {
      const validator = (message: OperatorMessage) => {
        const reason = objection(this.state, command, message);
        if (reason) throw new Error(reason);
      };
      const handler = (message: OperatorMessage) => {
        // A Reset reapplies old messages without validating them.
        if (objection(this.state, command, message)) return;
        this.apply({ type: 'message', command, message });
        if (command === 'abort') this.scope.cancel();
      };
      setHandler(defineUpdate<void, [OperatorMessage]>(command), handler, { description, validator });
    }
  }

  apply(event: RunEvent): void {
    if (event.type === 'planned') this.plan = event.plan;
    const before = this.state;
    this.state = reduce(before, event, new Date().toISOString());
    for (const line of logLines(before, this.state, event)) log.info(line);
    this.publish();
  }

  publish(): void {
    const { cluster, state } = this.state;
    setCurrentDetails(details(this.state, this.plan));
    if (this.published === `${cluster} ${state}`) return;
    this.published = `${cluster} ${state}`;
    const memo = { cluster, state };
    upsertMemo(hasEnded(state) ? { ...memo, ...verdictOf(this.state) } : memo);
    if (this.webhookOf && (isNews(state) || (state === 'paused' && this.isSuccessor))) this.tell(this.webhookOf);
    if (!this.searchable) return;
    const key = (name: string) => defineSearchAttributeKey(name, 'KEYWORD');
    upsertSearchAttributes([
      { key: key(SEARCH_ATTRIBUTES.cluster), value: cluster },
      { key: key(SEARCH_ATTRIBUTES.state), value: state },
    ]);
  }

  private tell(cluster: string): void {
    const { workflowId, firstExecutionRunId } = workflowInfo();
    const started = CancellationScope.nonCancellable(() =>
      startChild(deliverNotification, {
        workflowId: notificationId(workflowId, firstExecutionRunId, ++this.notifications),
        memo: { cluster },
        args: [cluster, notificationOf(this.state, new Date().toISOString())],
        parentClosePolicy: 'ABANDON',
      }),
    );
    this.told = Promise.allSettled([this.told, started]);
  }

  /** Without an answer the run offers a resume, which then asks again. Nobody is there to advise on a scheduled run. */
  async seekAdvice(): Promise<void> {
    if (this.state.schedule) return;
    const { advise } = activities({ summary: 'work out what to do next', timeoutMs: 120_000, retry: { attempts: 2 } });
    const advice = await advise(this.asked).catch((thrown: unknown) => void findingsOfFailure(thrown));
    this.apply({ type: 'advised', advice });
  }

  /** Returns the message that ended the wait, or undefined once `timeoutMs` has passed. */
  async waitForPerson(state: 'awaiting-approval' | 'paused' | 'blocked', findings: Finding[] = [], timeoutMs?: number) {
    const before = this.state.messages.length;
    this.sight = undefined;
    this.apply({ type: 'waiting', state, findings });
    const answered = () => this.state.state !== state;
    // A timer is all that shows a wait in the UI's timeline.
    const summary = `${state.toUpperCase().replace('-', ' ')}: see the User Metadata tab`;
    if (timeoutMs) await condition(answered, timeoutMs, { summary });
    else while (!(await condition(answered, '365 days', { summary })));
    const enders = state === 'awaiting-approval' ? ['approve'] : ['resume', 'skip'];
    return this.state.messages.slice(before).find(({ command }) => enders.includes(command));
  }
}
