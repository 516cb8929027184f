import { setImmediate } from 'node:timers/promises';

/** Reads are synchronous, so heartbeats need their turn. */
export async function* paced<T>(items: Iterable<T>) {
  let pausedAt = Date.now();
  for (const item of items) {
    if (Date.now() - pausedAt > 20) pausedAt = await setImmediate().then(Date.now);
    yield item;
  }
}
