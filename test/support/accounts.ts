// Two accounts that are not root. They are in /etc/passwd only for the processes that a test starts as them.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { temporalProgram } from '../../dist/worker/temporal-program.js';
import { lacks, skipped } from './programs.js';

export const [OWNER, STRANGER] = [65533, 65534];

const pathOf = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** Whether a test that needs other accounts must be skipped, which it says loudly. */
export function lacksAccounts(what: string): boolean {
  if (process.getuid?.() === 0) return lacks('setpriv', what);
  return skipped(what, 'only root can act as other accounts');
}

export async function makeAccounts() {
  const dir = mkdtempSync(`${tmpdir()}/requorum-accounts-`);
  chmodSync(dir, 0o755);
  mkdirSync(`${dir}/checkout`);
  for (const name of ['node', 'temporal-program']) writeFileSync(`${dir}/${name}`, '');
  const rows = [0, OWNER, STRANGER].map((id) => `${id ? `user${id}` : 'root'}:x:${id}:${id}::${dir}:/bin/sh\n`);
  writeFileSync(`${dir}/passwd`, rows.join(''), { mode: 0o644 });
  // The service makes no copy of a script.
  writeFileSync(`${dir}/temporal`, `#!/bin/sh\nexec '${dir}/temporal-program' "$@"\n`, { mode: 0o755 });
  const files = [pathOf('../..'), process.execPath, await temporalProgram(console.error)];
  const env = { HOME: dir, PATH: `${dir}:/usr/bin:/bin` };
  const as = (id: number) => ['unshare', '--mount', 'sh', pathOf('as-account.sh'), String(id), dir, ...files];

  async function run(id: number, ...command: string[]) {
    const [program, ...args] = [...as(id), ...command];
    const child = spawn(program!, args, { env, cwd: dir, stdio: ['ignore', 'pipe', 'pipe'] });
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    return { code, stdout, text: stdout + stderr };
  }

  return { dir, env, as, run, remove: () => rmSync(dir, { recursive: true }) };
}
