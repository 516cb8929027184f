import { existsSync, statSync } from 'node:fs';
import { chmod, copyFile, rename, rm, truncate } from 'node:fs/promises';
import { error, Fault, findingsOf, type Finding } from '../../core/finding.js';
import type { Source } from '../../core/host/observation.js';
import { describePlace, pathIn, type SnapshotCopy } from '../../core/snapshots/copies.js';
import { formatBytes } from '../../core/text.js';
import type { Hashing } from '../../snapshot/content.js';
import { inspectSnapshot, readSnapshot, type SnapshotContent } from '../../snapshot/inspect.js';
import { sqliteHeader } from '../../snapshot/kine/sqlite.js';
import { seal } from '../../snapshot/seal.js';
import { withScratchFile } from '../scratch-file.js';
import type { Context } from '../session.js';
import { withBucket } from './bucket.js';
import { filesOn } from './list-copies.js';
import { buildPoint } from './recorded/build-point.js';

/** Lends a copy as a file on this machine, with its `-wal` if it has one, and a free path beside it. All are gone afterwards. */
export async function withCopy<T>(
  context: Context,
  source: Source,
  copy: SnapshotCopy,
  use: (file: string, unzipTo: string) => Promise<T>,
): Promise<T> {
  try {
    return await withScratchFile(context, 'download', async (download) => {
      try {
        if (copy.place.kind !== 'file') {
          await transfer(context, source, copy, download);
          const log = (await sqliteHeader(download))?.usesLog && (await logOf(context, source, copy));
          if (log) await transfer(context, source, log, `${download}-wal`);
        }
        context.progress(`verifying ${describePlace(copy.place)}`);
        const file = copy.place.kind === 'file' ? copy.place.path : download;
        return await withScratchFile(context, 'unzipped', (unzipTo) => use(file, unzipTo));
      } finally {
        await rm(`${download}-wal`, { force: true });
      }
    });
  } catch (thrown) {
    const { syscall, message } = thrown as NodeJS.ErrnoException;
    if (!syscall) throw thrown;
    const why = `the worker cannot read or store the snapshot: ${message}`;
    throw new Fault(error('snapshot-unreadable', why, 'Check the path and its permissions.'), false, { cause: thrown });
  }
}

/** The write-ahead log beside an SQLite database. */
async function logOf({ session }: Context, source: Source, { place }: SnapshotCopy) {
  if (place.kind === 's3') return withBucket(session, source, (s3) => s3.find(place.bucket, `${place.key}-wal`));
  const server = source.servers.find(({ node }) => place.kind === 'server' && node.name === place.node);
  return server && (await filesOn(session, server, [`${pathIn(place)}-wal`], 0))[0];
}

async function transfer(context: Context, source: Source, { place, size }: SnapshotCopy, to: string) {
  if (place.kind === 'recording') return buildPoint(context, source, place, to);
  const { session, progress, signal } = context;
  const what = `fetching ${describePlace(place)}`;
  progress(`${what} (${formatBytes(size)})`);
  const ticker = setInterval(() => {
    const sofar = statSync(to, { throwIfNoEntry: false })?.size ?? 0;
    progress(`${what} (${formatBytes(sofar)} of ${formatBytes(size)})`);
  }, 2000);
  try {
    if (place.kind === 's3')
      await withBucket(session, source, (s3) => s3.download(place.bucket, place.key, to, signal));
    if (place.kind !== 'server') return;
    const server = source.servers.find(({ node }) => node.name === place.node);
    if (!server)
      throw new Fault(error('unreachable', 'it does not answer', 'Bring it back.', { node: place.node }), true);
    await session.host(server.node).download(place.path, to);
  } finally {
    clearInterval(ticker);
  }
}

/** All that can be learnt of a copy, sound or not. */
export const readCopy = (context: Context, source: Source, copy: SnapshotCopy, hashing: Hashing = 'nothing') =>
  withCopy(context, source, copy, (file, unzipTo) => readSnapshot(file, describePlace(copy.place), unzipTo, hashing));

/** Reads the copies in turn until one is sound. `passedOver` has the problems of each before it. */
export async function readFirstSound(context: Context, source: Source, copies: SnapshotCopy[]) {
  const passedOver: [Finding, ...Finding[]][] = [];
  for (const copy of copies) {
    const { content, problems } = await readCopy(context, source, copy).catch((thrown: unknown) => ({
      content: undefined,
      problems: findingsOf(thrown),
    }));
    const [first, ...others] = problems;
    if (!first) return { copy, content, passedOver };
    passedOver.push([first, ...others]);
  }
  return { passedOver };
}

/** Where a verified snapshot waits on the worker between preflight and staging. */
export const cachedSnapshot = ({ scratch }: Context, sha256: string) => `${scratch}/${sha256}`;

/** The fetched copies, by location. One may be needed to learn whose it is, for a drill, and for its preflight. */
const fetched = new WeakMap<Context, Map<string, SnapshotContent>>();

/** Frees the space that a fetched copy of a server's or the bucket's takes. */
export async function discardSnapshot(context: Context, { place }: SnapshotCopy): Promise<void> {
  const content = fetched.get(context)?.get(describePlace(place));
  fetched.get(context)?.delete(describePlace(place));
  if (content) await rm(cachedSnapshot(context, content.sha256), { force: true });
}

/** Takes over a proven file that is the same as this copy, which then need not be fetched. */
export async function keepFetched(context: Context, { place }: SnapshotCopy, content: SnapshotContent) {
  const kept = { ...content, path: cachedSnapshot(context, content.sha256) };
  await rename(content.path, kept.path);
  fetched.set(context, (fetched.get(context) ?? new Map<string, SnapshotContent>()).set(describePlace(place), kept));
}

/** Streams a copy to the worker's disk, unzips it and proves it whole. It removes etcd's alarms, and lists them. */
export async function fetchSnapshot(context: Context, source: Source, copy: SnapshotCopy): Promise<SnapshotContent> {
  const location = describePlace(copy.place);
  const known = fetched.get(context) ?? new Map<string, SnapshotContent>();
  const last = known.get(location);
  if (last && existsSync(last.path)) return last;

  const content = await withCopy(context, source, copy, async (file, unzipped) => {
    let read = await inspectSnapshot(file, location, unzipped);
    if (read.alarms.length) {
      if (read.path !== unzipped) await copyFile(read.path, unzipped);
      await chmod(unzipped, 0o600);
      // The file ends in its SHA-256, which `seal` writes anew.
      await truncate(unzipped, read.bytes - 32);
      await seal(unzipped);
      read = { ...(await inspectSnapshot(unzipped, location, '')), alarms: read.alarms };
    }
    if (copy.place.kind === 'file' && read.path === file) return read;
    const path = cachedSnapshot(context, read.sha256);
    await rename(read.path, path);
    return { ...read, path };
  });
  fetched.set(context, known.set(location, content));
  return content;
}
