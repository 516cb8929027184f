import type { ClusterNode } from '../cluster/cluster-file.js';
import { isSameMember, nodeOfMember, type NamedPeer } from '../cluster/members.js';
import { canonicalHost, parseEndpoint, type Endpoint } from '../cluster/network.js';
import { error, warning, type Finding } from '../finding.js';
import type { FencedNode } from '../runbook/plan.js';
import type { SurveyedServer } from './surveyed-server.js';

/** A member that none of the servers that answered accounts for. */
export interface Stranger extends NamedPeer {
  endpoint: Endpoint;
  /** Whether a running etcd lists it, and not only an old start-up file. */
  live: boolean;
}

export function strangers(servers: SurveyedServer[]): Stranger[] {
  const live = servers.flatMap(({ liveMembers }) => liveMembers ?? []);
  const listed = live.length ? live : servers.flatMap(({ formerMembers }) => formerMembers);
  return [...new Map(listed.map((member) => [member.peerUrl, member])).values()]
    .filter(
      (member) => !servers.some(({ nodeName, peerEndpoint }) => isSameMember(member, nodeName, peerEndpoint.host)),
    )
    .flatMap(({ name, peerUrl }) => {
      const endpoint = parseEndpoint(peerUrl);
      return endpoint ? [{ name, peerUrl, endpoint, live: live.length > 0 }] : [];
    });
}

const standsFor = ({ name, host }: ClusterNode, member: NamedPeer) =>
  [name, host, /^[\d.]+$/.test(host) ? host : host.split('.')[0]!].some((alias) =>
    isSameMember(member, alias.toLowerCase(), canonicalHost(host)),
  );

/**
 * Gives each absent server the peer addresses that may be its own, and returns the members that are left over.
 * A member that matches no name may still be a server that we could not ask, so it is left over only beyond their number.
 */
export function accountFor(others: Stranger[], absent: ClusterNode[]): { absent: FencedNode[]; unlisted: Stranger[] } {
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

export function unlistedMember(member: Stranger, answers: boolean): Finding {
  const name = nodeOfMember(member) || member.peerUrl;
  const remedy = `Add it to "servers" in the cluster file. If it is off for good, also name it in --set fenced=NAME.`;
  const evidence = [`${member.name}=${member.peerUrl}`];
  return answers || member.live
    ? error(
        'unlisted-member',
        `etcd has a member, ${name}, that the cluster file lacks; it would keep the old data`,
        remedy,
        { evidence },
      )
    : warning(
        'former-member',
        `${name} was once an etcd member, and the cluster file lacks it`,
        `If it still exists: ${remedy}`,
        { evidence },
      );
}

export const fencedButAnswering = (node: string, endpoint: string) =>
  error(
    'fenced-answers',
    `it is named in "fenced", but its etcd peer port ${endpoint} answers`,
    'Switch it off or stop its etcd for good. If it is healthy and SSH reaches it, leave it out of "fenced".',
    { node },
  );

export function fencedMajority(fenced: string[], etcdServers: number): Finding[] {
  if (fenced.length <= (fenced.length + etcdServers) / 2) return [];
  return [
    warning(
      'fenced-majority',
      `${fenced.join(', ')} are a majority of the old cluster: if they start again, they can form it anew and undo the restore`,
      'Keep them off until their server/db/etcd folders have been moved aside.',
    ),
  ];
}
