import { Agent as HttpAgent, type ClientRequestArgs } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { connect, type Socket } from 'node:net';
import { connect as secure, type ConnectionOptions } from 'node:tls';
import type { Host } from './host.js';
import { openTunnel, type Tunnel } from './tunnel.js';

/** HTTP agents whose connections start from a host. TLS still ends here, so the host sees no more than it did. */
export function agentsThrough(host: Host, tls: ConnectionOptions) {
  const tunnels = new Map<string, Promise<Tunnel>>();
  const dial =
    (wrap: (socket: Socket, options: ClientRequestArgs) => Socket) =>
    (options: ClientRequestArgs, done: (failure: unknown, socket?: Socket) => void) => {
      const to = { host: options.host!, port: Number(options.port) };
      const key = `${to.host} ${to.port}`;
      if (!tunnels.has(key)) tunnels.set(key, openTunnel(host, to));
      tunnels.get(key)!.then(({ path }) => done(null, wrap(connect(path), options)), done);
    };
  const opened = async () =>
    (await Promise.allSettled(tunnels.values())).flatMap((one) => ('value' in one ? one.value : []));
  return {
    httpAgent: Object.assign(new HttpAgent({ keepAlive: true }), { createConnection: dial((socket) => socket) }),
    httpsAgent: Object.assign(new HttpsAgent({ keepAlive: true }), {
      createConnection: dial((socket, options) => {
        const { host: name, servername } = options as ConnectionOptions;
        return secure({ ...tls, host: name, servername, socket });
      }),
    }),
    failure: async () => (await opened()).find(({ failure }) => failure)?.failure,
    close: async () => (await opened()).forEach((tunnel) => tunnel.close()),
  };
}
