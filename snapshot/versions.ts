import { readSync } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { Bbolt, DamagedDatabase } from './bbolt.js';
import { MAX_KEY_MEMORY, readEntry, readMetadata } from './keyspace.js';
import { dig } from './protobuf.js';

/** One write of a key, and where the file has its entry. */
export interface Version {
  revision: number;
  position: number;
  /** 0 for a deletion. */
  length: number;
}

const MEMORY_PER_VERSION = 200;

/** Finds every write, oldest first, that an etcd database still has of the keys that `keeps` takes. It keeps no value. */
export async function indexVersions(file: FileHandle, keeps: (key: string) => boolean) {
  const database = await Bbolt.open(file);
  const versions = new Map<string, Version[]>();
  let [last, memory] = [1, 0];
  const isEtcd = await database.each('key', (stamp, entry, position) => {
    const { key, revision, isDeletion } = readEntry(stamp, entry);
    last = revision;
    if (key === undefined || !keeps(key)) return;
    const version = { revision, position, length: isDeletion ? 0 : entry.length };
    if (!versions.get(key)?.push(version)) versions.set(key, [version]);
    memory += key.length + MEMORY_PER_VERSION;
    if (memory > MAX_KEY_MEMORY) throw new DamagedDatabase('it has more keys than requorum can hold');
  });
  if (!isEtcd) throw new DamagedDatabase('it has no etcd keys');
  const { compacted } = await readMetadata(database);
  return { versions, compacted, revision: Math.max(last, compacted) };
}

export function readValue(file: FileHandle, { position, length }: Version): Buffer {
  const entry = Buffer.allocUnsafe(length);
  if (readSync(file.fd, entry, 0, length, position) < length)
    throw new DamagedDatabase('it has shrunk while it was read');
  return dig(entry, 5) ?? Buffer.alloc(0);
}
