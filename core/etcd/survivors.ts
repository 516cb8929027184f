import { hostOfMember, type NamedPeer } from '../cluster/members.js';
import { error, info, type Finding } from '../finding.js';
import { viewOf, type SeenNode } from '../host/observation.js';
import { keyText, type LiveKey } from '../snapshots/objects.js';
import { inWords, namesOf, unique } from '../text.js';
import { describeEtcdCluster, etcdClusterOf, isMajority, type EtcdCluster } from './clusters.js';
import type { WholeFile } from './damaged-log.js';

export interface Database {
  revision: number;
  /** The end of its write-ahead log. It is read where a seed has to be chosen. A term of 0 is unknown. */
  lastEntry?: { term: number; index: number };
  members: NamedPeer[];
  marker?: string;
  alarms?: string[];
  bytes?: number;
  keys?: Map<string, LiveKey>;
  /** Set if only the file can be used. `lastEntry` is then the last that the file has. */
  fileOnly?: WholeFile;
}

/** What one server's database holds, or why that is unknown. With `file`, only the write-ahead log is damaged. */
export type DatabaseState = Database | { problem: string; damaged: boolean; file?: Database };
export type Databases = Partial<Record<string, DatabaseState>>;

/** What a rebuild from that server would start from. */
export const usableData = (state: DatabaseState | undefined) => (state && 'problem' in state ? state.file : state);

type Position = Pick<Database, 'revision' | 'lastEntry'>;

/** Above zero if the first has newer data. This is raft's own rule, which never elects a member that lacks a write. */
const lead = ({ lastEntry: one, revision }: Position, { lastEntry: other, revision: otherRevision }: Position) =>
  one && other
    ? (one.term && other.term && one.term - other.term) || one.index - other.index
    : revision - otherRevision;

/** The servers whose database can be read, the newest first. A learner's may lack writes, and cannot be reset. */
export function survivorsOf<Server extends SeenNode>(servers: Server[], databases: Databases) {
  const survivors = servers.flatMap((server) => {
    const state = databases[server.name];
    return state && 'revision' in state && !viewOf(server)?.isLearner ? { server, ...state } : [];
  });
  // Members that serve together differ only in the moment at which they were asked.
  const positionOf = (one: (typeof survivors)[number]) =>
    survivors
      .filter(({ server }) => etcdClusterOf(servers, one.server.name)?.servers.includes(server))
      .reduce<Position>((newest, other) => (lead(other, newest) > 0 ? other : newest), one);
  return survivors.toSorted((a, b) => lead(positionOf(b), positionOf(a)) || +!!a.fileOnly - +!!b.fileOnly);
}

/** The same with those whose log is damaged and whose file is whole. They cannot start, but can be the seed of a rebuild. */
export const possibleSeeds = <Server extends SeenNode>(servers: Server[], databases: Databases) =>
  survivorsOf(servers, Object.fromEntries(servers.map(({ name }) => [name, usableData(databases[name])])));

type Survivor = ReturnType<typeof survivorsOf>[number];

export function isListedBy(newest: Survivor, { server, members }: Survivor): boolean {
  if (newest.members.some(({ name }) => name === server.member)) return true;
  // If its own database has its name, and the newest has another for it, it has been reset or wiped.
  const own = members.find(({ name }) => name === server.member);
  if (own && !newest.members.some(({ id, name }) => id === own.id && !name)) return false;
  // etcd 3.5 never updates a stored member, so a learner stays nameless and a restored seed keeps its former name.
  // An id alone would not do: a server that is restored twice gets the same one.
  const shared = members.filter(({ id }) => id && newest.members.some((other) => other.id === id));
  return shared.length > 1 && shared.some((member) => hostOfMember(member) === server.peerEndpoint.host);
}

/**
 * A member that was removed while it was off still lists those that stayed. They must be most of its list, or the rest
 * could form the old cluster again, as after a reset that kept the member's name.
 */
const hasLeft = ({ server, members }: Survivor, newest: Survivor) =>
  !newest.members.some((one) => hostOfMember(one) === server.peerEndpoint.host) &&
  // etcd 3.5 stores no name for a member that joined as a learner.
  members.some((one) =>
    one.name ? one.name === newest.server.member : hostOfMember(one) === newest.server.peerEndpoint.host,
  ) &&
  isMajority(members.filter(({ id }) => id && newest.members.some((one) => one.id === id)).length, members.length);

/** Whether they are of one cluster, so that their revisions can be compared. One that is behind may not know all. */
export const belongTogether = (survivors: Survivor[]) =>
  survivors
    .filter(({ revision }) => survivors.every((other) => other.revision <= revision))
    .every((newest) =>
      survivors.every((other) => other === newest || isListedBy(newest, other) || hasLeft(other, newest)),
    );

/** However far behind a member is, it has every key that has not been written since, with the same value. */
function keysThatDiffer(one: Survivor, other: Survivor): string[] {
  const [newer, older] = one.revision >= other.revision ? [one, other] : [other, one];
  if (!newer.keys || !older.keys) return [];
  return unique([...newer.keys.keys(), ...older.keys.keys()]).filter((key) => {
    const [now, then] = [newer.keys?.get(key), older.keys?.get(key)];
    if (!now) return newer.revision === older.revision;
    return now.revision <= older.revision && (now.revision !== then?.revision || now.hash !== then.hash);
  });
}

/** Where most of them agree, it offers the newest of those as the seed. */
export function differingData(survivors: Survivor[], databases: Databases): Finding | undefined {
  const pairs = survivors
    .flatMap((one, index) =>
      survivors
        .slice(index + 1)
        .map((other) => [one.server.name, other.server.name, keysThatDiffer(one, other)] as const),
    )
    .filter(([, , keys]) => keys.length);
  if (!pairs.length) return undefined;
  const agreeing = (name: string) => survivors.length - pairs.filter((pair) => pair.includes(name)).length;
  const seed = survivors.find(({ server }) => isMajority(agreeing(server.name), survivors.length))?.server.name;
  const evidence = pairs.map(([one, other, keys]) => `${one} and ${other} differ in ${inWords(keys.map(keyText), 3)}`);
  return error(
    'data-differs',
    "the servers' data differs at the same revision, so one copy is corrupt, and could spread to all",
    seed
      ? `Most agree with ${seed}. To rebuild from that: recover-quorum, or undo, with --set seed=${seed}.`
      : 'Find out which is right, and rebuild from that: recover-quorum, or undo, with --set seed=NAME. If you cannot tell, restore a snapshot.',
    { evidence: [...evidence, ...describeDatabases(databases)], inputs: seed ? { seed } : undefined },
  );
}

/** An alarm does not say reliably whose data is wrong, and the server that had the right data may be gone. */
function corruptAlarm(survivors: Survivor[], databases: Databases): Finding | undefined {
  const seed = survivors[0]?.server.name;
  if (!seed || !survivors.some(({ alarms }) => alarms?.includes('CORRUPT'))) return undefined;
  return error(
    'corrupt-alarm',
    `etcd has a CORRUPT alarm, so the data of ${seed} may be wrong, and a reset would spread it and clear the alarm`,
    `Restore a snapshot from before the alarm. Or, to trust that data: recover-quorum, or undo, with --set seed=${seed}.`,
    { evidence: describeDatabases(databases), inputs: { seed } },
  );
}

/** Why these databases are not copies of the same data, if they are not. */
const conflictAmong = (survivors: Survivor[], databases: Databases) =>
  belongTogether(survivors) ? differingData(survivors, databases) : databasesDiffer(databases);

/** A member that has been removed would rejoin, or found a cluster of its own: https://github.com/k3s-io/k3s/issues/4023 */
export function unfitToStart(survivors: Survivor[], databases: Databases): Finding | undefined {
  const [newest, ...others] = survivors;
  const areMembers = !newest || others.every((other) => isListedBy(newest, other));
  return areMembers ? conflictAmong(survivors, databases) : databasesDiffer(databases);
}

/** Why the newest database need not be the right one, so that a person has to name the seed. */
export const doubtAbout = (survivors: Survivor[], databases: Databases) =>
  conflictAmong(survivors, databases) ?? corruptAlarm(survivors, databases);

export const describeDatabases = (databases: Databases) =>
  Object.entries(databases as Record<string, DatabaseState>).map(([name, state]) => {
    if (!('problem' in state)) return `${name}: ${describePosition(state)}`;
    if (!state.file) return `${name}: ${state.problem}`;
    return `${name}: ${describePosition(state.file)} in its database file; its write-ahead log is damaged`;
  });

export const describePosition = ({ revision, lastEntry }: Position) =>
  `revision ${revision}${lastEntry ? `, raft ${lastEntry.term ? `term ${lastEntry.term}, ` : ''}index ${lastEntry.index}` : ''}`;

export const hasUnread = (databases: Databases) =>
  Object.values(databases).some((one) => one && 'problem' in one && !one.damaged);

/** A server outside the cluster that serves may have the real data, if that cluster was founded by mistake. */
export function outranks(
  server: SeenNode,
  state: DatabaseState | undefined,
  etcdCluster: EtcdCluster,
): Finding | undefined {
  if (!state || 'problem' in state || etcdCluster.members.some(({ name }) => name === server.member)) return undefined;
  const { revision, marker = '' } = state;
  if (marker === etcdCluster.marker ? revision <= etcdCluster.revision : marker < etcdCluster.marker) return undefined;
  const [seed] = namesOf(etcdCluster.servers);
  return error(
    'databases-differ',
    'it has newer data than the cluster that serves, which may have been started by mistake',
    `If that cluster is the right one, as after a restore by hand, join this server to it with --set seed=${seed}. If not, run recover-quorum with --set seed=${server.name}.`,
    { node: server.name, evidence: [`${server.name}: revision ${revision}`, describeEtcdCluster(etcdCluster)] },
  );
}

export const databasesDiffer = (databases: Databases) =>
  error(
    'databases-differ',
    "the servers' databases are not all of one cluster, so the highest revision need not be the data that you want",
    'Do not start them together. Find out which was reset, restored or wiped, and name the one to keep: recover-quorum, or undo, with --set seed=NAME.',
    { evidence: describeDatabases(databases) },
  );

/** The seed for a reset that has no snapshot to fall back on, and why. */
export function chooseSurvivor(
  servers: SeenNode[],
  databases: Databases,
  given: string | undefined,
): { seed: string | undefined; findings: Finding[] } {
  const survivors = possibleSeeds(servers, databases);
  const evidence = describeDatabases(databases);
  const [newest] = survivors;
  const chosen = given ? survivors.find(({ server }) => server.name === given) : newest;
  if (!newest || !chosen) {
    const message = given
      ? `${given} is a learner, or has no database that can be read`
      : 'no server has a database that can be read';
    const remedy = newest
      ? `Use ${newest.server.name} as the seed.`
      : 'Restore a snapshot: requorum run restore-snapshot.';
    return { seed: given, findings: [error('no-survivor', message, remedy, { evidence })] };
  }

  const { name: seed } = chosen.server;
  const verdict = (found: Finding) => ({ seed, findings: [found] });
  const chose = (message: string) =>
    verdict(info('seed-chosen', message, 'To trust another, give it in --set seed=NAME.', { evidence }));

  const doubt = doubtAbout(survivors, databases);
  if (doubt)
    return given ? chose(`${seed} is the seed, and its data replaces all other, as you chose`) : verdict(doubt);
  if (hasUnread(databases)) {
    const message = `a database could not be read, and may have newer data than ${seed}, which would be lost`;
    if (given) return verdict(error('seed-behind', message, 'Fix that.', { evidence }));
    const remedy = `Fix that, or do without it: --set seed=${seed} --set accept=seed-behind`;
    return verdict(error('no-survivor', message, remedy, { evidence, inputs: { seed, accept: 'seed-behind' } }));
  }
  if (lead(newest, chosen) > 0 && !etcdClusterOf(servers, seed)?.servers.includes(newest.server)) {
    const message = `${newest.server.name} has newer data than the seed ${seed}, and the difference would be lost`;
    return verdict(error('seed-behind', message, 'Leave out "seed".', { evidence }));
  }
  return chose(`${seed} is the seed, since no server that answers has newer data`);
}
