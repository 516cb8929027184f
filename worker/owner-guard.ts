// Serves web pages on loopback to one account's browser.
//
// A link is to 127.0.0.1 and carries a key, which lasts. It redirects to NAME.localhost, where NAME is a secret of this
// start alone. That name does a cookie's job, since a cookie would also go to every other port of the host. And whatever
// page or service worker another account served on our port while we were down stays behind, in another origin.
//
// A link may show in a log or in a browser's arguments, so it is not enough: the kernel must also say that the
// connection is the right account's.
import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { createServer, type IncomingMessage, type RequestListener } from 'node:http';
import type { Socket } from 'node:net';
import { readOrEmpty } from '../remote/system-files.js';
import { logUnexpected } from './log.js';
import { listenOn, peerOf } from './loopback.js';

const mac = (secret: Buffer, text: string) => createHmac('sha256', secret).update(text).digest('hex').slice(0, 32);

const same = (a: string, b: string) =>
  Buffer.byteLength(a) === Buffer.byteLength(b) && timingSafeEqual(Buffer.from(a), Buffer.from(b));

const keyFor = (secret: Buffer, account: number) => `${account}-${mac(secret, `link ${account}`)}`;

/** What a link needs after its path. */
export const linkQuery = (secret: Buffer, account = loginAccount()) => `?key=${keyFor(secret, account)}`;

const NO_LOGIN = 2 ** 32 - 1;

/** After sudo or su, the browser and `ssh -L` still run as the account that logged in. */
function loginAccount(): number {
  // A kernel without auditing lacks the file.
  const login = Number(readOrEmpty('/proc/self/loginuid') || NO_LOGIN);
  return login === NO_LOGIN ? Number(/^\d+$/.exec(process.env.SUDO_UID ?? '') ?? process.getuid?.()) : login;
}

export interface Guard {
  /** Makes the keys of links. */
  secret: Buffer;
  /** Makes this start's host names. */
  session: Buffer;
  owner: number;
}

export interface Visit extends Pick<IncomingMessage, 'method' | 'url' | 'headers'> {
  /** The account that has connected. */
  peer: number | undefined;
}

/** A link with a valid key is redirected to this start's secret host name. */
export function admit({ secret, session, owner }: Guard, visit: Visit): 'allow' | 'refuse' | { redirect: string } {
  const { method, url = '', headers, peer } = visit;
  // Any port will do, since `ssh -L` may listen on another.
  const [, host, port = ''] = /^([^:]+|\[::1\])(:\d+)?$/.exec(headers.host ?? '') ?? [];
  if (peer === undefined || !host || !url.startsWith('/')) return 'refuse';
  const name = `${mac(session, `host ${peer}`)}.localhost`;
  // A browser sets these itself, and no page can. Another program sends none.
  const { origin, 'sec-fetch-site': site, 'sec-fetch-dest': destination } = headers;
  const opensTab = method === 'GET' && !origin && (!site || destination === 'document');

  if (same(host, name)) {
    const isOwnPage = (!origin || origin === `http://${name}${port}`) && (!site || site === 'same-origin');
    return isOwnPage || opensTab ? 'allow' : 'refuse';
  }

  const href = `http://${name}${port}${url}`;
  if (!opensTab || !['127.0.0.1', 'localhost', '[::1]'].includes(host) || !URL.canParse(href)) return 'refuse';
  const target = new URL(href);
  const key = target.searchParams.get('key') ?? '';
  const account = parseInt(key);
  if (!same(key, keyFor(secret, account)) || ![owner, account, 0].includes(peer)) return 'refuse';
  target.searchParams.delete('key');
  return { redirect: target.href };
}

/** They keep the name from other sites, and other sites' pages from framing ours or holding on to its window. */
export const GUARD_HEADERS = {
  'referrer-policy': 'same-origin',
  'x-frame-options': 'SAMEORIGIN',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
};

/** It takes the `wanted` port if that is free. `help` tells someone who is refused how to get a link. */
export async function serveToOwner(secret: Buffer, help: string, wanted: number | undefined, serve: RequestListener) {
  const guard = { secret, session: randomBytes(32), owner: process.geteuid?.() ?? NO_LOGIN };
  const peers = new Map<Socket, Promise<number | undefined>>();
  const server = createServer((request, response) => {
    const { method, url, headers, socket } = request;
    void Promise.resolve(peers.get(socket))
      .then((peer) => admit(guard, { method, url, headers, peer }))
      .catch(logUnexpected('A request was refused unchecked'))
      .then((verdict) => {
        for (const [name, value] of Object.entries(GUARD_HEADERS)) response.setHeader(name, value);
        if (verdict === 'allow') return serve(request, response);
        response.setHeader('cache-control', 'no-store');
        if (typeof verdict === 'object') response.writeHead(303, { location: verdict.redirect }).end();
        else response.writeHead(403, { 'content-type': 'text/plain' }).end(`${help}\n`);
      });
  });
  // A browser tries ::1 first for NAME.localhost, so no other account may have the port there.
  const { port, listeners } = await listenOn(['127.0.0.1', '::1'], wanted, (socket) => {
    peers.set(socket, peerOf(socket));
    socket.once('close', () => peers.delete(socket));
    server.emit('connection', socket);
  });
  const close = () => {
    for (const listener of listeners) listener.close();
    for (const socket of peers.keys()) socket.destroy();
  };
  return { port, close };
}
