import { hostOfMember } from '../../core/cluster/members.js';
import { parseEndpoint } from '../../core/cluster/network.js';
import type { EtcdCluster } from '../../core/etcd/clusters.js';
import { returnedMember } from '../../core/etcd/membership.js';
import type { Finding } from '../../core/finding.js';
import type { ReachedNode } from '../../core/host/observation.js';
import type { SurveyedServer } from '../../core/host/surveyed-server.js';
import { probePort } from '../../remote/host.js';
import type { Session } from '../session.js';
import { tryMembersIn, tryPeerPort } from './stored-members.js';

const LATEST = 4;

/**
 * Servers that were off during a reset and have come back. Neither etcd nor the cluster file need know of them, but the
 * databases that were moved aside do. The cluster's peer certificates tell them from a host that has the address now.
 */
export async function returnedMembers(
  session: Session,
  etcdCluster: EtcdCluster<SurveyedServer>,
  reached: ReachedNode[],
) {
  const known = new Set([
    ...etcdCluster.members.map(hostOfMember),
    ...reached.map(({ seen }) => seen.peerEndpoint.host),
  ]);
  const found = etcdCluster.servers.map(async ({ name, keptDatabases = [] }) => {
    const server = reached.find((one) => one.node.name === name);
    if (!server) return [];
    const { node, install } = server;
    const host = session.host(node);
    const findings: Finding[] = [];
    for (const database of keptDatabases.slice(0, LATEST)) {
      for (const member of (await tryMembersIn(session, host, database)) ?? []) {
        const endpoint = parseEndpoint(member.peerUrl);
        if (!endpoint || known.has(endpoint.host) || !install.peerCertificates) continue;
        known.add(endpoint.host);
        if ((await probePort(host, endpoint, 1000)) !== 'open') continue;
        const members = await tryPeerPort(session, host, endpoint, install.peerCertificates);
        if (members)
          findings.push(returnedMember(members.find((one) => one.peerUrl === member.peerUrl) ?? member, members));
      }
    }
    return findings;
  });
  return (await Promise.all(found)).flat();
}
