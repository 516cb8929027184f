import { once } from 'node:events';
import { isIP } from 'node:net';
import { connect } from 'node:tls';
import type { Endpoint } from '../core/cluster/network.js';
import { ignore } from '../core/finding.js';
import { ForwardFailure, type Host } from './host.js';

const TIMEOUT_MS = 5000;

/** Whether a host finds a server with a certificate of this authority there. A load balancer with no server is open too. */
export async function leadsTo(host: Host, to: Endpoint, ca: string): Promise<boolean> {
  const socket = await host.forward(to, TIMEOUT_MS).catch(ignore(ForwardFailure));
  if (!socket) return false;
  const secured = connect({ socket, ca, host: to.host, servername: isIP(to.host) ? undefined : to.host });
  const [handshake] = await Promise.allSettled([
    once(secured, 'secureConnect', { signal: AbortSignal.timeout(TIMEOUT_MS) }),
  ]);
  secured.on('error', () => undefined).destroy();
  socket.destroy();
  return handshake.status === 'fulfilled';
}
