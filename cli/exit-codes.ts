import type { FindingCode } from '../core/finding-codes.js';
import { isError, type Finding } from '../core/finding.js';
import { waitsForPerson, type RunState } from '../core/run/state.js';

export const EXIT = { done: 0, failed: 1, usage: 2, waiting: 3, refused: 4 };

const USAGE: FindingCode[] = [
  'invalid-input',
  'invalid-file',
  'unreadable-file',
  'unknown-cluster',
  'unknown-runbook',
  'not-waivable',
];

/** Some mistakes of usage come to light only in preflight. */
export const refusalCode = (findings: Finding[]) =>
  findings.filter(isError).every(({ code }) => USAGE.includes(code)) ? EXIT.usage : EXIT.refused;

export function exitCodeOf({ state, findings }: RunState): number {
  if (state === 'refused') return refusalCode(findings);
  if (state === 'failed' || state === 'aborted') return EXIT.failed;
  return waitsForPerson(state) ? EXIT.waiting : EXIT.done;
}
