import { error, info, type Finding } from '../finding.js';
import { groupBy } from '../text.js';
import { isNoise, quotable } from './log-line.js';
import type { Line, Match, Scanner } from './scanner.js';
import { DOCTOR, TRUST, type Mark, type Signature } from './signature.js';
import { SIGNATURES } from './signatures.js';

export interface Recognised extends Match {
  signature: Signature;
  /** The later line that proves it over. */
  ended: Line | undefined;
}

const RANKS = Object.keys(TRUST);
export const rankOf = ({ signature, ended }: Recognised) => (ended ? RANKS.length : RANKS.indexOf(signature.trust));

const hostOf = ({ text }: Line) => /:\d\d\S* (\S+) [\w.-]+\[\d+\]: /.exec(text.slice(0, 200))?.[1];
/** Only a time with a zone can be compared with another program's. */
export const timeOf = (text: string) =>
  Date.parse(/\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:?\d\d)/.exec(text.slice(0, 200))?.[0] ?? '');

/** A paste may hold several hosts' logs, or run backwards. */
function follows(later: Line | undefined, earlier: Line): later is Line {
  if (!later || later.at <= earlier.at || timeOf(later.text) < timeOf(earlier.text) - 1000) return false;
  const [one, other] = [hostOf(later), hostOf(earlier)];
  return !one || !other || one === other;
}

function endOf({ marks }: Scanner, line: Line, endedBy: Mark[]): Line | undefined {
  const isTemporary = (mark: Mark) =>
    (mark === 'serving' || mark === 'elected') && follows(marks.get('temporary'), line);
  return endedBy
    .filter((mark) => !isTemporary(mark))
    .map((mark) => marks.get(mark))
    .find((mark) => follows(mark, line));
}

/** What a log shows, most decisive first, and each code once. */
export function recognise(scanner: Scanner): Recognised[] {
  const all = SIGNATURES.flatMap((signature) => {
    const match = scanner.matches.get(signature);
    if (!match || match.weight < 0.999 || (signature.atEnd && match.last.at !== scanner.lastLine?.at)) return [];
    return { ...match, signature, ended: endOf(scanner, match.last, signature.endedBy) };
  });
  const isRoot = (one: Recognised) => rankOf(one) < RANKS.indexOf('symptom');
  const isExplained = ({ signature }: Recognised) => signature.trust === 'symptom' && all.some(isRoot);
  const ranked = all
    .filter((one) => (one.ended ? one.signature.trust === 'cause' : !isExplained(one)))
    .sort((a, b) => rankOf(a) - rankOf(b) || (isRoot(a) ? b.last.start - a.last.start : 0));
  return [...groupBy(ranked, ({ signature }) => signature.code).values()].map(([best]) => best);
}

export function findingOf({ signature, first, last, phrase, ended }: Recognised, node?: string): Finding {
  const { code, trust, message, remedy, next } = signature;
  const line = quotable(last.text, phrase);
  if (ended) {
    // A code of its own, so that nothing acts on a fault that is over.
    const details = { node, evidence: [line, quotable(ended.text)] };
    const news = `a later line suggests that this is over (${code}): ${message}`;
    return info('recovered', news, `Confirm it with ${DOCTOR}.`, details);
  }
  // A first line in other words often says more, such as which setting differs.
  const earlier =
    first.at === last.at || first.text.toLowerCase().includes(phrase.toLowerCase()) ? [] : [quotable(first.text)];
  return {
    code,
    severity: TRUST[trust].severity,
    node: node ?? null,
    message,
    evidence: [...earlier, line],
    remedy: next ? `${remedy} ${next}` : remedy,
  };
}

/** The fatal or error line that nothing recognised accounts for, and that no good start follows. */
export function unexplained(scanner: Scanner, recognised: Recognised[]): Line | undefined {
  const [fatal, failure, exit] = (['fatal', 'error', 'exit'] as const)
    .map((gravity) => scanner.unknown.get(gravity))
    .map((line) => (line && !endOf(scanner, line, ['started', 'reset']) ? line : undefined));
  const best = recognised.find(({ signature, ended }) => !ended && TRUST[signature.trust].explains);
  if (!best) return fatal ?? failure ?? exit;
  // A paste often ends in the middle of the line that it has shown before.
  if (!fatal || best.last.text.includes(fatal.text.trim().slice(-30, -1))) return undefined;
  // A cause accounts only for the start that it came in.
  return best.signature.trust === 'symptom' || fatal.start > best.last.start ? fatal : undefined;
}

export function notRecognised(line: Line, isGrave: boolean): Finding {
  const quoted = quotable(line.text);
  const cut = /\S>$/.test(quoted) ? 'A pager has cut the line: pass --no-pager to journalctl. ' : '';
  const more = `${cut}On RKE2, etcd's own errors are in /var/log/pods/kube-system_etcd-*/. ${DOCTOR} asks the servers themselves.`;
  if (!isGrave) {
    const message = 'not recognised: no known fault fits, and no fatal or error line stands out';
    return info('not-recognised', message, more, { evidence: isNoise(quoted) ? [] : [quoted] });
  }
  const message = 'not recognised: no known fault fits the most decisive line of this log';
  const remedy = `Read that line and those before it, and do not reset or wipe anything on a guess. ${more}`;
  return error('not-recognised', message, remedy, { evidence: [quoted] });
}
