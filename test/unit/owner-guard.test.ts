import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { endianness } from 'node:os';
import { describe, expect, onTestFinished, test } from 'vitest';
import { listenOn, peerIn } from '../../worker/loopback.js';
import { admit, linkQuery, serveToOwner, type Visit } from '../../worker/owner-guard.js';
import { ask } from '../support/ask.js';

const [OWNER, SUDOER, STRANGER] = [1000, 1001, 1002];
const guard = { secret: randomBytes(32), session: randomBytes(32), owner: OWNER };

const visit = (url: string, headers: Visit['headers'], more: Partial<Visit> = {}, by = guard) =>
  admit(by, { method: 'GET', url, headers, peer: OWNER, ...more });

const link = (account = OWNER) => `/runs/a%2Fb${linkQuery(guard.secret, account)}`;
const open = (url: string, peer: number | undefined, by = guard) =>
  visit(url, { host: '127.0.0.1:8000' }, { peer }, by);
const target = (verdict) => new URL(verdict.redirect);
const { host, origin } = target(open(link(), OWNER));

describe('a link', () => {
  test('leads to the same page under a secret name, without the key, on the port that ssh -L uses', () => {
    expect(target(visit(`${link()}&tab=1`, { host: 'localhost:9000' })).href).toMatch(
      /^http:\/\/[0-9a-f]{32}\.localhost:9000\/runs\/a%2Fb\?tab=1$/,
    );
  });

  test('outlasts a restart, which ends the former name', () => {
    const later = { ...guard, session: randomBytes(32) };
    expect(visit('/', { host: target(open(link(), OWNER, later)).host }, {}, later)).toBe('allow');
    expect(visit('/', { host }, {}, later)).toBe('refuse');
  });

  test('that was printed under sudo opens for the account that logged in', () => {
    expect(visit('/', { host: target(open(link(SUDOER), SUDOER)).host }, { peer: SUDOER })).toBe('allow');
  });

  test.each([
    ['with no key', '/', OWNER],
    ['with the key of another service', `/${linkQuery(randomBytes(32), OWNER)}`, OWNER],
    ['with a key that is not ASCII', `/?key=1000-${'é'.repeat(32)}`, OWNER],
    ['in the hands of another account', link(), STRANGER],
    ['with the account changed', link().replace('=1000-', '=1002-'), STRANGER],
    ['from an account that cannot be told', link(), undefined],
  ])('is refused %s', (_, url, peer) => expect(open(url, peer)).toBe('refuse'));

  test('is refused with a port that no URL can have', () => {
    expect(visit(link(), { host: '127.0.0.1:99999' })).toBe('refuse');
  });

  test("is refused under a page's own name for loopback, and to a script", () => {
    expect(visit(link(), { host: 'rebound.example.com:8000' })).toBe('refuse');
    const script = { 'sec-fetch-site': 'same-origin', 'sec-fetch-dest': 'empty' };
    expect(visit(link(), { host: '127.0.0.1:8000', ...script })).toBe('refuse');
  });
});

test.each([
  ['its own page posts', 'POST', { origin, 'sec-fetch-site': 'same-origin' }, 'allow'],
  ['its own page has a frame', 'GET', { 'sec-fetch-site': 'same-origin', 'sec-fetch-dest': 'iframe' }, 'allow'],
  ['a link opens a tab', 'GET', { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' }, 'allow'],
  ['another site posts a form', 'POST', { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' }, 'refuse'],
  ['another port posts', 'POST', { origin: origin.replace(':8000', ':8001') }, 'refuse'],
  ['a sandboxed page posts', 'POST', { origin: 'null' }, 'refuse'],
  ['another site reads', 'GET', { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'script' }, 'refuse'],
  ['another port frames it', 'GET', { 'sec-fetch-site': 'same-site', 'sec-fetch-dest': 'iframe' }, 'refuse'],
])('under the secret name, %s', (_, method, headers, verdict) => {
  expect(visit('/', { host, ...headers }, { method })).toBe(verdict);
});

test('the secret name is of no use to another account', () => {
  expect(visit('/', { host }, { peer: STRANGER })).toBe('refuse');
});

test.runIf(endianness() === 'LE')('the peer is the open socket whose both ends match', () => {
  const socket = { remoteAddress: '127.0.0.1', remotePort: 0xc001, localAddress: '127.0.0.1', localPort: 0x1f40 };
  const row = (local: string, remote: string, state: string, user: number, inode: number) =>
    `   7: ${local} ${remote} ${state} 00000000:00000000 00:00000000 00000000  ${user}        0 ${inode} 1\n`;
  const others =
    row('0100007F:1F40', '0100007F:C001', '01', OWNER, 5) +
    row('0200007F:C001', '0100007F:1F40', '01', OWNER, 6) +
    row('0100007F:C001', '0100007F:1F40', '05', 0, 0);
  const mapped = '0000000000000000FFFF00000100007F';

  expect(peerIn(others, socket)).toBeUndefined();
  expect(peerIn(others + row('0100007F:C001', '0100007F:1F40', '01', STRANGER, 7), socket)).toBe(STRANGER);
  expect(peerIn(row(`${mapped}:C001`, `${mapped}:1F40`, '01', STRANGER, 7), socket)).toBe(STRANGER);
});

describe.runIf(process.platform === 'linux')('on real ports', () => {
  test('the owner gets the page by the link, and only so', async () => {
    const { secret } = guard;
    const { port, close } = await serveToOwner(secret, 'Get a link.', undefined, (_, response) => response.end('page'));
    onTestFinished(close);
    const address = `http://127.0.0.1:${port}/`;

    expect(await ask(address)).toMatchObject({ status: 403, text: 'Get a link.\n' });
    const { headers } = await ask(address + linkQuery(secret));
    const page = { status: 200, text: 'page', headers: { 'x-frame-options': 'SAMEORIGIN' } };
    expect(await ask(headers.location!)).toMatchObject(page);
  });

  test('a port that another program has on any of the addresses is given up on all', async () => {
    const listen = async (hosts: string[], port?: number) => {
      const held = await listenOn(hosts, port, (socket) => socket.destroy());
      onTestFinished(() => held.listeners.forEach((listener) => listener.close()));
      return held;
    };
    const taken = await listen(['127.0.0.2']);

    const { port, listeners } = await listen(['127.0.0.1', '127.0.0.2'], taken.port);

    expect([port === taken.port, listeners.length]).toEqual([false, 2]);
    await once(connect(port, '127.0.0.2').resume(), 'close');
    expect((await listen(['127.0.0.1'], taken.port)).port).toBe(taken.port);
  });
});
