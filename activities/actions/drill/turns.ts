import { bulkhead } from 'cockatiel';
import type { Context } from '../../session.js';

/** Two at a time on a worker, which a restore may need too. One that waits holds no connection. */
export function inTurns() {
  const turns = bulkhead(2, Infinity);
  return <T>({ progress, signal, session }: Context, work: () => Promise<T>): Promise<T> => {
    progress('waiting for other drills');
    return turns.execute(() => {
      signal.throwIfAborted();
      return work().finally(() => session.close());
    });
  };
}
