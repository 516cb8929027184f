import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { DamagedDatabase } from './bbolt.js';

/** A smaller file is hashed sooner than a thread starts. */
const THREAD_FROM_BYTES = 2 ** 24;

/** Whether a file ends in the SHA-256 of the rest, and its own. A large one is hashed in a thread, beside its reader. */
export async function verifyChecksum(path: string, bytes: number) {
  const program = `require('node:worker_threads').parentPort.postMessage((${hashes.toString()})(...process.argv.slice(2)))`;
  const [sums] =
    bytes < THREAD_FROM_BYTES
      ? [hashes(path, bytes)]
      : ((await once(new Worker(program, { eval: true, argv: [path, bytes], execArgv: [] }), 'message')) as [
          ReturnType<typeof hashes>,
        ]);
  if (!sums) throw new DamagedDatabase('it has shrunk while it was read');
  return sums;
}

/** One pass gives both the hash that the file would have if it were intact, and its own. A thread gets this as text, so it uses nothing around it. */
function hashes(path: string, bytes: number | string) {
  const { closeSync, openSync, readSync } = process.getBuiltinModule('node:fs');
  const hash = process.getBuiltinModule('node:crypto').createHash('sha256');
  // It fits into a core's cache.
  const buffer = Buffer.allocUnsafe(2 ** 18);
  const [file, end] = [openSync(path, 'r'), Number(bytes) - 32];
  try {
    for (let at = 0, count; at < end; at += count) {
      count = readSync(file, buffer, 0, Math.min(buffer.length, end - at), at);
      if (!count) return undefined;
      hash.update(buffer.subarray(0, count));
    }
    if (readSync(file, buffer, 0, 32, end) < 32) return undefined;
    const stored = buffer.subarray(0, 32);
    return { intact: hash.copy().digest().equals(stored), sha256: hash.update(stored).digest('hex') };
  } finally {
    closeSync(file);
  }
}
