import { get } from 'node:http';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import type { DatastoreName } from '../core/host/datastore.js';
import type { Certificates } from '../core/host/install.js';
import type { Endpoint } from '../core/cluster/network.js';
import type { EtcdMember } from './etcd.js';
import type { Destination, Host } from './host.js';
import { explained, openTunnel, type Tunnel } from './tunnel.js';

export interface EtcdTarget {
  datastore: DatastoreName;
  endpoint: Destination;
  /** These are never written to the worker's disk. */
  certificates: Certificates | undefined;
  /** Only compared, so that a restarted etcd gets a new connection. */
  processes: unknown;
}

/** gRPC is slow to load, and a command on a local file does without it. */
const CLIENTS = {
  etcd: async () => (await import('./etcd.js')).EtcdMember,
  sqlite: async () => (await import('./kine.js')).Kine,
};

/** Longer than the pause between two polls of a check. */
const IDLE_MS = 5000;

interface Connection {
  target: string;
  opened: Promise<{ tunnel: Tunnel; member: EtcdMember }>;
  users: number;
  idle?: NodeJS.Timeout;
}

/** Reaches a host's member through SSH. A connection costs four round trips, so one that works is kept for a while. */
export class EtcdLink {
  private current: Connection | undefined;

  constructor(private readonly host: Host) {}

  async use<T>(target: EtcdTarget, use: (member: EtcdMember) => Promise<T>): Promise<T> {
    if (this.current?.target !== JSON.stringify(target)) {
      this.close();
      const opened = openTunnel(this.host, target.endpoint).then(async (tunnel) => ({
        tunnel,
        member: new (await CLIENTS[target.datastore]())(tunnel.path, target.certificates),
      }));
      this.current = { target: JSON.stringify(target), opened, users: 0 };
    }
    const connection = this.current;
    clearTimeout(connection.idle);
    connection.users++;
    let isWorthKeeping = false;
    try {
      const { tunnel, member } = await connection.opened;
      const result = await use(member).catch((thrown: unknown) => {
        throw explained(tunnel, thrown);
      });
      // After a failure to connect, gRPC would not try again for some time.
      isWorthKeeping = !tunnel.failure && !this.host.isShortOfSessions;
      return result;
    } finally {
      connection.users--;
      if (!isWorthKeeping || connection !== this.current) this.retire(connection);
      else if (!connection.users) connection.idle = setTimeout(() => this.retire(connection), IDLE_MS).unref();
    }
  }

  /**
   * Asks at once on the connection that is open, while the caller is still finding out where the member is now. The
   * function that it returns gives that answer only for the same target, and asks again for any other.
   */
  askAhead<T>(ask: (member: EtcdMember) => Promise<T>): (target: EtcdTarget) => Promise<T> {
    const known = this.current?.target;
    const early = known && this.use(JSON.parse(known) as EtcdTarget, ask);
    // The member may be gone, and then nobody wants its answer.
    if (early) early.catch(() => undefined);
    return (target) => (early && JSON.stringify(target) === known ? early : this.use(target, ask));
  }

  close(): void {
    if (this.current) this.retire(this.current);
  }

  /** Takes a connection out of use. If calls are still open on it, the last of them closes it. */
  private retire(connection: Connection): void {
    if (this.current === connection) this.current = undefined;
    clearTimeout(connection.idle);
    if (connection.users) return;
    connection.opened.then(
      ({ tunnel, member }) => (member.close(), tunnel.close()),
      // A failure to open it has been thrown to the callers of `use`.
      () => undefined,
    );
  }
}

/** A member that started without quorum answers no client, but its peer port still lists the members. */
export async function membersFromPeerPort(host: Host, endpoint: Endpoint, certificates: Certificates) {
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
