import { isGrpcServiceError } from '@temporalio/client';
import { readStatus } from '../../activities/snapshots/recorded/read-status.js';
import { settingsOf } from '../../activities/snapshots/recorded/recording.js';
import { runningTemporal } from '../../client/known-runs.js';
import { recorderOf, startRecording, stopRecording } from '../../client/recording.js';
import { withRuns } from '../../client/runs.js';
import { asNamed, clusterName, clusterOfRun, loadCluster, pathOf } from '../../client/targets.js';
import { secretVariables, variablesFor } from '../../client/variables.js';
import type { Cluster } from '../../core/cluster/cluster-file.js';
import { causeOf, Fault, isError } from '../../core/finding.js';
import type { RecordingStatus } from '../../core/recording/status.js';
import { recordingId, STORING } from '../../core/recording/workflow.js';
import { quoted } from '../../core/run/command.js';
import { capitalised, columns } from '../../core/text.js';
import { keepSecrets } from '../../worker/schedule-secrets.js';
import { connect } from '../../worker/temporal-client.js';
import { sharedTemporal } from '../../worker/temporal-settings.js';
import { directly } from '../direct.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';

interface Options {
  cluster: string;
}

export async function start(output: Output, { cluster: reference }: Options): Promise<void> {
  const { cluster, name } = clusterOfRun(reference);
  const settings = cluster && settingsOf(cluster);
  const isOwn = cluster && !sharedTemporal();
  const request = { cluster: name, file: isOwn ? pathOf('cluster', asNamed(reference)) : undefined };
  await withRuns(output.note, variablesFor(cluster), ({ client }) => startRecording(client, request, output.note), [
    recordingId(name),
  ]);
  // The embedded service may start again when no shell is there to give it these.
  if (isOwn) keepSecrets(recordingId(name), secretVariables(cluster));
  output.result({ cluster: name, state: 'recording', store: settings?.store ?? null, findings: [] }, () => {
    output.say(
      `Every change to ${name} is now recorded${settings ? ` in ${settings.store}, and kept for ${settings.keep}` : ''}.`,
      'green',
    );
    if (isOwn)
      output.say(
        'This machine does the recording. After a reboot, run this again, or keep "requorum serve" running as a service.',
      );
    output.say(`To see the changes: requorum history -c ${quoted(reference)}`);
  });
}

/** Returns whether there was one. The secrets that were kept for it go too. */
export async function endRecording(output: Output, name: string): Promise<boolean> {
  const wasRunning = await withRuns(output.note, [], ({ client }) => stopRecording(client, name));
  if (!sharedTemporal()) keepSecrets(recordingId(name), undefined);
  return wasRunning;
}

export async function stop(output: Output, { cluster: reference }: Options): Promise<void> {
  const name = clusterName(reference);
  const wasRunning = await endRecording(output, name);
  const said = wasRunning ? `The recording of ${name} has stopped.` : `${name} was not being recorded.`;
  output.result(
    { cluster: name, state: 'stopped', findings: [] },
    `${said} What is stored stays, and can be restored.`,
  );
}

export const status = (output: Output, { cluster: reference }: Options) =>
  directly(output, async (context) => {
    const cluster = loadCluster(reference);
    const { store, keep } = settingsOf(cluster);
    const [stored, recorder] = await Promise.all([
      readStatus(context, cluster, reference),
      whatTheRecorderSays(cluster),
    ]);
    if (!stored) throw new Error('the cluster has no recording');
    output.result({ cluster: cluster.name, store, ...stored, recorder }, () => {
      output.say(columns([...rowsOf(stored), ['store', `${store}, kept for ${keep}`]]));
      if (recorder && recorder !== STORING) output.say(['', `${capitalised(recorder)}.`]);
      output.findings(stored.findings);
    });
    return stored.findings.some(isError) ? EXIT.failed : EXIT.done;
  });

const rowsOf = ({ state, lagSeconds, spans, gaps }: RecordingStatus) => [
  ['state', state],
  ...(lagSeconds === null ? [] : [['lag', `${lagSeconds}s`]]),
  ...spans.map(({ timeline, from, to, fromRevision, toRevision }, at) => [
    at ? '' : 'can restore',
    `${from} to ${to} (timeline ${timeline}, revisions ${fromRevision} to ${toRevision})`,
  ]),
  ...(spans.length
    ? [
        [
          'gaps',
          `${gaps.length || 'none'}${spans.length > gaps.length + 1 ? ', apart from the time of each restore' : ''}`,
        ],
      ]
    : []),
];

/** Only a Temporal that runs anyway is asked. The store alone answers everything else. */
async function whatTheRecorderSays({ name }: Cluster): Promise<string | null> {
  const settings = runningTemporal();
  if (!settings) return null;
  try {
    const client = await connect(settings);
    const asking = client.withDeadline(Date.now() + 5000, () => recorderOf(client, name));
    const recorder = await asking.finally(() => client.connection.close());
    return recorder ? (recorder.says ?? 'no worker has taken up the recording') : null;
  } catch (thrown) {
    if (thrown instanceof Fault || isGrpcServiceError(causeOf(thrown))) return null;
    throw thrown;
  }
}
