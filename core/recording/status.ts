// How a recording stands, by its store alone.
import { error, warning, type Finding } from '../finding.js';
import { quoted } from '../run/command.js';
import { formatDuration, parseDuration, plural } from '../text.js';
import { baseInterval } from './continuity.js';
import type { Chain } from './format.js';
import { expiredChains, gapsOf, inOrder, iso, spansOf, type Gap } from './spans.js';

/** A recorder stores something every two seconds, even if nothing has changed. This allows for a lost server. */
const BEHIND_MS = 60_000;

/** A recorder that has stored something within this time is taken to be about to store more. */
export const FRESH_MS = 10_000;

export const WHY_GAP: Record<Gap['reason'], string> = {
  compacted: 'etcd had compacted those changes before the recorder came back',
  unreadable: 'the recorder could not read what it had stored, as after a change of the key',
  missing: 'objects are missing from the store',
  restored: 'the cluster was down or no recorder ran, and it was restored in that time',
};

export interface RecordingStatus {
  /** `unknown` if the store could not be read. */
  state: 'recording' | 'behind' | 'stopped' | 'unknown';
  /** The first and the last time that can be restored. */
  from: string | null;
  to: string | null;
  lagSeconds: number | null;
  gaps: { from: string; to: string; reason: Gap['reason'] }[];
  spans: { timeline: number; from: string; to: string; fromRevision: number; toRevision: number }[];
  findings: Finding[];
}

export const unknownStatus = (findings: Finding[]): RecordingStatus => ({
  ...{ state: 'unknown', from: null, to: null, lagSeconds: null },
  ...{ gaps: [], spans: [], findings },
});

/** A recorder whose bases or pruning keep failing still stores every change. */
function overdue(chains: Chain[], keepMs: number, now: number): string[] {
  const slack = baseInterval(keepMs) + parseDuration('1h');
  const age = now - (inOrder(chains).findLast(({ hasBase }) => hasBase)?.time ?? now);
  const { expired } = expiredChains(chains, keepMs + 2 * slack, now);
  return [
    age > baseInterval(keepMs) + slack
      ? `the recording's newest base is ${formatDuration(age)} old, so a point takes long to build`
      : [],
    expired.length ? 'the recording is not being pruned, so its store keeps growing' : [],
  ].flat();
}

/** `label` is what commands call the cluster. */
export function statusOf(chains: Chain[], keepMs: number, label: string, now: number): RecordingStatus {
  const spans = spansOf(chains);
  const [oldest, newest] = [spans[0], spans.at(-1)];
  const lag = newest && Math.max(0, now - newest.to);
  const isStopped = !newest || newest.chains.some(({ wasStopped, to }) => wasStopped && to >= newest.to);
  const state = isStopped ? 'stopped' : (lag ?? 0) > BEHIND_MS ? 'behind' : 'recording';
  const gaps = gapsOf(spans).map(({ from, to, reason }) => ({ from: iso(from), to: iso(to), reason }));
  const command = (name: string) => `requorum recording ${name} -c ${quoted(label)}`;
  const since = newest ? `no change has been stored for ${formatDuration(lag ?? 0)}` : 'nothing has been recorded';
  const findings = [
    state === 'stopped' &&
      error('recording-stopped', `the recording does not run, and ${since}`, `Run: ${command('start')}`),
    state === 'behind' &&
      error(
        'recording-behind',
        `the recording is behind: ${since}`,
        `Check that a worker runs. To see why: ${command('status')}`,
      ),
    ...(state === 'recording' ? overdue(chains, keepMs, now) : []).map((message) =>
      warning('recording-upkeep', message, `To see why: ${command('status')}`),
    ),
    gaps.length > 0 &&
      warning(
        'recording-gap',
        `the recording has ${plural(gaps.length, 'gap')}, whose times cannot be restored`,
        'Keep a worker running: etcd forgets a change after 5 to 10 minutes.',
        { evidence: gaps.slice(-5).map(({ from, to, reason }) => `${from} to ${to}: ${WHY_GAP[reason]}`) },
      ),
  ];
  return {
    state,
    from: oldest ? iso(oldest.from) : null,
    to: newest ? iso(newest.to) : null,
    lagSeconds: lag === undefined ? null : Math.round(lag / 100) / 10,
    gaps,
    spans: spans.map(({ timeline, from, to, first, last }) => {
      return { timeline, from: iso(from), to: iso(to), fromRevision: first, toRevision: last };
    }),
    findings: findings.filter((found) => typeof found === 'object'),
  };
}
