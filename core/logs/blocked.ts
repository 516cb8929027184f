import type { Finding } from '../finding.js';
import { lines } from '../text.js';
import { decisiveLine, quotable } from './log-line.js';
import { rankOf, recognise, timeOf, unexplained } from './rank.js';
import { Scanner } from './scanner.js';
import { TRUST } from './signature.js';

/** `prefix` goes before its line in the evidence. */
export interface Excerpt {
  prefix: string;
  text: string;
}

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

/** The decisive line of each log, behind its source. An older fatal line must not outrank those of the last two runs. */
export function lastWords(logs: Record<string, string>): string[] {
  const fresh = freshLogs(logs, true);
  return Object.entries(logs).flatMap(([source, log]) => {
    const own = fresh.filter(({ prefix }) => prefix === `${source}: `).map(({ text }) => text);
    const line = decisiveLine(own.join('\n')) ?? decisiveLine(lines(log).slice(-100).join('\n'));
    return line ? `${source}: ${line}` : [];
  });
}

/** Adds to the finding of a blocked run what its logs show, if they are recognised. */
export function withCause(found: Finding, excerpts: Excerpt[]): Finding {
  const read = excerpts.map(({ prefix, text }) => {
    const scanner = new Scanner();
    scanner.write(text);
    scanner.end();
    const recognised = recognise(scanner);
    const best = recognised.find(({ signature, ended }) => !ended && TRUST[signature.trust].explains);
    const grave = unexplained(scanner, recognised);
    return { prefix, best, diedOtherwise: !!grave && grave === scanner.unknown.get('fatal') };
  });
  const [cause] = read
    .flatMap(({ prefix, best }) => (best ? { prefix, ...best } : []))
    .filter(({ signature }) => signature.trust !== 'symptom' || !read.some(({ diedOtherwise }) => diedOtherwise))
    .sort((a, b) => rankOf(a) - rankOf(b));
  if (!cause) return found;
  const line = cause.prefix + quotable(cause.last.text, cause.phrase);
  return {
    ...found,
    message: `${found.message}; its log shows that ${cause.signature.message}`,
    evidence: found.evidence.includes(line) ? found.evidence : [...found.evidence, line],
    remedy: `${found.remedy} ${cause.signature.remedy}`,
  };
}
