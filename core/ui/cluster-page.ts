// A cluster: its members, and its snapshots and runs in the order of time.
import { isError, type Finding } from '../finding.js';
import { markup, show, type Html } from '../report/html.js';
import type { Advice } from '../run/advice.js';
import type { RunSummary } from '../run/figures.js';
import { hasEnded } from '../run/state.js';
import { describePlace } from '../snapshots/copies.js';
import { TIMED } from '../snapshots/names.js';
import {
  grouped,
  isListed,
  MARKS,
  marksOf,
  shortPlace,
  type Mark,
  type SnapshotStorage,
} from '../snapshots/storage.js';
import { formatBytes, formatDuration, unique } from '../text.js';
import { repairForm, startForm } from './forms.js';
import { runAddress } from './frame.js';
import { findingList, verdict } from './parts.js';
import { recordingForm, recordingPoints, waysFrom, type Recorded } from './recording-points.js';

const stateOf = ({ state }: RunSummary) => state.replace('-', ' ');

export const openRuns = (runs: RunSummary[]) =>
  markup`${runs
    .filter(({ state }) => !hasEnded(state))
    .map(
      (run) =>
        markup`<p class="verdict ${run.state}">An open run: <a href="${runAddress(run.id)}">${run.runbook}, ${stateOf(run)}</a></p>`,
    )}`;

export interface Examined {
  head: string[];
  rows: string[][];
  advice: Advice;
  /** The run that holds the cluster. */
  holder: string | undefined;
}

export function members(cluster: string, { head, rows, advice, holder }: Examined): Html {
  const { healthy, summary } = advice.verdict;
  const others = advice.findings.filter((found) => !isError(found));
  const folded =
    others.length > 0 &&
    markup`<details><summary>Warnings and remarks (${others.length})</summary>${findingList(others)}</details>`;
  return markup`${verdict(healthy ? 'succeeded' : healthy === null ? 'unknown' : 'failed', summary)}
${findingList(advice.findings.filter(isError))}${repairForm(advice, cluster, holder)}
<h2>Members</h2>${show({ head, rows })}${folded}`;
}

const UNUSABLE: Mark[] = ['unfinished', 'rke1', 'other-cluster'];

function snapshotPoints(cluster: string, storage: SnapshotStorage) {
  return grouped(storage.copies.filter(isListed)).map((copies) => {
    const [{ name, createdAt, size, place }] = copies;
    const marks = copies.map((copy) => marksOf(copy, storage));
    // A name with no time in it may stand for several snapshots, or be a word such as "latest".
    const snapshot = TIMED.test(name) ? name : describePlace(place);
    const { namespaces, all: rollBack } = waysFrom(cluster, snapshot);
    const ways =
      marks.some((own) => !own.some((mark) => UNUSABLE.includes(mark))) &&
      markup`<a href="${namespaces}" aria-label="Bring back namespaces from ${name}">Bring back namespaces</a> <a href="${rollBack}" aria-label="Roll back to ${name}">Roll back</a>`;
    const notes = unique(marks.flat()).map((mark) => markup`; <span class="word warning">${MARKS[mark]}</span>`);
    const body = markup`<div>${name}<div class="quiet">${formatBytes(size)}, on ${unique(copies.map(shortPlace)).join(', ')}${notes}</div></div><div class="ways">${ways}</div>`;
    return { at: createdAt, kind: 'snapshot', body };
  });
}

function runPoint(run: RunSummary) {
  const { id, runbook, state, startedAt, cause } = run;
  const tone = state === 'succeeded' ? 'done' : hasEnded(state) || state === 'blocked' ? 'failed' : 'warning';
  const body = markup`<div><a href="${runAddress(id)}">${runbook}</a><div class="quiet"><span class="word ${tone}">${stateOf(run)}</span>${cause ? ` (${cause})` : ''}</div></div>`;
  return { at: startedAt, kind: 'run', body };
}

const SHOWN = 25;

/** `storage` is the findings if the snapshots could not be listed at all. */
export function timeline(
  cluster: string,
  storage: SnapshotStorage | Finding[],
  runs: RunSummary[],
  now: number,
  recorded?: Recorded,
): Html {
  const [snapshots, unlisted] = Array.isArray(storage)
    ? [[], storage]
    : [snapshotPoints(cluster, storage), storage.unlisted];
  const points = [...snapshots, ...runs.map(runPoint), ...(recorded ? recordingPoints(cluster, recorded) : [])]
    .sort((a, b) => b.at.localeCompare(a.at))
    .map(
      ({ at, kind, body }) =>
        markup`<li class="${kind}"><div><time datetime="${at}">${at.slice(0, 19).replace('T', ' ')}</time><div class="quiet">${formatDuration(now - Date.parse(at))} ago</div></div>${body}</li>\n`,
    );
  const list = (some: Html[]) => markup`<ol class="points">${some}</ol>`;
  const earlier =
    points.length > SHOWN &&
    markup`<details><summary>${points.length - SHOWN} earlier</summary>${list(points.slice(SHOWN))}</details>`;
  const lead = unlisted.length
    ? 'Not every place could be listed, so there may be more snapshots.'
    : snapshots.length
      ? 'Choose a snapshot to see what going back to it would lose. That changes nothing.'
      : 'There are no snapshots.';
  const undelete = startForm(
    { runbook: 'restore-objects', cluster, inputs: { snapshot: 'now', deleted: 'true' } },
    markup`<p>etcd remembers a deletion for 5 to 10 minutes. This saves a snapshot now, shows what can come back, and waits for your approval.</p><label>Namespaces, separated by commas <input type="text" name="set.namespaces" required autocapitalize="off"></label><button>Find what was deleted</button>`,
  );
  return markup`<h2>Snapshots and runs <small class="quiet">(UTC)</small></h2><p>${lead}</p>${findingList(unlisted)}${recorded && recordingForm(cluster, recorded)}
<details><summary>Was something deleted in the last few minutes?</summary>${undelete}</details>
${list(points.slice(0, SHOWN))}${earlier}`;
}
