import { rm, stat } from 'node:fs/promises';
import type { Content } from '../core/snapshots/content.js';
import type { ErrorCode } from '../core/finding-codes.js';
import { error, Fault, UsageFault, type Finding } from '../core/finding.js';
import { DamagedDatabase } from './bbolt.js';
import { readContent, type Hashing } from './content.js';
import { proveKine } from './kine/prove.js';
import { NotKine } from './kine/read.js';
import { sqliteHeader } from './kine/sqlite.js';
import { sha256Of } from './sha256.js';
import { COPY_AGAIN, unpack } from './unpack.js';
import { verifyChecksum } from './verify-checksum.js';

interface Unpacked {
  path: string;
  sha256: string;
  bytes: number;
  checksum: Reading['checksum'];
  doubts?: Finding[] | undefined;
}

export type SnapshotContent = Content & Unpacked;

/** All that could be learnt of a file, sound or not. */
export interface Reading<T = SnapshotContent> {
  /** `none` is for an SQLite database that requorum did not save, which has no checksum to miss. */
  checksum: 'ok' | 'mismatch' | 'missing' | 'none' | 'unchecked';
  content?: T;
  /** Why it cannot be restored. The first is the cause. */
  problems: Finding[];
}

/** Reads as much of a file as can be read. What has to be unpacked, or merged with its `-wal`, goes to `unpackTo`. */
export const readSnapshot = (file: string, name: string, unpackTo: string, hashing: Hashing): Promise<Reading> =>
  readSnapshotWith(file, name, unpackTo, async (path, proven) => ({
    ...(await readContent(path, hashing)),
    ...(await proven),
  }));

/** Unpacks a file and checks its checksum, and meanwhile has `read` make the content of it. */
export async function readSnapshotWith<T>(
  file: string,
  name: string,
  unpackTo: string,
  read: (path: string, proven: Promise<Unpacked>) => Promise<T>,
) {
  const reading: Reading<T> = { checksum: 'unchecked', problems: [] };
  let [subject, kind] = [name, 'etcd'];
  const unusable = (code: ErrorCode, why: string) =>
    reading.problems.push(error(code, `${subject} ${why}`, COPY_AGAIN));
  try {
    const path = await unpack(file, name, unpackTo);
    if (path !== file) subject = `the snapshot in ${name}`;
    const { size: bytes } = await stat(path);

    const sqlite = await sqliteHeader(path);
    if (sqlite) kind = 'SQLite';

    const prove = async () => {
      // A copy of ours that has been put to use may still end in its old checksum.
      const sums = bytes % 512 === 32 && !sqlite?.usesLog ? await verifyChecksum(path, bytes) : undefined;
      reading.checksum = sums ? (sums.intact ? 'ok' : 'mismatch') : sqlite ? 'none' : 'missing';
      if (reading.checksum === 'missing')
        unusable(
          'snapshot-incomplete',
          `is cut off, or is not a snapshot: its ${bytes} bytes do not end in a checksum`,
        );
      if (reading.checksum === 'mismatch')
        unusable('snapshot-corrupt', 'is corrupt: its content does not match its checksum');
      const found: Unpacked = { path, bytes, sha256: sums?.sha256 ?? '', checksum: reading.checksum };
      if (sqlite) Object.assign(found, await proveKine(path, sqlite, subject, unpackTo));
      if (sqlite && !sums)
        Object.assign(found, { bytes: (await stat(found.path)).size, sha256: await sha256Of(found.path) });
      return found;
    };
    const proven = prove();
    // etcd's file can be read while it is hashed. SQLite's may first be merged with its log, into another.
    const content = read(sqlite ? (await proven).path : path, proven);
    await Promise.allSettled([proven, content]);
    await proven;
    reading.content = await content;
  } catch (thrown) {
    if (thrown instanceof UsageFault) throw thrown;
    if (thrown instanceof Fault) reading.problems.push(...thrown.findings);
    else if (thrown instanceof NotKine) {
      const message = `${subject} is an SQLite database, but not that of K3s: ${thrown.message}`;
      reading.problems.push(error('snapshot-format', message, "Give the server's server/db/state.db."));
    } else if (thrown instanceof DamagedDatabase)
      unusable('snapshot-corrupt', `is not a sound ${kind} database: ${thrown.message}`);
    else throw thrown;
  } finally {
    if (unpackTo) await rm(`${unpackTo}-wal`, { force: true });
  }
  return reading;
}

/** Proves that a file is a whole snapshot, and reads it. */
export async function inspectSnapshot(file: string, name: string, unpackTo: string): Promise<SnapshotContent> {
  const { content, problems } = await readSnapshot(file, name, unpackTo, 'digest');
  if (problems.length || !content) throw new Fault(problems.slice(0, 1));
  return content;
}
