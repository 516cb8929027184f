import { error, info, type Finding } from '../../core/finding.js';
import { inLanes } from '../../core/lanes.js';
import { describePlace, type SnapshotCopy } from '../../core/snapshots/copies.js';
import { plural } from '../../core/text.js';
import type { Protection } from '../../remote/s3-locks.js';
import type { ReachedCluster } from '../observe/observe.js';
import type { Context } from '../session.js';
import { s3Settings, withS3 } from './bucket.js';

/** Sorts copies by what the bucket would make of their deletion. Files on servers are under `none`. */
export async function byProtection<Copy extends SnapshotCopy>(
  { session, signal }: Context,
  { cluster, servers }: ReachedCluster,
  copies: Copy[],
) {
  const found = new Map<Copy, Protection>();
  if (copies.some(({ place }) => place.kind === 's3'))
    await withS3(await s3Settings(session, cluster, servers), (s3) =>
      inLanes(copies, 16, async (copy) => {
        signal.throwIfAborted();
        if (copy.place.kind === 's3') found.set(copy, await s3.protection(copy.place.bucket, copy.place.key));
      }),
    );
  const having = (...wanted: Protection[]) => copies.filter((copy) => wanted.includes(found.get(copy) ?? 'none'));
  return {
    deletable: having('none', 'versioned'),
    isVersioned: (copy: Copy) => found.get(copy) === 'versioned',
    findings: [...stayLocked(having('locked')), ...locksUnknown(having('unknown'))],
  };
}

const someOf = (copies: SnapshotCopy[]) => ({ evidence: copies.slice(0, 5).map(({ place }) => describePlace(place)) });

function stayLocked(copies: SnapshotCopy[]): Finding[] {
  if (!copies.length) return [];
  const message = `Object Lock keeps ${plural(copies.length, 'object')} that would otherwise be deleted`;
  return [info('snapshots-locked', message, 'Nothing. A later run deletes each once its lock ends.', someOf(copies))];
}

function locksUnknown(copies: SnapshotCopy[]): Finding[] {
  if (!copies.length) return [];
  const message = `the bucket has versioning, and the keys may not read whether Object Lock keeps ${plural(copies.length, 'object')}, which a delete would hide`;
  const remedy =
    'Allow the keys s3:GetBucketObjectLockConfiguration and, if the bucket has Object Lock, s3:GetObjectRetention and s3:GetObjectLegalHold.';
  return [error('locks-unknown', message, remedy, someOf(copies))];
}
