// Finds the one snapshot in a zip, a gzip or a tar, which may hold each other. No name in an archive is used as a path.
import { createReadStream, createWriteStream } from 'node:fs';
import { rename, rm, stat } from 'node:fs/promises';
import { posix } from 'node:path';
import { pipeline as connect } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import crc32 from 'crc-32';
import { extract } from 'tar-stream';
import yauzl from 'yauzl';
import { peek } from '../core/chunks.js';
import type { ErrorCode } from '../core/finding-codes.js';
import { error, Fault, messageOf } from '../core/finding.js';
import { stem } from '../core/snapshots/copies.js';
import { shapeOf } from '../core/snapshots/names.js';
import { formatBytes, inWords, plain } from '../core/text.js';
import { HEAD_BYTES, newestMeta } from './bbolt.js';
import { archiveOf, otherFormatOf, type Archive } from './formats.js';
import { firstBytes, isSqlite } from './kine/sqlite.js';

/** Well above the 8 GiB that etcd supports. */
const MAX_BYTES = 32 * 2 ** 30;
/** A snapshot shrinks about tenfold, and a zip bomb a thousandfold. One that unpacks to less than `bytes` is harmless. */
const BOMB = { ratio: 250, bytes: 2 ** 30 };
/** Enough for a zip of a tar.gz of zipped snapshots. */
const MAX_LAYERS = 4;
const MAX_FILES = 10_000;
/** No snapshot shrinks to less, so a smaller file that cannot be opened, such as an encrypted token, hides none. */
const MIN_PACKED_BYTES = 2048;

export const COPY_AGAIN = 'Copy it again from its source, or choose another snapshot.';
const UNPACK = "Unpack it yourself, and give the snapshot's own file.";

const isDatabase = (head: Buffer) => isSqlite(head) || !!newestMeta(head);

/** A file that was gzipped by itself keeps its place among the others. */
const ungzipped = (path: string) => path.replace(/\.gz$/, '');
const isStateDb = (path: string) => posix.basename(ungzipped(path)) === 'state.db';
/** What K3s leaves behind once it has moved to etcd. */
const isMigrated = (path: string) => posix.basename(path) === 'state.db.migrated';

type Chunks = AsyncIterable<Buffer>;

interface Entry {
  /** Its name, after those of the archives around it. Empty for the given file, and for what that unpacks to if it is a gzip. */
  path: string;
  /** How many archives it is inside. */
  depth: number;
}

/**
 * Gives the path of the plain snapshot: `to` if `file` is an archive, and else `file`. An SQLite database's log is
 * beside it, as `-wal`. `name` is for messages.
 */
export async function unpack(file: string, name: string, to: string): Promise<string> {
  const [{ size }, head] = await Promise.all([stat(file), firstBytes(file, HEAD_BYTES)]);
  if (size > MAX_BYTES)
    throw Fault.of('snapshot-format', `${name} is larger than the limit of ${formatBytes(MAX_BYTES)}`, COPY_AGAIN);

  const archive = archiveOf(head);
  if (archive) {
    await new Search(name, size, to).run(archive, file);
    return to;
  }
  const other = !isDatabase(head) && otherFormatOf(head);
  if (other) throw Fault.of('snapshot-format', `${name} ${other.cause}`, other.remedy);
  return file;
}

/** Reads every file of an archive, since a second snapshot may come last. Only a snapshot, a log or a zip reaches the disk. */
class Search {
  /** The first is at `to`, unless a `state.db` has taken its place. */
  private readonly snapshots: string[] = [];
  /** Where each log is kept, by the name of its database. */
  private readonly logs = new Map<string, string>();
  private readonly files: string[] = [];
  private entries = 0;
  private unpacked = 0;

  constructor(
    private readonly name: string,
    private readonly packed: number,
    private readonly to: string,
  ) {}

  async run(archive: Archive, file: string): Promise<void> {
    const top = { path: '', depth: 0 };
    try {
      await (archive === 'zip' ? this.readZip(file, top) : this.read(createReadStream(file), top));
      const log = this.logs.get(ungzipped(this.theSnapshot()));
      if (log) await rename(log, `${this.to}-wal`);
    } finally {
      for (const log of this.logs.values()) await rm(log, { force: true });
    }
  }

  /** A backup of `server/db` means its `state.db`, and not the older snapshots in the folder beside that. */
  private theSnapshot(): string {
    const database = this.snapshots.find(isStateDb);
    const older = database && posix.join(posix.dirname(database), 'snapshots/');
    const [first, second] = this.snapshots.filter((path) => !older || !posix.normalize(path).startsWith(older));
    if (second !== undefined) {
      const cause = `holds more than one snapshot, among them ${first} and ${second}`;
      throw this.refusal('snapshot-ambiguous', cause, 'Unpack it yourself, and give the one that you mean.');
    }
    if (first !== undefined) return first;
    const cause = this.files.length
      ? `holds no snapshot, only ${inWords(this.files, 5)}`
      : 'is an archive with no files';
    throw this.refusal('snapshot-format', cause, 'Check that this is the file that you meant.');
  }

  private async read(content: Chunks, entry: Entry): Promise<void> {
    const iterator = content[Symbol.asyncIterator]();
    try {
      // With no `return`, a reader that stops early leaves the stream open.
      const [head, chunks] = await peek({ next: () => iterator.next() }, HEAD_BYTES);
      const archive = archiveOf(head);
      // A tar is ruled out first, since a database inside it can lie just where a database has its second header.
      if (!archive && isDatabase(head) && !isMigrated(entry.path)) await this.take(chunks, entry);
      else if (!archive && ungzipped(entry.path).endsWith('-wal')) await this.takeLog(chunks, entry);
      else if (!archive) this.passOver(head, entry);
      else if (entry.depth === MAX_LAYERS)
        throw this.refusal('snapshot-format', `is packed in more than ${MAX_LAYERS} layers`, UNPACK);
      else if (archive === 'gzip') await this.read(this.gunzip(chunks, entry), { ...entry, depth: entry.depth + 1 });
      else if (archive === 'tar') await this.readTar(chunks, entry);
      else await this.readInnerZip(chunks, entry);
      // A tar gives its next file only once this one has been read, along with any padding after a gzip's end.
      while (!(await iterator.next()).done);
    } finally {
      await iterator.return?.();
    }
  }

  /** A damaged database counts too, or an older snapshot beside it would take its place unasked. */
  private async take(chunks: Chunks, entry: Entry): Promise<void> {
    if (this.snapshots.push(entry.path) === 1 || isStateDb(entry.path)) await save(chunks, this.to);
  }

  private async takeLog(chunks: Chunks, { path }: Entry): Promise<void> {
    const database = ungzipped(path).slice(0, -'-wal'.length);
    const file = this.logs.get(database) ?? `${this.to}.log-${this.logs.size}`;
    this.logs.set(database, file);
    this.files.push(path);
    await save(chunks, file);
  }

  private passOver(head: Buffer, entry: Entry): void {
    const other = otherFormatOf(head);
    const isNamedAsSnapshot = !entry.path || shapeOf(stem(entry.path)) === 'snapshot';
    if (other && (isNamedAsSnapshot || (other.isContainer && head.length >= MIN_PACKED_BYTES)))
      throw this.refusal('snapshot-format', other.cause, other.remedy, entry);
    if (isNamedAsSnapshot || isStateDb(entry.path))
      throw this.refusal(
        'snapshot-corrupt',
        head.length ? `is not an ${isNamedAsSnapshot ? 'etcd' : 'SQLite'} database` : 'is empty',
        COPY_AGAIN,
        entry,
      );
    this.files.push(entry.path);
  }

  private async *gunzip(chunks: Chunks, entry: Entry): Chunks {
    // Reading from the pipeline's end throws whatever went wrong in it.
    const content = connect(chunks, createGunzip({ chunkSize: 2 ** 18 }), () => {});
    for await (const chunk of this.from('gzip', content, entry)) {
      this.countBytes(chunk.length);
      yield chunk;
    }
  }

  private async readTar(chunks: Chunks, tar: Entry): Promise<void> {
    const entries = extract();
    connect(chunks, entries, () => {});
    try {
      for await (const content of entries) {
        const entry = this.enter(content.header.name, tar);
        if (content.header.type === 'file') await this.read(this.from('tar', content, tar), entry);
        else content.resume();
      }
    } catch (thrown) {
      throw this.damage('tar', thrown, tar);
    }
  }

  /** A zip's directory is at its end, so it cannot be read from a stream. */
  private async readInnerZip(chunks: Chunks, entry: Entry): Promise<void> {
    const file = `${this.to}.${entry.depth}`;
    try {
      await save(chunks, file);
      await this.readZip(file, entry);
    } finally {
      await rm(file, { force: true });
    }
  }

  private async readZip(file: string, outer: Entry): Promise<void> {
    let zip: yauzl.ZipFile | undefined;
    try {
      // While it decodes names, yauzl refuses those that begin with "../", which `zip` does write.
      zip = await yauzl.openPromise(file, { autoClose: false, decodeStrings: false });
      for await (const listed of zip.eachEntry()) {
        const entry = this.enter(listed.fileNameRaw.toString().replaceAll('\\', '/'), outer);
        if (entry.path.endsWith('/') && !listed.uncompressedSize) continue;
        if (listed.isEncrypted())
          throw this.refusal(
            'snapshot-format',
            'is encrypted',
            'Unzip it with its password, and give the result.',
            entry,
          );
        if (!listed.canDecodeFileData()) {
          const cause = `is compressed with zip's method ${listed.compressionMethod}, and requorum unpacks only Deflate`;
          throw this.refusal('snapshot-format', cause, UNPACK, entry);
        }
        // yauzl fails the stream as soon as it is longer than the entry says.
        this.countBytes(listed.uncompressedSize);
        await this.read(this.from('zip', checked(await zip.openReadStreamPromise(listed), listed), outer), entry);
      }
    } catch (thrown) {
      throw this.damage('zip', thrown, outer);
    } finally {
      zip?.close();
    }
  }

  private enter(name: string, { path, depth }: Entry): Entry {
    if (++this.entries > MAX_FILES) throw this.refusal('snapshot-format', `holds more than ${MAX_FILES} files`, UNPACK);
    const shown = plain(name.slice(-300)) || 'a file with no name';
    return { path: path ? `${path}/${shown}` : shown, depth: depth + 1 };
  }

  private countBytes(bytes: number): void {
    this.unpacked += bytes;
    if (this.unpacked > MAX_BYTES)
      throw this.refusal('snapshot-format', `unpacks to more than ${formatBytes(MAX_BYTES)}`, UNPACK);
    if (this.unpacked > Math.max(BOMB.bytes, this.packed * BOMB.ratio)) {
      const cause = `unpacks to more than ${BOMB.ratio} times its ${formatBytes(this.packed)}, as a zip bomb does`;
      throw this.refusal('snapshot-format', cause, 'If you trust it, unpack it yourself.');
    }
  }

  /** An error is put down to the archive in which it arose, before the readers of those inside it see it. */
  private async *from(archive: Archive, content: Chunks, entry: Entry): Chunks {
    try {
      yield* content;
    } catch (thrown) {
      throw this.damage(archive, thrown, entry);
    }
  }

  private damage(archive: Archive, thrown: unknown, entry: Entry): unknown {
    // A failed system call is this machine's trouble, not the file's.
    if (thrown instanceof Fault || (thrown instanceof Error && 'syscall' in thrown)) return thrown;
    return this.refusal(
      'snapshot-corrupt',
      `is a cut-off or corrupt ${archive}: ${messageOf(thrown)}`,
      COPY_AGAIN,
      entry,
    );
  }

  private refusal(code: ErrorCode, cause: string, remedy: string, entry?: Entry): Fault {
    const subject = entry?.path ? `${this.name} holds ${entry.path}, which` : this.name;
    return new Fault(error(code, `${subject} ${cause}`, remedy));
  }
}

/** yauzl leaves the CRC to its caller, and an SQLite database has no checksum of its own. */
async function* checked(chunks: Chunks, { crc32: wanted }: yauzl.Entry): Chunks {
  let [crc, isWanted] = [0, undefined as boolean | undefined];
  for await (const chunk of chunks) {
    // An etcd snapshot's own SHA-256 is checked next, and says more.
    if ((isWanted ??= !newestMeta(chunk))) crc = crc32.buf(chunk, crc);
    yield chunk;
  }
  if (isWanted && crc >>> 0 !== wanted) throw new Error('a file in it does not match its CRC');
}

const save = (chunks: Chunks, path: string) =>
  pipeline(chunks, createWriteStream(path, { mode: 0o600, highWaterMark: 2 ** 20 }));
