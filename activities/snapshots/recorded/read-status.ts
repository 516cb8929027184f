import { TaskCancelledError, timeout, TimeoutStrategy } from 'cockatiel';
import type { Cluster } from '../../../core/cluster/cluster-file.js';
import { error, findingsOf } from '../../../core/finding.js';
import { baseFor } from '../../../core/recording/points.js';
import { statusOf, unknownStatus, type RecordingStatus } from '../../../core/recording/status.js';
import { formatDuration, parseDuration } from '../../../core/text.js';
import type { Context } from '../../session.js';
import { withRecording, type Recording } from './recording.js';

/** A store that hangs must not hold up the doctor. */
const LIMIT_MS = 20_000;

/** Null for a cluster that has no recording. It never throws: what could not be read is unknown. */
export async function readStatus(context: Pick<Context, 'session'>, cluster: Cluster, label: string) {
  if (!cluster.recording) return null;
  const { keep } = cluster.recording;
  const status = await timeout(LIMIT_MS, TimeoutStrategy.Aggressive)
    .execute(() => withRecording(context, { cluster, servers: [] }, (recording) => judge(recording, keep, label)))
    .catch((thrown: unknown) => {
      const message = `the recording's store did not answer within ${formatDuration(LIMIT_MS)}`;
      const late = error('recording-store', message, 'Check that this machine reaches it.');
      return unknownStatus(thrown instanceof TaskCancelledError ? [late] : findingsOf(thrown));
    });
  return { ...status, findings: context.session.scrub(status.findings) };
}

async function judge(recording: Recording, keep: string, label: string): Promise<RecordingStatus> {
  const { chains, spans, problems } = recording;
  const newest = spans.at(-1);
  const base = newest && baseFor(chains, newest.timeline, newest.last);
  // Without its key, nothing that the store has can be restored.
  if (base) await recording.keyOf(base);
  const status = statusOf(chains, parseDuration(keep), label, Date.now());
  return { ...status, findings: [...problems, ...status.findings] };
}
