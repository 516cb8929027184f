// What can be restored from a recording's chains, and what can be pruned.
import { parseDuration } from '../text.js';
import { baseInterval } from './continuity.js';
import type { Chain } from './format.js';

/** An unbroken stretch of one timeline, from a base on. */
export interface Span {
  timeline: number;
  reason: Chain['reason'];
  first: number;
  last: number;
  from: number;
  to: number;
  chains: Chain[];
}

/** By revision and not by time, since a clock can be set back. */
export const inOrder = (chains: Chain[]) =>
  chains.toSorted((a, b) => a.timeline - b.timeline || a.revision - b.revision || a.time - b.time);

export function spansOf(chains: Chain[]): Span[] {
  const spans: Span[] = [];
  for (const chain of inOrder(chains)) {
    const { timeline, reason, revision, time, last, to } = chain;
    const span = spans.at(-1);
    // What is a gap to one recorder may be none to a second.
    if (span?.timeline === timeline && revision <= span.last && (reason === 'continues' || time <= span.to)) {
      span.chains.push(chain);
      if (last > span.last || (last === span.last && to > span.to)) Object.assign(span, { last, to });
    } else if (chain.hasBase) spans.push({ timeline, reason, first: revision, last, from: time, to, chains: [chain] });
  }
  return spans;
}

export interface Gap {
  from: number;
  to: number;
  reason: 'compacted' | 'unreadable' | 'missing' | 'restored';
}

/** A restore takes less. For longer than this, the cluster may have served with no recorder running. */
const RESTORE_MS = parseDuration('10m');

/** The gap between the last change that was stored and a chain that begins for `reason`, if that is one. */
export function gapBetween(from: number, to: number, reason: Chain['reason']): Gap | undefined {
  if (reason === 'first' || from >= to) return undefined;
  if (reason === 'timeline') return to - from > RESTORE_MS ? { from, to, reason: 'restored' } : undefined;
  return { from, to, reason: reason === 'continues' ? 'missing' : reason };
}

export const gapsOf = (spans: Span[]): Gap[] =>
  spans.flatMap(({ reason, from: to }, at) => gapBetween(spans[at - 1]?.to ?? to, to, reason) ?? []);

/**
 * The base that the oldest time to be kept needs, and the chains that end before it. The chains that stay also have to
 * add up to `keepMs`, so that neither a jump of the clock nor a week of silence deletes everything.
 */
export function expiredChains(chains: Chain[], keepMs: number, now: number) {
  const ordered = inOrder(chains);
  let recorded = 0;
  const base = ordered.findLast(({ hasBase, time, to }) => {
    recorded += Math.min(to - time, 2 * baseInterval(keepMs));
    return hasBase && time <= now - keepMs && recorded >= keepMs;
  });
  const expired = base ? ordered.slice(0, ordered.indexOf(base)).filter(({ to }) => to <= base.time) : [];
  // Of two recorders, the other one's chain may reach beyond the base, and be the only way on from there.
  return {
    base,
    expired: expired.filter(({ timeline, last }) => timeline !== base?.timeline || last <= base.revision),
  };
}

/** A restore by hand uses revision numbers again. The timeline is named only where it has to be. */
export function revisionForm(spans: Span[], timeline: number, revision: number): string {
  const isShared = spans.some((one) => one.timeline !== timeline && one.first <= revision && revision <= one.last);
  return `revision:${revision}${isShared ? `@${timeline}` : ''}`;
}

export const iso = (time: number) => new Date(time).toISOString();
