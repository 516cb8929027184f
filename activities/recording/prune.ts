import { chainId } from '../../core/recording/format.js';
import { expiredChains } from '../../core/recording/spans.js';
import type { Recording } from '../snapshots/recorded/recording.js';
import type { Store } from '../snapshots/recorded/store.js';
import { verifyChecksums } from './checksums.js';

/** The record goes last, so that whatever an interruption leaves is found again. */
export async function removeChain(store: Store, id: string): Promise<void> {
  await Promise.all([store.remove(`${id}.base`), store.remove(`${id}.stopped`)]);
  await store.removeFolder(id);
  await store.remove(`${id}.json`);
}

/** Deletes whole chains, the oldest first, once the base that takes their place is verified. Returns whether any went. */
export async function prune(recording: Recording, keepMs: number, now: number, signal: AbortSignal): Promise<boolean> {
  const { base, expired } = expiredChains(recording.chains, keepMs, now);
  if (!base) return false;
  const broken = recording.unreadable.filter((id) => id < chainId(base.time, ''));
  if (!expired.length && !broken.length) return false;
  if (await recording.opens(base)) {
    const { pieces } = await recording.readBase(base);
    while (!(await pieces.next()).done) signal.throwIfAborted();
  } else await verifyChecksums(recording, base.id, signal);
  for (const id of [...broken, ...expired.map((chain) => chain.id)]) {
    signal.throwIfAborted();
    await removeChain(recording.store, id);
  }
  return true;
}
