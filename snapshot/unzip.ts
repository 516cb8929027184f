import { createWriteStream } from 'node:fs';
import { open, stat } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import yauzl from 'yauzl';
import { messageOf } from '../core/finding.js';
import { formatBytes } from '../core/text.js';
import { HEAD_BYTES, newestMeta } from './bbolt.js';

export class DamagedZip extends Error {}

/** Well above the 8 GiB that etcd supports. */
export const MAX_BYTES = 32 * 2 ** 30;
/** A snapshot shrinks about tenfold, and a zip bomb a thousandfold. One that unpacks to less than `bytes` is harmless. */
const BOMB = { ratio: 250, bytes: 2 ** 30 };

/** By content, since people rename snapshots. */
export async function isZip(path: string): Promise<boolean> {
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(2), 0, 2, 0).finally(() => file.close());
  return buffer.toString('latin1') === 'PK';
}

/** Streams out the only entry. Its CRC goes unchecked, as the snapshot's own SHA-256 is checked next. */
export async function unzip(from: string, to: string): Promise<void> {
  let zip: yauzl.ZipFile | undefined;
  try {
    zip = await yauzl.openPromise(from, { autoClose: false });
    if (zip.entryCount !== 1) throw new Error(`it holds ${zip.entryCount} files, and a snapshot's holds one`);
    const { size: packed } = await stat(from);
    for await (const entry of zip.eachEntry()) {
      const { uncompressedSize: size } = entry;
      if (size > MAX_BYTES) throw new Error(`it unpacks to more than ${formatBytes(MAX_BYTES)}`);
      if (size > BOMB.bytes && size > packed * BOMB.ratio)
        throw new Error(
          `its ${formatBytes(packed)} unpack to ${formatBytes(size)}, as a zip bomb's do; if you trust it, unzip it yourself`,
        );
      // yauzl fails the stream as soon as it is longer than the entry says.
      const content = await zip.openReadStreamPromise(entry);
      await pipeline(content, databaseOnly, createWriteStream(to, { mode: 0o600, highWaterMark: 2 ** 20 }));
    }
  } catch (thrown) {
    // A failed system call is this machine's trouble, not the file's.
    throw thrown instanceof Error && 'syscall' in thrown ? thrown : new DamagedZip(messageOf(thrown));
  } finally {
    zip?.close();
  }
}

/** Gives up on anything else before it has filled the disk. */
async function* databaseOnly(chunks: AsyncIterable<Buffer>) {
  let head = Buffer.alloc(0);
  for await (const chunk of chunks) {
    if (head.length < HEAD_BYTES) {
      head = Buffer.concat([head, chunk]);
      if (head.length >= HEAD_BYTES && !newestMeta(head)) throw new Error('what it holds is not an etcd database');
    }
    yield chunk;
  }
}
