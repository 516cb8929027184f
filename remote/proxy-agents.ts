// By themselves, the proxy agents would pass a proxy's refusal off as the server's answer.
import { setMaxListeners } from 'node:events';
import type { ClientRequest } from 'node:http';
import { checkServerIdentity, type ConnectionOptions } from 'node:tls';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';

type Target = Parameters<HttpsProxyAgent<string>['connect']>[1];

interface Options {
  /** For the servers behind the proxy. */
  tls?: ConnectionOptions;
  /** Gives a socket that leads to the proxy, where it is not dialled from here. */
  socketPath?: () => Promise<string>;
}

/** HTTP agents that go through a proxy. */
export function proxyAgents(proxy: URL, { tls, socketPath }: Options = {}) {
  // The agents do not close a connection that still waits for the proxy's answer.
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const options = { keepAlive: true, signal: closing.signal };

  class Plain extends HttpProxyAgent<string> {
    override async connect(...args: Parameters<HttpProxyAgent<string>['connect']>) {
      Object.assign(this.connectOpts, { path: await socketPath?.() });
      return super.connect(...args);
    }
  }

  class Secure extends HttpsProxyAgent<string> {
    override async connect(request: ClientRequest, target: Target) {
      Object.assign(this.connectOpts, { path: await socketPath?.() });
      let status = 0;
      request.once('proxyConnect', ({ statusCode }: { statusCode: number }) => (status = statusCode));
      const socket = await super.connect(request, {
        ...target,
        ...tls,
        // For an IP address, the agent would have the certificate checked against the proxy's name.
        checkServerIdentity: (_name, certificate) => checkServerIdentity(target.host ?? '', certificate),
      } as Target);
      if (status === 200) return socket;
      // The agent would pass the proxy's refusal off as the server's answer.
      request.removeAllListeners('socket');
      throw new Error(`it refused with status ${status}`);
    }
  }

  return { httpAgent: new Plain(proxy, options), httpsAgent: new Secure(proxy, options), close: () => closing.abort() };
}
