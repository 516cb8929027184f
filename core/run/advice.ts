// What the adviser says, as a run records it and as a person reads it.
import type { FindingCode } from '../finding-codes.js';
import { isError, type Finding } from '../finding.js';
import { TO_GO_ON } from './command.js';

export interface Verdict {
  /** Null if something that it rests on could not be seen. */
  healthy: boolean | null;
  /** How many more etcd servers may fail before quorum is lost. Null without quorum. */
  mayFail: number | null;
  /** The nodes that did not answer. */
  unseen: string[];
  /** One or two sentences, with the first cause. */
  summary: string;
}

export interface Recommendation {
  runbook: string;
  inputs: Record<string, string | string[]>;
  takeOver: boolean;
  command: string;
  loses: string;
}

export interface Advice {
  at: string;
  verdict: Verdict;
  findings: Finding[];
  /** The run that loses least. Preflight has just accepted it. */
  recommended: Recommendation | null;
  /** That run instead, while errors stand in its way: until they are mended, or with the waivers that they offer. */
  afterwards: (Recommendation & { once: 'mended' | 'chosen' }) | null;
  /** The command that shows the run which is still working on the cluster. */
  watch: string | null;
  /** The command that gives the open operation up, where the advice is to finish it. */
  back: string | null;
}

export const commandOf = ({ recommended, afterwards, watch }: Advice) => (recommended ?? afterwards)?.command ?? watch;

/** The refusals that are about the state of the cluster, and not about what was asked of it. */
const NEEDS_ANOTHER_REPAIR: FindingCode[] = [
  'cluster-claimed',
  'takes-claim',
  'run-open',
  'nothing-to-resume',
  'later-operation',
  'seed-fenced',
  'fenced-member',
  'undo-of-undo',
  'not-undone',
  'membership-changed',
  'kept-missing',
  'no-survivor',
  'quorum-lost',
  'quorum-risk',
  'member-down',
  'stuck-learner',
  'already-member',
  'cannot-join',
  'stale-database',
  'nospace',
];

export const callsForAdvice = (findings: Finding[]) =>
  findings.some((found) => isError(found) && NEEDS_ANOTHER_REPAIR.includes(found.code));

/** `lead` stands before a command that can be typed now. */
export function describeNext({ recommended, afterwards, watch, findings }: Advice, lead = 'Next:'): string[] {
  if (recommended) return [`${lead} ${recommended.command}`, `What that command loses: ${recommended.loses}`];
  if (afterwards?.once === 'chosen')
    return [`${TO_GO_ON}: ${afterwards.command}`, `What that command loses: ${afterwards.loses}`];
  if (afterwards)
    return [
      'Fix the errors above first.',
      `${lead} ${afterwards.command}`,
      `What that command loses: ${afterwards.loses}`,
    ];
  if (watch) return [`${lead} ${watch}`];
  return findings.some(isError) ? ['No runbook can help yet. Follow the "Next" line under each error.'] : [];
}

/** What the adviser has found, and the run has not said. */
export function furtherFindings(advice: Advice | undefined, said: Finding[]): Finding[] {
  const { findings = [] } = advice ?? {};
  // A run has named the open operation, but never more than one.
  const namesEach = findings.filter(({ code }) => code === 'operation-open').length > 1;
  return findings.filter(({ code, node }) =>
    code === 'operation-open' ? namesEach : !said.some((one) => one.code === code && one.node === node),
  );
}
