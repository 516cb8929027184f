import type { Finding } from '../finding.js';
import type { DistroName } from '../host/distro.js';
import { groupBy, lines } from '../text.js';
import { innermostOf } from './chain.js';
import { LOG_DAMAGED } from './database.js';
import { forDistro } from './distros.js';
import { wordsOf } from './findings.js';
import { decisiveLine, isFatal, quotable } from './log-line.js';
import { diagnose, explains, isRoot, rankOf } from './rank.js';
import { timeOf } from './recovery.js';
import { Scanner } from './scanner.js';

/** `prefix` goes before its line in the evidence. */
export interface Excerpt {
  prefix: string;
  text: string;
}

// These cut a journal into runs, so each matches one line a run. `MARKS` has several for a crash, and none for a clean exit.
const EXITED = /^.*(?:Failed with result '|: Deactivated successfully|: Succeeded\.).*$/m;
const STARTING = /Starting (?:k3s|rke2) /;

/**
 * What a node has logged since its service last started, and in the run before that if it has just `crashed`.
 * Earlier lines may tell of the very fault that the operation is mending.
 */
export function freshLogs({ journal = '', etcd = '' }: Record<string, string>, crashed: boolean): Excerpt[] {
  const runs = journal
    .split(EXITED)
    .slice(crashed ? -2 : -1)
    .map(lines)
    .map((run) => {
      // systemd logs no exit after a power cut, so each run is also cut at its last start.
      const start = run.findLastIndex((line) => STARTING.test(line));
      return start < 0 ? run : run.slice(start);
    });
  // Both logs go by that host's clock. With no time to compare, the pod's log may be of any age.
  const since = runs.flat().map(timeOf).find(Number.isFinite) ?? Infinity;
  const pod = lines(etcd);
  const first = pod.findIndex((line) => timeOf(line) >= since);
  return [
    ...runs.map((run) => ({ prefix: 'journal: ', text: run.join('\n') })),
    { prefix: 'etcd: ', text: first < 0 ? '' : pod.slice(first).join('\n') },
  ];
}

/** The decisive line of each log, behind its source. A log with nothing new has none. */
export function lastWords(logs: Record<string, string>, crashed = true): string[] {
  return [...groupBy(freshLogs(logs, crashed), ({ prefix }) => prefix)].flatMap(([prefix, excerpts]) => {
    const line = decisiveLine(excerpts.map(({ text }) => text).join('\n'));
    return line ? prefix + line : [];
  });
}

const diagnosisOf = ({ text }: Excerpt) => diagnose(new Scanner().write(text).end());

/** etcd's own few words for the damage to its data, if it has logged any, and whether that is only in its write-ahead log. */
export function loggedDamage(excerpts: Excerpt[]): { problem: string; isInLog: boolean } | undefined {
  const all = excerpts
    .flatMap((excerpt) => diagnosisOf(excerpt).recognised)
    .filter(({ signature, ended }) => signature.code === 'database-damaged' && !ended);
  const damage = all.find(({ signature }) => signature !== LOG_DAMAGED) ?? all[0];
  return damage && { problem: innermostOf(damage.first.text), isInLog: damage.signature === LOG_DAMAGED };
}

/** Adds to the finding of a blocked run what its logs show, if they are recognised. */
export function withCause(found: Finding, excerpts: Excerpt[], distro: DistroName | undefined): Finding {
  const read = excerpts.map((excerpt) => ({ prefix: excerpt.prefix, ...diagnosisOf(excerpt) }));
  const diedOtherwise = read.some(({ unexplained }) => unexplained && isFatal(unexplained.line.text));
  const [cause] = read
    .flatMap(({ prefix, recognised }) => recognised.filter(explains).map((one) => ({ prefix, ...one })))
    .filter((one) => isRoot(one) || !diedOtherwise)
    .sort((a, b) => rankOf(a) - rankOf(b));
  if (!cause) return found;
  const line = cause.prefix + quotable(cause.last.text, cause.phrase);
  const { message, remedy } = wordsOf(cause);
  return {
    ...found,
    message: `${found.message}; its log shows that ${message}`,
    evidence: found.evidence.includes(line) ? found.evidence : [...found.evidence, line],
    remedy: `${found.remedy} ${forDistro(remedy, distro)}`,
  };
}
