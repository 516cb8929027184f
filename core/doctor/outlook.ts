// What would spoil a future restore. These are warnings: the cluster itself is well.
import { datastoreOn } from '../host/datastore.js';
import { quoted, runCommand } from '../run/command.js';
import { nodeNameOf, viewOf } from '../host/observation.js';
import { isNearQuota } from '../host/quota.js';
import { cannotStart } from '../preflight/cannot-start.js';
import { clockSkew, disabled } from '../preflight/hazards.js';
import { tooLittleDisk, unfitServers } from '../preflight/servers.js';
import { error, info, warning, type Finding } from '../finding.js';
import { provisionedByRancher } from '../rancher/provisioned.js';
import { newestFirst } from '../snapshots/copies.js';
import { formatBytes, formatDuration, groupBy, parseDuration, plural, unique } from '../text.js';
import { openOperations, type ClusterFacts, type ExaminedServer } from './facts.js';
import { leftoverMembers } from './leftover-members.js';

/** Two rounds of the default schedule, and some slack. */
const STALE_MS = parseDuration('25h');
const EXPIRY_MS = parseDuration('30d');

/** An error that would refuse a run is only a warning here, since no run has been asked for. */
const asWarning = (found: Finding): Finding => ({ ...found, severity: 'warning' });

export function outlook(facts: ClusterFacts, members: ExaminedServer[]): Finding[] {
  const servers = facts.servers.filter((server) => members.includes(server) || !server.runsEtcd);
  const bytes = Math.max(...members.map(({ databaseBytes }) => databaseBytes));
  const disk = members.slice(0, 1).flatMap((seed) => tooLittleDisk(members, seed.name, bytes));
  return [
    ...backups(facts),
    ...facts.folder,
    ...[...facts.obstacles, ...unfitServers(servers), ...provisionedByRancher(servers, true), ...disk].map(asWarning),
    ...[...cannotStart(servers, servers), ...clockSkew(servers)].map(asWarning),
    ...servers.flatMap((server) => [...joining(server, members.length), ...disabled(server), ...fullness(server)]),
    ...leftoverMembers(members),
    ...members.flatMap((server) => leftCordoned(facts, server)),
    ...facts.silent
      .filter(({ node }) => node.role === 'agent')
      .map(({ problem }) => asWarning({ ...problem, remedy: 'A restore would leave this agent out.' })),
    ...facts.agents
      .filter(({ service }) => service.state !== 'active')
      .map(({ name: node, unit, service }) =>
        warning('agent-down', `${unit} is ${service.state}`, `Read "journalctl -u ${unit}" there.`, { node }),
      ),
  ];
}

export const hasRecentSnapshot = ({ snapshots, at }: ClusterFacts) =>
  snapshots.some(({ createdAt }) => at - Date.parse(createdAt) < STALE_MS);

function backups(facts: ClusterFacts): Finding[] {
  const { snapshots, unlisted, at, cluster } = facts;
  const { savesItself } = datastoreOn(...facts.servers);
  const all = newestFirst(snapshots);
  const remote = all.filter(({ place }) => place.kind === 's3');
  const ageOf = (copy: { createdAt: string } | undefined) => at - Date.parse(copy?.createdAt ?? '');
  const newest = (copies: typeof all) => (copies[0] ? `: the newest is ${formatDuration(ageOf(copies[0]))} old` : '');
  // The default schedule leaves 2.5 days on each server, but the bucket's count is shared by all of them.
  const isCutShort = remote.length >= 5 && ageOf(remote.at(-1)) < STALE_MS && ageOf(all.at(-1)) > STALE_MS;
  return [
    ...unlisted.map(asWarning),
    !hasRecentSnapshot(facts) &&
      warning(
        'no-recent-snapshot',
        `${unlisted.length ? 'the places that could be listed have' : 'there is'} no ${all.length ? 'recent ' : ''}snapshot${newest(all)}`,
        `${savesItself ? "Check the servers' schedule" : 'K3s itself saves no snapshots of SQLite. Put save-snapshot under "schedules" in the cluster file'}, and save one now: ${runCommand('save-snapshot', cluster, {})}`,
      ),
    !unlisted.length &&
      !(ageOf(remote[0]) < STALE_MS) &&
      warning(
        'no-offsite-snapshot',
        `no bucket has a ${remote.length ? 'recent ' : ''}snapshot${newest(remote)}`,
        !savesItself
          ? 'Give the cluster file "s3" and a schedule for save-snapshot, and keep the token with them.'
          : remote.length
            ? 'Uploads can fail with no visible error: look for S3 errors in the journal, and raise "etcd-s3-timeout".'
            : 'Set up "etcd-s3" or copy them elsewhere, and keep the token with them.',
      ),
    isCutShort &&
      savesItself &&
      warning(
        'short-history',
        `the bucket's ${remote.length} snapshots go back only ${formatDuration(ageOf(remote.at(-1)))}`,
        'All servers, and all clusters in that folder, share one count. Raise "etcd-s3-retention".',
      ),
  ].filter((found) => typeof found === 'object');
}

/** An open operation still needs what it keeps, and has more urgent news. */
export function keptData({ kept = [], open, cluster }: ClusterFacts): Finding[] {
  if (open || !kept.length) return [];
  const size = (some: typeof kept) => formatBytes(some.reduce((sum, { bytes }) => sum + bytes, 0));
  const operations = plural(unique(kept.map(({ operation }) => operation)).length, 'operation');
  const message = `${size(kept)} of old data, with its Secrets, is kept from ${operations}`;
  const remedy = `"undo" needs the newest. See "requorum kept list -c ${quoted(cluster)}", and free the rest with "kept purge".`;
  const evidence = [...groupBy(kept, ({ node }) => node)].map(([node, own]) => `${node}: ${size(own)}`);
  return [info('data-kept', message, remedy, { evidence })];
}

function joining(server: ExaminedServer, members: number): Finding[] {
  const { name: node, cannotJoin, overrides, withoutOverrides } = server;
  return [
    // Rancher gives its init node no join address, and would overwrite one.
    cannotJoin !== undefined &&
      !server.rancher?.isInit &&
      members > 1 &&
      warning('nothing-to-join', cannotJoin, 'Give it "server" (another server, or a load balancer) and "token".', {
        node,
      }),
    overrides.length > 0 &&
      warning(
        'override-kept',
        `requorum's join settings are in place, and ${withoutOverrides ? `needed: ${withoutOverrides}` : 'no longer needed'}`,
        withoutOverrides
          ? 'Do not delete them until your own configuration is fixed.'
          : 'Delete those files, and run "systemctl daemon-reload".',
        { node, evidence: overrides },
      ),
  ].filter((found) => typeof found === 'object');
}

function leftCordoned(facts: ClusterFacts, server: ExaminedServer): Finding[] {
  const { name: node, cordon } = server;
  if (cordon && 'problem' in cordon) {
    const details = { node, evidence: [cordon.problem] };
    return [warning('not-checked', 'whether its Node is cordoned was not checked', 'Run the doctor again.', details)];
  }
  if (!cordon?.by || openOperations(facts).some(({ claims }) => claims[0].operation === cordon.by)) return [];
  const message = `its Node takes no pods: operation ${cordon.by} cordoned it, and has ended`;
  return [
    warning('left-cordoned', message, `Unless you want that, run "kubectl uncordon ${nodeNameOf(server)}".`, { node }),
  ];
}

function fullness(server: ExaminedServer): Finding[] {
  const { bytes = 0, errors = [] } = viewOf(server) ?? {};
  if (!datastoreOn(server).hasMembers || errors.length || !isNearQuota(bytes, server.quota)) return [];
  const message = `its database has ${formatBytes(bytes)} of a quota of ${formatBytes(server.quota)}`;
  return [warning('near-quota', message, 'Run reclaim-space, or raise the quota.', { node: server.name })];
}

export function certificates({ servers, at }: ClusterFacts, isHealthy: (server: ExaminedServer) => boolean): Finding[] {
  return servers.flatMap((server) => {
    const { name: node, certificate, distro, unit } = server;
    if (!certificate || certificate.expiresAt - at > EXPIRY_MS) return [];
    const { path, expiresAt } = certificate;
    const remedy = /-ca(\.nochain)?\.crt$/.test(path)
      ? `Save a snapshot and the token, then follow the manual for "${distro} certificate rotate-ca".`
      : `Check its clock, then restart ${unit}, one server at a time: a start renews it.`;
    if (expiresAt > at)
      return warning('certificate-expiring', `${path} expires in ${formatDuration(expiresAt - at)}`, remedy, { node });
    // On a healthy server, the expired file may be one that nothing uses any more.
    const grade = isHealthy(server) ? warning : error;
    return grade('certificate-expired', `${path} expired ${formatDuration(at - expiresAt)} ago`, remedy, { node });
  });
}

/** The cluster itself is well, whatever its recording does. */
export function recordingOutlook({ recording }: ClusterFacts): Finding[] {
  const { from, to, spans = [], findings = [] } = recording ?? {};
  const span = `the recording can restore the times from ${from} to ${to}${spans.length > 1 ? `, in ${spans.length} separate parts` : ''}`;
  const evidence = spans.length > 1 ? spans.slice(-5).map((one) => `${one.from} to ${one.to}`) : [];
  const remedy = '"requorum history" shows what was changed when.';
  return [...findings.map(asWarning), ...(to ? [info('recording-span', span, remedy, { evidence })] : [])];
}
