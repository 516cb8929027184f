const GRAM = 4;

const hashAt = (text: string, at: number) =>
  (text.charCodeAt(at) * 29_791 +
    text.charCodeAt(at + 1) * 961 +
    text.charCodeAt(at + 2) * 31 +
    text.charCodeAt(at + 3)) &
  0xffff;

/**
 * A search for many phrases at once, in any case. It hashes four characters at each stride, which is too short for
 * any phrase to be stepped over. That is many times faster than one regular expression with them all.
 */
export function phraseFinder<T extends { phrase: string }>(entries: T[]) {
  const stride = Math.min(...entries.map(({ phrase }) => phrase.length)) - GRAM + 1;
  const table = new Array<{ entry: T; lower: string; offset: number }[] | null>(0x10000).fill(null);
  for (const entry of entries) {
    const lower = entry.phrase.toLowerCase();
    // The ends of the phrases are indexed, since they differ more than the beginnings do.
    for (let offset = lower.length - GRAM - stride + 1; offset <= lower.length - GRAM; offset++)
      (table[hashAt(lower, offset)] ??= []).push({ entry, lower, offset });
  }
  // Most hashes are of no phrase, and a byte for each stays in the processor's cache.
  const isUsed = Uint8Array.from(table, (candidates) => (candidates ? 1 : 0));

  return (text: string, found: (entry: T, index: number) => void): void => {
    // The one letter whose lower case is longer, which would shift every index.
    const folded = text.replaceAll('İ', 'i').toLowerCase();
    for (let at = 0; at <= folded.length - GRAM; at += stride) {
      const hash = hashAt(folded, at);
      if (!isUsed[hash]) continue;
      for (const { entry, lower, offset } of table[hash] ?? []) {
        const index = at - offset;
        const begins = index >= 0 && folded.charCodeAt(index) === lower.charCodeAt(0);
        if (begins && folded.startsWith(lower, index)) found(entry, index);
      }
    }
  };
}
