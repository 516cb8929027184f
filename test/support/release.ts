// Builds a released commit from this repository's history, so that a test can upgrade from it.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { cachePath } from '../../dist/worker/home.js';
import { skipped } from './programs.js';

const ROOT = fileURLToPath(new URL('../../', import.meta.url));

/** Whether a suite that needs the commit must be skipped, as in a shallow clone, which it says loudly. */
export function lacksRelease(commit: string): boolean {
  const lacks = spawnSync('git', ['cat-file', '-e', `${commit}^{commit}`], { cwd: ROOT }).status !== 0;
  return lacks && skipped('the upgrade', `git has no commit ${commit} here`);
}

/** Gives the path of that release's `requorum`. It uses this checkout's packages, and is built once. */
export function buildRelease(commit: string): string {
  const folder = cachePath(`releases/${commit}`);
  const linkPackages = (into: string) => {
    rmSync(`${into}/node_modules`, { force: true });
    symlinkSync(`${ROOT}node_modules`, `${into}/node_modules`);
  };
  if (!existsSync(folder)) {
    mkdirSync(cachePath('releases'), { recursive: true });
    const draft = mkdtempSync(`${folder}-`);
    const input = execFileSync('git', ['archive', commit], { cwd: ROOT, maxBuffer: Infinity });
    execFileSync('tar', ['-x', '-C', draft], { input });
    linkPackages(draft);
    execFileSync(process.execPath, [`${draft}/scripts/build.js`]);
    renameSync(draft, folder);
  }
  // The checkout that built it may be gone.
  linkPackages(folder);
  return `${folder}/bin/requorum.js`;
}
