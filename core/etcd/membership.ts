import type { ClusterNode } from '../cluster/cluster-file.js';
import { isSameMember, nodeOfMember, type NamedPeer } from '../cluster/members.js';
import { canonicalHost, parseEndpoint, type Endpoint } from '../cluster/network.js';
import { error, type Finding } from '../finding.js';
import type { SurveyedServer } from '../host/surveyed-server.js';
import { isAtLeast } from '../host/versions.js';
import { inWords, unique } from '../text.js';

/** A server that the operator says is off, in the input `fenced`. */
export interface FencedNode {
  name: string;
  /** Where its etcd would answer if it were on. */
  peerEndpoints: Endpoint[];
  /** Whether the operation began with it, so that it has a claim and receipts. */
  late?: boolean;
}

/** A member that none of the servers that answered accounts for. */
export interface UnaccountedMember extends NamedPeer {
  endpoint: Endpoint;
  /** False if it may have been removed since the list that names it was written. */
  isCertain: boolean;
}

/** It goes by the lists of the running members, and by each database that is not of their cluster. */
export function unaccountedMembers(servers: SurveyedServer[]): UnaccountedMember[] {
  const live = servers.flatMap(({ liveMembers }) => liveMembers ?? []);
  const stopped = servers.filter(
    ({ liveMembers, member }) => !liveMembers && !live.some(({ name }) => name === member),
  );
  const stored = stopped.flatMap(({ storedMembers }) => (storedMembers ? [storedMembers] : []));
  const traces = stopped.flatMap(({ formerMembers }) => formerMembers);
  const listed = live.length || stored.length ? [...live, ...stored.flat()] : traces;

  const has = (members: NamedPeer[], url: string) => members.some(({ peerUrl }) => peerUrl === url);
  // Before 3.6 a database may go on listing members that left long ago.
  const isExact = stored.length > 0 && stopped.every(({ etcdVersion = '' }) => isAtLeast(etcdVersion, '3.6'));
  const isCertain = (url: string) =>
    live.length ? has(live, url) : isExact && stored.every((members) => has(members, url));
  // etcd 3.5 stores a member that joined as a learner with no name, but a start-up file may have it.
  const nameAt = (url: string) => [...listed, ...traces].find(({ name, peerUrl }) => name && peerUrl === url)?.name;
  return unique(listed.map(({ peerUrl }) => peerUrl))
    .map((peerUrl) => ({ peerUrl, name: nameAt(peerUrl) ?? '' }))
    .filter(
      (member) => !servers.some(({ nodeName, peerEndpoint }) => isSameMember(member, nodeName, peerEndpoint.host)),
    )
    .flatMap((member) => {
      const endpoint = parseEndpoint(member.peerUrl);
      return endpoint ? [{ ...member, endpoint, isCertain: isCertain(member.peerUrl) }] : [];
    });
}

const standsFor = ({ name, host }: ClusterNode, member: NamedPeer) =>
  [name, host, /^[\d.]+$/.test(host) ? host : host.replace(/\..*/, '')].some((alias) =>
    isSameMember(member, alias.toLowerCase(), canonicalHost(host)),
  );

/**
 * Gives each absent server the peer addresses that may be its own, and returns the members that are left over.
 * A member that matches no name may still be a server that we could not ask, so it is left over only beyond their number.
 */
export function accountFor(
  others: UnaccountedMember[],
  absent: ClusterNode[],
): { absent: FencedNode[]; unlisted: UnaccountedMember[] } {
  const nameless = others.filter((member) => !absent.some((node) => standsFor(node, member)));
  const unmatched = absent.filter((node) => !others.some((member) => standsFor(node, member)));
  const unlisted = nameless.length > unmatched.length ? nameless : [];
  return {
    unlisted,
    absent: absent.map((node) => {
      const own =
        unmatched.includes(node) && !unlisted.length ? nameless : others.filter((member) => standsFor(node, member));
      return {
        name: node.name,
        peerEndpoints: own.length ? own.map(({ endpoint }) => endpoint) : [{ host: node.host, port: 2380 }],
      };
    }),
  };
}

export function unlistedMember(member: UnaccountedMember, answers: boolean): Finding {
  const { host } = member.endpoint;
  const name = nodeOfMember(member) || host;
  const remedy = `Add ${host} to "servers" in the cluster file. If it is off and will stay off, also add --set fenced=${host}.`;
  const harm = 'the cluster file lacks it, so it would keep the old data and could form a second cluster';
  const evidence = [`${member.name}=${member.peerUrl}`];
  return answers || member.isCertain
    ? error('unlisted-member', `${name} is a member of etcd, and ${harm}`, remedy, { evidence })
    : error('former-member', `${name} may still be a member of etcd, and ${harm}`, remedy, { evidence });
}

export const returnedMember = ({ name, peerUrl }: NamedPeer, members: NamedPeer[]) =>
  error(
    'unlisted-member',
    `${nodeOfMember({ name, peerUrl }) || peerUrl} was a member before a reset, and runs etcd again outside this cluster, so it may take writes that never arrive here`,
    'Take it out of your load balancer, add it to "servers", and ask again. Or switch it off for good.',
    { evidence: [`${peerUrl} lists ${members.map(({ peerUrl: url }) => url).join(', ')}`] },
  );

export const fencedButAnswering = (node: string, endpoint: string) =>
  error(
    'fenced-answers',
    `it is named in "fenced", but its etcd peer port ${endpoint} answers`,
    'Switch it off or stop its etcd for good. If it is healthy and SSH reaches it, leave it out of "fenced".',
    { node },
  );

/** What it means to name a majority in `fenced`. Hosts that are off can get no fence, so it rests on that word. */
export function fencedMajority(fenced: string[], etcdServers: number): string[] {
  if (fenced.length <= etcdServers) return [];
  return [
    `With "fenced" you promise that ${inWords(fenced)} stay off. They are a majority: started together, they would form the old cluster again and could undo this run. Bring them back one at a time, with add-server.`,
  ];
}
