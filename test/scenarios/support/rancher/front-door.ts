// Rancher's hostname: it ends TLS, and passes a node's token on to the API server that it leads to.
import { once } from 'node:events';
import { Agent, createServer, request } from 'node:https';
import type { AddressInfo } from 'node:net';
import { issue } from '../../../../dist/lab/stand-in/x509.js';
import type { Management } from './management.js';

export const HOSTNAME = 'localhost';

export class FrontDoor {
  readonly ca = issue({ name: 'rancher-ca' });
  readonly certificate = issue({ name: HOSTNAME, hosts: [HOSTNAME] }, this.ca);
  /** Setting this is the switch of DNS. */
  leadsTo: Management | undefined;
  url = '';
  // The lab's K3s takes a resumed TLS session for one with a client certificate.
  private readonly agent = new Agent({ keepAlive: true, maxCachedSessions: 0 });

  readonly server = createServer(this.certificate, async (incoming, outgoing) => {
    const unavailable = () => void (outgoing.headersSent ? outgoing.destroy() : outgoing.writeHead(503).end());
    const target = this.leadsTo;
    if (!(await target?.runsRancher().catch(() => false))) return unavailable();
    const { authorization = '', 'content-type': type = 'application/json' } = incoming.headers;
    const options = { method: incoming.method, ca: target!.kube.ca, agent: this.agent };
    const passed = request(target!.kube.url + incoming.url, {
      ...options,
      headers: { authorization, 'content-type': type },
    });
    passed.on('error', unavailable).on('response', (answer) => answer.pipe(outgoing.writeHead(answer.statusCode!)));
    incoming.pipe(passed);
  });

  async open() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `https://${HOSTNAME}:${(this.server.address() as AddressInfo).port}`;
  }

  close() {
    this.server.close().closeAllConnections();
    this.agent.destroy();
  }
}
