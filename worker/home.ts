import { chmodSync, mkdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { Bindings } from '../activities/bindings.js';
import { Catalog } from '../activities/catalog.js';
import { parseJson } from '../core/expected-errors.js';
import { UsageFault } from '../core/finding.js';
import { readOrEmpty, replaceFile } from '../remote/system-files.js';
import { identify, isAlive, type ProcessId } from './processes.js';

/** The folder that the user has named, or else ours under the XDG base folder or its default. */
const folder = (own: string | undefined, base: string | undefined, usual: string) =>
  own || join(base || join(homedir(), usual), 'requorum');

export const homePath = (...parts: string[]) =>
  resolve(folder(process.env.REQUORUM_HOME, process.env.XDG_STATE_HOME, '.local/state'), ...parts);

export const cachePath = (name: string) =>
  resolve(folder(process.env.REQUORUM_CACHE, process.env.XDG_CACHE_HOME, '.cache'), name);

const STICKY = 0o1000;

/** The home holds copies of snapshots for a while, so only its owner may look in. */
export function homeFolder(name: string): string {
  // Closing a folder such as /tmp would lock everyone else out of it.
  if ((statSync(homePath(), { throwIfNoEntry: false })?.mode ?? 0) & STICKY)
    throw UsageFault.of(
      'invalid-input',
      `${homePath()} is shared with other users`,
      'Set REQUORUM_HOME to a folder of your own.',
    );
  mkdirSync(homePath(name), { recursive: true, mode: 0o700 });
  chmodSync(homePath(), 0o700);
  return homePath(name);
}

export interface Folders {
  clusters?: string | undefined;
  runbooks?: string | undefined;
}

/** A mistyped folder would otherwise look like an empty one, until a run needed it. */
export function checkFolders({ clusters, runbooks }: Folders): void {
  for (const [flag, path] of Object.entries({ clusters, runbooks })) {
    if (path && !statSync(path, { throwIfNoEntry: false })?.isDirectory())
      throw UsageFault.of('invalid-input', `--${flag} ${path} is not a folder`, 'Check the path.');
  }
}

export const openBindings = () => new Bindings(homeFolder('clusters'));

interface WorkerFolders extends Folders {
  worker: ProcessId;
}

/** For a worker that a person starts. Commands that share its state folder then know the names that it knows. */
export function rememberFolders({ clusters, runbooks }: Folders): void {
  const folders = { clusters: clusters && resolve(clusters), runbooks: runbooks && resolve(runbooks) };
  replaceFile(`${homeFolder('.')}/folders.json`, JSON.stringify({ ...folders, worker: identify(process.pid) }));
}

/** The folders of the last worker that a person started here, and whether it still runs. */
export function workerFolders(): Folders & { isRunning: boolean } {
  const { worker, ...folders } = (parseJson(readOrEmpty(homePath('folders.json'))) ?? {}) as Partial<WorkerFolders>;
  return { ...folders, isRunning: !!worker && isAlive(worker) };
}

/**
 * A running worker's folders come first, as they do for that worker. Once it has ended, a file that a command is given
 * may take a name again, since the background service has to run on that very file.
 */
export function openCatalog(given: Folders = {}): Catalog {
  const workers = workerFolders();
  const foldersOf = (kind: keyof Folders) => {
    const [named, own] = [given[kind] ?? workers[kind], homePath(kind)];
    if (!named) return [own];
    return given[kind] || workers.isRunning ? [resolve(named), own] : [own, named];
  };
  return new Catalog({ cluster: foldersOf('clusters'), runbook: foldersOf('runbooks') });
}
