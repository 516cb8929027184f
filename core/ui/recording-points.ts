// A recording on a cluster's page: a form for any second, and its deletions and gaps as points of the timeline.
import { describeLine, homeOf, inLines, isDeleting, type HistoryEntry } from '../recording/history.js';
import { WHY_GAP, type RecordingStatus } from '../recording/status.js';
import { markup, type Html } from '../report/html.js';
import { isDear } from '../snapshots/objects.js';
import { toSecond } from '../text.js';
import { fieldsOf, hidden } from './forms.js';
import { address } from './frame.js';
import { findingList } from './parts.js';

export interface Recorded extends RecordingStatus {
  /** Those of the last hour. */
  changes: HistoryEntry[];
}

export function recordingForm(cluster: string, { state, from, to, lagSeconds, spans, findings }: Recorded): Html {
  if (!from || !to) return findingList(findings);
  const lag = state === 'recording' ? `It is ${lagSeconds} s behind the cluster.` : `It is ${state}.`;
  return markup`<form action="/point">${hidden({ cluster })}<p>The recording can restore any second from ${toSecond(from)} to ${toSecond(to)}${spans.length > 1 && ', apart from its gaps and the times of restores'}. ${lag}</p>
<label>A time with its zone <input type="text" name="at" value="${toSecond(to)}" required autocapitalize="off"></label>
<button name="way" value="namespaces">Bring back namespaces</button> <button name="way" value="all">Roll back</button></form>${findingList(findings)}`;
}

/** Where the two ways back from one snapshot or point lead. */
export const waysFrom = (cluster: string, snapshot: string) => ({
  namespaces: address('/namespaces', { cluster, snapshot }),
  all: address('/plan', fieldsOf({ runbook: 'restore-snapshot', cluster, inputs: { snapshot } })),
});

export function recordingPoints(cluster: string, { gaps, changes }: Recorded) {
  const deletions = inLines(changes)
    .filter((line) => isDeleting(line[0]) && line.some(isDear))
    .map((line) => {
      const [[first], [what, object]] = [line, describeLine(line)];
      const { namespaces, all } = waysFrom(cluster, first.before);
      const bringBack =
        homeOf(first) &&
        markup`<a href="${namespaces}" aria-label="Bring back namespaces from before ${object} was deleted">Bring back namespaces</a> `;
      const body = markup`<div>${object}<div class="quiet"><span class="word failed">${what}</span>; just before it is ${first.before}</div></div><div class="ways">${bringBack}<a href="${all}" aria-label="Roll back to before ${object} was deleted">Roll back</a></div>`;
      return { at: first.time, kind: 'deletion', body };
    });
  const holes = gaps.map(({ from, to, reason }) => ({
    at: from,
    kind: 'run',
    body: markup`<div><span class="word warning">A gap in the recording</span> until ${toSecond(to)}<div class="quiet">${WHY_GAP[reason]}</div></div>`,
  }));
  return [...deletions, ...holes];
}
