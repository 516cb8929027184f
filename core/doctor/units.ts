import { isCuredByReplacing } from '../logs/index.js';
import { error, isError, warning, type Finding } from '../finding.js';
import { plural } from '../text.js';
import type { ClusterFacts, ExaminedServer } from './facts.js';

/** The fault in a server's own database or credentials, if its file or its logs show one. */
export function ownDamage({ databases }: ClusterFacts, { name: node, symptoms }: ExaminedServer): Finding | undefined {
  const databaseState = databases[node];
  const logged = symptoms.find(({ code }) => isCuredByReplacing(code));
  if (!databaseState || !('damaged' in databaseState) || !databaseState.damaged) return logged;
  const evidence = logged?.evidence ?? [];
  const why = evidence.some((line) => line.includes(databaseState.problem)) ? '' : `: ${databaseState.problem}`;
  const what = databaseState.file
    ? "etcd's write-ahead log is damaged, though its database file is whole"
    : 'its etcd database is damaged';
  return error('database-damaged', what + why, '', { node, evidence });
}

export function evidenceOf({ symptoms, lastWords }: ExaminedServer): string[] {
  const known = symptoms.find(isError)?.evidence ?? [];
  return [...known.filter((line) => !lastWords.some((last) => last.endsWith(line))), ...lastWords].slice(0, 3);
}

/** A unit that does not come up, for a reason that is not in etcd. */
export function unitTrouble(server: ExaminedServer): Finding[] {
  const { name: node, unit, service, looping, symptoms } = server;
  const known = [...server.nextStart, ...symptoms].find(isError);
  const details = { node, evidence: evidenceOf(server) };
  const because = known ? `; ${known.message}` : '';
  const remedy =
    known?.remedy ??
    `Nothing shows that its data is the cause, so no runbook is offered. Read "journalctl -u ${unit}" there: undo the last change to its configuration, or install a later patch release.`;
  if (looping) {
    const message = `${unit} keeps restarting (${plural(service.restarts, 'time')} so far), even if its Node says Ready${because}`;
    return [error('crash-loop', message, remedy, details)];
  }
  if (service.state !== 'active') {
    const message = `${unit} stays ${service.state}${because}`;
    return [error('not-ready', message, `If it has only just been started, run the doctor again. ${remedy}`, details)];
  }
  if (!hasJustRestarted(server) || service.restarts < 3) return [];
  const message = `${unit} has restarted ${plural(service.restarts, 'time')}, last within a minute`;
  return [warning('unit-restarted', message, 'Run the doctor again in a minute, to see whether it stays up.', details)];
}

export const hasJustRestarted = ({ service, uptimeMs = 0 }: Pick<ExaminedServer, 'service' | 'uptimeMs'>) =>
  service.restarts > 0 && uptimeMs < 60_000;
