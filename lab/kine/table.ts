// kine's one table. Every write is a new row, and a row's id is its revision.
import { writeFileSync } from 'node:fs';
import { openDatabase, rowsOf, type Database } from './database.js';

export interface Row {
  id: number;
  name: Buffer;
  created: number;
  deleted: number;
  create_revision: number;
  prev_revision: number;
  lease: number;
  value: Buffer | null;
  old_value?: Buffer | null;
}

/** One key, or with `end` all from it up to that. As in kine, an `end` of one zero byte means nothing special. */
export interface Span {
  key: Buffer;
  end?: Buffer;
}

export const COMPACT_ROW = 'compact_rev_key';

const COLUMNS = {
  id: 'INTEGER PRIMARY KEY AUTOINCREMENT',
  name: 'TEXT',
  created: 'INTEGER',
  deleted: 'INTEGER',
  create_revision: 'INTEGER',
  prev_revision: 'INTEGER',
  lease: 'INTEGER',
  value: 'BLOB',
  old_value: 'BLOB',
};
const INDEXES = {
  kine_name_index: '(name)',
  kine_name_id_index: '(name,id)',
  kine_id_deleted_index: '(id,deleted)',
  kine_prev_revision_index: '(prev_revision)',
  kine_name_prev_revision_uindex: '(name, prev_revision)',
  kine_id_compact_rev_key_with_prev_revision_index: `(id, name, prev_revision) WHERE name != '${COMPACT_ROW}' AND prev_revision != 0`,
};

const FIELDS = 'id, CAST(name AS BLOB) AS name, created, deleted, create_revision, prev_revision, lease';
// Keys are bytes, and are stored as text without being decoded.
const within = ({ end }: Span) =>
  end?.length ? 'name >= CAST(@key AS TEXT) AND name < CAST(@end AS TEXT)' : 'name = CAST(@key AS TEXT)';
const newest = (span: Span) =>
  `kine JOIN (SELECT MAX(id) AS id FROM kine WHERE ${within(span)} AND id <= @revision GROUP BY name) USING (id)`;

export class Table {
  constructor(private readonly db: Database) {}

  /** Opens it as a start of kine does, which rewrites the whole file. */
  static open(file: string, log: (level: 'info' | 'warning', message: string) => void): Table {
    const db = openDatabase(file);
    // A real server has this third file. Nothing is lost with it, so an empty one does.
    writeFileSync(`${file}-shm`, Buffer.alloc(32_768));
    const columns = Object.entries(COLUMNS).map((column) => column.join(' '));
    db.exec(`CREATE TABLE IF NOT EXISTS kine (${columns.join(', ')})`);
    for (const [name, on] of Object.entries(INDEXES))
      db.exec(`CREATE ${name.endsWith('uindex') ? 'UNIQUE ' : ''}INDEX IF NOT EXISTS ${name} ON kine ${on}`);
    db.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    log('info', 'Database tables and indexes are up to date');
    try {
      db.exec('VACUUM');
      log('info', 'Startup VACUUM completed successfully');
    } catch (error) {
      log('warning', `Startup VACUUM failed (non-fatal): ${(error as Error).message}`);
    }
    return new Table(db);
  }

  private sql<T = Row>(text: string, values: object = {}): T[] {
    const named = Object.entries(values).map(([name, value]) => [`@${name}`, value] as [string, number | Buffer]);
    return rowsOf(this.db, text, Object.fromEntries(named.filter(([name]) => text.includes(name))));
  }

  private number(text: string, values?: object): number {
    return this.sql<{ n: number | null }>(text, values)[0]?.n ?? 0;
  }

  get revision(): number {
    return this.number('SELECT MAX(id) AS n FROM kine');
  }

  get compacted(): number {
    return this.number(`SELECT MAX(prev_revision) AS n FROM kine WHERE name = '${COMPACT_ROW}'`);
  }

  get bytesInUse(): number {
    return this.number(`SELECT (page_count - freelist_count) * page_size AS n
      FROM pragma_page_count(), pragma_freelist_count(), pragma_page_size()`);
  }

  /** A key's newest row, which may be its deletion. */
  last(key: Buffer): Row | undefined {
    const text = `SELECT ${FIELDS}, value FROM kine WHERE ${within({ key })} ORDER BY id DESC LIMIT 1`;
    return this.sql(text, { key })[0];
  }

  list(span: Span, revision: number, { limit = -1, keysOnly = false } = {}): Row[] {
    const text = `SELECT ${FIELDS}, ${keysOnly ? 'NULL AS value' : 'value'} FROM ${newest(span)}
      WHERE deleted = 0 ORDER BY kine.name LIMIT @limit`;
    return this.sql(text, { ...span, revision, limit });
  }

  count(span: Span, revision: number): number {
    return this.number(`SELECT COUNT(*) AS n FROM ${newest(span)} WHERE deleted = 0`, { ...span, revision });
  }

  /** An empty key stands for all. */
  after(span: Span, revision: number, limit = -1): Row[] {
    const text = `SELECT ${FIELDS}, value, old_value FROM kine
      WHERE id > @revision AND ${span.key.length > 0 ? within(span) : 'TRUE'} ORDER BY id LIMIT @limit`;
    return this.sql(text, { ...span, revision, limit });
  }

  append(row: Partial<Row> & Pick<Row, 'name'>): void {
    const text = `INSERT INTO kine (${Object.keys(COLUMNS).join(', ')})
      VALUES (@id, CAST(@name AS TEXT), @created, @deleted, @create_revision, @prev_revision, @lease, @value,
        (SELECT value FROM kine WHERE id = @prev_revision))`;
    const blank = { id: null, created: 0, deleted: 0, create_revision: 0, prev_revision: 0, lease: 0, value: null };
    this.sql(text, { ...blank, ...row });
  }

  /** Drops the rows that were replaced or deleted by then. One that no later row points to stays for ever. */
  compact(revision: number): void {
    this.db.exec('BEGIN IMMEDIATE');
    try {
      const replaced = `SELECT prev_revision FROM kine
        WHERE name != '${COMPACT_ROW}' AND prev_revision != 0 AND id <= @revision`;
      this.sql(`DELETE FROM kine WHERE (deleted != 0 AND id <= @revision) OR id IN (${replaced})`, { revision });
      this.sql(`UPDATE kine SET prev_revision = @revision WHERE name = '${COMPACT_ROW}'`, { revision });
      this.db.exec('COMMIT');
    } finally {
      if (this.db.inTransaction) this.db.exec('ROLLBACK');
    }
  }

  checkpoint(): void {
    this.db.exec('PRAGMA wal_checkpoint(FULL)');
  }
}
