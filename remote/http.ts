import { once } from 'node:events';
import { request as plainRequest, type IncomingMessage } from 'node:http';
import { request as secureRequest } from 'node:https';
import { addAbortSignal } from 'node:stream';
import { messageOf } from '../core/finding.js';
import { proxyAgents } from './proxy-agents.js';
import { proxyFor } from './proxy.js';

interface HttpRequest {
  method: string;
  /** Of two names that differ only in case, the later wins. */
  headers: Record<string, string>;
  body: string | undefined;
  signal: AbortSignal;
}

/** Returns only the status: the body may hold secrets, and following a redirect would carry ours to another host. */
export const sendRequest = async (url: string, request: HttpRequest): Promise<number> =>
  exchange(new URL(url), request, ({ statusCode = 0 }) => statusCode);

/** The same with the body, of which it stops reading once it has more than `maxBytes`. */
export const readAnswer = async (url: string, request: HttpRequest, maxBytes: number) =>
  exchange(new URL(url), request, async (response) => ({
    status: response.statusCode ?? 0,
    text: (await readBody(response, request.signal, maxBytes)).toString(),
  }));

async function readBody(response: IncomingMessage, signal: AbortSignal, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of addAbortSignal(signal, response) as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    if ((bytes += chunk.length) > maxBytes) break;
  }
  return Buffer.concat(chunks);
}

const [MAX_REDIRECTS, MAX_TEXT_BYTES] = [5, 32 * 2 ** 20];

/** A GET with no headers of ours, which may therefore follow redirects. */
export async function readPublicText(url: URL, signal: AbortSignal, redirects = 0): Promise<string> {
  const answer = await exchange(url, { method: 'GET', headers: {}, body: undefined, signal }, async (response) => {
    const { statusCode = 0, headers } = response;
    const isRedirect = statusCode >= 300 && statusCode < 400;
    if (isRedirect && headers.location && redirects < MAX_REDIRECTS) return new URL(headers.location, url);
    if (!isSuccess(statusCode)) throw new Error(`status ${statusCode}`);
    const body = await readBody(response, signal, MAX_TEXT_BYTES);
    if (body.length > MAX_TEXT_BYTES) throw new Error('the answer is too long');
    return body.toString();
  });
  return answer instanceof URL ? readPublicText(answer, signal, redirects + 1) : answer;
}

/** One request, through the environment's proxy, which Node 20's `fetch` cannot do. */
async function exchange<T>(
  target: URL,
  { method, headers, body, signal }: HttpRequest,
  read: (response: IncomingMessage) => T | Promise<T>,
): Promise<T> {
  const proxy = proxyFor(target);
  const agents = proxy && proxyAgents(proxy);
  const [send, agent] =
    target.protocol === 'https:' ? [secureRequest, agents?.httpsAgent] : [plainRequest, agents?.httpAgent];
  const usual = { 'user-agent': 'requorum', accept: '*/*' };
  const request = send(target, { method, agent: agent ?? false, headers: { ...usual, ...headers } });
  try {
    // Node leaves the length out for a DELETE.
    if (body) request.setHeader('content-length', Buffer.byteLength(body));
    request.on('error', () => undefined).end(body && Buffer.from(body));
    const [response] = (await once(request, 'response', { signal })) as [IncomingMessage];
    return await read(response);
  } catch (thrown) {
    // Where a name has several addresses, the error has only a code.
    const why = messageOf(signal.aborted ? signal.reason : thrown) || (thrown as NodeJS.ErrnoException).code;
    throw new Error(proxy ? `through the proxy ${proxy.host}: ${why}` : why, { cause: thrown });
  } finally {
    request.destroy();
    agents?.close();
  }
}

export const isSuccess = (status: number) => status >= 200 && status < 300;
