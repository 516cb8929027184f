import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test as base } from 'vitest';
import { parseRecords } from '../../../core/host/records.js';
import type { Host } from '../../../remote/host.js';
import { LOADER, loaderInput, START_OF_OUTPUT, type Script, type Vars } from '../../../remote/scripts.js';
import { writeFiles, type Files } from './files.js';

/** /bin/sh on Debian, and on RHEL. Under the name `sh`, bash runs as `bash --posix`. */
export const SHELLS = ['dash', 'bash'];

/** First on PATH, so that no test reaches this machine's systemd, or waits for its disks. */
const STAND_INS = {
  'bin/systemctl': `#!/bin/sh
echo "$*" >>"$HOME/systemctl.log"
[ "$1" != show ] || { [ -e "$HOME/active" ] && echo ActiveState=active; } || echo ActiveState=inactive
`,
  'bin/systemd-run': `#!/bin/sh
[ ! -e "$HOME/no-systemd" ] || exit 1
while [ "$1" != /bin/sh ]; do shift; done
shift
setsid sh "$@" &
echo $! >"$HOME/job.pid"
`,
  'bin/sync': `#!/bin/sh
for path; do [ "$path" = -f ] || [ -e "$path" ] || exit 1; done
`,
};

/** Runs the real scripts through the real loader, in a temporary folder. */
export class LocalHost implements Host {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'requorum-unit-')));
  /** Each leads a process group of its own. */
  readonly children = new Set<ChildProcessWithoutNullStreams>();

  constructor(private readonly shell: string) {
    writeFiles(this.root, STAND_INS, 0o755);
    symlinkSync(shell, this.path('bin/sh'));
  }

  path = (name: string) => join(this.root, name);
  has = (name: string) => existsSync(this.path(name));
  read = (name: string) => (this.has(name) ? readFileSync(this.path(name), 'utf8') : undefined);
  write = (files: Files, mode?: number) => writeFiles(this.root, files, mode);
  remove = (name: string) => rmSync(this.path(name), { recursive: true });

  async load(input: string) {
    const child = this.spawn('bin/sh', ['-c', LOADER]);
    child.stdin.on('error', () => undefined).end(input);
    const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
    return { stdout: stdout.replace(START_OF_OUTPUT, ''), stderr, status: status as number | null };
  }

  async run(script: Script, vars: Vars): Promise<string> {
    const { stdout, stderr, status } = await this.load(loaderInput(script, vars));
    if (status !== 0) throw new Error(`${script} exited with ${status}: ${stderr}`);
    return stdout;
  }

  answer = async (script: Script, vars: Vars) => parseRecords(await this.run(script, vars)).get('answer');

  /** Starts a shell under another program's name. It lives until it is killed. */
  async impersonate(program: string, argument = '', first = ':') {
    mkdirSync(dirname(this.path(program)), { recursive: true });
    symlinkSync(this.shell, this.path(program));
    const child = this.spawn(program, ['-c', `${first}\necho ready; read -r _`, argument]);
    // Its descendants hold its output open too.
    const ended = once(child, 'close');
    await once(child.stdout, 'data');
    return { child, ended };
  }

  killChildren(): void {
    for (const { pid } of this.children) killGroup(pid!);
  }

  dispose(): void {
    this.killChildren();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }

  upload = unsupported;
  download = unsupported;
  forward = unsupported;

  private spawn(program: string, args: string[]) {
    const env = { HOME: this.root, PATH: `${this.path('bin')}:/usr/bin:/bin` };
    const child = spawn(this.path(program), args, { env, detached: true });
    this.children.add(child.on('close', () => this.children.delete(child)));
    return child;
  }
}

const unsupported = () => Promise.reject(new Error('a local host only runs scripts'));

export function killGroup(leader: number): void {
  try {
    process.kill(-leader, 'SIGKILL');
  } catch (thrown) {
    if ((thrown as NodeJS.ErrnoException).code !== 'ESRCH') throw thrown;
  }
}

/** Tests that each get a host of their own. They show as skipped where the shell is not installed. */
export const testsUnder = (shell: string) =>
  base.extend<{ host: LocalHost }>({
    host: async ({ skip }, use) => {
      skip(!existsSync(`/bin/${shell}`), `${shell} is not installed`);
      const host = new LocalHost(`/bin/${shell}`);
      await use(host);
      host.dispose();
    },
  });
