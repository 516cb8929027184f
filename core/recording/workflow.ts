// What the commands, the workflow and the recorder's activity agree on.
import { headline, warning, type Finding } from '../finding.js';
import { quoted } from '../run/command.js';
import { noticeOf } from '../run/notification.js';
import { iso, type Gap } from './spans.js';
import { WHY_GAP } from './status.js';

export interface RecordRequest {
  cluster: string;
  /** With the embedded worker: the file that it was started from, which a later `-c` does not replace. */
  file?: string | undefined;
}

/** No run's id has a colon. Temporal lets only one workflow of an id be open. */
export const recordingId = (cluster: string) => `recording:${cluster}`;

/** How long `recording start` waits for a worker, and then for a base, which etcd compacts after ten minutes at most. */
export const [NO_WORKER_MS, START_MS] = [60_000, 900_000];

/** What the activity's heartbeat begins with while changes are being stored. */
export const STORING = 'storing changes';

const notice = (event: string, cluster: string, found: Finding, now: number) =>
  noticeOf(
    { event, id: recordingId(cluster), cluster, at: iso(now) },
    found,
    `requorum recording status -c ${quoted(cluster)}`,
  );

export function gapNotice(cluster: string, { from, to, reason }: Gap) {
  const message = `the recording has a gap from ${iso(from)} to ${iso(to)}: ${WHY_GAP[reason]}`;
  return notice('recording-gap', cluster, warning('recording-gap', message, 'It goes on from a new base.'), to);
}

export function behindNotice(cluster: string, since: number, cause: Finding | undefined, now: number) {
  const message = `the recording has stored no change since ${iso(since)}${cause ? `: ${headline(cause)}` : ''}`;
  return notice(
    'recording-behind',
    cluster,
    warning('recording-behind', message, cause?.remedy ?? 'Look at its status.'),
    now,
  );
}
