import { error, info, type Finding } from '../finding.js';
import { plural } from '../text.js';
import { describePlace, type SnapshotCopy } from './copies.js';

/**
 * What a delete that names no version would do to an object.
 * - `none`: remove it.
 * - `versioned`: hide it behind a delete marker, while the bucket keeps its bytes.
 * - `locked`: the same, since Object Lock does not refuse a marker, though somebody means the object to stay.
 * - `unknown`: either of the last two, as the keys may not read locks.
 */
export type Protection = 'none' | 'versioned' | 'locked' | 'unknown';

/** Sorts copies by their protections, which are given by place. Files on servers have none. */
export function byProtection<Copy extends SnapshotCopy>(copies: Copy[], protections: Map<string, Protection>) {
  const protectionOf = ({ place }: Copy) => protections.get(describePlace(place)) ?? 'none';
  const having = (...wanted: Protection[]) => copies.filter((copy) => wanted.includes(protectionOf(copy)));
  const findings: Finding[] = [];
  const [locked, unknown] = [having('locked'), having('unknown')];
  if (locked.length) {
    const message = `Object Lock keeps ${plural(locked.length, 'object')} that would otherwise be deleted`;
    const remedy = 'Nothing. A later run deletes each once its lock ends.';
    findings.push(info('snapshots-locked', message, remedy, someOf(locked)));
  }
  if (unknown.length) {
    const message = `the bucket has versioning, and the keys may not read whether Object Lock keeps ${plural(unknown.length, 'object')}, which a delete would hide`;
    const remedy =
      'Allow the keys s3:GetBucketObjectLockConfiguration and, if the bucket has Object Lock, s3:GetObjectRetention and s3:GetObjectLegalHold.';
    findings.push(error('locks-unknown', message, remedy, someOf(unknown)));
  }
  const isVersioned = (copy: Copy) => protectionOf(copy) === 'versioned';
  return { deletable: having('none', 'versioned'), isVersioned, findings };
}

const someOf = (copies: SnapshotCopy[]) => ({ evidence: copies.slice(0, 5).map(({ place }) => describePlace(place)) });
