import { waivableCodes } from '../finding-codes.js';
import { error, Fault, isError, type Finding } from '../finding.js';
import type { Inputs } from '../plan/plan.js';
import { splitList, suggest, unique } from '../text.js';

const WAIVABLE = waivableCodes();

export const isBeyondWaiver = (found: Finding) => isError(found) && !WAIVABLE.includes(found.code);

export function applyWaivers(findings: Finding[], accepted: string[]): Finding[] {
  const isWaivable = (found: Finding) => isError(found) && WAIVABLE.includes(found.code);
  // The input is given once, so it has to name them all.
  const accept = unique([...accepted, ...findings.filter(isWaivable).map(({ code }) => code)]).join();
  const graded = findings.map((found): Finding => {
    if (!isWaivable(found)) return found;
    return accepted.includes(found.code)
      ? { ...found, severity: 'warning', message: `${found.message} (accepted by the operator)` }
      : {
          ...found,
          remedy: `${found.remedy} If you know better, add --set accept=${accept}.`,
          inputs: { accept: found.code },
        };
  });
  const refused = accepted.filter((code) => !WAIVABLE.includes(code));
  return [
    ...graded,
    ...refused.map((code) => error('not-waivable', `"${code}" cannot be waived`, suggest(code, WAIVABLE))),
  ];
}

/** Throws unless every error among the findings has been waived. */
export function refuseUnlessWaived({ accept = '' }: Inputs, found: Finding[]): Finding[] {
  const findings = applyWaivers(found, splitList(String(accept)));
  // A connection that broke, unlike one that could not be made, is worth another try.
  const isTransient = findings.some(({ code }) => code === 'ssh-lost');
  if (findings.some(isError)) throw new Fault(findings, isTransient);
  return findings;
}
