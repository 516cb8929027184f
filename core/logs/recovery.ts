import type { Line } from './block.js';
import { isFatal } from './log-line.js';
import type { Scanner } from './scanner.js';
import type { Mark } from './signature.js';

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

/** So many characters of log without a fault show that it has gone. */
export const LONG = 100_000;

/** The later line that proves a fault to be over. */
export function endOf({ marks, lastLine }: Scanner, line: Line, endedBy: Mark[]): Line | undefined {
  // Where the process died after a good start, the next good start proves nothing until it has lasted longer.
  const lasted = lastLine ? lastLine.at - lastLine.start : 0;
  const mayRecur = line.state === 'started' && isFatal(line.text) && lasted < Math.min(line.at - line.start, LONG);
  const isTemporary = (mark: Mark) =>
    (mark === 'serving' || mark === 'elected') && follows(marks.get('temporary'), line);
  return endedBy
    .filter((mark) => (mayRecur ? mark === 'reset' : !isTemporary(mark)))
    .map((mark) => marks.get(mark))
    .find((mark) => follows(mark, line));
}
