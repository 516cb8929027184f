// SQLite in WebAssembly. It shares no memory with other processes, so only one can have a file open.
import { rmSync } from 'node:fs';
import sqlite from 'node-sqlite3-wasm';

export type Database = sqlite.Database;

export function openDatabase(file: string): Database {
  const db = new sqlite.Database(file);
  db.exec('PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL');
  // The library's lock is a folder, which a real server does not have and a kill would leave behind.
  rmSync(`${file}.lock`, { recursive: true, force: true });
  return db;
}

/** The library gives bytes as plain arrays. */
export function rowsOf<Row>(db: Database, sql: string, values: sqlite.BindValues): Row[] {
  const rows = db.all(sql, values) as Record<string, unknown>[];
  for (const row of rows)
    for (const [name, value] of Object.entries(row))
      if (value instanceof Uint8Array) row[name] = Buffer.from(value.buffer, value.byteOffset, value.length);
  return rows as Row[];
}
