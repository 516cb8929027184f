import type { StepState } from '../run/state.js';
import { groupBy, plural, took, unique } from '../text.js';
import type { Report } from './report.js';

export type Timeline = NonNullable<ReturnType<typeof timelineOf>>;

const MAX_LANES = 12;

/** Each `from`, `to` and `at` is a position on the time axis, from 0 to 1. */
export function timelineOf({ steps, outage }: Report, now: string) {
  const spans = steps
    .flatMap(
      (step): Pick<StepState, 'id' | 'node' | 'state' | 'startedAt' | 'endedAt'>[] =>
        step.parts?.map((part) => ({ ...part, id: part.name, node: 'worker' })) ?? [step],
    )
    .flatMap(({ id, node, state, startedAt, endedAt }) =>
      startedAt ? { id, node, state, start: Date.parse(startedAt), end: Date.parse(endedAt ?? now) } : [],
    );
  if (!spans.length) return undefined;

  const times = unique(spans.flatMap(({ start, end }) => [start, end])).sort((a, b) => a - b);
  const { place, isSqueezed } = scaleOf(times);
  const legend = unique(spans.map(({ id }) => id));
  const nodes = unique(spans.map(({ node }) => node ?? 'cluster'));
  const laneOf = (node: string) =>
    nodes.length <= MAX_LANES || nodes.indexOf(node) < MAX_LANES - 1
      ? node
      : plural(nodes.length - MAX_LANES + 1, 'more node');
  const lanes = [...groupBy(spans, ({ node }) => laneOf(node ?? 'cluster'))].map(([name, own]) => ({
    name,
    bars: [...groupBy(own, ({ id, start, state }) => `${id} ${start} ${state}`).values()].map(
      ([{ id, state, start, end }]) => ({
        label: id,
        /** The step's place in the legend. */
        number: legend.indexOf(id) + 1,
        state,
        from: place(start),
        to: place(end),
        took: took(end - start),
      }),
    ),
  }));

  const ticks: { at: number; label: string }[] = [];
  const [origin = 0] = times;
  for (const time of times) {
    const isClear = place(time) - (ticks.at(-1)?.at ?? -1) > 0.1 && (place(time) < 0.9 || time === times.at(-1));
    if (isClear) ticks.push({ at: place(time), label: time === origin ? '0' : `+${took(time - origin)}` });
  }
  const end = outage?.until ? place(Date.parse(outage.until)) : 1;
  return {
    lanes,
    legend,
    ticks,
    /** Whether a long wait is drawn shorter than it was. */
    isSqueezed,
    outage: outage ? { from: place(Date.parse(outage.from)), to: end } : undefined,
  };
}

/** An hour's wait for a person would leave the work no room, so no stretch gets more than all the shorter ones together. */
function scaleOf(times: number[]) {
  const gaps = times.map((time, index) => time - (times[index - 1] ?? time));
  const limit = Math.max(
    60_000,
    gaps.filter((gap) => gap < Math.max(...gaps) / 4).reduce((sum, gap) => sum + gap, 0),
  );
  const total = gaps.reduce((sum, gap) => sum + Math.min(gap, limit), 0) || 1;
  let reached = 0;
  const places = gaps.map((gap) => (reached += Math.min(gap, limit) / total));
  return { place: (time: number) => places[times.indexOf(time)] ?? 0, isSqueezed: gaps.some((gap) => gap > limit) };
}
