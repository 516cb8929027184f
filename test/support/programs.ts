import { which } from '../../dist/lab/programs.js';

/** Whether a test that needs a program must be skipped, which it says loudly. */
export function lacks(program: string, what: string): boolean {
  if (which(program)) return false;
  const reason = `there is no "${program}" on PATH`;
  if (process.env[`REQUORUM_REQUIRE_${program.toUpperCase().replaceAll('-', '_')}`])
    throw new Error(`Cannot test ${what}: ${reason}`);
  process.stderr.write(`\n*** SKIPPED: ${what} did not run: ${reason}. ***\n\n`);
  return true;
}
