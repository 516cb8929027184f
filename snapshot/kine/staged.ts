import assert from 'node:assert';
import { stat } from 'node:fs/promises';
import { sha256Of } from '../sha256.js';
import { liveEntries, liveRevisions, withKine } from './read.js';
import { insert, writeKine } from './table.js';

/**
 * Writes the `state.db` that a restore puts in place. It is new, so it has kine's indexes and nothing else of the
 * source's schema. It has each live key as it was, and no history: `revision` is both its last and its compaction
 * point, since kine would fill the gap up to it one row at a time.
 */
export async function writeStaged(source: string, to: string, revision: number) {
  await withKine(source, async (from) => {
    const { live, revision: last } = await liveRevisions(from);
    assert(revision > last, 'the revision only goes forward');
    await writeKine(to, async (sqlite) => {
      for await (const entry of liveEntries(from, live)) insert(sqlite, entry);
      return { revision, compacted: revision };
    });
  });
  return { sha256: await sha256Of(to), bytes: (await stat(to)).size };
}
