// Reads kine's table. The file is anybody's, so no column is trusted to have its type.
import assert from 'node:assert';
import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import type { LiveKey } from '../../core/snapshots/objects.js';
import { DamagedDatabase } from '../bbolt.js';
import { MEMORY_PER_KEY, requireRoom } from '../memory.js';
import { paced } from '../paced.js';
import { hashOfValue } from '../sha256.js';
import { withSqlite, type Sqlite } from './sqlite.js';
import { COLUMNS, COMPACTION } from './table.js';

export class NotKine extends DamagedDatabase {}

export const bufferOf = (bytes: Uint8Array | null | undefined) =>
  bytes ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length) : Buffer.alloc(0);

/** A view or a computed column could run for ever, so only stored columns of a real table will do. */
export function requireKine(sqlite: Sqlite): void {
  const tables = sqlite.all<{ name: string }>(`SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0`);
  if (!tables.some(({ name }) => name === 'kine')) throw new NotKine('it has no table "kine"');
  const columns = sqlite.all<{ name: string; type: string; pk: number }>(
    `SELECT name, type, pk FROM pragma_table_xinfo('kine') WHERE NOT hidden`,
  );
  const has = (wanted: string) =>
    columns.some(({ name, type, pk }) => name === wanted && (name !== 'id' || (pk && /^integer$/i.test(type))));
  const lacking = ['id', ...COLUMNS].find((name) => !has(name));
  if (lacking) throw new NotKine(`its table "kine" lacks kine's column "${lacking}"`);
}

/** `path` is a whole database, with no log to merge. */
export function withKine<T>(path: string, use: (sqlite: Sqlite) => Promise<T>): Promise<T> {
  assert(!statSync(`${path}-wal`, { throwIfNoEntry: false })?.size, 'the log must be merged first');
  return withSqlite(path, 'read', (sqlite) => (requireKine(sqlite), use(sqlite)));
}

const requireRevision = (value: unknown) => {
  if (Number.isSafeInteger(value) && Number(value) >= 0) return Number(value);
  throw new DamagedDatabase('it has a revision that is out of range');
};

/** Visits each write up to a revision, oldest first. The key is given as Latin-1. */
export async function eachWrite(
  sqlite: Sqlite,
  upTo: number,
  visit: (key: string, revision: number, isDeletion: boolean) => void,
) {
  let [revision, compacted] = [1, 0];
  const rows = sqlite.each<{ id: unknown; name: Uint8Array | null; deleted: number | null; previous: unknown }>(
    `SELECT id, CAST(name AS BLOB) AS name, deleted != 0 AS deleted, coalesce(prev_revision, 0) AS previous
     FROM kine ORDER BY id`,
  );
  for await (const { id, name, deleted, previous } of paced(rows)) {
    const [key, at] = [bufferOf(name).toString('latin1'), requireRevision(id)];
    if (key === COMPACTION) compacted = Math.max(compacted, requireRevision(previous));
    if (at > upTo) continue;
    revision = at;
    // The other rows are kine's own: its compaction points, and those that fill a gap in the ids.
    if (key.startsWith('/')) visit(key, at, !!deleted);
  }
  return { revision: Math.max(revision, compacted), compacted };
}

export const valueAt = (sqlite: Sqlite, revision: number) =>
  bufferOf(
    sqlite.one<{ value: Uint8Array | null }>('SELECT CAST(value AS BLOB) AS value FROM kine WHERE id = ?', revision)
      ?.value,
  );

/** The revision of each live key. */
export async function liveRevisions(sqlite: Sqlite, upTo = Infinity) {
  const live = new Map<string, number>();
  let memory = 0;
  const range = await eachWrite(sqlite, upTo, (key, revision, isDeletion) => {
    const before = live.size;
    if (isDeletion) live.delete(key);
    else live.set(key, revision);
    memory += (live.size - before) * (key.length + MEMORY_PER_KEY);
    requireRoom(memory);
  });
  return { ...range, live };
}

/** Those keys with all that is stored of them, oldest first. `lease` is in seconds. */
export async function* liveEntries(sqlite: Sqlite, live: Map<string, number>) {
  for await (const [key, id] of paced([...live].sort(([, a], [, b]) => a - b))) {
    const { createdAt = 0, lease = 0 } =
      sqlite.one<{ createdAt: number; lease: number }>(
        `SELECT iif(created, id, CAST(coalesce(create_revision, 0) AS INTEGER)) AS createdAt,
           CAST(coalesce(lease, 0) AS INTEGER) AS lease
         FROM kine WHERE id = ?`,
        id,
      ) ?? {};
    yield { revision: id, key: Buffer.from(key, 'latin1'), createdAt, lease, value: valueAt(sqlite, id) };
  }
}

/** One value for these keys, their revisions and their values' hashes. What kine serves gives the same as its file. */
export function kineDigest(entries: Map<string, Pick<LiveKey, 'revision' | 'hash'>>): string {
  const digest = createHash('sha256');
  for (const key of [...entries.keys()].sort())
    digest.update(`${key.length} ${key} ${entries.get(key)?.revision} ${entries.get(key)?.hash}\n`, 'latin1');
  return digest.digest('hex');
}

type Extract<T> = (key: string, value: Buffer, revision: number) => T;

export const readKineKeys = <T>(path: string, upTo: number, hashes: boolean, extract: Extract<T>) =>
  withKine(path, async (sqlite) => {
    const { live, ...range } = await liveRevisions(sqlite, upTo);
    const [keys, hashed] = [new Map<string, T>(), new Map<string, { revision: number; hash: string }>()];
    let liveBytes = 0;
    for await (const key of paced([...live.keys()].sort())) {
      const revision = live.get(key) ?? 0;
      const value = valueAt(sqlite, revision);
      liveBytes += key.length + value.length;
      if (hashes) hashed.set(key, { revision, hash: hashOfValue(value) });
      keys.set(key, extract(key, value, revision));
    }
    return { ...range, keys, liveBytes, digest: hashes ? kineDigest(hashed) : '' };
  });
