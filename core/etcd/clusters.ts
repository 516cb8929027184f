import { isSameMember, memberLabel, type NamedPeer } from '../cluster/members.js';
import { viewOf, type Member, type Probes, type SeenNode } from '../host/observation.js';
import { namesOf, unique } from '../text.js';

/** Servers that serve as one cluster. There should be one. */
export interface EtcdCluster<Server extends SeenNode = SeenNode> {
  servers: Server[];
  members: Member[];
  leader: string;
  revision: number;
  /** The marker key that the last restore wrote. Markers sort by time. */
  marker: string;
  /** Whether a restore made it. */
  wasRestored: boolean;
}

/** Two clusters can share their cluster id and member ids, so names count too: each new database has a new one. */
export function etcdClustersOf<Server extends SeenNode>(servers: Server[]): EtcdCluster<Server>[] {
  const ownEntry = (server: Server) => viewOf(server)?.members?.find(({ id }) => id === viewOf(server)?.id);
  const lists = (a: Server, b: Server) =>
    viewOf(a)?.members?.some(({ id, name }) => id === ownEntry(b)?.id && name === ownEntry(b)?.name);
  const clusters: EtcdCluster<Server>[] = [];
  for (const server of servers) {
    const view = viewOf(server);
    if (!view?.serving || !view.members || !ownEntry(server)) continue;
    const { members, leader, revision, marker } = view;
    let own = clusters.find(({ servers: [first] }) => first && lists(first, server) && lists(server, first));
    if (!own) {
      own = { servers: [], members, leader: leader ?? '', revision, marker: marker ?? '', wasRestored: false };
      clusters.push(own);
    }
    own.servers.push(server);
    own.wasRestored ||= 'wasRestored' in server && !!server.wasRestored;
  }
  return clusters;
}

export const etcdClusterOf = <Server extends SeenNode>(servers: Server[], name: string) =>
  etcdClustersOf(servers).find((etcdCluster) => etcdCluster.servers.some((server) => server.name === name));

/** The one to keep: that of the last restore, or else one with no fewer servers and more data than any other. */
export function mainEtcdCluster<Server extends SeenNode>(
  etcdClusters: EtcdCluster<Server>[],
): EtcdCluster<Server> | undefined {
  const beats = (a: EtcdCluster, b: EtcdCluster) =>
    a.marker === b.marker
      ? // One that a person has restored is behind on purpose.
        a.members.length >= b.members.length && a.revision > b.revision && !b.wasRestored
      : a.marker > b.marker;
  return etcdClusters.find((etcdCluster) =>
    etcdClusters.every((other) => other === etcdCluster || beats(etcdCluster, other)),
  );
}

export const votersOf = <M extends NamedPeer>(members: M[] = []) => members.filter(({ isLearner }) => !isLearner);

export const isMajority = (count: number, voters: number) => count > voters / 2;

export const describeEtcdCluster = ({ servers, members, revision }: EtcdCluster) =>
  `${namesOf(servers).join(', ')}: revision ${revision}, members ${members.map(memberLabel).join(', ')}`;

/** The entry that stands for a server, though it may be of a former database or address. */
export const entryFor = ({ members }: EtcdCluster, { member, nodeName, peerEndpoint }: SeenNode) =>
  members.find(({ name }) => name === member) ?? members.find((one) => isSameMember(one, nodeName, peerEndpoint.host));

export type Hashes = Record<string, Probes['hashes']>;

/** The members whose HashKV is not the majority's, or all if there is none. Undefined if they cannot be compared. */
export function oddOnes(hashes: Hashes): string[] | undefined {
  const known = Object.entries(hashes).flatMap(([name, result]) => ('problem' in result ? [] : { name, ...result }));
  const vary = (key: 'revision' | 'compacted') => unique(known.map((one) => one[key])).length > 1;
  if (known.length < Object.keys(hashes).length || (vary('revision') && !vary('compacted'))) return undefined;
  // Members whose revisions have drifted apart end up compacted at different points.
  const key = vary('compacted') ? 'compacted' : 'hash';
  return namesOf(known.filter((one) => known.filter((other) => other[key] === one[key]).length <= known.length / 2));
}

export const describeHashes = (hashes: Hashes) =>
  Object.entries(hashes).map(([name, result]) =>
    'problem' in result
      ? `${name}: ${result.problem}`
      : `${name}: HashKV ${result.hash} at revision ${result.revision}, compacted at ${result.compacted}`,
  );

/** How many more of the voters that serve may fail before quorum is lost. */
export const marginOf = (serving: number, voters: number) => Math.max(0, serving - Math.floor(voters / 2) - 1);

/** Follows "etcd has 3 voters, and". */
export const describeMargin = (mayFail: number) =>
  mayFail > 0 ? `keeps quorum if ${mayFail} of them ${mayFail === 1 ? 'fails' : 'fail'}` : 'loses quorum if one fails';
