// The damage that a store's listing shows, with no segment read.
import type { Finding } from '../finding.js';
import type { Chain, Segment } from './format.js';
import { damaged } from './points.js';
import { inOrder, type Span } from './spans.js';

/** Why a chain cannot be restored from. `isNewest` if it may reach further than all that can. */
export interface Lost {
  problem: Finding;
  isNewest: boolean;
}

/** What lies before the first base is being pruned. */
const kept = (chains: Chain[]) => {
  const ordered = inOrder(chains);
  const first = ordered.findIndex(({ hasBase }) => hasBase);
  return ordered.slice(Math.max(0, first));
};

/** `unreadable` are the ids of the chains that have no sound record. */
export function lostChains(chains: Chain[], spans: Span[], unreadable: string[]): Lost[] {
  const newest = spans.at(-1);
  const newestBase = newest?.chains.findLast(({ hasBase }) => hasBase)?.id ?? '';
  const inSpans = new Set(spans.flatMap((span) => span.chains));
  const orphans = kept(chains).filter((one) => !inSpans.has(one) && (one.last > one.revision || one.to > one.time));
  return [
    // An id begins with its time, to the second.
    ...unreadable.map((id) => ({
      problem: damaged(`${id}.json is missing, cut off or altered`),
      isNewest: id.slice(0, 15) >= newestBase.slice(0, 15),
    })),
    ...orphans.map(({ id, reason, revision, timeline, last }) => ({
      problem: damaged(
        reason === 'continues'
          ? `the segments up to revision ${revision}, which ${id} follows, are missing`
          : `the base ${id}.base is missing`,
      ),
      isNewest: !newest || timeline > newest.timeline || (timeline === newest.timeline && last > newest.last),
    })),
  ];
}

/** `listed` has the segments of some of the chains, by their ids. */
export const missingSegments = (chains: Chain[], listed: Map<string, Segment[]>): Finding[] =>
  kept(chains).flatMap(({ id }) => {
    const next = listed.get(id)?.find(({ number }, at) => number !== at + 1);
    return next ? damaged(`the segment before ${next.name} is missing`) : [];
  });
