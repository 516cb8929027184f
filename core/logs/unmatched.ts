import { groupBy } from '../text.js';
import type { Line } from './block.js';
import { chainOf, checkFor, innermostOf, type Chain } from './chain.js';
import { hasGravity, isCut, isFatal, isHarmless, isNoise, messageIn } from './log-line.js';
import { endOf } from './recovery.js';
import type { Scanner } from './scanner.js';
import type { Signature } from './signature.js';
import { SIGNATURES } from './signatures.js';

/** A line that no signature has, and from which the log shows no recovery. */
export interface Unmatched extends Chain {
  line: Line;
  /** Whether it repeats to the end of the log. */
  isLasting: boolean;
}

const FAILURE =
  /\b(fail(ed|s|ure|ing)|error|unable|cannot|can't|could ?n[o']t|refused|denied|rejected|invalid|timed out|exceeded|exited|not found|no such)\b|x509:/i;
const WAIT = /\b(waiting|retrying|took too long|not (yet )?(ready|available))\b/i;
const CONTROLLER = /[IWE]\d{4} \d\d:|, requeuing/;
/** systemd's and the shell's own lines, and the frames of a stack trace. */
const BYSTANDER = /systemd\[\d+\]: |\.service: |(^|\]: )(\s*\/|\t|\+ |goroutine |\S+\(.*\)$)|level=debug/;
const REPEATS = 3;
/** So many lines may follow one that still counts as the end of the log. */
const SLACK = 3;

/** Such lines, the gravest first, and among those the latest. */
export function unmatchedLines(scanner: Scanner): Unmatched[] {
  const tail = scanner.tail().filter(({ text }) => isFatal(text) || !BYSTANDER.test(text));
  const isStuckStopping = scanner.lastLine?.state === 'stopping';
  const suspects = tail
    .map((line, index) => ({ line, fromEnd: tail.length - 1 - index, message: messageIn(line.text) }))
    .filter(({ line }) => !line.isKnown && (line.state !== 'stopping' || isStuckStopping) && !isHarmless(line.text))
    .filter(({ line, message }) => isGrave(line) || FAILURE.test(message) || WAIT.test(message))
    .filter(({ line }) => !endOf(scanner, line, ['started', 'reset']));
  // Times, ports and ids differ between the repetitions of one error.
  const groups = groupBy(suspects, ({ message }) => message.replace(/[\da-f]*\d[\da-f.]*/g, '#').slice(0, 300));

  const found = [...groups.values()].flatMap((group): Unmatched[] => {
    const { line, fromEnd, message } = group.at(-1) ?? group[0];
    const period = (group[0].fromEnd - fromEnd) / Math.max(group.length - 1, 1);
    const isLasting = group.length >= REPEATS && fromEnd <= 2 * period + SLACK;
    const chain = chainOf(line.text);
    return isLasting || countsAlone(line, message, chain, fromEnd < SLACK) ? [{ line, isLasting, ...chain }] : [];
  });
  // A long stack trace or a busy log may have pushed these out of the tail.
  const earlier = [scanner.unknown.get('fatal'), scanner.unknown.get('error')].flatMap((line) =>
    line && line.at < (tail[0]?.at ?? Infinity) && !isRoutine(line) && !endOf(scanner, line, ['started', 'reset'])
      ? { line, isLasting: false, ...chainOf(line.text) }
      : [],
  );
  const weightOf = ({ line, isLasting }: Unmatched) => (isFatal(line.text) ? 4 : +isLasting * 2 + +isGrave(line));
  return [...earlier, ...found]
    .filter(({ line, component }) => isFatal(line.text) || !endOf(scanner, line, component?.endedBy ?? []))
    .sort((a, b) => weightOf(b) - weightOf(a) || b.line.at - a.line.at);
}

const isGrave = ({ text }: Line) => isFatal(text) || hasGravity(text, 'error');

/** Kubernetes' controllers log an error for whatever they will try again, all day. */
const isRoutine = ({ text, state }: Line) => state === 'started' && CONTROLLER.test(text) && !isFatal(text);

function countsAlone(line: Line, message: string, { component, reason }: Chain, isLast: boolean): boolean {
  if (isNoise(line.text) || line.state === 'stopping') return false;
  if (isRoutine(line)) return isLast && isGrave(line);
  if (isGrave(line) || (component && reason && !reason.isVague)) return true;
  if (!FAILURE.test(message)) return false;
  const isWarning = hasGravity(line.text, 'warning');
  return line.state === 'started' ? isLast && (isWarning || !!reason) : isLast || isWarning;
}

/** The signature that a line's chain of errors amounts to, if it names a component or a reason that stands alone. */
export function inferSignature({ line, component, reason, isLasting }: Unmatched): Signature | undefined {
  const ends = isFatal(line.text);
  const guess = ends && isCut(line.text) ? completed(line) : undefined;
  if (guess) return guess;
  const isLocal = reason?.isLocal || (reason?.code === 'file-unusable' && component?.isDependent);
  // What is cut off a line may name another component.
  const blamed = isLocal || (isCut(line.text) && !component?.isRemote) ? undefined : component;
  const code = blamed?.code ?? (ends || isLasting || isLocal ? reason?.code : undefined);
  if (!code || (blamed?.isOftenNamed && !reason && !ends)) return undefined;

  const what = [blamed?.fails, reason?.means].filter(Boolean).join(': ');
  const how = ends ? 'the process ended on' : isLasting ? 'the log repeats to its end' : 'the log has';
  return {
    code,
    trust: trustOf(ends, { component: blamed, reason }),
    patterns: [],
    message: `${what}; ${how} "${innermostOf(line.text)}"`,
    remedy: [reason && checkFor(reason, code === 's3-unavailable'), blamed?.remedy].filter(Boolean).join(' '),
    endedBy: [],
  };
}

function trustOf(ends: boolean, { component, reason }: Chain): Signature['trust'] {
  if (!ends && component?.code === 's3-unavailable') return 'aside';
  if (!component?.isDependent || (reason && !reason.isVague)) return ends ? 'cause' : 'inferred';
  return ends && !reason ? 'symptom' : 'waiting';
}

/** So much of a phrase must be left of a line that a pager has cut. */
const SHORTEST_START = 18;

/** The one cause whose phrase a cut line ends in. A guess never leads to wiping a server. */
function completed({ text }: Line): Signature | undefined {
  const left = text.replace(/(>|…|\.\.\.)\s*$/, '').toLowerCase();
  const endsIn = (phrase: string) => {
    const at = phrase.length > SHORTEST_START ? left.lastIndexOf(phrase.slice(0, SHORTEST_START)) : -1;
    return at >= 0 && phrase.startsWith(left.slice(at));
  };
  const [only, ...others] = SIGNATURES.filter(({ patterns }) =>
    patterns.some((one) => typeof one === 'string' && endsIn(one.toLowerCase())),
  );
  return others.length || only?.curedByReplacing ? undefined : only;
}
