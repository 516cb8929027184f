// The keys at one revision, from a base and the changes after it. No etcd runs, so no lease expires on the way.
import { createHash } from 'node:crypto';
import { Fault } from '../../../core/finding.js';
import type { Chain, Change, Segment } from '../../../core/recording/format.js';
import { damaged, segmentsBetween } from '../../../core/recording/points.js';
import { groupBy } from '../../../core/text.js';
import type { Recording } from './recording.js';

interface Replay {
  base: Chain;
  revision: number;
  /** Leaves out the segments that have only leases and events. */
  skipsQuiet?: boolean;
  /** Gets each live key once, and the seconds of their leases. The buffers are parts of a much larger one. */
  take(live: Change[], leases: Record<string, number>): Promise<void> | void;
}

/** It goes from the newest change back, so each key's first appearance is its last, and no earlier value is kept. */
export async function replay(recording: Recording, request: Replay) {
  const { base, revision, skipsQuiet } = request;
  const chains = recording.chains.filter(
    (one) => one.timeline === base.timeline && one.last > base.revision && one.revision < revision,
  );
  const { segments, holes } = segmentsBetween(await recording.segmentsOf(...chains), base.revision, revision);
  if (holes.length) throw new Fault(holes);

  const seen = new Set<string>();
  const isLast = ({ key }: Change) => seen.size !== seen.add(key.toString('latin1')).size;
  const overlaps = new Overlaps(segments);
  const newestFirst = segments.filter(({ isQuiet }) => !(isQuiet && skipsQuiet)).sort((a, b) => b.last - a.last);
  let next = revision;
  for await (const segment of recording.fetchAhead(newestFirst)) {
    const { changes, facts } = await recording.readSegment(segment);
    overlaps.check(segment, changes);
    const unapplied = changes.filter((one) => one.revision <= next && one.revision > base.revision).reverse();
    next = Math.min(next, segment.after);
    await request.take(
      unapplied.filter((one) => isLast(one) && !one.isDeletion),
      facts.leases ?? {},
    );
  }
  const { pieces, base: cluster } = await recording.readBase(base);
  for await (const { changes, facts } of pieces) await request.take(changes.filter(isLast), facts.leases ?? {});
  return cluster;
}

/** Two recorders may have stored the same revisions. Unless they agree, there is no telling which is right. */
class Overlaps {
  private readonly shared = new Set<string>();
  private readonly hashes = new Map<number, { hash: string; name: string }>();

  /** In the order of their first revisions. */
  constructor(segments: Segment[]) {
    let furthest: Segment | undefined;
    for (const segment of segments) {
      if (furthest && segment.after < furthest.last) this.shared.add(furthest.name).add(segment.name);
      if (!furthest || segment.last > furthest.last) furthest = segment;
    }
  }

  check(segment: Segment, changes: Change[]): void {
    if (!this.shared.has(segment.name)) return;
    for (const revision of this.hashes.keys()) if (revision > segment.last) this.hashes.delete(revision);
    for (const transaction of groupBy(changes, ({ revision }) => String(revision)).values()) {
      const [[{ revision }], digest] = [transaction, createHash('sha256')];
      for (const { key, value, isDeletion, lease } of transaction)
        digest.update(`${key.length} ${value.length} ${isDeletion} ${lease} `).update(key).update(value);
      const [hash, other] = [digest.digest('base64'), this.hashes.get(revision)];
      if (other && other.hash !== hash) {
        const message = `${other.name} and ${segment.name} disagree about revision ${revision}`;
        throw new Fault(
          damaged(message, `Two recorders followed different data. Choose a point before that revision.`),
        );
      }
      this.hashes.set(revision, { hash, name: segment.name });
    }
  }
}
