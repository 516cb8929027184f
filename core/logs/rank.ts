import { groupBy } from '../text.js';
import type { Line } from './block.js';
import { isFatal } from './log-line.js';
import { endOf, LONG } from './recovery.js';
import type { Match, Scanner } from './scanner.js';
import { TRUST, type Signature } from './signature.js';
import { SIGNATURES } from './signatures.js';
import { inferSignature, unmatchedLines, type Unmatched } from './unmatched.js';

export interface Recognised extends Pick<Match, 'first' | 'last' | 'phrase' | 'column'> {
  signature: Signature;
  /** The later line that proves it over. */
  ended?: Line | undefined;
  /** It comes from the chain of a line that no signature has, and this says whether that gives a reason. */
  inferred?: 'with-reason' | 'without-reason';
}

export interface Diagnosis {
  /** Most decisive first, and each code once. */
  recognised: Recognised[];
  /** The gravest line that nothing recognised accounts for. */
  unexplained: Pick<Unmatched, 'line' | 'isLasting' | 'ends'> | undefined;
}

/** So many characters of log may lie between a line and the exit that it explains. */
const SHORTLY = 10_000;
const RANKS = Object.keys(TRUST);
export const rankOf = ({ signature, ended }: Recognised) => (ended ? RANKS.length : RANKS.indexOf(signature.trust));
export const explains = ({ signature, ended }: Recognised) => !ended && TRUST[signature.trust].explains;
export const isRoot = (one: Recognised) => rankOf(one) < RANKS.indexOf('symptom');
const endsProcess = ({ last, ended }: Recognised) => !ended && isFatal(last.text);

export function diagnose(scanner: Scanner): Diagnosis {
  const unmatched = unmatchedLines(scanner);
  const inferred = unmatched.flatMap((one): Recognised[] => {
    const signature = inferSignature(one);
    const how = one.reason && !one.reason.isVague ? 'with-reason' : 'without-reason';
    return signature ? [{ signature, first: one.line, last: one.line, phrase: '', column: 0, inferred: how }] : [];
  });
  const recognised = ranked([...matched(scanner), ...inferred]);
  const rest = unmatched.filter(({ line }) => !inferred.some(({ last }) => last === line));
  return { recognised, unexplained: unexplained(scanner, recognised, rest) };
}

function matched(scanner: Scanner): Recognised[] {
  const end = scanner.lastLine?.at ?? 0;
  const all = SIGNATURES.flatMap((signature): Recognised[] => {
    const match = scanner.matches.get(signature);
    if (!match || match.weight < 0.999 || (signature.atEnd && match.last.at !== end)) return [];
    const untilExit = (scanner.marks.get('exited')?.at ?? -1) - match.last.at;
    if (signature.beforeExit && (untilExit < 0 || untilExit > SHORTLY)) return [];
    // Nothing marks the end of most symptoms in a server that stays up.
    const hasFaded = match.last.state === 'started' && end - match.last.at > LONG && !isFatal(match.last.text);
    if (hasFaded && ['symptom', 'nearby', 'waiting'].includes(signature.trust)) return [];
    return [{ ...match, signature, ended: endOf(scanner, match.last, signature.endedBy) }];
  });
  const wraps = (outer: Recognised, inner: Recognised) =>
    outer.last.at === inner.last.at &&
    outer.column < inner.column &&
    outer.signature.trust !== 'aside' &&
    rankOf(inner) <= rankOf(outer);
  const yields = (one: Recognised, other: Recognised) =>
    one.signature.yieldsTo === other.signature.code && !other.ended;
  return all.filter((one) => !all.some((other) => wraps(one, other) || yields(one, other)));
}

/** Of equals, the line that ends the process weighs most, unless it only names a component or is a known effect. */
function weightOf(one: Recognised): number {
  if (isRoot(one)) return one.inferred === 'without-reason' ? -1 : +endsProcess(one);
  if (one.signature.trust === 'symptom') return one.inferred ? 1 : 0;
  return one.inferred === 'with-reason' ? 1 : 0;
}

function ranked(all: Recognised[]): Recognised[] {
  // An attempt that died of something definite has got past whatever the earlier ones show.
  const deaths = all.filter((one) => endsProcess(one) && rankOf(one) <= RANKS.indexOf('symptom'));
  const lastAttempt = Math.max(0, ...deaths.map(({ last }) => last.start));
  const isEarlier = ({ last, ended }: Recognised) => !!ended || last.start < lastAttempt;
  const current = all.filter((one) => !isEarlier(one));

  const isShown = (one: Recognised) => {
    const { trust } = one.signature;
    if (one.ended) return trust === 'cause' || (trust === 'symptom' && isFatal(one.last.text));
    if (isRoot(one) || !explains(one)) return true;
    if (isEarlier(one) || current.some(isRoot)) return false;
    if (!one.inferred || endsProcess(one)) return true;
    // Whatever fails while a known fault lasts is more likely its effect than a second fault.
    const isKnownFault = (other: Recognised) =>
      trust === 'waiting' ? rankOf(other) <= rankOf(one) : other.signature.trust === 'symptom' && !endsProcess(other);
    return !current.some((other) => (!other.inferred || rankOf(other) < rankOf(one)) && isKnownFault(other));
  };
  // A crash straight after an error is most likely its effect.
  const isCrashAfter = ({ signature, last }: Recognised, { last: before }: Recognised) =>
    signature.code === 'program-crashed' && last.at === before.at + before.text.length + 1;
  const rank = (one: Recognised) =>
    all.some((other) => isCrashAfter(one, other)) ? RANKS.indexOf('waiting') : rankOf(one);
  const order = (a: Recognised, b: Recognised) =>
    +isEarlier(a) - +isEarlier(b) ||
    rank(a) - rank(b) ||
    (isRoot(a) ? b.last.start - a.last.start : 0) ||
    weightOf(b) - weightOf(a);
  const shown = all.filter(isShown).sort(order);
  return [...groupBy(shown, ({ signature }) => signature.code).values()].map(([best]) => best);
}

function unexplained(scanner: Scanner, recognised: Recognised[], rest: Unmatched[]): Diagnosis['unexplained'] {
  const best = recognised.find(explains);
  const [gravest] = rest;
  if (!best) {
    const exit = scanner.marks.get('exited');
    const hasExited = exit && !endOf(scanner, exit, ['started', 'reset']);
    return gravest ?? (hasExited ? { line: exit, isLasting: false, ends: false } : undefined);
  }
  if (!gravest || !isFatal(gravest.line.text)) return undefined;
  const { line, reason } = gravest;
  // A paste often ends in the middle of the line that it has shown before.
  if (best.last.text.includes(line.text.trim().slice(-30, -1))) return undefined;
  if (line.start !== best.last.start) return line.start > best.last.start ? gravest : undefined;
  // A process often logs several fatal lines as it ends, and the stack trace after one may show its cause.
  if (isRoot(best) && (endsProcess(best) || best.last.at > line.at)) return undefined;
  // A timeout is the effect of whatever came before it.
  return reason?.isVague ? undefined : gravest;
}
