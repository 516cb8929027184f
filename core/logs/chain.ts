import type { FindingCode } from '../finding-codes.js';
import { COMPONENTS, ETCD, OWN_SUPERVISOR, type Component } from './components.js';
import { messageIn, withoutSecrets } from './log-line.js';
import { REASONS, SQL_ANSWER, type Reason } from './reasons.js';

/** What a line's chain of wrapped errors says. Go writes one as "outer: inner: innermost". */
export interface Chain {
  component: Component | undefined;
  reason: Reason | undefined;
}

/** An innermost error as short as "EOF" or "not found" means little without the one around it. */
const SHORTEST = 40;

/** Of the programs here, only etcd logs JSON or in capnslog's format. */
const isEtcds = (line: string) => /\{"level":.*"caller":|:\d\d\.\d+ [A-Z] \| /.test(line.slice(0, 400));

export function chainOf(line: string): Chain {
  const errors = messageIn(line).split(/(?<=:) /);
  const named = errors
    .flatMap((error) => COMPONENTS.find(({ shape }) => shape.test(error)) ?? [])
    .filter(({ code }) => code !== 'join-unreachable' || !OWN_SUPERVISOR.test(line));
  const component = named.find(({ isRemote }) => isRemote) ?? named.at(-1) ?? (isEtcds(line) ? ETCD : undefined);

  // A reason may span several errors, as "lookup NAME: i/o timeout" does. A vague one counts only as the innermost.
  const [whole, end] = [errors.join(' '), errors.slice(-1).join()];
  const reason = REASONS.find(({ shape, isVague }) => shape.test(isVague ? end : whole));
  // A database server's full disk or lack of memory is not this host's.
  const isForeign = (reason?.isLocal || reason?.code === 'file-unusable') && SQL_ANSWER.test(whole);
  return { component, reason: isForeign ? undefined : reason };
}

const OF_HOST = REASONS.filter(({ isLocal, isVague }) => isLocal && !isVague);

/** The fault of the host that the errors at the start of `text` name, if any. */
export function hostReasonIn(text: string): Reason | undefined {
  const errors = text.slice(0, 300);
  return OF_HOST.find(({ shape }) => shape.test(errors));
}

/** The innermost error in the log's own words, fit to show. */
export function innermostOf(line: string): string {
  // Secrets go first, since splitting would part one from the name by which it is found.
  const errors = withoutSecrets(messageIn(line)).split(': ');
  const from = errors.findLastIndex((_, index) => errors.slice(index).join(': ').length >= SHORTEST);
  return errors.slice(Math.max(from, 0)).join(': ').slice(0, 200);
}

export const checkFor = ({ check, checkIn }: Reason, called: FindingCode) => checkIn?.[called] ?? check;
