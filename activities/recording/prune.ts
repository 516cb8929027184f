import { expiredChains } from '../../core/recording/spans.js';
import type { Recording } from '../snapshots/recorded/recording.js';

/** Deletes whole chains, the oldest first, and only once the base that takes their place has been read to its end. */
export async function prune(recording: Recording, oldest: number, signal: AbortSignal): Promise<void> {
  const { base, expired } = expiredChains(recording.chains, oldest);
  if (!base || !expired.length) return;
  // A base under an earlier key cannot be read, and must not keep all older ones for ever.
  if (await recording.opens(base))
    for await (const _piece of (await recording.readBase(base)).pieces) signal.throwIfAborted();
  const { store } = recording;
  for (const { id } of expired) {
    signal.throwIfAborted();
    // The record goes last, so that whatever an interruption leaves is found again.
    await Promise.all([store.remove(`${id}.base`), store.remove(`${id}.stopped`)]);
    await store.removeFolder(id);
    await store.remove(`${id}.json`);
  }
}
