// Opens SQLite files. The library is loaded only once there is one.
import { once } from 'node:events';
import { mkdtemp, open, rm, symlink } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { BindValues, Database, Statement } from 'node-sqlite3-wasm';
import { Fault } from '../../core/finding.js';
import { DamagedDatabase } from '../bbolt.js';

const LIBRARY = 'node-sqlite3-wasm';
const require = createRequire(import.meta.url);

/** The library has no shared memory, without which SQLite reads a write-ahead log only under an exclusive lock. */
const SETUP = 'PRAGMA locking_mode = EXCLUSIVE; PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON';

export const isSqlite = (head: Buffer) => head.toString('latin1', 0, 16) === 'SQLite format 3\0';

export async function firstBytes(path: string, count: number): Promise<Buffer> {
  const file = await open(path);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(count), 0, count, 0).finally(() => file.close());
  return buffer.subarray(0, bytesRead);
}

/** Undefined for another kind of file. See https://www.sqlite.org/fileformat2.html#the_database_header */
export async function sqliteHeader(path: string) {
  const head = await firstBytes(path, 100);
  if (!isSqlite(head)) return undefined;
  const whole = Buffer.concat([head], 100);
  const pageSize = whole.readUInt16BE(16) === 1 ? 65_536 : whole.readUInt16BE(16);
  return { pageSize, bytes: Math.max(pageSize * whole.readUInt32BE(28), 100), usesLog: whole[18] === 2 };
}

/** Prepares each statement once. Values are always bound. */
export class Sqlite {
  private readonly statements = new Map<string, Statement>();

  constructor(private readonly database: Database) {}

  private prepared(sql: string): Statement {
    const statement = this.statements.get(sql) ?? this.database.prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }

  exec = (sql: string) => this.database.exec(sql);
  run = (sql: string, values?: BindValues) => void this.prepared(sql).run(values);
  all = <Row>(sql: string, values?: BindValues) => this.prepared(sql).all(values) as Row[];
  one = <Row>(sql: string, values?: BindValues) => this.all<Row>(sql, values)[0];
  each = <Row>(sql: string, values?: BindValues) => this.prepared(sql).iterate(values) as Iterable<Row>;

  close(): void {
    for (const statement of this.statements.values())
      try {
        statement.finalize();
      } catch {
        // It only repeats the error of its last use.
      }
    this.database.close();
  }
}

/** SQLite keeps its lock and its log beside the name that it is given, so it gets a link in a folder of its own. */
async function throughLink<T>(path: string, log: string | undefined, use: (link: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(`${tmpdir()}/requorum-`);
  try {
    await symlink(resolve(path), `${folder}/db`);
    if (log) await symlink(resolve(log), `${folder}/db-wal`);
    return await use(`${folder}/db`);
  } catch (thrown) {
    if (!(thrown instanceof Error) || thrown.name !== 'SQLite3Error') throw thrown;
    if (!/^(disk I\/O error|database or disk is full|out of memory|Could not open|unable to open)/.test(thrown.message))
      throw new DamagedDatabase(thrown.message, { cause: thrown });
    const message = `the worker cannot read or store the snapshot: ${thrown.message}`;
    throw Fault.of('snapshot-unreadable', message, 'Check its free space, or point REQUORUM_HOME at a larger disk.');
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** It does not see a `-wal` beside the file. SQLite's complaints are thrown as `DamagedDatabase`. */
export function withSqlite<T>(path: string, mode: 'read' | 'write', use: (sqlite: Sqlite) => T | Promise<T>) {
  const library = require(LIBRARY) as { Database: typeof Database };
  return throughLink(path, undefined, async (link): Promise<T> => {
    const sqlite = new Sqlite(new library.Database(link, { fileMustExist: true, readOnly: mode === 'read' }));
    try {
      sqlite.exec(SETUP);
      return await use(sqlite);
    } finally {
      sqlite.close();
    }
  });
}

const THREAD = `
  const { parentPort, workerData: { library, link, readOnly, setup, queries } } = require('node:worker_threads');
  const database = new (require(library).Database)(link, { fileMustExist: true, readOnly });
  database.exec(setup);
  const rows = queries.map((query) => database.all(query));
  database.close();
  parentPort.postMessage(rows);`;

/** For statements that take long, which would keep heartbeats waiting. Only with a `log` to merge does it write. */
export const inThread = (path: string, queries: string[], log?: string) =>
  throughLink(path, log, async (link) => {
    const workerData = { library: require.resolve(LIBRARY), link, readOnly: !log, setup: SETUP, queries };
    const [rows] = (await once(new Worker(THREAD, { eval: true, workerData, execArgv: [] }), 'message')) as unknown[];
    return rows as Record<string, unknown>[][];
  });
