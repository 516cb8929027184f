// When a recorder can go on from what is stored, and when it needs a new base.
import { PER_MILLISECOND } from '../etcd/revision.js';
import { parseDuration } from '../text.js';
import type { Position } from './format.js';

export type Continuity = 'continues' | 'compacted' | 'timeline';

/** `samples` says how the member's keys at the stored revision compare with the stored ones. */
export function continuityOf(
  stored: Position,
  member: Pick<Position, 'revision' | 'time' | 'etcd'>,
  samples: 'same' | 'differ' | 'compacted',
): Continuity {
  if (member.revision < stored.revision || samples === 'differ') return 'timeline';
  if (samples === 'same') return 'continues';
  // A restore that raises the revision looks like a compaction. Either way a new base follows.
  const [before, now] = [stored.etcd, member.etcd];
  const isRaised = member.revision - stored.revision > (Math.abs(member.time - stored.time) + 1000) * PER_MILLISECOND;
  const isRestored = now.clusterId !== before.clusterId || now.marker !== before.marker || now.term < before.term;
  return isRaised || isRestored ? 'timeline' : 'compacted';
}

/** Each bounds one part of a replay's work: the objects to fetch, the changes to apply, and the bytes to read. */
const MAX = { ms: parseDuration('2h'), changes: 1_000_000, bytes: 2 ** 30 };

/** Pruning goes by whole bases, so a short `keep` needs them more often. */
export const baseInterval = (keepMs: number) => Math.min(MAX.ms, keepMs / 4);

export const needsBase = ({ sinceBase: since, time }: Position, keepMs: number) =>
  Math.abs(time - since.time) >= baseInterval(keepMs) ||
  since.changes >= MAX.changes ||
  since.bytes >= Math.max(MAX.bytes, since.baseBytes);
