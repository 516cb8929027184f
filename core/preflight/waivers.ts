import { error, isError, type Finding } from '../finding.js';
import { suggest, unique } from '../text.js';

/** Errors where going on is a person's choice. Nothing waives a checksum, a token or a fence. */
const WAIVABLE = [
  'disk-space',
  'join-unreachable',
  'snapshots-unlisted',
  'settings-differ',
  'later-script',
  'takes-claim',
  'not-undone',
  'fenced-not-undone',
  'plan-unconfirmed',
  'foreign-step',
  'agent-missing',
  'snapshot-over-quota',
  'snapshot-alarm',
  'encryption-off',
  'possible-twin',
  'unknown-profile',
  'images-missing',
  'etcd-versions-differ',
  'agent-token-differs',
  'former-member',
  'seed-behind',
  'data-not-compared',
  'clock-skew',
  'slow-defragment',
  'unit-edited',
  'agent-token',
  'rancher-agent',
  'version-unknown',
  'snapshot-stale',
  'no-offsite-snapshot',
  'no-offsite-token',
  'no-offsite-route',
  'rancher-values-missing',
  'previous-unnamed',
  'operator-keyless',
  'chart-unchecked',
  'chart-values-exposed',
  'secret-in-history',
  'worker-in-cluster',
];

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
