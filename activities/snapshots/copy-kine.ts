// Copies kine's table while it serves. One revision splits the work: a watch gives every write after it, each with the
// value that it replaced, and pages give the keys that nobody has written since. So the pages need not be of one
// revision, and a compaction in mid-copy costs nothing.
import { appendFile } from 'node:fs/promises';
import { handleType, retry } from 'cockatiel';
import { plural } from '../../core/text.js';
import type { KineLog, Write } from '../../remote/kine-log.js';
import { done, notYet, pollUntil } from '../../remote/poll.js';
import { liveRevisions } from '../../snapshot/kine/read.js';
import type { Sqlite } from '../../snapshot/kine/sqlite.js';
import { COMPACTION, insert, writeKine } from '../../snapshot/kine/table.js';
import { paced } from '../../snapshot/paced.js';
import { sha256Of } from '../../snapshot/sha256.js';
import type { Context } from '../session.js';

/**
 * How many past revisions a copy takes. kine reads them all in one transaction and holds them in memory, so a backup
 * takes only the thousand that it always keeps, and not what a stalled compaction has piled up.
 */
export const HISTORY = { recent: 1000, deletions: 100_000 };

const PAGE = { bytes: 4 * 2 ** 20, fewest: 10, most: 500 };
const CATCH_UP_MS = 300_000;

type Source = Pick<KineLog, keyof KineLog>;
type Watcher = Pick<Context, 'progress' | 'signal'>;

/** kine ends a watch that falls behind, or whose first revision it has just compacted. */
class WatchEnded extends Error {}

/** Writes a database that holds every write up to the revision that it returns, and that ends in its SHA-256. */
export async function copyKine(watcher: Watcher, kine: Source, to: string, history: number): Promise<number> {
  const { revision } = await retry(handleType(WatchEnded), { maxAttempts: 3 }).execute(() =>
    writeKine(to, (sqlite) => fill(watcher, kine, sqlite, history)),
  );
  await appendFile(to, await sha256Of(to), 'hex');
  return revision;
}

async function fill({ progress, signal: outer }: Watcher, kine: Source, sqlite: Sqlite, history: number) {
  const compacted = await oldestReadable(kine, history);
  const over = new AbortController();
  const signal = AbortSignal.any([outer, over.signal]);
  let watched = compacted;
  const watching = (async () => {
    for await (const writes of kine.writesFrom(compacted + 1, signal))
      for await (const write of paced(writes)) {
        insertWrite(sqlite, write);
        watched = write.revision;
      }
    throw new WatchEnded('kine keeps ending the watch for its writes');
  })().catch((thrown: unknown) => over.abort(thrown));

  let end;
  try {
    await copyUnchanged({ progress, signal }, kine, sqlite, compacted);
    end = await kine.count();
    // No watch shows the API server's note of its last compaction.
    const { written } = await kine.lastWrite(Buffer.from(COMPACTION));
    const wanted = written === end.revision ? end.revision - 1 : end.revision;
    const deadline = Date.now() + CATCH_UP_MS;
    await pollUntil(() => (watched < wanted ? notYet() : done()), { deadline, intervalMs: 20, signal });
    if (watched < wanted) throw new Error(`kine's watch stays at revision ${watched}, short of ${wanted}`);
  } catch (thrown) {
    throw signal.aborted ? signal.reason : thrown;
  } finally {
    over.abort();
    await watching;
  }

  const { live } = await liveRevisions(sqlite, end.revision);
  if (live.size !== end.keys)
    throw new Error(`kine counts ${plural(end.keys, 'key')} at revision ${end.revision}, but gave ${live.size}`);
  return { revision: end.revision, compacted };
}

/** kine does not say where its compaction point is. */
async function oldestReadable(kine: Source, history: number): Promise<number> {
  const { revision } = await kine.lastWrite(Buffer.from(COMPACTION));
  let [low, high] = [Math.max(1, revision - history), revision];
  for (let middle = low; low < high; middle = Math.floor((low + high) / 2))
    if (await kine.isCompacted(middle)) low = middle + 1;
    else high = middle;
  return low;
}

/** Each row points to its key's row before it, even to a deletion, or the unique index would refuse it. */
function insertWrite(sqlite: Sqlite, write: Write): void {
  const { key, revision, previous, isDeletion } = write;
  const query = 'SELECT max(id) AS id FROM kine WHERE name = CAST(? AS TEXT) AND id < ?';
  const last = sqlite.one<{ id: number | null }>(query, [key, revision])?.id;
  if (previous && !last) insert(sqlite, previous);
  const none = Buffer.alloc(0);
  const before = { revision: last ?? previous?.revision ?? 0, value: previous?.value ?? none };
  insert(sqlite, { ...write, value: isDeletion ? none : write.value, previous: before });
}

/** The keys that were last written at `compacted` or before. */
async function copyUnchanged({ progress, signal }: Watcher, kine: Source, sqlite: Sqlite, compacted: number) {
  const copied: { key: Buffer; revision: number }[] = [];
  // An early kine goes on from the revision of the key that it is given, so that key must still have it.
  const resume = async () => {
    for (let last; (last = copied.at(-1)); copied.pop()) {
      const { written, revision } = await kine.lastWrite(last.key);
      if (written === last.revision) return { after: last.key, revision };
    }
    return { after: undefined, revision: (await kine.lastWrite(Buffer.from(COMPACTION))).revision };
  };

  let [at, limit] = [await resume(), PAGE.fewest];
  for (;;) {
    signal.throwIfAborted();
    const page = await kine.page(at.after, at.revision, limit);
    if (!page) {
      at = await resume();
      continue;
    }
    for await (const entry of paced(page.entries.filter(({ revision }) => revision <= compacted))) {
      insert(sqlite, entry);
      // The key is a view of the whole page, which it would keep in memory.
      copied.push({ key: Buffer.from(entry.key), revision: entry.revision });
    }
    if (!page.more) return;
    progress(`copying the database: ${plural(copied.length, 'key')} so far`);
    at.after = page.entries.at(-1)?.key;
    const bytes = page.entries.reduce((sum, { value }) => sum + value.length, 1);
    limit = Math.max(PAGE.fewest, Math.min(PAGE.most, limit * 4, Math.floor((limit * PAGE.bytes) / bytes)));
  }
}
