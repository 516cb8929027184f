import { hostname, userInfo } from 'node:os';
import {
  isGrpcServiceError,
  WorkflowNotFoundError,
  WorkflowUpdateFailedError,
  type Client,
  type WorkflowExecutionDescription,
  type WorkflowHandle,
} from '@temporalio/client';
import { heartbeatText, inPresentFormat, queryIfReplays, readHistory } from '../activities/observe/history.js';
import type { Cluster } from '../core/cluster/cluster-file.js';
import { causeOf, error, Fault, ignore, messageOf, UsageFault } from '../core/finding.js';
import { migrateRun } from '../core/planner/migrate.js';
import { recordOf, type RunRecord } from '../core/report/record.js';
import { quoted } from '../core/run/command.js';
import type { RunSummary } from '../core/run/figures.js';
import type { Command, OperatorMessage } from '../core/run/messages.js';
import { resumeRequest, runRequest, type ResumeRequest, type RunRequest } from '../core/run/request.js';
import { cutShort, hasEnded, waitsForPerson, type RunState } from '../core/run/state.js';
import { ALL_RUNS, successorId, TASK_QUEUE, timeInId } from '../core/run/temporal.js';
import type { Plan } from '../core/plan/plan.js';
import { done, notYet, pollUntil } from '../remote/poll.js';
import { ensureService } from '../worker/embedded.js';
import { connect } from '../worker/temporal-client.js';
import { linkTo, sharedTemporal, type TemporalSettings } from '../worker/temporal-settings.js';
import { askArchive } from './archive.js';
import { clusterName } from './targets.js';
import { variablesFor, variablesToSteer, variableUsers } from './variables.js';

export const whoAmI = () => `${process.env.SUDO_USER ?? userInfo().username}@${hostname()}`;

const ANSWER_MS = 10_000;
const RESTART_MS = 120_000;

/** Hears remarks such as that the embedded service is starting. */
type Note = (line: string) => void;

interface Status {
  run: RunState;
  /** What each running activity says that it is waiting for. */
  waitingFor: string[];
}

interface WaitOptions {
  intervalMs: number;
  /** Hears each failure that the wait rides out. */
  onWait?: ((fault: Fault) => void) | undefined;
  signal?: AbortSignal | undefined;
}

/** The runs on one Temporal, as a client sees them. */
export class Runs {
  /** The runs whose successor the caller has been told of. */
  private readonly replaced = new Set<string>();

  private constructor(
    public client: Client,
    private settings: TemporalSettings,
    private readonly note: Note,
  ) {}

  /** The embedded worker must have `variables` as this caller has them. They may change for the run that is `steered`. */
  static async open(note: Note, variables: string[] = [], steered?: string, reapplied?: string[]): Promise<Runs> {
    const usersOf = async (embedded: TemporalSettings) => {
      const client = await connect(embedded);
      return variableUsers(client, steered, reapplied).finally(() => client.connection.close());
    };
    const settings = sharedTemporal() ?? (await ensureService(variables, note, usersOf));
    return new Runs(await connect(settings), settings, note);
  }

  /** Before a run goes on: the embedded worker must have this caller's SSH agent, and the secrets that the plan names. */
  async provideFor(id: string, cluster?: Cluster): Promise<void> {
    const [{ run }, plan] = await Promise.all([this.status(id), this.plan(id)]);
    const variables = variablesFor(plan, cluster);
    // A plan from the servers was not made with this service's values, so it has none to keep.
    const isNew = run.resumes && run.state === 'awaiting-approval';
    await this.reconnect(isNew ? variables : variablesToSteer(run.state, variables), id);
  }

  /** Starts the embedded service again if it has died. */
  async reconnect(variables: string[] = [], steered?: string): Promise<void> {
    const fresh = await Runs.open(this.note, variables, steered);
    await this.close();
    [this.client, this.settings] = [fresh.client, fresh.settings];
  }

  close(): Promise<void> {
    return this.client.connection.close();
  }

  link(id: string): string | undefined {
    return linkTo(this.settings, id);
  }

  async start(type: string, input: RunRequest | ResumeRequest): Promise<string> {
    const { cluster } = input;
    const stamp = timeInId(new Date().toISOString());
    const workflowId = `${cluster}-${type}-${stamp}-${Math.random().toString(36).slice(2, 6)}`;
    await this.client.workflow.start(type, {
      workflowId,
      taskQueue: TASK_QUEUE,
      args: [input],
      // Temporal lets no summary change, so it points to the text that does.
      staticSummary: `${type} on ${cluster}. Its state heads Current Details.`.replace(/[^\w .-]/g, ''),
      memo: { cluster, state: 'planning' },
    });
    return workflowId;
  }

  /** Open runs first, then the others from the newest. */
  async *list(cluster?: string): AsyncGenerator<RunSummary> {
    for await (const { workflowId, type, memo, status, startTime } of this.client.workflow.list({ query: ALL_RUNS })) {
      const published: Partial<RunSummary> = memo ?? {};
      const { cluster: own = '', state = 'planning' } = published;
      if (cluster && own !== cluster) continue;
      yield {
        id: workflowId,
        runbook: type,
        cluster: own,
        state: status.name === 'RUNNING' || hasEnded(state) ? state : 'aborted',
        startedAt: startTime.toISOString(),
        isDrill: published.isDrill ?? type === 'drill',
        dataAgeSeconds: published.dataAgeSeconds ?? null,
        recoverySeconds: published.recoverySeconds ?? null,
        cause: published.cause ?? null,
      };
    }
  }

  /** The run named, else the one open run, else the latest. */
  async choose(id: string | undefined, reference: string | undefined): Promise<string> {
    if (id) return id;
    const cluster = reference && clusterName(reference);
    const found: RunSummary[] = [];
    for await (const run of this.list(cluster)) if (found.push(run) && hasEnded(run.state)) break;
    const open = found.filter(({ state }) => !hasEnded(state));
    if (open.length > 1)
      throw UsageFault.of('which-run', 'several runs are open', `Name one: ${open.map((run) => run.id).join(', ')}`);
    if (!found[0])
      throw UsageFault.of(
        'no-run',
        `there is no run${cluster ? ` on ${cluster}` : ''}`,
        'Start one with "requorum run". To finish one that began on another machine: requorum resume -c CLUSTER --take-over',
      );
    return found[0].id;
  }

  /** Where a worker has replaced the run, this and every other method but `record` goes to its successor. */
  async status(id: string): Promise<Status> {
    const description = await this.current(id);
    const run = await this.stateOf(description);
    const waitingFor = (description.raw.pendingActivities ?? []).flatMap(
      ({ heartbeatDetails, lastFailure, attempt }) => {
        return (
          heartbeatText(heartbeatDetails) ||
          (lastFailure?.message ? `trying again (attempt ${attempt}) after this error: ${lastFailure.message}` : [])
        );
      },
    );
    return { run, waitingFor };
  }

  /** Asks for the run's status until `isReached` accepts it. It rides out a restart of Temporal or of the worker. */
  async until(
    id: string,
    { intervalMs, onWait, signal }: WaitOptions,
    isReached: (status: Status) => boolean | Promise<boolean>,
  ): Promise<RunState> {
    let failingSince: number | undefined;
    const look = async () => {
      const status = await this.status(id);
      // This may ask Temporal too, as for the plan that is to be approved.
      const answer = (await isReached(status)) ? done(status.run) : notYet();
      failingSince = undefined;
      return answer;
    };
    const check = () =>
      look().catch(async (thrown: unknown) => {
        failingSince ??= Date.now();
        if (!(thrown instanceof Fault && thrown.transient) || Date.now() > failingSince + RESTART_MS) throw thrown;
        onWait?.(thrown);
        // The service may be in the middle of its restart, and the next try tells.
        await this.reconnect().catch(ignore(Fault));
        return notYet();
      });
    const pause = () => (failingSince ? 1000 : intervalMs);
    return (await pollUntil(check, { intervalMs: pause, signal })).value;
  }

  /** A successor takes a moment to come back to its predecessor's wait, and a person's answer is meant for that wait. */
  async readyForAnswer(id: string): Promise<RunState> {
    const { memo } = await this.current(id);
    if (!memo?.returnsToWait) return (await this.status(id)).run;
    return this.until(id, { intervalMs: 200 }, ({ run: { state, messages, resumes } }) => {
      // The first message of a resume is its own start.
      const isAnswered = messages.slice(resumes ? 1 : 0).some(({ command }) => command !== 'pause');
      return hasEnded(state) || waitsForPerson(state) || (state === 'running' && isAnswered);
    });
  }

  async plan(id: string): Promise<Plan | null> {
    return this.planOf((await this.current(id)).workflowId);
  }

  /** The workflow type and the input that it was started with. Anyone may have typed those, so they are checked. */
  async request(id: string) {
    const { type, input } = await this.ask(id, readHistory);
    return { type, input: runRequest.extend(resumeRequest.shape).safeParse(input).data };
  }

  /** What a report is made of. */
  async record(id: string): Promise<RunRecord> {
    const description = await this.ask(id, (handle) => handle.describe());
    return recordOf(await this.stateOf(description), await this.planOf(id));
  }

  async send(id: string, command: Command, message: OperatorMessage): Promise<void> {
    const { workflowId } = await this.current(id);
    await this.ask(workflowId, (handle) => handle.executeUpdate(command, { args: [message] }));
  }

  /** `onWaitingFor` hears of each wait only once. */
  untilEnded(id: string, onWaitingFor?: Note): Promise<RunState> {
    const told = new Set<string>();
    return this.until(id, { intervalMs: 200 }, ({ run, waitingFor }) => {
      if (hasEnded(run.state)) return true;
      for (const line of waitingFor) {
        if (!told.has(line)) onWaitingFor?.(line);
        told.add(line);
      }
      return false;
    });
  }

  private async current(id: string): Promise<WorkflowExecutionDescription> {
    const description = await this.ask(id, (handle) => handle.describe());
    if (description.status.name !== 'TERMINATED') return description;
    const successor = await this.current(successorId(id)).catch(ignore(UsageFault));
    if (!successor) return description;
    if (!this.replaced.has(id)) this.note(`Run ${id} began under another release, and goes on as ${successorId(id)}.`);
    this.replaced.add(id);
    return successor;
  }

  /** For a run that no longer replays, the archive's record says more than the history does. */
  private async stateOf({ workflowId: id, status, closeTime }: WorkflowExecutionDescription): Promise<RunState> {
    // A worker of an earlier release may be the one that answers.
    const standing = closeTime ? 'The run has ended, and is kept.' : 'The run is kept, and goes on by itself.';
    const answer = await this.ask(id, (handle) => queryIfReplays<RunState>(handle, 'status'), standing);
    let run = answer && migrateRun(answer);
    if (closeTime) run ??= (await askArchive<RunRecord>(this.client, { id }))[0]?.run;
    run ??= (await this.ask(id, readHistory)).run;
    return closeTime ? cutShort(run, status.name, closeTime.toISOString()) : run;
  }

  private planOf(id: string): Promise<Plan | null> {
    return this.ask(id, async (handle) => {
      const plan = await queryIfReplays<Plan | null>(handle, 'plan');
      return plan === undefined ? (await readHistory(handle)).plan : plan && inPresentFormat(plan);
    });
  }

  private async ask<T>(
    id: string,
    call: (handle: WorkflowHandle) => Promise<T>,
    standing = 'The run is kept.',
  ): Promise<T> {
    try {
      return await this.client.withDeadline(Date.now() + ANSWER_MS, () => call(this.client.workflow.getHandle(id)));
    } catch (thrown) {
      if (thrown instanceof Fault) throw thrown;
      if (thrown instanceof WorkflowNotFoundError)
        throw UsageFault.of('no-run', `there is no open run ${id}`, '"requorum runs" lists the runs.');
      if (thrown instanceof WorkflowUpdateFailedError)
        throw UsageFault.of('not-now', messageOf(thrown.cause), `See "requorum status ${quoted(id)}".`);
      const cause = causeOf(thrown);
      const evidence = [isGrpcServiceError(cause) ? cause.details : messageOf(cause)];
      const remedy = `Check that Temporal is up and that "requorum worker" runs against it. ${standing}`;
      throw new Fault(error('no-worker', `no worker answers for run ${id}`, remedy, { evidence }), true);
    }
  }
}

/** `reapplied` names the clusters and recordings whose kept secrets are about to become this caller's. */
export async function withRuns<T>(
  note: Note,
  variables: string[],
  use: (runs: Runs) => Promise<T>,
  reapplied?: string[],
): Promise<T> {
  const runs = await Runs.open(note, variables, undefined, reapplied);
  return use(runs).finally(() => runs.close());
}
