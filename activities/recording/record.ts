// The activity that records a cluster. It runs for months, and only its heartbeats reach Temporal.
import { setTimeout as sleep } from 'node:timers/promises';
import { Context as Activity } from '@temporalio/activity';
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { serversOf, type Cluster } from '../../core/cluster/cluster-file.js';
import { ignoreCode } from '../../core/expected-errors.js';
import { error, Fault, findingOf, findingsOf, headline, ignore, messageOf, type Finding } from '../../core/finding.js';
import { FRESH_MS } from '../../core/recording/status.js';
import {
  behindNotice,
  gapNotice,
  NO_WORKER_MS,
  START_MS,
  STORING,
  type RecordRequest,
} from '../../core/recording/workflow.js';
import type { Notification } from '../../core/run/notification.js';
import { TASK_QUEUE } from '../../core/run/temporal.js';
import { parseDuration } from '../../core/text.js';
import { readNamed } from '../source-files.js';
import { observe } from '../observe/observe.js';
import { tokensOn } from '../observe/tokens.js';
import type { Context } from '../session.js';
import { settingsOf } from '../snapshots/recorded/recording.js';
import { Destination, requireOwnSecret } from './destination.js';
import { Recorder } from './recorder.js';

/** etcd keeps a change for 5 to 10 minutes, so a person who is told by then may still prevent a gap. */
const TELL_MS = parseDuration('3m');
const LAST_WRITES_MS = 10_000;
const TOKEN_AGAIN_MS = parseDuration('1m');

export async function record(context: Context, request: RecordRequest): Promise<void> {
  const ending = new AbortController();
  // Temporal also cancels an attempt that it has given up on, and another then records in its place.
  Activity.current().cancelled.catch((thrown: unknown) => ending.abort(messageOf(thrown)));
  const attempt = new Attempt(context, request, ending.signal);
  while (!ending.signal.aborted)
    await attempt.untilTheStoreChanges().catch((thrown: unknown) => attempt.rideOut(thrown));
  if (ending.signal.reason === 'CANCELLED') return;
  const message = `this attempt to record has ended: ${String(ending.signal.reason)}`;
  throw new Fault(error('worker-lost', message, 'Check that a worker is running.'), true);
}

class Attempt {
  private problem: Finding | undefined;
  private recorder: Recorder | undefined;
  private failures = 0;
  private storedUntil = 0;
  private toldOf = -1;
  private readonly startedAt = Date.now();
  private readonly activity = Activity.current();

  constructor(
    private readonly context: Context,
    private readonly request: RecordRequest,
    private readonly ending: AbortSignal,
  ) {}

  /** Until the very first change is stored, `recording start` waits, and a failure that pruning cannot cure is its answer. */
  private get isStarting(): boolean {
    const { attempt, scheduledTimestampMs: askedAt } = this.activity.info;
    const isAwaited = this.startedAt - askedAt < NO_WORKER_MS && Date.now() - askedAt < START_MS;
    return attempt === 1 && isAwaited && !this.storedUntil && !this.recorder?.isMakingRoom;
  }

  private readCluster(): Cluster {
    const [{ catalog, localFiles }, { cluster: name, file }] = [this.context, this.request];
    return readNamed(name, (localFiles && file) || catalog.pathOf('cluster', name));
  }

  async untilTheStoreChanges(): Promise<void> {
    const { session } = this.context;
    let cluster = this.readCluster();
    const destination = await Destination.open(session, cluster);
    const [location, moved, over] = [settingsOf(cluster).store, new AbortController(), new AbortController()];
    const signal = AbortSignal.any([this.ending, moved.signal]);
    const recorder = new Recorder(
      session,
      destination,
      (gap) => this.tell(gapNotice(cluster.name, gap), gap.from),
      over.signal,
    );
    this.recorder = recorder;

    const look = async () => {
      const latest = this.readCluster();
      if (settingsOf(latest).store !== location) return moved.abort();
      if (JSON.stringify(latest.nodes) !== JSON.stringify(cluster.nodes)) session.reset();
      await destination.update((cluster = latest));
    };
    let fileProblem: Finding | undefined;
    // With nobody waiting for the answer, a wrong token is reported while the changes are stored all the same.
    let token: { isRight?: boolean; problem?: Finding } = {};
    const checkToken = () =>
      void requireClustersToken(this.context, cluster).then(
        (isRight) => (token = { isRight }),
        (thrown: unknown) => (token = { problem: findingOf(thrown) }),
      );
    const timers = [
      setInterval(() => token.isRight || checkToken(), TOKEN_AGAIN_MS),
      // A file that is being edited must not end the recording, which goes on as it was.
      setInterval(
        () =>
          void look().then(
            () => (fileProblem = undefined),
            (thrown: unknown) => (fileProblem = findingOf(thrown)),
          ),
        5000,
      ),
      setInterval(() => {
        if (recorder.storedUntil && recorder.storedUntil !== this.storedUntil)
          [this.storedUntil, this.problem] = [recorder.storedUntil, undefined];
        if (!this.isStarting) recorder.pruneIfDue(cluster.name, signal);
        if (this.isStarting && recorder.outbox.problem) moved.abort(new Fault(recorder.outbox.problem));
        this.report(recorder.outbox.problem, fileProblem ?? token.problem ?? [...recorder.choreProblems.values()][0]);
      }, 250),
    ];
    try {
      if (this.isStarting) token.isRight = await requireClustersToken(this.context, cluster);
      else checkToken();
      while (!signal.aborted)
        await recorder
          .record(cluster, signal)
          .catch((thrown: unknown) => (signal.aborted ? undefined : this.rideOut(thrown)));
      if (moved.signal.reason instanceof Fault) throw moved.signal.reason;
      if (this.ending.reason === 'CANCELLED' || moved.signal.aborted) recorder.markStopped();
      await recorder.outbox.stored(AbortSignal.timeout(LAST_WRITES_MS)).catch(ignoreCode('ABORT_ERR'));
    } finally {
      timers.forEach(clearInterval);
      over.abort();
      await destination.store.close();
    }
  }

  async rideOut(thrown: unknown): Promise<void> {
    const findings = this.context.session.scrub(findingsOf(thrown));
    if (this.isStarting) throw new Fault(findings);
    [this.problem] = findings;
    this.report();
    const wasStoring = Date.now() - this.storedUntil < FRESH_MS;
    this.failures = wasStoring ? 0 : this.failures + 1;
    const pauseMs = Math.min(250 * 2 ** this.failures, 5000);
    await sleep(pauseMs, undefined, { signal: this.ending }).catch(ignoreCode('ABORT_ERR'));
  }

  private report(ofStore?: Finding, aside?: Finding): void {
    const [now, cause] = [Date.now(), ofStore ?? this.problem];
    const isStoring = now - this.storedUntil < FRESH_MS && !ofStore;
    if (isStoring) this.context.progress(aside ? `${STORING}, but ${headline(aside)}` : STORING);
    else
      this.context.progress(
        cause ? `waiting, since ${headline(cause)}` : 'connecting, and storing a base if one is needed',
      );
    const since = this.storedUntil || this.startedAt;
    if (now - since < TELL_MS || this.toldOf === since) return;
    this.toldOf = since;
    const [scrubbed] = this.context.session.scrub(cause ? [cause] : []);
    void this.tell(behindNotice(this.request.cluster, since, scrubbed, now), since);
  }

  /** Temporal starts one delivery for each id, however many attempts come to the same news. It never fails the recording. */
  private async tell(news: Notification, since: number): Promise<void> {
    const { cluster } = this.request;
    const options = { workflowIdReusePolicy: 'REJECT_DUPLICATE', taskQueue: TASK_QUEUE, memo: { cluster } } as const;
    const [workflowId, { client }] = [`notify:${cluster}:${news.event}:${since}`, this.activity];
    await client
      .withDeadline(Date.now() + 5000, () =>
        client.workflow.start('deliverNotification', { ...options, workflowId, args: [cluster, news] }),
      )
      .catch(ignore(WorkflowExecutionAlreadyStartedError))
      .catch(this.context.session.passOver);
  }
}

/** A token that is not the cluster's would open the recording, and then restore none of it. False if no server said. */
async function requireClustersToken({ session }: Context, cluster: Cluster): Promise<boolean> {
  if (cluster.recording?.key) return true;
  const { password, location } = await requireOwnSecret(session, cluster);
  const theirs = (await observe(session, serversOf(cluster))).reached.flatMap(tokensOn);
  if (!theirs[0]) return false;
  if (theirs.some((token) => token.password === password)) return true;
  const remedy = `Copy ${theirs[0].location} to a new file, and name that as "token" in the cluster file.`;
  throw Fault.of('token-mismatch', `${location} is not the token that the servers have`, remedy);
}
