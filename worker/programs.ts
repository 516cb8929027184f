import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import which from 'which';
import { hasCode } from '../core/expected-errors.js';
import { messageOf } from '../core/finding.js';
import { lines } from '../core/text.js';
import { PROXY_VARIABLES } from '../remote/proxy.js';

export const onPath = (name: string, path?: string) => which.sync(name, { path, nothrow: true });

/** apt and curl read the proxy variables only in lower case. As for us, upper case wins. */
const withProxies = (env: NodeJS.ProcessEnv) => ({
  ...env,
  ...Object.fromEntries(PROXY_VARIABLES.map((name) => [name, env[name.toUpperCase()] || env[name]])),
});

export const output = async (program: string, args: string[], cwd?: string) =>
  (await promisify(execFile)(program, args, { cwd, env: withProxies(process.env), timeout: 900_000 })).stdout;

/** Returns the folder that has the package's programs. */
export async function fromConda(name: string, work: string): Promise<string> {
  const installer = ['micromamba', 'mamba', 'conda'].map((one) => onPath(one)).find(Boolean);
  if (!installer) throw new Error('none of micromamba, mamba and conda is on PATH');
  await output(installer, ['create', '-qy', '-p', `${work}/env`, '--override-channels', '-c', 'conda-forge', name]);
  return `${work}/env/bin`;
}

/** Moves what the first source makes to `target`, which appears whole or not at all. Returns why all failed, if they did. */
export async function install(
  target: string,
  sources: ((work: string) => Promise<string>)[],
): Promise<string[] | undefined> {
  mkdirSync(dirname(target), { recursive: true });
  const work = mkdtempSync(`${target}-`);
  const failures: string[] = [];
  try {
    for (const source of sources) {
      try {
        renameSync(await source(work), target);
        return undefined;
      } catch (thrown) {
        // Another process has installed it meanwhile.
        if (hasCode(thrown, 'ENOTEMPTY')) return undefined;
        failures.push(lines(messageOf(thrown)).at(-1) ?? '');
      }
    }
    return failures;
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}
