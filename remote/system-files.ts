import { randomUUID } from 'node:crypto';
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { error, UsageFault } from '../core/finding.js';

/** For a small file that need not be there, such as known_hosts or one under /proc. */
export function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (thrown) {
    // Only a failed system call counts, as for a file that is missing or forbidden.
    if (thrown instanceof Error && 'syscall' in thrown) return '';
    throw thrown;
  }
}

/** Has `make` create a file or a link beside `path`, and then puts that in its place in one step. */
export function replaceWith(path: string, make: (draft: string) => void): void {
  const draft = `${path}.${randomUUID()}.draft`;
  make(draft);
  renameSync(draft, path);
}

/** Only its owner may read the file. A reader finds the old text or the new, even after a power cut. */
export const replaceFile = (path: string, text: string) =>
  replaceWith(path, (draft) => writeFileSync(draft, text, { mode: 0o600, flush: true }));

export const unreadable = (path: string, why: string, remedy = 'Check the path.', cause?: unknown) =>
  new UsageFault(error('unreadable-file', `cannot read ${path}: ${why}`, remedy), false, { cause });

export const unwritable = (path: string, why: string) =>
  error('unwritable-file', `cannot write ${path}: ${why}`, 'Give another path.');
