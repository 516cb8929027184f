// A lab that outlives the command that started it. One folder holds one such lab.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, rmSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { basename, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import type { FaultName } from '../faults/index.js';
import { compiledFile, readIfPresent } from '../files.js';
import { run } from '../processes.js';
import { checkRealK3s } from '../real/binary.js';
import type { Datastore, Distro, LabOptions } from '../types.js';
import { waitFor } from '../wait.js';

export type Request =
  | { action: 'describe' | 'check' | 'hold-killall' | 'release-killall' | 'stop' }
  | { action: 'mend'; host?: string | undefined }
  | { action: 'break'; fault: FaultName };

/** What `lab up` can choose. */
export type Choices = Pick<LabOptions, 'distro' | 'k3s' | 'agents' | 's3' | 'datastore' | 'rancher'>;

export interface Description {
  distro: Distro;
  /** The one that it started with. */
  datastore: Datastore;
  version: string;
  /** Whether it runs a real K3s, and not the stand-in. */
  real: boolean;
  /** Whether its nodes are laid out as Rancher does it. */
  rancher: boolean;
  clusterFile: string;
  /** Null on machine hosts, whose API cannot be reached from outside. */
  kubeconfig: string | null;
  kubectl: string;
  agents: number;
  /** The bucket's URL. Its keys are in the files that the cluster file names. */
  bucket: string | null;
  /** Null on SQLite, of which K3s saves none. */
  snapshot: string | null;
  /** A copy of a snapshot, which is there once the servers have burned. */
  rescued: string;
  /** Each host's folder, by name. */
  hosts: Record<string, string>;
}

export type Reply = { progress: string } | { error: string } | { lab: Description };

export class BackgroundLab {
  constructor(
    private readonly folder: string,
    private readonly onProgress: (line: string) => void,
  ) {}

  private async connect(): Promise<Socket | undefined> {
    // A socket's path may have 107 bytes, and the folder's can be longer.
    const folder = openSync(this.folder, 'r');
    const socket = connect(`/proc/self/fd/${folder}/socket`);
    return once(socket, 'connect')
      .then(
        () => socket,
        () => undefined,
      )
      .finally(() => closeSync(folder));
  }

  /** What a reboot leaves behind does not answer, so no record can be stale. */
  async isUp(): Promise<boolean> {
    return Boolean((await this.connect())?.destroy());
  }

  async ask(request: Request): Promise<Description> {
    const socket = await this.connect();
    socket?.on('error', () => {}).write(`${JSON.stringify(request)}\n`);
    for await (const line of socket ? createInterface(socket) : []) {
      const reply = JSON.parse(line) as Reply;
      if ('error' in reply) throw new Error(reply.error);
      if ('lab' in reply) return reply.lab;
      this.onProgress(reply.progress);
    }
    throw new Error(`the lab has stopped. ${readIfPresent(join(this.folder, 'log')) ?? ''}`.trim());
  }

  /** Resolves when the cluster is healthy and has a snapshot. */
  async start(choices: Choices): Promise<Description> {
    const { distro, k3s } = choices;
    if (process.platform !== 'linux') throw new Error('The lab runs on Linux only.');
    checkRealK3s({ distro, kind: 'machine', k3s });
    const log = openSync(join(this.folder, 'log'), 'w', 0o600);
    // Of two that start at once, one gets the lock and both commands talk to it.
    const args = ['--nonblock', '--no-fork', 'lock', process.execPath, compiledFile('background/main.js')];
    args.push(JSON.stringify({ ...choices, k3s: k3s && resolve(k3s) }));
    const child = spawn('flock', args, { cwd: this.folder, detached: true, stdio: ['ignore', log, log] });
    closeSync(log);
    await once(child, 'spawn');
    child.unref();
    await waitFor('the lab to answer', () => this.isUp(), { timeoutMs: 30_000, everyMs: 50 }).catch(() => {});
    return this.ask({ action: 'describe' });
  }

  /** Gives whether a lab was up. */
  async stop(): Promise<boolean> {
    const wasUp = await this.isUp();
    // It ends without a reply.
    if (wasUp) await this.ask({ action: 'stop' }).catch(() => {});
    await run('flock', ['--timeout', '60', join(this.folder, 'lock'), 'true']);
    forget(this.folder);
    return wasUp;
  }
}

/** Removes the files of a lab that has ended, or that a reboot cut off before it could. */
export function forget(folder: string): void {
  const dir = readIfPresent(join(folder, 'dir'));
  if (dir && basename(dir).startsWith('requorum-lab-')) rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
  for (const name of ['dir', 'socket', 'cluster.yaml']) rmSync(join(folder, name), { force: true });
}
