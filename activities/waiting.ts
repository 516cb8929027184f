import { setTimeout as sleep } from 'node:timers/promises';
import { Fault, headline, type Finding } from '../core/finding.js';
import type { Context } from './session.js';

/** How long a host may be away before a person is needed: enough for a virtual machine to reboot. */
export const PATIENCE_MS = 60_000;

/** Looks again while the fault is one that may pass, showing it meanwhile. After that, no retry would help. */
export async function patiently<T>({ progress, signal }: Context, limitMs: number, look: () => Promise<T>): Promise<T> {
  for (const deadline = Date.now() + limitMs; ; await sleep(500, undefined, { signal })) {
    try {
      return await look();
    } catch (thrown) {
      if (!(thrown instanceof Fault && thrown.transient)) throw thrown;
      if (Date.now() > deadline) throw new Fault(thrown.findings);
      progress(`waiting, since ${thrown.message}`);
    }
  }
}

/** Gives what is still unmet. A transient fault counts as that too. */
type Unmet = () => Promise<Finding[]>;

/** Looks, ever less often, until nothing is unmet or the deadline has passed. Returns what is left. */
export async function poll({ progress, signal }: Context, deadline: number, look: Unmet): Promise<Finding[]> {
  for (let pauseMs = 500; ; pauseMs = Math.min(pauseMs * 1.2, 10_000)) {
    const isLast = Date.now() >= deadline;
    const unmet = await look().catch((thrown: unknown) => {
      if (thrown instanceof Fault && thrown.transient) return thrown.findings;
      throw thrown;
    });
    if (!unmet.length || isLast) return unmet;
    progress(`waiting, since ${headline(unmet[0]!)}`);
    await sleep(Math.max(0, Math.min(pauseMs, deadline - Date.now())), undefined, { signal });
  }
}

/** The same, but what is left blocks the run. A look that is content may give a value in place of no findings. */
export async function until<T = void>(
  context: Context,
  deadline: number,
  look: () => Promise<Finding[] | { value: T }>,
): Promise<T> {
  let value: T | undefined;
  const unmet = await poll(context, deadline, async () => {
    const answer = await look();
    if (Array.isArray(answer)) return answer;
    value = answer.value;
    return [];
  });
  if (unmet.length) throw new Fault(unmet);
  return value as T;
}
