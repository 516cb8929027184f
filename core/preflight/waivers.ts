import { waivableCodes, type FindingCode } from '../finding-codes.js';
import { error, Fault, isError, type Finding } from '../finding.js';
import type { Inputs } from '../plan/plan.js';
import { splitList, suggest, unique } from '../text.js';

const WAIVABLE = waivableCodes();

/** Accepting these helps only where the check itself is wrong. Otherwise the run fails later, with servers stopped. */
const NEVER_OFFERED: FindingCode[] = [
  'settings-differ',
  'etcd-versions-differ',
  'unknown-profile',
  'agent-token-differs',
];

export const isBeyondWaiver = (found: Finding) => isError(found) && !WAIVABLE.includes(found.code);

export function applyWaivers(findings: Finding[], accepted: string[]): Finding[] {
  const isWaivable = (found: Finding) => isError(found) && WAIVABLE.includes(found.code);
  const isOffered = (found: Finding) => isWaivable(found) && !NEVER_OFFERED.includes(found.code);
  // The input is given once, so it has to name them all.
  const accept = unique([...accepted, ...findings.filter(isOffered).map(({ code }) => code)]).join();
  const graded = findings.map((found): Finding => {
    if (isWaivable(found) && accepted.includes(found.code))
      return { ...found, severity: 'warning', message: `${found.message} (accepted by the operator)` };
    if (!isOffered(found)) return found;
    const remedy = `${found.remedy} To accept this risk and go on, add --set accept=${accept}.`;
    return { ...found, remedy, inputs: { accept: found.code } };
  });
  const refused = accepted.filter((code) => !WAIVABLE.includes(code));
  return [
    ...graded,
    ...refused.map((code) =>
      error('not-waivable', `"${code}" is not an error that can be accepted`, suggest(code, WAIVABLE)),
    ),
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
