import { groupBy } from '../text.js';
import type { Line } from './block.js';
import { chainOf, checkFor, innermostOf, type Chain } from './chain.js';
import type { Component } from './components.js';
import { FRAME, hasGravity, isCut, isFatal, isHarmless, isNoise, messageIn } from './log-line.js';
import { endOf } from './recovery.js';
import type { Scanner } from './scanner.js';
import type { Signature } from './signature.js';
import { SIGNATURES } from './signatures.js';

/** A line that no signature has, and from which the log shows no recovery. */
export interface Unmatched extends Chain {
  line: Line;
  /** Whether it repeats to the end of the log. */
  isLasting: boolean;
  /** Whether the process ended on it. */
  ends: boolean;
  /** Whether it is one of the last lines of the log. */
  isLast: boolean;
}

/** Within a name, such as that of the pod "error-page", these words mean nothing. */
const FAILURE =
  /(?<![\w/-])(fail(ed|s|ure|ing)|error|unable|cannot|can't|could ?n[o']t|refused|denied|rejected|invalid|timed out|exceeded|exited|not found|no such|unhealthy|unreachable|unauthorized|forbidden|corrupt(ed)?|unexpected EOF)(?![\w/-])|x509:/i;
/** How shells, wrappers, the kernel and kubectl's tables tell of a failure, with no level or at "info". */
const OUTCOME =
  /exit(ed with)? (status|code):? -?[1-9]|non-zero exit|core dumped|^Killed$|soft lockup|^\S+ +NotReady\b|\d\/\d+ +(Init:)?(CrashLoopBackOff|Error|ImagePullBackOff|ErrImagePull)\b/;
const WAIT = /\b(waiting|retrying|took too long|not (yet )?(ready|available))\b/i;
const CONTROLLER = /[IWE]\d{4} \d\d:|, requeuing/;
/** systemd's own lines, a shell's trace, and the calls of a stack trace. */
const BYSTANDER = /systemd\[\d+\]: |\.service: |(^|\]: )(\t|\+ |goroutine |\S+\(.*\)$)|level=debug/;
const EXITED = /main process exited, code=exited/i;
const HAS_LEVEL = /level\W{1,4}\w|[IWE]\d{4} \d\d:|[A-Z]{4}\[| [A-Z] \| |Trace\[/;
/** A host, an address or a path. */
const SUBJECT = /[\w-]\.[a-z]{2,}|\d:\d|\/\w|lookup /;
const PATH = /(^|[\s"'[])\/[\w.-]+\//;
const REPEATS = 3;
/** So many lines may follow one that still counts as the end of the log. */
const SLACK = 3;

/** Such lines, the gravest first, and among those the latest. */
export function unmatchedLines(scanner: Scanner): Unmatched[] {
  const all = scanner.tail();
  const tail = all.filter(({ text }) => isFatal(text) || !(BYSTANDER.test(text) || FRAME.test(text)));
  // A program that fails may print its error with no level, and exit.
  const lastWords = new Set(
    all
      .filter(({ text }, index) => EXITED.test(all[index + 1]?.text ?? '') && !HAS_LEVEL.test(text))
      .map(({ at }) => at),
  );
  const endsOn = ({ text, at }: Line) => isFatal(text) || lastWords.has(at);
  const isStuckStopping = scanner.lastLine?.state === 'stopping';
  const suspects = tail
    .map((line, index) => ({ line, fromEnd: tail.length - 1 - index, message: messageIn(line.text) }))
    .filter(({ line }) => !line.isKnown && (line.state !== 'stopping' || isStuckStopping) && !isHarmless(line.text))
    .filter(
      ({ line, message }) => isGrave(line) || endsOn(line) || [FAILURE, OUTCOME, WAIT].some((one) => one.test(message)),
    )
    .filter(({ line }) => !endOf(scanner, line, ['started', 'reset']));
  // Times, ports and ids differ between the repetitions of one error.
  const groups = groupBy(suspects, ({ message }) => message.replace(/[\da-f]*\d[\da-f.]*/g, '#').slice(0, 300));

  const found = [...groups.values()].flatMap((group): Candidate[] => {
    const { line, fromEnd, message } = group.at(-1) ?? group[0];
    const period = (group[0].fromEnd - fromEnd) / Math.max(group.length - 1, 1);
    const isLasting = group.length >= REPEATS && fromEnd <= 2 * period + SLACK;
    const chain = chainOf(line.text);
    const ends = isFatal(line.text) || (endsOn(line) && (!!chain.reason || FAILURE.test(message)));
    if (ends) chain.component ??= announced(tail[tail.length - 2 - fromEnd], message);
    const isLast = fromEnd < SLACK;
    const counts = isLasting || (ends && line.state !== 'stopping') || countsAlone(line, message, chain, isLast);
    const times = isNoise(line.text) ? group.length : 1;
    return counts || isNoise(line.text) ? [{ line, isLasting, ends, isLast, counts, times, ...chain }] : [];
  });
  // A long stack trace or a busy log may have pushed these out of the tail.
  const earlier = [scanner.unknown.get('fatal'), scanner.unknown.get('error')].flatMap((line) =>
    line && line.at < (tail[0]?.at ?? Infinity) && !isRoutine(line) && !endOf(scanner, line, ['started', 'reset'])
      ? { line, isLasting: false, ends: isFatal(line.text), isLast: false, ...chainOf(line.text) }
      : [],
  );
  const weightOf = ({ line, isLasting, ends }: Unmatched) => (ends ? 4 : +isLasting * 2 + +isGrave(line));
  return [...earlier, ...withSharedFailures(found)]
    .filter(({ line, component, ends }) => ends || !endOf(scanner, line, component?.endedBy ?? []))
    .sort((a, b) => weightOf(b) - weightOf(a) || b.line.at - a.line.at);
}

/** A line that healthy starts have too does not count alone, but adds all its `times` to a failure that others share. */
type Candidate = Unmatched & { counts: boolean; times: number };

/** Callers word one failure differently, so it also lasts if enough of them meet it, up to the end of the log. */
function withSharedFailures(found: Candidate[]): Unmatched[] {
  const isShared = ({ component, reason }: Unmatched) =>
    !!component &&
    !!reason &&
    found
      .filter((one) => one.component === component && one.reason === reason)
      .reduce((sum, { times }) => sum + times, 0) >= REPEATS;
  return found.flatMap((one) => (one.isLast && isShared(one) ? { ...one, isLasting: true } : one.counts ? one : []));
}

/** Older releases return an error of S3 as it is, straight after they have logged that they call it. */
function announced(before: Line | undefined, message: string): Component | undefined {
  if (!before || isGrave(before) || message.includes(': ')) return undefined;
  const { component } = chainOf(before.text);
  return component?.code === 's3-unavailable' && /Checking|Retrieving|Uploading|Saving/.test(before.text)
    ? component
    : undefined;
}

const isGrave = ({ text }: Line) => isFatal(text) || hasGravity(text, 'error');

/** Kubernetes' controllers log an error for whatever they will try again, all day. */
const isRoutine = ({ text, state }: Line) => state === 'started' && CONTROLLER.test(text) && !isFatal(text);

function countsAlone(line: Line, message: string, { component, reason }: Chain, isLast: boolean): boolean {
  if (isNoise(line.text) || line.state === 'stopping') return false;
  if (isRoutine(line)) return isLast && isGrave(line);
  if (isGrave(line) || (component && reason && !reason.isVague)) return true;
  // Kubernetes' own programs log their failures as errors, and their pods' at "info".
  const isPlain = !CONTROLLER.test(line.text);
  if (isPlain && OUTCOME.test(message)) return true;
  if (!FAILURE.test(message)) return false;
  if (isPlain && reason && !reason.isVague) return true;
  const isWarning = hasGravity(line.text, 'warning');
  return line.state === 'started' ? isLast && (isWarning || !!reason) : isLast || isWarning;
}

/** The signature that a line's chain of errors amounts to, if it names a component or a reason that stands alone. */
export function inferSignature(unmatched: Unmatched): Signature | undefined {
  const { line, component, reason, isLasting, ends } = unmatched;
  const guess = ends && isCut(line.text) ? completed(line) : undefined;
  if (guess) return guess;
  if (!isDecisive(unmatched)) return undefined;
  // What cannot be parsed is a file only if the line names one.
  const isOfFile = reason?.code === 'file-unusable' && PATH.test(messageIn(line.text));
  const isLocal = reason?.isLocal || (isOfFile && component?.isDependent);
  // What is cut off a line may name another component.
  const isUncertain = isCut(line.text) && (!component?.isRemote || component.isDependent);
  const blamed = isLocal || isUncertain ? undefined : component;
  const code = blamed?.code ?? (standsAlone(unmatched) || isLocal ? reason?.code : undefined);
  if (!code || (blamed?.isOftenNamed && !reason && !ends)) return undefined;

  const what = [blamed?.fails, reason?.means].filter(Boolean).join(': ');
  const how = ends ? 'the process ended on' : isLasting ? 'the log repeats to its end' : 'the log has';
  const trust = trustOf({ ...unmatched, component: blamed });
  return {
    code,
    trust,
    patterns: [],
    message: `${what}; ${how} "${innermostOf(line.text)}"${trust === 'waiting' ? ', which does not say why' : ''}`,
    remedy: [reason && checkFor(reason, code), blamed?.remedy].filter(Boolean).join(' '),
    endedBy: [],
  };
}

/** Any server logs stray errors. One that is neither fatal nor lasting must be definite, and the log's last word. */
function isDecisive({ line, component, reason, isLasting, ends, isLast }: Unmatched): boolean {
  if (ends || isLasting) return true;
  // A call to S3 is not tried again until the next snapshot, and is never blamed for anything else.
  if (component?.code === 's3-unavailable') return !!reason || isGrave(line) || hasGravity(line.text, 'warning');
  return isLast && !!reason && !reason.isVague;
}

/** "401 Unauthorized" does not say who refused whom, so no advice can fit it. */
function standsAlone({ line, reason, isLasting, ends }: Unmatched): boolean {
  if (reason?.code === 's3-unavailable') return true;
  const message = messageIn(line.text);
  return (
    (ends || isLasting) && (SUBJECT.test(message) || (message.includes(': ') && reason?.code !== 'access-refused'))
  );
}

function trustOf({ line, ends, component, reason }: Unmatched): Signature['trust'] {
  if (!ends && component?.code === 's3-unavailable') return 'aside';
  if (!component?.isDependent || (reason && !reason.isVague)) return ends ? 'cause' : 'inferred';
  // A line that wraps no error says less than any symptom before it.
  return ends && !reason && messageIn(line.text).includes(': ') ? 'symptom' : 'waiting';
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
