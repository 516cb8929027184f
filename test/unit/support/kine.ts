import { readFileSync } from 'node:fs';
import sqlite from 'node-sqlite3-wasm';
import { folderWith } from './files.js';

/** A database that is written as kine writes it, with the types of its early releases. It shares no code with the product. */
export class KineFile {
  readonly path = `${folderWith()}/state.db`;
  readonly database = new sqlite.Database(this.path);

  constructor() {
    this.database.exec(`
      PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 0;
      CREATE TABLE kine (id INTEGER PRIMARY KEY AUTOINCREMENT, name INTEGER, created INTEGER, deleted INTEGER,
        create_revision INTEGER, prev_revision INTEGER, lease INTEGER, value BLOB, old_value BLOB);
      CREATE INDEX kine_name_index ON kine (name);
      CREATE UNIQUE INDEX kine_name_prev_revision_uindex ON kine (name, prev_revision)`);
    this.write('compact_rev_key', '');
  }

  /** With no value it deletes. */
  write(name: string, value?: string | Buffer, lease = 0): this {
    const last = this.database.get('SELECT * FROM kine WHERE name = ? ORDER BY id DESC', name);
    const isNew = !last || !!last.deleted;
    const createdAt = isNew ? 0 : last.create_revision || last.id;
    this.database.run('INSERT INTO kine VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)', [
      ...[name, isNew, value === undefined, createdAt, last?.id ?? 0, lease],
      ...[value === undefined ? last!.value : Buffer.from(value), last?.value ?? null],
    ] as never);
    return this;
  }

  sql(text: string): this {
    this.database.exec(text);
    return this;
  }

  checkpoint = () => this.sql('PRAGMA wal_checkpoint(TRUNCATE)');

  /** The two files as they are now. */
  files = () => ({ 'state.db': readFileSync(this.path), 'state.db-wal': readFileSync(`${this.path}-wal`) });
}

export function query(path: string, sql: string) {
  const database = new sqlite.Database(path, { readOnly: true });
  try {
    return database.all(sql);
  } finally {
    database.close();
  }
}
