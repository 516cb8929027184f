import { Fault, type Finding } from '../core/finding.js';
import { done, notYet, pollUntil, type Polled } from '../remote/poll.js';
import type { Context } from './session.js';

/** How long a host may be away before a person is needed: enough for a virtual machine to reboot. */
export const PATIENCE_MS = 60_000;

const isTransient = (thrown: unknown): thrown is Fault => thrown instanceof Fault && thrown.transient;

const waitingOn = ({ node, message }: Finding) => (node ? `waiting for ${node}: ${message}` : `waiting: ${message}`);

/** Tries again while the fault is transient, and shows it meanwhile. One that outlasts the limit is thrown as final. */
export async function patiently<T>({ progress, signal }: Context, limitMs: number, work: () => Promise<T>): Promise<T> {
  const deadline = Date.now() + limitMs;
  const tolerate = (thrown: unknown) => {
    if (!isTransient(thrown)) throw thrown;
    // A try may spend the whole limit waiting for a silent host, and then gets no successor.
    if (Date.now() > deadline) throw new Fault(thrown.findings, false, { cause: thrown });
    progress(thrown.findings.map(waitingOn).join('\n'));
    return notYet();
  };
  return (await pollUntil<T>(() => work().then((value) => done(value), tolerate), { intervalMs: 500, signal })).value;
}

type Check<T> = () => Promise<Polled<T, Finding[]>>;

/** Checks ever less often, and shows what is unmet meanwhile. A transient fault counts as unmet. */
function backOff<T>({ progress, signal }: Context, deadline: number, check: Check<T>) {
  const tryOnce = async () => {
    const result = await check().catch((thrown: unknown) => {
      if (isTransient(thrown)) return notYet(thrown.findings);
      throw thrown;
    });
    if (!result.done && result.reason[0]) progress(waitingOn(result.reason[0]));
    return result;
  };
  return pollUntil(tryOnce, { deadline, intervalMs: (pauses) => Math.min(500 * 1.2 ** pauses, 10_000), signal });
}

/** Waits until `findUnmet` finds nothing, and returns what is still unmet at the deadline. */
export async function poll(context: Context, deadline: number, findUnmet: () => Promise<Finding[]>) {
  const result = await backOff(context, deadline, () =>
    findUnmet().then((unmet) => (unmet.length ? notYet(unmet) : done())),
  );
  return result.done ? [] : result.reason;
}

/** The same, but what is still unmet blocks the run. */
export async function until(context: Context, deadline: number, findUnmet: () => Promise<Finding[]>): Promise<void> {
  const unmet = await poll(context, deadline, findUnmet);
  if (unmet.length) throw new Fault(unmet);
}

/** The same, for a check that gives a value. */
export async function untilValue<T>(context: Context, deadline: number, check: Check<T>): Promise<T> {
  const result = await backOff(context, deadline, check);
  if (result.done) return result.value;
  throw new Fault(result.reason);
}
