import { Agent as HttpAgent, type ClientRequestArgs } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { connect, type Socket } from 'node:net';
import { connect as secure, type ConnectionOptions } from 'node:tls';
import type { Endpoint } from '../core/cluster/network.js';
import type { Host } from './host.js';
import { proxyAgents } from './proxy-agents.js';
import { hostOf, portOf } from './proxy.js';
import { openTunnel, type Tunnel } from './tunnel.js';

export interface Route {
  /** The host from which connections start. Default: the worker. */
  host?: Host | undefined;
  /** The proxy that they then go through. */
  proxy?: URL | undefined;
}

/** HTTP agents for a route, unless it is the direct one. TLS ends on the worker, so a host that relays cannot read it. */
export function agentsFor({ host, proxy }: Route, tls: ConnectionOptions) {
  if (!host) return proxy && { ...proxyAgents(proxy, { tls }), failure: () => undefined };

  const tunnels = new Map<string, Promise<Tunnel>>();
  const socketTo = async (to: Endpoint) => {
    const key = `${to.host} ${to.port}`;
    const tunnel = tunnels.get(key) ?? openTunnel(host, to);
    tunnels.set(key, tunnel);
    return (await tunnel).path;
  };
  const opened = async () =>
    (await Promise.allSettled(tunnels.values())).flatMap((one) => ('value' in one ? one.value : []));
  const proxied =
    proxy && proxyAgents(proxy, { tls, socketPath: () => socketTo({ host: hostOf(proxy), port: portOf(proxy) }) });
  const { httpAgent, httpsAgent } = proxied ?? socketAgents(socketTo, tls);
  return {
    httpAgent,
    httpsAgent,
    failure: async () => (await opened()).find(({ failure }) => failure)?.failure,
    close: async () => (await opened()).forEach((tunnel) => tunnel.close()),
  };
}

function socketAgents(socketTo: (to: Endpoint) => Promise<string>, tls: ConnectionOptions) {
  const dial =
    (wrap: (socket: Socket, options: ClientRequestArgs) => Socket) =>
    (options: ClientRequestArgs, done: (failure: unknown, socket?: Socket) => void) => {
      const to = { host: options.host ?? 'localhost', port: Number(options.port) };
      socketTo(to).then((path) => done(null, wrap(connect(path), options)), done);
    };
  return {
    httpAgent: Object.assign(new HttpAgent({ keepAlive: true }), { createConnection: dial((socket) => socket) }),
    httpsAgent: Object.assign(new HttpsAgent({ keepAlive: true }), {
      createConnection: dial((socket, options) => {
        const { host: name, servername } = options as ConnectionOptions;
        return secure({ ...tls, host: name, servername, socket });
      }),
    }),
  };
}
