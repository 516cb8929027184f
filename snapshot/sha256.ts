import { createHash, type Hash } from 'node:crypto';
import { open, stat } from 'node:fs/promises';
import { DamagedDatabase } from './bbolt.js';

/** Adds to a hash a file's bytes from `start` up to `end`. */
export async function hashPart(hash: Hash, path: string, start: number, end: number): Promise<Hash> {
  const [file, buffer] = [await open(path), Buffer.allocUnsafe(2 ** 21)];
  try {
    for (let at = start; at < end;) {
      const { bytesRead } = await file.read(buffer, 0, Math.min(buffer.length, end - at), at);
      if (!bytesRead) throw new DamagedDatabase('it has shrunk while it was read');
      hash.update(buffer.subarray(0, bytesRead));
      at += bytesRead;
    }
    return hash;
  } finally {
    await file.close();
  }
}

export const hashOfValue = (value: Buffer) => createHash('sha256').update(value).digest('base64');

export const sha256Of = async (path: string) =>
  (await hashPart(createHash('sha256'), path, 0, (await stat(path)).size)).digest('hex');
