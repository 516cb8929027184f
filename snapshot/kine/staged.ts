import assert from 'node:assert';
import { stat } from 'node:fs/promises';
import { paced } from '../paced.js';
import { sha256Of } from '../sha256.js';
import { liveRevisions, valueAt, withKine } from './read.js';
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
      for await (const [key, id] of paced([...live].sort(([, a], [, b]) => a - b))) {
        const { createdAt = 0, lease = 0 } =
          from.one<{ createdAt: number; lease: number }>(
            `SELECT iif(created, id, CAST(coalesce(create_revision, 0) AS INTEGER)) AS createdAt,
               CAST(coalesce(lease, 0) AS INTEGER) AS lease
             FROM kine WHERE id = ?`,
            id,
          ) ?? {};
        insert(sqlite, { revision: id, key: Buffer.from(key, 'latin1'), createdAt, lease, value: valueAt(from, id) });
      }
      return { revision, compacted: revision };
    });
  });
  return { sha256: await sha256Of(to), bytes: (await stat(to)).size };
}
