// From a time or a revision to the base and the segments that build it.
import { error, Fault, type Finding } from '../finding.js';
import { inWords, unique } from '../text.js';
import type { Chain, Change, Facts, Range, Segment } from './format.js';
import { gapsOf, inOrder, iso, revisionForm, type Span } from './spans.js';
import { WHY_GAP } from './status.js';

export const damaged = (message: string, remedy = 'Put the object back from a copy, or choose a point before it.') =>
  error('recording-damaged', message, remedy);

/** The revision at a time that the segment covers, or else the range of a late change that may have been made by then. */
export function revisionAt({ after }: Segment, { facts, changes }: { facts: Facts; changes: Change[] }, time: number) {
  const isUnsure = (one: Range) => one.earliest && one.earliest < time && time <= one.time;
  const unsure: Range | undefined = [facts.late ?? [], changes].flat().find(isUnsure);
  return unsure ?? changes.findLast((one) => one.time <= time)?.revision ?? after;
}

export const baseFor = (chains: Chain[], timeline: number, revision: number) =>
  inOrder(chains).findLast((one) => one.hasBase && one.timeline === timeline && one.revision <= revision);

/** The segments with the revisions after `after`, up to `last`, in order. Each hole among them is named. */
export function segmentsBetween(all: Segment[], after: number, last: number) {
  const segments = all
    .filter((one) => one.last > Math.max(after, one.after) && one.after < last)
    .sort((a, b) => a.after - b.after);
  const holes: Finding[] = [];
  let reached = after;
  for (const next of [...segments, undefined]) {
    if ((next?.after ?? last) > reached) holes.push(missingAfter(all, reached, next?.after ?? last, next));
    reached = Math.max(reached, next?.last ?? 0);
  }
  return { segments, holes };
}

function missingAfter(all: Segment[], reached: number, until: number, next: Segment | undefined): Finding {
  const before = all.findLast(({ last }) => last === reached);
  const where = before ? `after ${before.name}` : next ? `before ${next.name}` : 'at the start of a chain';
  return damaged(
    `the segment ${where} is missing, with revisions ${reached + 1} to ${until}`,
    `Put it back from a copy, or choose revision:${reached} or a time before that.`,
  );
}

const edge = (spans: Span[], span: Span, side: 'from' | 'to') =>
  `at:${iso(span[side])} (${revisionForm(spans, span.timeline, side === 'to' ? span.last : span.first)})`;

/** `isBefore` says whether a span lies before the point that was asked for. */
export function notRecorded(asked: string, spans: Span[], isBefore: (span: Span) => boolean): Fault {
  const earlier = spans.findLast(isBefore);
  const later = spans.find((span) => !isBefore(span));
  const gap = earlier && gapsOf(spans).find(({ from }) => from === earlier.to);
  const where = !earlier
    ? 'before the recording begins'
    : !later
      ? 'after the last change that is stored'
      : gap
        ? `in a gap of the recording: ${WHY_GAP[gap.reason]}`
        : 'between two timelines, when the cluster was down, being restored or not recorded';
  const nearest = [earlier && edge(spans, earlier, 'to'), later && edge(spans, later, 'from')];
  return Fault.of('not-recorded', `${asked} is ${where}`, nearestOf(nearest));
}

const nearestOf = (forms: (string | undefined)[]) =>
  `The nearest that can be restored: ${forms.filter(Boolean).join(', or ')}.`;

export function arrivedLate(asked: string, nearest: (string | undefined)[]): Fault {
  const message = `${asked} is among changes that reached the recorder late, so it is not known which had been made by then`;
  const remedy = `${nearestOf(nearest)} Every revision between them can be restored too: "requorum history" lists them.`;
  return Fault.of('not-recorded', message, remedy);
}

/** The timeline that a revision is meant in. */
export function timelineOf(spans: Span[], revision: number, given: number | undefined): number {
  const among = spans.filter(({ timeline }) => timeline === (given ?? timeline));
  const holding = among.filter(({ first, last }) => first <= revision && revision <= last);
  const [only, ...others] = unique(holding.map(({ timeline }) => timeline));
  if (only !== undefined && !others.length) return only;
  if (holding.length) {
    const evidence = holding.map(({ timeline, from, to }) => `timeline ${timeline}: ${iso(from)} to ${iso(to)}`);
    const remedy = `Say which: ${holding.map(({ timeline }) => `revision:${revision}@${timeline}`).join(' or ')}.`;
    const message = `several timelines have revision ${revision}, since a restore has used its number again`;
    throw Fault.of('snapshot-ambiguous', message, remedy, { evidence });
  }
  if (among.length) throw notRecorded(`revision ${revision}`, among, ({ last }) => last < revision);
  const known = inWords(unique(spans.map(({ timeline }) => String(timeline))));
  throw Fault.of('not-recorded', `the recording has no timeline ${given}`, `It has ${known}.`);
}
