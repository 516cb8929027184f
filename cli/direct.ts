import { inspect } from 'node:util';
import { Session, type Context } from '../activities/session.js';
import { Fault, messageOf } from '../core/finding.js';
import { openCatalog } from '../worker/home.js';
import { ownScratch } from '../worker/scratch.js';
import type { Output } from './output.js';
import { exitOnInterrupt } from './signals.js';

/** For commands that reach the hosts themselves, with no Temporal. */
export async function directly<T>(output: Output, work: (context: Context) => Promise<T>): Promise<T> {
  const scratch = ownScratch();
  exitOnInterrupt();
  return inSession({ scratch, progress: output.note, signal: new AbortController().signal }, work);
}

export async function inSession<T>(
  parts: Pick<Context, 'scratch' | 'progress' | 'signal'>,
  work: (context: Context) => Promise<T>,
): Promise<T> {
  const session = new Session();
  try {
    return await work({ ...parts, session, catalog: openCatalog(), localFiles: true, attempt: 1 });
  } catch (thrown) {
    if (thrown instanceof Fault) throw thrown;
    // Only the session knows which secrets it has read, so the error is scrubbed before it leaves.
    const { redactor } = session;
    throw Object.assign(new Error(redactor.scrub(messageOf(thrown))), { stack: redactor.scrub(inspect(thrown)) });
  } finally {
    session.close();
  }
}
