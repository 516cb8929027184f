import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';
import { patchBucket } from './bbolt-write.js';
import { compactionAt } from './etcd-file.js';
import { hashPart } from './sha256.js';

/**
 * The patch that makes a snapshot, or a stopped database, into a snapshot that etcd starts at `revision`, and
 * the `sha256` of the patched file.
 * It records a finished compaction there, so etcd refuses every earlier revision, and no key or value changes.
 * Every release lifts its revision to that of the last compaction: see `restore` in etcd's mvcc/kvstore.go.
 */
export async function bumpRevision(path: string, revision: number) {
  const compaction = compactionAt(revision);
  const file = await open(path);
  // The restore of etcd 3.4 leaves the old members in the database, from where 3.6 would bring them back.
  const { head, end, tail } = await patchBucket(file, 'meta', compaction, ['members']).finally(() => file.close());
  const hash = await hashPart(createHash('sha256').update(head), path, head.length, end);
  const checksum = hash.update(tail).copy().digest();
  return { head, end, tail: Buffer.concat([tail, checksum]), sha256: hash.update(checksum).digest('hex') };
}
