// Makes one sound file of a kine database and its write-ahead log. The originals are only read.
import { chmod, copyFile, open, rm, stat, writeFile } from 'node:fs/promises';
import { ignoreCode } from '../../core/expected-errors.js';
import { error, Fault, ignore, warning, type Finding } from '../../core/finding.js';
import { plain } from '../../core/text.js';
import { DamagedDatabase } from '../bbolt.js';
import { paced } from '../paced.js';
import { hashOfValue } from '../sha256.js';
import { requireKine, valueAt } from './read.js';
import { firstBytes, inThread, sqliteHeader, withSqlite, type Sqlite } from './sqlite.js';

type Header = NonNullable<Awaited<ReturnType<typeof sqliteHeader>>>;

/** See https://www.sqlite.org/fileformat2.html#the_write_ahead_log */
const [LOG_HEADER, FRAME_HEADER] = [32, 24];
const isLog = (head: Buffer) => head.length >= LOG_HEADER && head.readUInt32BE(0) >>> 1 === 0x377f0682 >>> 1;

/**
 * Its log is `FILE-wal`. Gives the path of the whole database, which is `to` if it had a log or could have had one,
 * and what is in doubt although it is sound. `subject` is for messages.
 */
export async function proveKine(file: string, header: Header, subject: string, to: string) {
  const log = await stat(`${file}-wal`).catch(ignoreCode('ENOENT'));
  const { size } = await stat(file);
  if (!log?.size && size < header.bytes) {
    const message = `${subject} is cut off: it has ${size} of the ${header.bytes} bytes that its header names`;
    throw Fault.of('snapshot-incomplete', message, 'Copy it again from its source, with its -wal file.');
  }
  if (log?.size && !header.usesLog) throw wrongLog(subject, 'the database was written without one');

  const path = header.usesLog ? to : file;
  const doubts = header.usesLog ? await mergeLog(file, header, subject, to) : [];
  if (header.usesLog && !log) doubts.push(noLog(subject));
  if (!log?.size) await requireSound(path);
  if (!(await withSqlite(path, 'read', hasUniqueIndex))) doubts.push(noIndex(subject));
  return { path, doubts };
}

/** For a download of the worker's own, which it changes. It leaves an etcd database alone. */
export async function makeWhole(copy: string, subject: string): Promise<void> {
  const header = await sqliteHeader(copy);
  if (header) await proveKine(copy, header, subject, copy);
}

async function requireSound(path: string): Promise<void> {
  await withSqlite(path, 'read', requireKine);
  const [[row] = []] = await inThread(path, ['PRAGMA integrity_check(1)']);
  const verdict = String(row?.integrity_check).replace(/^\*\*\*.*\n/, '');
  if (verdict !== 'ok') throw new DamagedDatabase(`SQLite's integrity_check says: ${plain(verdict.slice(0, 200))}`);
}

async function mergeLog(file: string, { pageSize }: Header, subject: string, to: string): Promise<Finding[]> {
  const log = `${to}-wal`;
  try {
    if (file !== to) {
      await copyFile(file, to);
      await copyFile(`${file}-wal`, log).catch(ignoreCode('ENOENT'));
    }
    await writeFile(log, '', { flag: 'wx' }).catch(ignoreCode('EEXIST'));
    await Promise.all([to, log].map((path) => chmod(path, 0o600)));
    const head = await firstBytes(log, LOG_HEADER);
    if (head.length && !isLog(head)) throw wrongLog(subject, "it is not in the format of SQLite's log");
    if (head.length && head.readUInt32BE(8) !== pageSize) throw wrongLog(subject, 'their pages differ in size');

    // A checkpoint that was under way leaves a database that is unsound without its log.
    const before = head.length ? await withSqlite(to, 'read', sample).catch(ignore(DamagedDatabase)) : undefined;
    const written = head.length ? await lastCommit(log, head, pageSize) : 0;
    const merge = () => inThread(to, ['PRAGMA wal_checkpoint', 'PRAGMA journal_mode = DELETE'], log);
    if (!head.length) return await merge().then(() => []);
    try {
      const [[merged] = []] = await merge();
      await requireSound(to);
      const why = before && (await withSqlite(to, 'read', (sqlite) => contradiction(sqlite, before)));
      if (why) throw wrongLog(subject, why);
      return Number(merged?.log) < written ? [damagedLog(subject)] : [];
    } catch (thrown) {
      if (!(thrown instanceof DamagedDatabase) || !before) throw thrown;
      const message = `${subject} is unsound with its -wal file merged in: ${thrown.message}. One of them is damaged, or the two are of different databases or times`;
      throw Fault.of('snapshot-corrupt', message, WITHOUT_LOG);
    }
  } finally {
    await rm(log, { force: true });
  }
}

/** How many frames the log has up to its last commit. Frames with another salt are left over from an earlier log. */
async function lastCommit(log: string, head: Buffer, pageSize: number): Promise<number> {
  const [file, frame] = [await open(log), Buffer.alloc(FRAME_HEADER)];
  try {
    const frames = Math.floor(((await file.stat()).size - LOG_HEADER) / (FRAME_HEADER + pageSize));
    for (let count = frames; count > 0; count--) {
      await file.read(frame, 0, FRAME_HEADER, LOG_HEADER + (count - 1) * (FRAME_HEADER + pageSize));
      if (frame.readUInt32BE(4) && frame.subarray(8, 16).equals(head.subarray(16, 24))) return count;
    }
    return 0;
  } finally {
    await file.close();
  }
}

const lastId = (sqlite: Sqlite) => sqlite.one<{ id: number | null }>('SELECT max(id) AS id FROM kine')?.id ?? 0;

/** The last revision, and the values of the oldest and the newest rows. */
async function sample(sqlite: Sqlite) {
  requireKine(sqlite);
  const ids = ['ASC', 'DESC'].flatMap((order) =>
    sqlite.all<{ id: number }>(`SELECT id FROM kine ORDER BY id ${order} LIMIT 500`),
  );
  const hashes = new Map<number, string>();
  for await (const { id } of paced(ids)) hashes.set(id, hashOfValue(valueAt(sqlite, id)));
  return { revision: lastId(sqlite), hashes };
}

/** A log does not name its database, and may overwrite it whole. But kine never changes a value, nor goes back. */
async function contradiction(sqlite: Sqlite, before: Awaited<ReturnType<typeof sample>>) {
  for await (const [id, hash] of paced(before.hashes))
    if (sqlite.one('SELECT 1 FROM kine WHERE id = ?', id) && hashOfValue(valueAt(sqlite, id)) !== hash)
      return `the two differ in what was written at revision ${id}`;
  const revision = lastId(sqlite);
  if (revision < before.revision)
    return `it would take the database back from revision ${before.revision} to ${revision}`;
  return undefined;
}

const hasUniqueIndex = (sqlite: Sqlite) =>
  sqlite.one(
    `SELECT 1 FROM pragma_index_list('kine') AS list WHERE list."unique" AND NOT list.partial
     AND (SELECT group_concat(name ORDER BY name) FROM pragma_index_info(list.name)) = 'name,prev_revision'`,
  );

const WITHOUT_LOG = 'Copy both again while K3s is stopped. Or give the database alone, which lacks the newest writes.';

const wrongLog = (subject: string, why: string) =>
  Fault.of('snapshot-wrong-log', `the -wal file beside ${subject} is not that database's: ${why}`, WITHOUT_LOG);

const noLog = (subject: string) =>
  warning(
    'snapshot-no-log',
    `${subject} has no -wal file beside it. If it had one when it was copied, its newest writes are missing`,
    'If you have that file, put it beside the database, under the same name with -wal at its end.',
  );

const damagedLog = (subject: string) =>
  error(
    'snapshot-log-damaged',
    `the -wal file beside ${subject} is damaged, and the writes from the damage on are missing`,
    'Copy both files again if you can.',
  );

const noIndex = (subject: string) =>
  warning(
    'snapshot-no-index',
    `${subject} lacks kine's unique index on name and prev_revision, without which deleted keys can come back`,
    'A restore adds the index. Look for objects that had been deleted.',
  );
