import { Session, type Context } from '../activities/session.js';
import { ownScratch } from '../worker/scratch.js';
import type { Output } from './output.js';

/** For commands that reach the hosts themselves, with no Temporal. */
export async function directly<T>(output: Output, work: (context: Context) => Promise<T>): Promise<T> {
  const session = new Session();
  const scratch = ownScratch();
  // So that it goes on Ctrl-C too.
  process.once('SIGINT', () => process.exit(130));
  const { signal } = new AbortController();
  return work({ session, scratch, localFiles: true, progress: output.note, signal, attempt: 1 }).finally(() =>
    session.close(),
  );
}
