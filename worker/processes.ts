import { spawnSync } from 'node:child_process';
import { hasCode } from '../core/expected-errors.js';
import { splitPair } from '../core/text.js';
import { done, notYet, pollUntil } from '../remote/poll.js';
import { readOrEmpty } from '../remote/system-files.js';

/** A process id is reused, after a reboot above all. With its start time it names one process. */
export interface ProcessId {
  pid: number;
  started: string;
}

export function identify(pid: number): ProcessId | undefined {
  if (process.platform !== 'linux') {
    const { status, stdout } = spawnSync('ps', ['-o', 'lstart=', '-p', String(pid)], { encoding: 'utf8' });
    return status === 0 ? { pid, started: stdout } : undefined;
  }
  const [state, ...fields] = readOrEmpty(`/proc/${pid}/stat`)
    .replace(/^.*\) /s, '')
    .split(' ');
  if (!state || state === 'Z') return undefined;
  return { pid, started: readOrEmpty('/proc/sys/kernel/random/boot_id').trim() + fields[18] };
}

export const isAlive = ({ pid, started }: ProcessId) => identify(pid)?.started === started;

/** The variables that one of our own processes was started with. Empty if the kernel does not show them. */
export function environmentOf({ pid }: ProcessId): Record<string, string> {
  const entries = readOrEmpty(`/proc/${pid}/environ`).split('\0').filter(Boolean);
  return Object.fromEntries(entries.map((entry) => splitPair(entry)));
}

/** Asks a process to end, insists after `graceMs`, and waits until it has gone. */
export async function end(target: ProcessId, graceMs: number): Promise<void> {
  const signalAndWait = (signal: NodeJS.Signals, deadline: number) => {
    try {
      if (isAlive(target)) process.kill(target.pid, signal);
    } catch (thrown) {
      if (!hasCode(thrown, 'ESRCH')) throw thrown;
    }
    return pollUntil(() => (isAlive(target) ? notYet() : done()), { deadline, intervalMs: 25 });
  };
  await signalAndWait('SIGTERM', Date.now() + graceMs);
  await signalAndWait('SIGKILL', Infinity);
}
