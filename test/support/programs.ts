import { which } from '../../dist/lab/programs.js';

export function skipped(what: string, reason: string): true {
  process.stderr.write(`\n*** SKIPPED: ${what} did not run: ${reason}. ***\n\n`);
  return true;
}

/** Whether a test that needs a program must be skipped, which it says loudly. */
export function lacks(program: string, what: string): boolean {
  if (which(program)) return false;
  const reason = `there is no "${program}" on PATH`;
  if (process.env[`REQUORUM_REQUIRE_${program.toUpperCase().replaceAll('-', '_')}`])
    throw new Error(`Cannot test ${what}: ${reason}`);
  return skipped(what, reason);
}
