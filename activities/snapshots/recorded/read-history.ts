// The changes that a recording has in a stretch of time.
import { error, finalFault, UsageFault, warning, type Finding } from '../../../core/finding.js';
import type { Source } from '../../../core/host/observation.js';
import type { Change, Segment } from '../../../core/recording/format.js';
import { Deletions, isNoise, type HistoryEntry } from '../../../core/recording/history.js';
import { segmentsBetween } from '../../../core/recording/points.js';
import { gapsOf, iso, revisionForm, type Span } from '../../../core/recording/spans.js';
import { WHY_GAP } from '../../../core/recording/status.js';
import { keyText, objectOf } from '../../../core/snapshots/objects.js';
import { groupBy, parseDuration } from '../../../core/text.js';
import { isMarkedForDeletion } from '../../../snapshot/protobuf.js';
import type { Context } from '../../session.js';
import { requireSpans, withRecording, type Recording } from './recording.js';
import { Versions } from './versions.js';

interface HistoryQuery {
  /** By default, the last hour that was recorded. */
  since?: number | undefined;
  until?: number | undefined;
  /** Takes a key as Latin-1. */
  wants: (key: string) => boolean;
  /** Whether leases and events are wanted, as when one is asked for by name. */
  wantsNoise?: boolean;
  /** Whether to say what has changed between the versions. */
  withFields?: boolean;
}

const HOUR_MS = parseDuration('1h');
const MAX_CHANGES = 200_000;

export function readHistory(context: Context, source: Source, query: HistoryQuery) {
  return withRecording(context, source, async (recording) => {
    requireSpans(recording, source);
    await recording.awaitStored(Math.min(query.until ?? Infinity, Date.now()), context.signal);
    const until = Math.min(query.until ?? Infinity, requireSpans(recording, source).to);
    const since = query.since ?? until - HOUR_MS;
    const reading: Reading = { ...query, since, until, context, source, recording, changes: [], findings: [] };
    for (const span of recording.spans) if (span.from <= until && span.to >= since) await readSpan(reading, span);
    const findings = [...groupBy(reading.findings, ({ message }) => message).values()].map(([first]) => first);
    const from = Math.max(since, recording.spans[0]?.from ?? 0);
    return {
      from: iso(from),
      to: iso(until),
      changes: reading.changes,
      findings: [...findings, ...unrecorded(reading)],
    };
  });
}

interface Reading extends HistoryQuery {
  since: number;
  until: number;
  context: Context;
  source: Source;
  recording: Recording;
  changes: HistoryEntry[];
  findings: Finding[];
}

function unrecorded({ recording: { spans }, since, until }: Reading): Finding[] {
  const [from = 0, to = 0] = [spans[0]?.from, spans.at(-1)?.to];
  if (until < from || since > to)
    return [error('not-recorded', 'that time is outside the recording', `It reaches from ${iso(from)} to ${iso(to)}.`)];
  return spans.flatMap(({ from: end }, at) => {
    const start = spans[at - 1]?.to ?? end;
    if (start >= end || start > until || end < since) return [];
    const gap = gapsOf(spans).find((one) => one.from === start);
    const why = gap ? WHY_GAP[gap.reason] : 'the cluster was restored in that time';
    const remedy = `To see their sum: requorum snapshots diff at:${iso(start)} at:${iso(end)} -c CLUSTER`;
    return warning('recording-gap', `the changes from ${iso(start)} to ${iso(end)} are not known: ${why}`, remedy);
  });
}

/** A deletion that ends within the time may have begun before it, so the hour before is read too. */
async function* changesOf({ recording, since, until, wantsNoise, findings }: Reading, span: Span) {
  const covers = (from: number, to: number) => from <= until && to >= since - HOUR_MS;
  const chains = span.chains.filter(({ time, to }) => covers(time, to));
  const note = (thrown: unknown, to: number): undefined => {
    const fault = finalFault(thrown);
    if (to >= since) findings.push(...fault.findings);
  };
  for (const chain of chains) await recording.keyOf(chain).catch((thrown: unknown) => note(thrown, chain.to));

  const all = (await recording.segmentsOf(...chains)).filter(({ from, to }) => covers(from, to));
  const ends = (some: Segment[]): [number, number] => [
    some.reduce((least, { after }) => Math.min(least, after), Infinity),
    some.reduce((most, { last }) => Math.max(most, last), 0),
  ];
  findings.push(...segmentsBetween(all, ...ends(all.filter(({ to }) => to >= since))).holes);
  const wanted = segmentsBetween(all, ...ends(all)).segments.filter(({ isQuiet }) => wantsNoise || !isQuiet);
  let reached = span.first;
  for await (const segment of recording.fetchAhead(wanted)) {
    const content = await recording.readSegment(segment).catch((thrown: unknown) => note(thrown, segment.to));
    const fresh = content?.changes.filter((one) => one.revision > reached && (one.earliest || one.time) <= until) ?? [];
    reached = fresh.at(-1)?.revision ?? reached;
    yield* fresh;
  }
}

const typeOf = ({ isDeletion, version }: Change) => (isDeletion ? 'deleted' : version === 1 ? 'created' : 'changed');

async function readSpan(reading: Reading, span: Span): Promise<void> {
  const { context, source, recording, since, wants, wantsNoise, changes } = reading;
  const deletions = new Deletions();
  const versions = reading.withFields ? new Versions(context, source, recording, span, reading) : undefined;
  for await (const change of changesOf(reading, span)) {
    const [key, { revision, time, earliest }] = [change.key.toString('latin1'), change];
    if (!wantsNoise && isNoise(key)) continue;
    const object = objectOf(keyText(key));
    const state = change.isDeletion ? 'deleted' : isMarkedForDeletion(change.value) ? 'marked' : 'live';
    const began = deletions.note(object, revision, state);
    versions?.notice(change);
    if (time < since || !wants(key)) continue;
    changes.push({
      ...{ time: iso(time), earliest: earliest ? iso(earliest) : null, revision, type: typeOf(change), ...object },
      before: revisionForm(recording.spans, span.timeline, began - 1),
      ...(state === 'marked' && { beginsDeletion: true }),
      ...(await versions?.compare(change)),
    });
    if (changes.length > MAX_CHANGES) {
      const remedy = 'Narrow it with --since, --until, --namespace or --kind.';
      throw UsageFault.of('invalid-input', `more than ${MAX_CHANGES} changes were made in that time`, remedy);
    }
  }
}
