import { error, info, type Finding } from '../finding.js';
import type { Line } from './block.js';
import { chainOf, checkFor } from './chain.js';
import { ETCD_LOGS } from './components.js';
import { FRAME, hasGravity, isCut, isFatal, isNoise, quotable } from './log-line.js';
import type { Diagnosis, Recognised } from './rank.js';
import type { Scanner } from './scanner.js';
import { DOCTOR, TRUST } from './signature.js';

const PAGER = 'A pager has cut the line: pass --no-pager to journalctl, and --full to systemctl.';
const MORE = `${ETCD_LOGS} ${DOCTOR} asks the servers themselves.`;
const KILLED = 'If the process ended with no message, look in "journalctl -k" for an out-of-memory kill.';
/** An excerpt that ends on one of these is of a start, though it lacks the start's first line. */
const START_WAITS =
  /(msg="|[A-Z]{4}\[\d+\] )(Waiting (for|to) |Polling for API|Pod for \S+ not synced|Tunnel server egress proxy waiting)/;
const sentences = (...all: (string | false | undefined)[]) => all.filter(Boolean).join(' ');

/** What a signature says of its line, with the reason that the line's innermost error gives. */
export function wordsOf({ signature, last }: Recognised): Pick<Finding, 'message' | 'remedy'> {
  const subject = signature.subject?.exec(last.text)?.[1] ?? 'NAME';
  const message = signature.message.replace('SUBJECT', subject);
  const remedy = signature.remedy.replace('SUBJECT', subject);
  const { reason, component } = chainOf(last.text);
  if (!signature.addsReason) return { message, remedy };
  if (!reason) return { message: isCut(last.text) ? `${message}; the reason is cut off the line` : message, remedy };
  const called = signature.code.startsWith('s3-') ? 's3-unavailable' : (component?.code ?? signature.code);
  return { message: `${message}: ${reason.means}`, remedy: sentences(checkFor(reason, called), remedy) };
}

export function findingOf(one: Recognised, node?: string): Finding {
  const { signature, first, last, phrase, ended } = one;
  const { code, trust, next } = signature;
  const { message, remedy } = wordsOf(one);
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
    remedy: sentences(remedy, next, isCut(last.text) && PAGER),
  };
}

type Unexplained = NonNullable<Diagnosis['unexplained']>;

function whyUnknown({ line, isLasting, ends }: Unexplained): string {
  if (isCut(line.text)) return 'the cause is not in these lines, since the most decisive one is cut short';
  if (ends && chainOf(line.text).reason?.isVague)
    return 'the process gave up on something, and the cause is not in that line';
  if (ends) return 'no known fault fits the most decisive line of this log';
  if (isLasting) return 'no known fault fits this line, which repeats to the end of the log';
  if (hasGravity(line.text, 'exit')) return 'the service failed, and the cause is not in these lines';
  return 'these lines show no cause: this error neither ended the process nor repeats to the end of the log';
}

export function notRecognised(scanner: Scanner, unexplained: Unexplained): Finding {
  const { line, isLasting, ends } = unexplained;
  const message = `not recognised: ${whyUnknown(unexplained)}`;
  const remedy = sentences(
    'Read that line and those before it, and do not reset or wipe anything on a guess.',
    isCut(line.text) && PAGER,
    !ends && !isLasting && KILLED,
    MORE,
  );
  const evidence = [...errorBefore(scanner, line), line].map(({ text }) => quotable(text));
  return error('not-recognised', message, remedy, { evidence });
}

/** The line that ends a process often says less than the error just before it. */
function errorBefore(scanner: Scanner, { text, at, start }: Line): Line[] {
  if (!isFatal(text)) return [];
  return scanner
    .tail()
    .filter((line) => line.at < at && line.at >= start)
    .slice(-3)
    .filter((line) => !line.isKnown && !isNoise(line.text))
    .filter((line) => hasGravity(line.text, 'error') || chainOf(line.text).reason)
    .slice(-1);
}

/** Why a log that shows no fault cannot show that all is well either. */
export function doubtAbout(scanner: Scanner, last: Line): Finding | undefined {
  const cut = scanner.tail().findLast(({ text, state }) => isCut(text) && state !== 'started');
  if (cut && last.state !== 'started') {
    const message = 'not recognised: the lines of this log are cut short, and a fault may be in what is missing';
    return error('not-recognised', message, PAGER, { evidence: [quotable(cut.text)] });
  }
  if (
    scanner
      .tail()
      .slice(-3)
      .some(({ text }) => FRAME.test(text))
  ) {
    const message =
      'not recognised: the log ends in a stack trace, and lacks the line that says why the program crashed';
    const remedy =
      'Pass more of the log: that line is above the trace, and begins with "panic:", "fatal error:" or "SIG".';
    return error('not-recognised', message, remedy, { evidence: [quotable(last.text)] });
  }
  const hasFinished = (['active', 'reset'] as const).some((mark) => (scanner.marks.get(mark)?.at ?? -1) > last.start);
  const isStarting = last.state === 'starting' || (!last.state && START_WAITS.test(last.text));
  if (!isStarting || hasFinished) return undefined;
  const message = 'the log ends before the service is up, and shows no error';
  const remedy = `If it has only just been started, read the log again in a minute. Otherwise it hangs after this line. ${MORE}`;
  return error('not-ready', message, remedy, { evidence: [quotable(last.text)] });
}

/** In characters: a few lines, as people paste them. */
const EXCERPT = 2500;

/** Some lines are a fault only if they repeat, and an excerpt with no sign of a start cannot show that they do not. */
export function tooShort(scanner: Scanner, last: Line): Finding | undefined {
  const [, rare] =
    [...scanner.matches].find(([{ trust }, { weight }]) => weight < 0.999 && TRUST[trust].explains) ?? [];
  if (!rare || last.state || last.at > EXCERPT) return undefined;
  const message = 'not recognised: this line is a fault if it repeats, and the log is too short to tell';
  return error('not-recognised', message, 'Pass at least a few minutes of the log.', {
    evidence: [quotable(rare.last.text)],
  });
}

export function nothingFound(last: Line): Finding {
  const evidence = isNoise(last.text) ? [] : [quotable(last.text)];
  const message = 'not recognised: no known fault fits, and no fatal or error line stands out';
  return info('not-recognised', message, MORE, { evidence });
}
