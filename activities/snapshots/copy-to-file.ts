import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { rename, rm, utimes } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { Fault, systemReason } from '../../core/finding.js';
import type { Source } from '../../core/host/observation.js';
import { describePlace, type SnapshotCopy } from '../../core/snapshots/copies.js';
import { unwritable } from '../../remote/system-files.js';
import { inspectSnapshot } from '../../snapshot/inspect.js';
import type { Context } from '../session.js';
import { withCopy } from './fetch-snapshot.js';

export const EXISTS = 'it exists already';

/**
 * Proves a copy, and leaves it at `path` as it is stored: whole or not at all, and never in place of another file.
 * An SQLite database and its log become one file.
 */
export const copyToFile = (context: Context, source: Source, copy: SnapshotCopy, path: string) =>
  withCopy(context, source, copy, async (file, unzipTo) => {
    const content = await inspectSnapshot(file, describePlace(copy.place), unzipTo);
    const whole = existsSync(`${file}-wal`) ? content.path : file;
    const [part, createdAt] = [`${path}.${process.pid}.part`, new Date(copy.createdAt)];
    try {
      await pipeline(createReadStream(whole), createWriteStream(part, { flags: 'wx', mode: 0o600, flush: true }));
      // A name that has no time in it is dated by the file's.
      await utimes(part, createdAt, createdAt);
      if (existsSync(path)) throw new Error(EXISTS);
      await rename(part, path);
    } catch (thrown) {
      throw new Fault(unwritable(path, systemReason(thrown)), false, { cause: thrown });
    } finally {
      await rm(part, { force: true });
    }
    return content;
  });
