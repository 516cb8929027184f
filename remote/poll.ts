import { setTimeout as sleep } from 'node:timers/promises';

/** What one try found: the value that was waited for, or why it is not there yet. */
export type Polled<Value, Reason> = { done: true; value: Value } | { done: false; reason: Reason };

export const done = <T extends [unknown?]>(...[value]: T): Polled<T[0], never> => ({ done: true, value });

export const notYet = <T extends [unknown?]>(...[reason]: T): Polled<never, T[0]> => ({ done: false, reason });

type Check<Value, Reason> = () => Polled<Value, Reason> | Promise<Polled<Value, Reason>>;

export interface PollOptions {
  /** The pause after each try. For a back-off, give a function of the number of earlier pauses. */
  intervalMs: number | ((pauses: number) => number);
  /** Ends a pause, and the wait, with an AbortError. */
  signal?: AbortSignal | undefined;
}

/**
 * Tries until `check` is done, or else gives the last reason. The last try begins at or after the deadline, so a slow
 * try never has the last word with what it saw early on. An error that `check` throws ends the wait.
 * `deadline` is a time as `Date.now()` gives it.
 */
export function pollUntil<Value = never, Reason = never>(
  check: Check<Value, Reason>,
  options: PollOptions & { deadline: number },
): Promise<Polled<Value, Reason>>;
export function pollUntil<Value = never>(check: Check<Value, unknown>, options: PollOptions): Promise<{ value: Value }>;
export async function pollUntil<Value, Reason>(
  check: Check<Value, Reason>,
  { deadline = Infinity, intervalMs, signal }: PollOptions & { deadline?: number },
): Promise<unknown> {
  for (let pauses = 0; ; pauses++) {
    const isLast = Date.now() >= deadline;
    const result = await check();
    if (result.done || isLast) return result;
    const pauseMs = typeof intervalMs === 'number' ? intervalMs : intervalMs(pauses);
    await sleep(Math.max(0, Math.min(pauseMs, deadline - Date.now())), undefined, { signal });
  }
}
