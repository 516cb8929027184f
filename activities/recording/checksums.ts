// A base's checksums, as sha256sum writes them. They let a recorder verify a base whose key it no longer has.
import { createHash } from 'node:crypto';
import { lines } from '../../core/text.js';
import { unsound, type Recording } from '../snapshots/recorded/recording.js';

export const checksumsName = (chain: string) => `${chain}/SHA256SUMS`;

export const checksumLine = (name: string, bytes: Buffer) =>
  `${createHash('sha256').update(bytes).digest('hex')}  ${name}`;

/** The chain's record, the pieces and their list have to be, byte for byte, what was stored. */
export async function verifyChecksums(recording: Recording, chain: string, signal: AbortSignal): Promise<void> {
  const stored = await recording.store.read(checksumsName(chain));
  const objects = lines(stored?.toString()).map((line) => ({ line, name: line.slice(66) }));
  const isOwn = ({ name }: { name: string }) => name.startsWith(chain) && !name.includes('..');
  // The list of pieces comes last, so checksums that are cut off lack it.
  if (objects.at(-1)?.name !== `${chain}.base` || !objects.every(isOwn)) throw unsound(checksumsName(chain), stored);
  for await (const { line, name, bytes } of recording.fetchAhead(objects)) {
    signal.throwIfAborted();
    if (!bytes || checksumLine(name, bytes) !== line) throw unsound(name, bytes);
  }
}
