// What `at:` and `revision:` mean in a recording.
import { Fault } from '../../../core/finding.js';
import type { Source } from '../../../core/host/observation.js';
import type { Range } from '../../../core/recording/format.js';
import { arrivedLate, baseFor, damaged, notRecorded, revisionAt, timelineOf } from '../../../core/recording/points.js';
import { iso, revisionForm, type Span } from '../../../core/recording/spans.js';
import type { PointQuery, SnapshotCopy } from '../../../core/snapshots/copies.js';
import type { Context } from '../../session.js';
import { requireSpans, withRecording, type Recording } from './recording.js';

interface Point {
  timeline: number;
  revision: number;
  time: number;
}

export function findPoint(context: Context, source: Source, query: PointQuery): Promise<SnapshotCopy> {
  context.progress('looking in the recording');
  return withRecording(context, source, async (recording) => {
    const { last } = requireSpans(recording, source);
    if (query.kind === 'at') await recording.awaitStored(query.time, context.signal);
    else if ((query.revision ?? 0) > last) await recording.awaitStored(Date.now(), context.signal);
    const point = await pointOf(recording, requireSpans(recording, source), query).catch((thrown: unknown) => {
      // The point may be in what is damaged.
      const isOutside = thrown instanceof Fault && thrown.findings[0]?.code === 'not-recorded';
      throw isOutside ? new Fault([...thrown.findings, ...recording.lost.map(({ problem }) => problem)]) : thrown;
    });
    return copyOf(recording, point);
  });
}

function copyOf({ chains, spans }: Recording, { timeline, revision, time }: Point): SnapshotCopy {
  // The base is fixed with the point, so that another worker builds the very same file.
  const base = baseFor(chains, timeline, revision)?.id ?? '';
  const place = { kind: 'recording', timeline, revision, base } as const;
  return { name: revisionForm(spans, timeline, revision), place, size: 0, createdAt: iso(time) };
}

async function pointOf(recording: Recording, newest: Span, query: PointQuery): Promise<Point> {
  if (query.kind === 'at') return pointAt(recording, query.time);
  const { revision } = query;
  if (revision === undefined) return newestPoint(recording, newest);
  const timeline = timelineOf(recording.spans, revision, query.timeline);
  const chains = recording.chains.filter((one) => one.timeline === timeline && one.revision <= revision);
  const segments = await recording.segmentsOf(...chains.filter(({ last }) => revision <= last));
  const segment = segments.find(({ after, last }) => after < revision && revision <= last);
  const made = segment && (await recording.readSegment(segment)).changes.find((one) => one.revision === revision);
  // Without its segment it is a base's own revision, or else the build names what is missing.
  return {
    timeline,
    revision,
    time: made ? made.earliest || made.time : (baseFor(chains, timeline, revision)?.time ?? 0),
  };
}

/** An older point never takes its place unasked: how much to lose is the operator's choice. */
function newestPoint({ lost, spans }: Recording, { timeline, last, to }: Span): Point {
  const remedy = `Put it back from a copy. Without it, the newest point is ${revisionForm(spans, timeline, last)}, of ${iso(to)}.`;
  const problems = lost.filter(({ isNewest }) => isNewest).map(({ problem }) => ({ ...problem, remedy }));
  if (problems.length) throw new Fault(problems);
  return { timeline, revision: last, time: to };
}

async function pointAt(recording: Recording, time: number): Promise<Point> {
  const { spans } = recording;
  const span = spans.findLast(({ from, to }) => from <= time && time <= to);
  if (!span) throw notRecorded(iso(time), spans, ({ to }) => to < time);
  const { timeline } = span;
  const found = await lookUp(recording, span, time);
  if (typeof found === 'number') return { timeline, revision: found, time };

  const nearestFrom = async (late: Range, side: (range: Range) => number): Promise<string | undefined> => {
    const edge = side(late);
    if (edge < span.from || edge > span.to) return undefined;
    const there = await lookUp(recording, span, edge);
    if (typeof there !== 'number') return nearestFrom(there, side);
    return `at:${iso(edge)} (${revisionForm(spans, timeline, there)})`;
  };
  const sides = [nearestFrom(found, ({ earliest }) => earliest), nearestFrom(found, (late) => late.time + 1)];
  throw arrivedLate(iso(time), await Promise.all(sides));
}

async function lookUp(recording: Recording, span: Span, time: number): Promise<number | Range> {
  if (time === span.from) return span.first;
  const all = await recording.segmentsOf(...span.chains.filter((one) => one.time < time && time <= one.to));
  // Two recorders may both cover it. The one that was not catching up has the shorter segment.
  const [segment] = all
    .filter(({ from, to }) => from < time && time <= to)
    .sort((a, b) => a.to - a.from - b.to + b.from);
  if (segment) return revisionAt(segment, await recording.readSegment(segment), time);
  const before = all.findLast(({ to }) => to < time);
  const which = before ? `after ${before.name}` : 'at the start of a chain';
  throw new Fault(damaged(`the segment ${which} is missing, and ${iso(time)} is in it`));
}
