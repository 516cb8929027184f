// There is one version of the workflow code. An open run that it cannot replay would fail its workflow task for ever, so
// a worker ends that run and starts another in its place.
import { createHash } from 'node:crypto';
import { hostname } from 'node:os';
import { WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError, type Client } from '@temporalio/client';
import { Worker, type History } from '@temporalio/worker';
import { readHistory, storedPlanIn, type RecordedRun } from '../activities/observe/history.js';
import type { Archive } from '../activities/runs/archive.js';
import { ignore } from '../core/finding.js';
import { PLAN_VERSION } from '../core/plan/plan.js';
import { recordOf } from '../core/report/record.js';
import { hasEnded, waitsForPerson } from '../core/run/state.js';
import { OPEN_RUNS, OUTDATED, RESUME, successorId, TASK_QUEUE } from '../core/run/temporal.js';
import { logUnexpected } from './log.js';

const ANSWER_MS = 5000;

/** The run that takes an outdated one's place, or else what its operator has to do. */
export function successorOf({ run, plan, type, input, hasClaimed }: RecordedRun) {
  const hasAsked = (wanted: string) => run.messages.some(({ command }) => command === wanted);
  if (hasEnded(run.state)) return 'It had already ended.';
  if (hasClaimed && hasAsked('abort'))
    return 'It was being aborted, and may still hold its claims. Resume it, or undo it.';
  if (hasClaimed) {
    // The nodes that a resume has left out, and what it has waived, are not in the servers' Plan.
    const inputs = type === RESUME ? input.inputs : undefined;
    const cluster = input.cluster ?? run.cluster;
    const signature = { by: 'requorum', reason: `run ${run.id} no longer replays` };
    const request = { cluster, operation: run.operation, inputs, replaces: run.id, continues: run.id, ...signature };
    return { type: RESUME, input: request };
  }
  // A run that changes no host leaves no receipts, so nothing would keep a new one from repeating its steps.
  const hasBegun = plan && !plan.operation.changes;
  if (hasBegun || run.schedule || hasAsked('abort') || run.pauseRequested)
    return 'It has changed no host. Start it again, or wait for its schedule if it has one.';
  return { type, input };
}

export class OutdatedRuns {
  /** Temporal records it with each workflow task, and its end says which workflow code did that task. */
  readonly identity: string;
  private readonly digest: string;

  constructor(
    private readonly client: Client,
    private readonly archive: Archive,
    private readonly workflowBundle: { code: string },
  ) {
    this.digest = createHash('sha256').update(workflowBundle.code).digest('hex').slice(0, 12);
    this.identity = `${process.pid}@${hostname()}/${this.digest}`;
  }

  /** Never fails, since the worker must serve the other runs. The next call tries again. */
  async replaceAll(): Promise<void> {
    const replacements = [];
    try {
      for await (const { workflowId: id, runId } of this.client.workflow.list({ query: OPEN_RUNS }))
        replacements.push(this.replaceIfOutdated(id, runId).catch(logUnexpected(`Run ${id} may not replay`)));
    } catch (thrown) {
      logUnexpected('The open runs were not listed')(thrown);
    }
    await Promise.all(replacements);
  }

  private async replaceIfOutdated(id: string, runId: string): Promise<void> {
    const handle = this.client.workflow.getHandle(id, runId);
    const history = await handle.fetchHistory();
    const tasks = (history.events ?? []).flatMap((event) => event.workflowTaskCompletedEventAttributes ?? []);
    if (tasks.every(({ identity }) => identity?.endsWith(this.digest))) return;
    // The run of a later release is for that release's workers.
    const version = storedPlanIn(history)?.version ?? PLAN_VERSION;
    if (version > PLAN_VERSION) return;
    // Any answer shows that a worker which can replay the run still polls. After a failure, the replay below decides.
    const asking = this.client.withDeadline(Date.now() + ANSWER_MS, () => handle.query('status'));
    const [{ status }] = await Promise.allSettled([asking]);
    if (status === 'fulfilled' || (version === PLAN_VERSION && (await this.replays(id, history)))) return;

    // Temporal's list lags, and another worker may have been quicker.
    if ((await handle.describe()).closeTime) return;
    const recorded = await readHistory(handle);
    const successor = successorOf(recorded);
    // The successor starts first. If this worker dies in between, the old run is still open, and is found again.
    if (typeof successor !== 'string') await this.start(recorded, successor.type, successor.input);
    const remedy = typeof successor === 'string' ? successor : `It goes on as run ${successorId(id)}.`;
    await handle.terminate(`${OUTDATED}. ${remedy}`).catch(ignore(WorkflowNotFoundError));
    const { run, plan } = await readHistory(handle);
    if (hasEnded(run.state) && !this.archive.has(runId)) this.archive.add(runId, recordOf(run, plan));
    console.error(`Run ${id} was ended: ${OUTDATED}. ${remedy}`);
  }

  private async replays(workflowId: string, history: History): Promise<boolean> {
    // A task that is under way may call a local activity, which a replay would wait for.
    const events = history.events ?? [];
    const lastDone = events.findLastIndex((event) => event.workflowTaskCompletedEventAttributes);
    const next = events.findIndex((event, index) => index > lastDone && event.workflowTaskScheduledEventAttributes);
    const histories = [{ workflowId, history: { events: next < 0 ? events : events.slice(0, next) } }];
    for await (const { error } of Worker.runReplayHistories({ workflowBundle: this.workflowBundle }, histories))
      if (error) return false;
    return true;
  }

  /** Temporal starts one workflow of this id, however many workers ask. */
  private async start({ run, published }: RecordedRun, type: string, input: object): Promise<void> {
    await this.client.workflow
      .start(type, {
        workflowId: successorId(run.id),
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
        taskQueue: TASK_QUEUE,
        args: [input],
        memo: { cluster: run.cluster, state: 'planning', returnsToWait: waitsForPerson(published) },
      })
      .catch(ignore(WorkflowExecutionAlreadyStartedError));
  }
}
