import { get } from 'node:http';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import type { Certificates } from '../core/host/install.js';
import type { NamedPeer } from '../core/cluster/members.js';
import type { Endpoint } from '../core/cluster/network.js';
import type { Host } from './host.js';

/** A member that started without quorum answers no client, but its peer port still lists the members. */
export async function membersFromPeerPort(
  host: Host,
  endpoint: Endpoint,
  certificates: Certificates,
): Promise<NamedPeer[]> {
  const socket = await host.forward(endpoint);
  try {
    const body = await new Promise<string>((resolve, reject) => {
      const createConnection = () => connect({ socket, host: endpoint.host, ...certificates });
      get({ path: '/members', createConnection, signal: AbortSignal.timeout(5000) }, (response) =>
        resolve(text(response)),
      ).on('error', reject);
    });
    const members = JSON.parse(body) as { name?: string; peerURLs: string[] }[];
    return members.map(({ name = '', peerURLs }) => ({ name, peerUrl: peerURLs[0] ?? '' }));
  } finally {
    socket.destroy();
  }
}
