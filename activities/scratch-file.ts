import { randomBytes } from 'node:crypto';
import { mkdir, rm } from 'node:fs/promises';
import { error, Fault } from '../core/finding.js';
import type { Context } from './session.js';

/** Lends a free path on the worker's disk. Whatever is there afterwards is deleted. */
export async function withScratchFile<T>(
  { scratch }: Context,
  prefix: string,
  use: (path: string) => Promise<T>,
): Promise<T> {
  const path = `${scratch}/${prefix}-${randomBytes(4).toString('hex')}`;
  try {
    await mkdir(scratch, { recursive: true, mode: 0o700 });
    return await use(path);
  } catch (thrown) {
    const { code, syscall } = thrown as NodeJS.ErrnoException;
    if (!syscall || code !== 'ENOSPC') throw thrown;
    const remedy = 'Free some space there, or point REQUORUM_HOME at a larger disk.';
    const message = `the worker has no room for the snapshot in ${scratch}`;
    throw new Fault(error('worker-disk', message, remedy), false, { cause: thrown });
  } finally {
    await rm(path, { force: true });
  }
}
