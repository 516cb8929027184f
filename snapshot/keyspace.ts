import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';
import { storedMembers } from '../core/cluster/members.js';
import { etcdNeeded } from '../core/host/versions.js';
import { Bbolt, DamagedDatabase } from './bbolt.js';
import { readKineKeys } from './kine/read.js';
import { sqliteHeader } from './kine/sqlite.js';
import { MEMORY_PER_KEY, requireRoom } from './memory.js';
import { dig } from './protobuf.js';

interface Options<T> {
  /** Ignore all later revisions. */
  upTo?: number;
  /** @default true */
  digest?: boolean;
  /** Whether the keys have to be in order, as they are for a digest. @default true */
  sorted?: boolean;
  /** Whether to check the structure of the whole file first, for one that has no checksum. */
  checks?: boolean;
  /** Must not keep `value`, whose memory is used again. */
  extract: (key: string, value: Buffer, revision: number) => T;
}

const NOTHING = Buffer.alloc(0);

/** Replays a database's history to find its live keys. Memory grows with their number, not with their size. */
export async function readKeyspace<T>(path: string, options: Options<T>) {
  if (await sqliteHeader(path)) {
    const found = await readKineKeys(path, options.upTo ?? Infinity, options.digest ?? true, options.extract);
    const ofEtcd = { applied: { term: 0, index: 0 }, etcdVersion: undefined, members: [], alarms: [] };
    return { ...ofEtcd, ...found, datastore: 'sqlite' as const };
  }
  const file = await open(path);
  try {
    const database = await Bbolt.open(file);
    if (options.checks) await database.check();
    const found = { ...(await replay(database, options)), ...(await readMetadata(database)) };
    return { ...found, revision: Math.max(found.revision, found.compacted), datastore: 'etcd' as const };
  } finally {
    await file.close();
  }
}

/** An entry of etcd's bucket `key`. The key is given as Latin-1. */
export function readEntry(stamp: Buffer, entry: Buffer) {
  const key = dig(entry, 1)?.toString('latin1');
  // `etcdutl snapshot restore --bump-revision` leaves an empty entry, which only holds its revision.
  if (stamp.length < 17 || (key === undefined && entry.length))
    throw new DamagedDatabase('it has an entry that is not an etcd key');
  return { key, revision: stamp.readUInt32BE(0) * 2 ** 32 + stamp.readUInt32BE(4), isDeletion: stamp.length > 17 };
}

async function replay<T>(
  database: Bbolt,
  { upTo = Infinity, digest: hashes = true, sorted = true, extract }: Options<T>,
) {
  const live = new Map<string, { hash: string; bytes: number; extracted: T }>();
  // An etcd that has taken no write is at revision 1.
  let [revision, memory] = [1, 0];

  const isEtcd = await database.each('key', (stamp, entry) => {
    const { key, revision: main, isDeletion } = readEntry(stamp, entry);
    if (main > upTo) return;
    revision = main;
    if (key === undefined) return;
    const before = live.size;
    if (isDeletion) live.delete(key);
    else
      live.set(key, {
        hash: hashes ? createHash('sha256').update(entry).digest('binary') : '',
        bytes: entry.length,
        extracted: extract(key, dig(entry, 5) ?? NOTHING, main),
      });
    memory += (live.size - before) * (key.length + MEMORY_PER_KEY);
    requireRoom(memory);
  });
  if (!isEtcd) throw new DamagedDatabase('it has no etcd keys');

  let liveBytes = 0;
  const digest = hashes ? createHash('sha256') : undefined;
  // Without an order to give, the same map serves.
  const keys = (sorted || hashes ? new Map() : live) as Map<string, T>;
  for (const key of sorted || hashes ? [...live.keys()].sort() : live.keys()) {
    const entry = live.get(key);
    if (!entry) continue;
    liveBytes += entry.bytes;
    digest?.update(entry.hash, 'binary');
    keys.set(key, entry.extracted);
  }
  return {
    revision,
    /** One value for all live keys, their revisions and their values. Empty unless it was asked for. */
    digest: digest?.digest('hex') ?? '',
    /** Each live key, as a Latin-1 string, with what `extract` made of its value. */
    keys,
    /** The size of the live keys and values, which no compaction can free. */
    liveBytes,
  };
}

export async function readMetadata(database: Bbolt) {
  const [members, alarms] = [[] as string[], new Set<string>()];
  let compacted = 0;
  /** The last raft entry that the file has. etcd 3.4 does not store the term. */
  const applied = { term: 0, index: 0 };
  const versions: { cluster?: string | undefined; storage?: string | undefined } = {};
  await database.each('meta', (name, value) => {
    if (name.toString() === 'storageVersion') versions.storage = versionIn(value);
    if (name.toString() === 'consistent_index' && value.length === 8) applied.index = Number(value.readBigUInt64BE(0));
    if (name.toString() === 'term' && value.length === 8) applied.term = Number(value.readBigUInt64BE(0));
    if (name.toString().endsWith('CompactRev') && value.length >= 8)
      compacted = Math.max(compacted, Number(value.readBigUInt64BE(0)));
  });
  await database.each('cluster', (name, value) => {
    if (name.toString() === 'clusterVersion') versions.cluster = versionIn(value);
  });
  await database.each(
    'members',
    (_, record) => members.length < 100 && members.push(record.toString('utf8', 0, 10_000)),
  );
  // Each key is a protobuf message that ends in the alarm's type.
  await database.each('alarm', (key) => alarms.add(key.at(-1) === 1 ? 'NOSPACE' : 'CORRUPT'));
  // The version that its cluster ran at, such as `3.5.0`, or that of its storage format if that is later.
  const etcdVersion = etcdNeeded(versions.cluster, versions.storage);
  return { compacted, applied, etcdVersion, members: storedMembers(members), alarms: [...alarms] };
}

const versionIn = (value: Buffer) => /^\d+\.\d+\.\d+/.exec(value.toString('latin1', 0, 20))?.[0];
