import { setTimeout as sleep } from 'node:timers/promises';
import { Fault, type Finding } from '../../core/finding.js';
import type { Context } from '../session.js';

/** Gives what is still unmet. A transient fault counts as that too. */
type Look = () => Promise<Finding[]>;

/** Looks, ever less often, until nothing is unmet or the deadline has passed. Returns what is left. */
export async function poll({ progress, signal }: Context, deadline: number, look: Look): Promise<Finding[]> {
  for (let pauseMs = 500; ; pauseMs = Math.min(pauseMs * 1.2, 10_000)) {
    const isLast = Date.now() >= deadline;
    const unmet = await look().catch((thrown: unknown) => {
      if (thrown instanceof Fault && thrown.transient) return thrown.findings;
      throw thrown;
    });
    if (!unmet.length || isLast) return unmet;
    progress(`waiting, since ${new Fault(unmet[0]!).message}`);
    await sleep(Math.max(0, Math.min(pauseMs, deadline - Date.now())), undefined, { signal });
  }
}

/** The same, but what is left blocks the run. */
export async function until(context: Context, deadline: number, look: Look): Promise<void> {
  const unmet = await poll(context, deadline, look);
  if (unmet.length) throw new Fault(unmet);
}
