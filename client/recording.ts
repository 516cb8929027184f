// Starts and stops the workflow that records a cluster.
import {
  ApplicationFailure,
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
  WorkflowNotFoundError,
  type Client,
} from '@temporalio/client';
import { heartbeatText } from '../activities/observe/history.js';
import { causeOf, Fault, ignore, type Finding } from '../core/finding.js';
import { NO_WORKER_MS, recordingId, START_MS, STORING, type RecordRequest } from '../core/recording/workflow.js';
import { RECORD_CHANGES, TASK_QUEUE } from '../core/run/temporal.js';
import { formatDuration } from '../core/text.js';
import { done, notYet, pollUntil } from '../remote/poll.js';

const STOP_MS = 20_000;
/** Temporal's PendingActivityState. */
const SCHEDULED = 1;

/** Undefined if no workflow records that cluster. `says` is undefined while no worker has it. */
export async function recorderOf(client: Client, cluster: string) {
  const found = await client.workflow.getHandle(recordingId(cluster)).describe().catch(ignore(WorkflowNotFoundError));
  if (!found || found.closeTime) return undefined;
  const [activity] = found.raw.pendingActivities ?? [];
  // Its last heartbeat stays after its worker has died.
  const isAlive = Number(activity?.state) !== SCHEDULED;
  const says = isAlive ? heartbeatText(activity?.heartbeatDetails) : undefined;
  return { says, file: found.memo?.file as string | undefined };
}

/** Returns once a base and a first segment are stored. One that runs already is left as it is. */
export async function startRecording(
  client: Client,
  request: RecordRequest,
  note: (line: string) => void,
): Promise<void> {
  const { cluster, file } = request;
  const running = await recorderOf(client, cluster);
  if (running && file && running.file !== file) await stopRecording(client, cluster);
  const workflowId = recordingId(cluster);
  const options = { workflowId, taskQueue: TASK_QUEUE, args: [request], memo: { cluster, file } };
  await client.workflow.start(RECORD_CHANGES, options).catch(ignore(WorkflowExecutionAlreadyStartedError));

  let [said, heardAt] = ['', Date.now()];
  const isStoring = async () => {
    const recorder = await recorderOf(client, cluster);
    if (!recorder) throw await whyEnded(client, workflowId);
    if (recorder.says?.startsWith(STORING)) return done();
    if (recorder.says !== undefined) heardAt = Date.now();
    if (recorder.says && recorder.says !== said) note((said = recorder.says));
    if (Date.now() - heardAt < NO_WORKER_MS) return notYet();
    throw Fault.of(
      'no-worker',
      'no worker has taken up the recording',
      'Start "requorum worker". It then begins by itself.',
    );
  };
  if ((await pollUntil(isStoring, { deadline: Date.now() + START_MS, intervalMs: 200 })).done) return;
  const message = `the recording has stored nothing in ${formatDuration(START_MS)}: ${said}`;
  throw Fault.of('recording-behind', message, 'Fix that. It keeps trying, until "requorum recording stop".');
}

async function whyEnded(client: Client, workflowId: string): Promise<Fault> {
  const thrown: unknown = await client.workflow
    .getHandle(workflowId)
    .result()
    .catch((failure: unknown) => failure);
  const failure = thrown instanceof WorkflowFailedError && causeOf(thrown.cause);
  const findings: unknown = failure instanceof ApplicationFailure && failure.details?.[0];
  if (Array.isArray(findings)) return new Fault(findings as Finding[]);
  return Fault.of(
    'recording-stopped',
    'the recording ended before it had stored anything',
    `See ${workflowId} in the Temporal UI.`,
  );
}

/** Returns whether there was one. A recorder first stores what it has; if none answers, the workflow is terminated. */
export async function stopRecording(client: Client, cluster: string): Promise<boolean> {
  if (!(await recorderOf(client, cluster))) return false;
  const handle = client.workflow.getHandle(recordingId(cluster));
  await handle.cancel().catch(ignore(WorkflowNotFoundError));
  const hasEnded = async () => ((await recorderOf(client, cluster)) ? notYet() : done());
  if (!(await pollUntil(hasEnded, { deadline: Date.now() + STOP_MS, intervalMs: 200 })).done)
    await handle.terminate('no worker answered the request to stop').catch(ignore(WorkflowNotFoundError));
  return true;
}
