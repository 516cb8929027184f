import { mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { fingerprint } from '../core/cluster/token.js';
import { homeFolder } from './home.js';
import { identify } from './processes.js';

const HOST = fingerprint(hostname());
const folderOf = (pid: number) => `${HOST}-${pid}-${fingerprint(identify(pid)?.started ?? '')}`;

/** This process's folder for copies of snapshots. Those of processes that were killed go first: they hold every Secret. */
export function ownScratch(): string {
  const scratch = homeFolder('scratch');
  for (const name of readdirSync(scratch)) {
    const [host, pid] = name.split('-');
    // Whether another machine's process lives cannot be told from here.
    const age = Date.now() - (statSync(`${scratch}/${name}`, { throwIfNoEntry: false })?.mtimeMs ?? 0);
    const isLeft = host === HOST ? name !== folderOf(Number(pid)) : age > 6 * 3_600_000;
    if (isLeft) rmSync(`${scratch}/${name}`, { recursive: true, force: true, maxRetries: 3 });
  }
  const own = `${scratch}/${folderOf(process.pid)}`;
  mkdirSync(own, { recursive: true, mode: 0o700 });
  process.once('exit', () => rmSync(own, { recursive: true, force: true }));
  return own;
}
