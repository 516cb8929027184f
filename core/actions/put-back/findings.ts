import { isSameMember, nodeOfMember } from '../../cluster/members.js';
import { does } from '../../effects.js';
import { error, info, type Finding } from '../../finding.js';
import { datastoreOf } from '../../host/datastore.js';
import { disrupts, entriesAfter, entriesOf, hasStartedAfterReset } from '../../host/journal.js';
import { isRestoredBy, viewOf, type SeenNode } from '../../host/observation.js';
import type { Claim, Closing } from '../../host/state-files.js';
import type { SurveyedServer } from '../../host/surveyed-server.js';
import { membersOf, serversOf, type Plan, type PlannedNode, type Undo } from '../../plan/plan.js';
import { namesOf, unique } from '../../text.js';

const RESTORE_INSTEAD = 'Only a snapshot can bring that data back. A healthy cluster needs no undo and no restore.';

/** `tries` are the unfinished undos of that operation. */
export function laterOperations(servers: SurveyedServer[], operation: string, tries: string[] = []): Finding[] {
  const later = entriesAfter(servers, operation).filter((entry) => !tries.includes(entry.operation));
  const entry = later.findLast(disrupts) ?? later.at(-1);
  if (!entry) return [];
  const message = `operation ${entry.operation} has changed the cluster since ${operation}`;
  const details = { node: entry.node, evidence: [`its step ${entry.step} used ${entry.action}`] };
  return [
    disrupts(entry)
      ? error('later-operation', message, `Only the last operation can be undone. ${RESTORE_INSTEAD}`, details)
      : error('later-script', message, 'Find out what its scripts did.', details),
  ];
}

/** Whether a client may have seen the restored data. What a server that is off has done is unknown. */
export function mayHaveServed({ operation, batches }: Plan, servers: SeenNode[], absent: PlannedNode[]): boolean {
  if (!batches.filter(({ skip }) => !skip).some(does('resets'))) return false;
  const hasNewMember = ({ nodeName, member }: SeenNode) =>
    member !== null && operation.nodes.some((node) => node.nodeName === nodeName && node.member !== member);
  const wasStartedByHand = (server: SeenNode) =>
    !server.hasFence && (hasNewMember(server) || isRestoredBy(server, [operation.id]));
  return (
    hasStartedAfterReset(servers, operation.id) ||
    servers.some(wasStartedByHand) ||
    absent.some(({ runbookRole }) => runbookRole === 'seed')
  );
}

/** Servers that were all empty before are left empty and stopped, and so serve no revision at all. */
export const hadData = ({ members, sqlite = [] }: Pick<Undo, 'members' | 'sqlite'>) =>
  sqlite.length > 0 || Object.values(members).some((member) => member !== null);

export const cannotRebuild = (operation: string) =>
  error(
    'revision-goes-back',
    `the cluster that operation ${operation} restored may have served, so putting files back would take etcd's revision backwards`,
    'Run the shipped runbook "undo", or copy its steps from reset to rejoin into yours.',
  );

/** Members that came or went since the operation have data, or a vote, that nothing kept accounts for. */
export function membershipChanges(
  { operation }: Plan,
  closed: Closing | undefined,
  servers: SurveyedServer[],
): Finding[] {
  const planned = serversOf(operation);
  const isPlanned = ({ nodeName }: SurveyedServer) => planned.some((node) => node.nodeName === nodeName);
  const wasFenced = (name: string, address: string) =>
    operation.fenced.some((node) => node.name === name || node.peerEndpoints.some(({ host }) => host === address));
  const added = servers.filter((server) => {
    if (isPlanned(server) || server.member === null) return false;
    return !wasFenced(server.name, server.peerEndpoint.host) || viewOf(server)?.marker?.startsWith(`${operation.id}/`);
  });

  const listed = servers.filter(isPlanned).flatMap(({ liveMembers = [] }) => liveMembers);
  const known = [
    ...planned.map(({ nodeName, peerEndpoint }) => [nodeName, peerEndpoint.host] as const),
    ...operation.fenced.flatMap(({ name, peerEndpoints }) => peerEndpoints.map(({ host }) => [name, host] as const)),
  ];
  const unplanned = listed.filter((member) => !known.some(([name, address]) => isSameMember(member, name, address)));

  const then = closed?.members ?? [];
  const now = unique(listed.length ? namesOf(listed) : servers.filter(isPlanned).flatMap(({ member }) => member ?? []));
  const changes = unique([
    ...servers.flatMap(({ name, member }) =>
      member !== null && !datastoreOf(operation).hasMembers ? `${name} has moved to etcd` : [],
    ),
    ...added.map(({ name }) => `${name} has joined`),
    ...unplanned.map((member) => `${nodeOfMember(member) || member.peerUrl} has joined`),
    ...now.filter((name) => then.length && !then.includes(name)).map((name) => `member ${name} is new`),
    ...then.filter((name) => listed.length && !now.includes(name)).map((name) => `member ${name} is gone`),
  ]);
  if (!changes.length) return [];
  const message = `etcd's members have changed since operation ${operation.id}`;
  return [error('membership-changed', message, RESTORE_INSTEAD, { evidence: changes })];
}

/** What a host has of one operation. Files are given as SIZE PATH. */
export interface KeptFiles {
  noted: string[];
  present: string[];
  /** The databases that could be put back. */
  databases: { member: string; folder: string }[];
}

export function missingKeptData(server: SeenNode, had: string | null, kept: KeptFiles): Finding[] {
  const lost = kept.noted.filter((file) => !kept.present.includes(file)).map((file) => file.replace(/^\d+ /, ''));
  const isKept = kept.databases.some(({ member }) => member === had);
  const lacksDatabase = server.runsEtcd && had !== null && server.member !== had && !isKept;
  if (!lost.length && !lacksDatabase) return [];
  const message = lacksDatabase
    ? `the database that it had, of member ${had}, is not kept`
    : 'files that the operation kept are missing or have changed';
  const remedy = `Put them back where they were, if you have a copy. ${RESTORE_INSTEAD}`;
  return [error('kept-missing', message, remedy, { node: server.name, evidence: lost.slice(0, 5) })];
}

/** `isOthers` is undefined where there is no Temporal to ask. */
export function endsRun({ holder }: Claim, isOthers: boolean | undefined): Finding {
  if (isOthers) {
    const message = `this would end somebody else's run, which may still be going: ${holder}`;
    return error('takes-claim', message, 'Ask the person who started it. To end that run, add --take-over.');
  }
  const remedy = isOthers === undefined ? "If that is somebody else's, the run needs --take-over." : 'Nothing.';
  return info('ends-run', `this ends the operation of the run ${holder}`, remedy);
}

/** Whether the servers that are off could serve the restored data with no other's help. A new seed needs none. */
function couldServe({ operation }: Plan, absent: PlannedNode[], hasFinished: boolean): boolean {
  return (
    membersOf({ nodes: absent }).length > membersOf(operation).length / 2 ||
    (!hasFinished && absent.some(({ runbookRole }) => runbookRole === 'seed'))
  );
}

/** `absent` are the servers of that Plan, a restore's or an unfinished undo's, that take no part now. */
export const leftWithNewData = (plan: Plan, absent: PlannedNode[], hasFinished: boolean): Finding[] =>
  (couldServe(plan, absent, hasFinished) ? absent : []).map(({ name: node }) =>
    error(
      'fenced-not-undone',
      `it is left out, and may hold the data of operation ${plan.operation.id}: if it starts, it can serve as a second cluster`,
      'Bring it back first, or keep it off until its server/db/etcd has been moved aside.',
      { node },
    ),
  );

/** What an undo cannot bring back. */
export function undoCaveats(
  { operation: { id, cluster }, fingerprints }: Plan,
  undo: Undo,
  servers: SurveyedServer[],
  changesMembers: boolean,
): Finding[] {
  const doctor = `See what is left to do with: requorum doctor -c ${cluster.name}`;
  if (undo.onlyFree)
    return [
      info(
        'only-frees',
        'this only frees the cluster; its data and members stay as they are, and stopped servers stay locked',
        doctor,
      ),
    ];
  const scriptEntries = entriesOf(servers, id).filter(does('runs-script'));
  const scripts = unique(scriptEntries.map(({ step }) => step));
  return [
    changesMembers &&
      error('not-undone', "a change of etcd's members cannot be undone, so this would only free the cluster", doctor),
    scripts.length > 0 &&
      error('not-undone', `what the scripts of ${scripts.join(', ')} did would not be undone`, 'Undo that by hand.'),
    fingerprints.quorum === 'false' &&
      !undo.rebuilds &&
      (!undo.otherCluster || hadData(undo)) &&
      !undo.harmless &&
      info(
        'was-down',
        'the datastore was not serving before the operation, and the undo goes back to that',
        'If it still does not serve, the last check blocks. To leave that check out, add --set verify=false.',
      ),
  ].filter((found) => typeof found === 'object');
}
