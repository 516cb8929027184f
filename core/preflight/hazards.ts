// Traits of a host that have spoilt restores before. None is sure to, so these errors can be waived.
import { error, info, warning, type Finding } from '../finding.js';
import type { SurveyedServer } from '../host/surveyed-server.js';
import { hasChange } from '../host/versions.js';
import { formatBytes, formatDuration } from '../text.js';

/** For the servers that get new data of this size, among `all` that they have to work with. */
export const hostHazards = (servers: SurveyedServer[], all: SurveyedServer[], bytes = 0): Finding[] => [
  ...servers.flatMap((server) => [...hardening(server), ...disabled(server), ...slowDefragmenting(server, bytes)]),
  ...(servers.length ? clockSkew(all) : []),
];

function hardening({ name: node, hardening: evidence, runsEtcd, dataDir }: SurveyedServer): Finding[] {
  const remedy = `Should its etcd log "permission denied", run "restorecon -R ${dataDir}/server/db/etcd", and resume.`;
  const message = "it is hardened; new files get the service's own umask, and old ones keep their owners";
  return runsEtcd && evidence.length ? [info('hardened-host', message, remedy, { node, evidence })] : [];
}

export const disabled = ({ name: node, unit, isDisabled }: SurveyedServer): Finding[] =>
  isDisabled
    ? [warning('unit-disabled', `${unit} will not start at boot`, `Run "systemctl enable ${unit}" there.`, { node })]
    : [];

/** Well above what the round trips of a slow connection explain. */
const MAX_SKEW_MS = 60_000;

export function clockSkew(servers: SurveyedServer[]): Finding[] {
  const known = servers.filter(({ clockOffsetMs }) => Number.isFinite(clockOffsetMs));
  const [behind, ...rest] = known.sort((a, b) => a.clockOffsetMs - b.clockOffsetMs);
  const ahead = rest.at(-1);
  if (!behind || !ahead || ahead.clockOffsetMs - behind.clockOffsetMs < MAX_SKEW_MS) return [];
  const message = `${ahead.name}'s clock is ${formatDuration(ahead.clockOffsetMs - behind.clockOffsetMs)} ahead of ${behind.name}'s, so either may refuse the other's certificates and tokens`;
  return [error('clock-skew', message, 'Set their clocks, with "chronyc makestep" for instance.')];
}

/** Earlier releases allow it 30 seconds: https://github.com/k3s-io/k3s/pull/11164 */
const PATIENT_SINCE = ['1.29.11', '1.30.7', '1.31.3'];

function slowDefragmenting({ name: node, version, runsEtcd }: SurveyedServer, bytes: number): Finding[] {
  if (!runsEtcd || !version || hasChange(version, PATIENT_SINCE) || bytes < 2 ** 30) return [];
  const message = `${version} may give up defragmenting ${formatBytes(bytes)} at each start, and so never start`;
  const remedy = `Its disk has 30 seconds for that. Releases from ${PATIENT_SINCE.join(', ')} on have no limit: install one there.`;
  return [error('slow-defragment', message, remedy, { node })];
}
