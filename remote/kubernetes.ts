// The Kubernetes API over the SSH tunnel, for more objects than one kubectl a request could take.
// A client library's JSON.parse would round integers above 2^53.
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { parse } from 'yaml';
import { z } from 'zod';
import type { Endpoint } from '../core/cluster/network.js';
import { undefinedOn } from '../core/expected-errors.js';
import type { Certificates } from '../core/host/install.js';
import type { Host } from './host.js';
import { hostOf, portOf } from './proxy.js';
import { explained, openTunnel, type Tunnel } from './tunnel.js';

/** The API server gives a request a minute. */
const TIMEOUT_MS = 90_000;
export const AT_ONCE = 24;

const pem = z.base64().transform((encoded) => Buffer.from(encoded, 'base64').toString());
const kubeconfig = z.object({
  clusters: z.tuple(
    [z.object({ cluster: z.object({ server: z.url(), 'certificate-authority-data': pem }) })],
    z.unknown(),
  ),
  users: z.tuple(
    [z.object({ user: z.object({ 'client-certificate-data': pem, 'client-key-data': pem }) })],
    z.unknown(),
  ),
});

export interface Reply {
  status: number;
  body: string;
  retryAfterMs: number;
}

/** One server's API, as the administrator. The key stays in memory. */
export class KubernetesLink {
  private readonly agent: Agent;

  private constructor(
    private readonly tunnel: Tunnel,
    private readonly endpoint: Endpoint,
    certificates: Certificates,
    host: Host,
  ) {
    this.agent = new Agent({ ...certificates, keepAlive: true, maxSockets: host.isShortOfSessions ? 1 : AT_ONCE });
  }

  /** `path` is that of the kubeconfig which RKE2 or K3s writes. */
  static async open(host: Host, path: string): Promise<KubernetesLink> {
    const content = await host.run('read-file', { path });
    // The parser's errors quote the file, which has a key.
    const { data } = kubeconfig.safeParse(undefinedOn([Error], () => parse(content, { logLevel: 'error' }) as unknown));
    if (!data) throw new Error(`${path} lacks a server's address, its authority or a client certificate`);
    const [{ cluster }, { user }] = [data.clusters[0], data.users[0]];
    const url = new URL(cluster.server);
    const endpoint = { host: hostOf(url), port: portOf(url) };
    const certificates = {
      ca: cluster['certificate-authority-data'],
      cert: user['client-certificate-data'],
      key: user['client-key-data'],
    };
    return new KubernetesLink(await openTunnel(host, endpoint), endpoint, certificates, host);
  }

  async send(method: string, path: string, headers: Record<string, string>, body?: string): Promise<Reply> {
    const { agent, tunnel, endpoint } = this;
    const length = { 'content-length': Buffer.byteLength(body ?? '') };
    const options = { agent, socketPath: tunnel.path, ...endpoint, method, path, timeout: TIMEOUT_MS };
    const sent = request({ ...options, headers: { 'user-agent': 'requorum', ...headers, ...length } });
    sent.on('timeout', () => sent.destroy(new Error(`no answer within ${TIMEOUT_MS / 1000} s`)));
    try {
      const [response] = (await once(sent.end(body), 'response')) as [IncomingMessage];
      // Reading the body reports a later error.
      sent.on('error', () => undefined);
      const retryAfterMs = Number(response.headers['retry-after'] ?? 1) * 1000;
      return { status: response.statusCode ?? 0, body: await text(response), retryAfterMs };
    } catch (thrown) {
      throw explained(tunnel, thrown);
    }
  }

  /** Ends its connections. It opens new ones when it is used again. */
  rest(): void {
    this.agent.destroy();
  }

  close(): void {
    this.rest();
    this.tunnel.close();
  }
}
