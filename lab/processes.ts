import { spawn, type SpawnOptions } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { waitFor } from './wait.js';

export interface Command {
  file: string;
  args: string[];
  options?: SpawnOptions;
}

/** Runs a program to its end. One that a signal ended gives 128, as there is no exit code. */
export function execute({ file, args, options }: Command, input?: string | Buffer) {
  return new Promise<{ code: number; stdout: Buffer; stderr: string }>((resolve, reject) => {
    const child = spawn(file, args, { ...options, stdio: 'pipe' });
    const stdout: Buffer[] = [];
    let stderr = '';
    child.stdout.on('data', (chunk: Buffer) => stdout.push(chunk));
    child.stderr.on('data', (chunk: Buffer) => (stderr += chunk.toString()));
    child.on('error', reject);
    child.on('close', (code) => resolve({ code: code ?? 128, stdout: Buffer.concat(stdout), stderr }));
    // A program is free to leave its input unread.
    child.stdin.on('error', () => {}).end(input);
  });
}

export async function run(file: string, args: string[], options?: SpawnOptions): Promise<string> {
  const { code, stdout, stderr } = await execute({ file, args, options });
  if (code !== 0) throw new Error(`${file} exited with ${code}: ${stderr.trim()}`);
  return stdout.toString();
}

/** Starts a program that the kernel kills when this process ends, however it ends. */
export const spawnTied = (file: string, args: string[], options: SpawnOptions) =>
  spawn('setpriv', ['--pdeathsig', 'KILL', file, ...args], options);

export function procFile(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'latin1');
  } catch {
    return '';
  }
}

/** Live processes, as a map from id to parent. Zombies hold no files or ports, so they count as gone. */
export function liveProcesses(): Map<number, number> {
  const parents = new Map<number, number>();
  for (const pid of readdirSync('/proc').map(Number).filter(Number.isInteger)) {
    const fields = procFile(pid, 'stat').split(') ').at(-1)!.split(' ');
    // The first thread of a killed process turns zombie while the others still hold its ports.
    const gone = !fields[1] || (fields[0] === 'Z' && fields[17] === '1');
    if (!gone) parents.set(pid, Number(fields[1]));
  }
  return parents;
}

export function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has ended already.
  }
}

/** Kills the chosen processes with all their descendants, and waits until they are gone. */
export async function killTrees(chosen: (pid: number) => boolean): Promise<void> {
  const doomed = new Set<number>();
  await waitFor(
    'killed processes to end',
    () => {
      const live = liveProcesses();
      const isDoomed = (pid: number): boolean =>
        live.has(pid) && (doomed.has(pid) || chosen(pid) || isDoomed(live.get(pid)!));
      const depth = (pid: number): number => (live.has(pid) ? 1 + depth(live.get(pid)!) : 0);
      // Parents go first, since after a real cut none of them gets to act on a child's death.
      const left = [...live.keys()].filter(isDoomed).toSorted((a, b) => depth(a) - depth(b));
      for (const pid of left) {
        doomed.add(pid);
        signal(pid, 'SIGKILL');
      }
      return left.length === 0;
    },
    { everyMs: 20 },
  );
}
