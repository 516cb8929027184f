// kine's one table. A row is one write of a key, and its id is the revision.
import { rm, writeFile } from 'node:fs/promises';
import { withSqlite, type Sqlite } from './sqlite.js';

/** The row whose `prev_revision` is the compaction point. */
export const COMPACTION = 'compact_rev_key';

export const COLUMNS = ['name', 'created', 'deleted', 'create_revision', 'prev_revision', 'lease', 'value'] as const;

/** The indexes that every release of kine has, under its names. A later one adds its own as it starts. */
const SCHEMA = `
  CREATE TABLE kine (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, created INTEGER, deleted INTEGER, create_revision INTEGER,
    prev_revision INTEGER, lease INTEGER, value BLOB, old_value BLOB
  );
  CREATE INDEX kine_name_index ON kine (name);
  CREATE INDEX kine_name_id_index ON kine (name, id);
  CREATE INDEX kine_id_deleted_index ON kine (id, deleted);
  CREATE INDEX kine_prev_revision_index ON kine (prev_revision);
  CREATE UNIQUE INDEX kine_name_prev_revision_uindex ON kine (name, prev_revision)`;

export interface Row {
  revision: number;
  key: Uint8Array;
  /** The revision of the key's first write. */
  createdAt: number;
  /** kine's lease is its time to live, in seconds. */
  lease: number;
  value: Uint8Array;
  isDeletion?: boolean;
  previous?: { revision: number; value: Uint8Array } | undefined;
}

/** A row that is there already stays. */
export function insert(sqlite: Sqlite, { revision, key, createdAt, lease, value, isDeletion = false, previous }: Row) {
  const isCreation = !isDeletion && createdAt === revision;
  sqlite.run(
    `INSERT INTO kine (id, ${COLUMNS.join()}, old_value) VALUES (?, CAST(? AS TEXT), ?, ?, ?, ?, ?, ?, ?)
     ON CONFLICT (id) DO NOTHING`,
    [
      ...[revision, key, isCreation, isDeletion, isCreation ? 0 : createdAt],
      ...[previous?.revision ?? 0, lease, value, previous?.value ?? null],
    ],
  );
}

/** Writes a new database, in one file with no log. `fill` inserts the rows, and says where they begin and end. */
export async function writeKine<T extends { revision: number; compacted: number }>(
  path: string,
  fill: (sqlite: Sqlite) => Promise<T>,
): Promise<T> {
  await rm(path, { force: true });
  await writeFile(path, '', { mode: 0o600, flag: 'wx' });
  return withSqlite(path, 'write', async (sqlite) => {
    // A file that is not finished is never used. Rows that are cut off at the end leave no bytes behind.
    sqlite.exec(`PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; BEGIN; ${SCHEMA}`);
    const filled = await fill(sqlite);
    const { revision, compacted } = filled;
    sqlite.run('DELETE FROM kine WHERE id > ?', revision);
    // kine takes the highest id for its revision, so this row takes that id unless a key has it.
    const isTaken = (id: number) => sqlite.one('SELECT 1 FROM kine WHERE id = ?', id);
    let id = isTaken(revision) ? 1 : revision;
    while (isTaken(id)) id++;
    const none = Buffer.alloc(0);
    const previous = { revision: compacted, value: none };
    insert(sqlite, { revision: id, key: Buffer.from(COMPACTION), createdAt: id, lease: 0, value: none, previous });
    sqlite.exec(`UPDATE sqlite_sequence SET seq = (SELECT max(id) FROM kine) WHERE name = 'kine'; COMMIT`);
    return filled;
  });
}
