import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';

/** One GET, or a POST of `form`, to 127.0.0.1, whatever the URL's host: Node, unlike a browser, cannot find NAME.localhost. */
export async function ask(url: string, form?: Record<string, string> | string[][], more = {}) {
  const { host, port, pathname, search } = new URL(url);
  const [method, path, headers] = [form ? 'POST' : 'GET', pathname + search, { host, ...more }];
  const sent = request({ host: '127.0.0.1', port, method, path, headers, agent: false });
  sent.end(form && String(new URLSearchParams(form)));
  const [answer] = (await once(sent, 'response')) as [IncomingMessage];
  return { status: answer.statusCode, headers: answer.headers, text: await text(answer) };
}
