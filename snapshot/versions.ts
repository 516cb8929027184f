import { readSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { Bbolt, DamagedDatabase } from './bbolt.js';
import { readEntry, readMetadata } from './keyspace.js';
import { eachWrite, valueAt, withKine } from './kine/read.js';
import { sqliteHeader } from './kine/sqlite.js';
import { requireRoom } from './memory.js';
import { dig } from './protobuf.js';

/** One write of a key, and where an etcd database has its entry. */
export interface Version {
  revision: number;
  position: number;
  /** 0 for a deletion. */
  length: number;
}

export interface Index {
  versions: Map<string, Version[]>;
  compacted: number;
  revision: number;
  read(this: void, version: Version): Buffer;
}

const MEMORY_PER_VERSION = 200;

/** Finds every write, oldest first, that a database still has of the keys that `keeps` takes. It keeps no value. */
export async function withVersions<T>(
  path: string,
  keeps: (key: string) => boolean,
  use: (index: Index) => Promise<T>,
) {
  const versions = new Map<string, Version[]>();
  let memory = 0;
  const add = (key: string, version: Version) => {
    if (!keeps(key)) return;
    if (!versions.get(key)?.push(version)) versions.set(key, [version]);
    requireRoom((memory += key.length + MEMORY_PER_VERSION));
  };

  if (await sqliteHeader(path))
    return withKine(path, async (sqlite) => {
      const range = await eachWrite(sqlite, Infinity, (key, revision, isDeletion) =>
        add(key, { revision, position: 0, length: isDeletion ? 0 : 1 }),
      );
      return use({ ...range, versions, read: ({ revision }) => valueAt(sqlite, revision) });
    });

  const file = await open(path);
  try {
    const database = await Bbolt.open(file);
    let last = 1;
    const isEtcd = await database.each('key', (stamp, entry, position) => {
      const { key, revision, isDeletion } = readEntry(stamp, entry);
      last = revision;
      if (key !== undefined) add(key, { revision, position, length: isDeletion ? 0 : entry.length });
    });
    if (!isEtcd) throw new DamagedDatabase('it has no etcd keys');
    const { compacted } = await readMetadata(database);
    const read = (version: Version) => readValue(file.fd, version);
    return await use({ versions, compacted, revision: Math.max(last, compacted), read });
  } finally {
    await file.close();
  }
}

function readValue(file: number, { position, length }: Version): Buffer {
  const entry = Buffer.allocUnsafe(length);
  if (readSync(file, entry, 0, length, position) < length) throw new DamagedDatabase('it has shrunk while it was read');
  return dig(entry, 5) ?? Buffer.alloc(0);
}
