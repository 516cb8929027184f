// What is said of a fleet, for the terminal and for a page alike.
import { headline } from '../finding.js';
import type { Cell, Document } from '../report/document.js';
import { quoted } from '../run/command.js';
import { formatDuration, inWords, namesOf, plural } from '../text.js';
import { isStale, type FleetRow } from './row.js';

export const FLEET_HEAD = ['Cluster', 'Health', 'Restorable', 'Would lose', 'Last drill', 'Open run'];

export const isRestorable = ({ restorable }: FleetRow) => restorable === true;

export function fleetCells(row: FleetRow, now: number): string[] {
  const { name, health, restorable, dataAgeSeconds, lastDrill, openRuns, runsKnown } = row;
  const ago = lastDrill && formatDuration(now - Date.parse(lastDrill.endedAt));
  const runs = openRuns.map(({ id, runbook, state }) => `${runbook ?? id}: ${state}`).join(', ');
  const age = dataAgeSeconds !== null && formatDuration(dataAgeSeconds * 1000);
  return [
    name,
    health.state,
    restorable === null ? 'unknown' : restorable ? 'yes' : 'no',
    [age && `${age}${isStale(row) ? ' (stale)' : ''}`, ofRecording(row)].filter(Boolean).join('; ') || '-',
    lastDrill ? `${lastDrill.state === 'succeeded' ? 'passed' : 'failed'} ${ago} ago` : runsKnown ? 'never' : 'unknown',
    runs || (runsKnown ? '-' : 'unknown'),
  ];
}

function ofRecording({ recording }: FleetRow): string {
  if (!recording) return '';
  const { state, lagSeconds } = recording;
  if (lagSeconds === null) return `recording ${state}`;
  return `${formatDuration(lagSeconds * 1000)} from the recording${state === 'recording' ? '' : ` (${state})`}`;
}

const needsItsServers = ({ restorable, findings }: FleetRow) =>
  restorable && findings.some(({ code }) => code.startsWith('no-offsite-'));

/** It names whatever is not fine, since a cluster can be restorable and yet be down, or be days behind. */
export function fleetVerdict(rows: FleetRow[]): { isFine: boolean; verdict: string } {
  const groups = {
    'Not restorable': rows.filter(({ restorable }) => restorable === false),
    'Not known to be restorable': rows.filter(({ restorable }) => restorable === null),
    Stale: rows.filter(isStale),
    'Restorable only while its servers exist': rows.filter(needsItsServers),
    'Not known to be fully healthy': rows.filter(({ health }) => health.state !== 'serving'),
    'Not seen to be recording': rows.filter(({ recording }) => recording && recording.state !== 'recording'),
    'Last drill failed': rows.filter(({ lastDrill }) => lastDrill && lastDrill.state !== 'succeeded'),
  };
  const doubts = Object.entries(groups).flatMap(([what, some]) =>
    some.length ? `${what}: ${inWords(namesOf(some), 6)}.` : [],
  );
  const count = `${rows.filter(isRestorable).length} of ${plural(rows.length, 'cluster')} can be restored.`;
  return { isFine: rows.length > 0 && !doubts.length, verdict: [count, ...doubts].join(' ') };
}

/** With `linkOf`, each cluster's name is a link. */
export function fleetDocument(rows: FleetRow[], now: number, linkOf?: (name: string) => string): Document {
  const nameOf = ({ name }: FleetRow): Cell => (linkOf ? { text: name, href: linkOf(name) } : name);
  const findings = rows.flatMap((row) => [
    ...(row.health.state === 'serving'
      ? []
      : [[nameOf(row), row.health.state, [row.health.summary], `requorum doctor -c ${quoted(row.name)}`]]),
    ...row.findings.map((found) => [
      nameOf(row),
      found.severity,
      [`${headline(found)} (${found.code})`, ...found.evidence],
      found.remedy,
    ]),
  ]);
  const { isFine, verdict } = fleetVerdict(rows);
  const table = rows.map((row) => [nameOf(row), ...fleetCells(row, now).slice(1)]);
  return {
    title: `The fleet at ${new Date(now).toISOString().slice(0, 16).replace('T', ' ')} UTC`,
    state: isFine ? 'succeeded' : rows.some(({ restorable }) => restorable === false) ? 'failed' : 'paused',
    verdict,
    sections: [
      { heading: 'Clusters', block: { head: FLEET_HEAD, rows: table } },
      ...(findings.length
        ? [{ heading: 'Findings', block: { head: ['Cluster', 'Severity', 'Finding', 'Next'], rows: findings } }]
        : []),
    ],
  };
}
