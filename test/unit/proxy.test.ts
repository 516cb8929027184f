import { expect, test } from 'vitest';
import { findingsOf } from '../../core/finding.js';
import { proxyFor } from '../../remote/proxy.js';
import { output } from '../../worker/programs.js';
import { useProxyVariables } from '../support/http-proxy.js';

const PROXY = 'http://proxy.test:3128/';
const chosen = (url: string, env: Record<string, string>) => proxyFor(new URL(url), env)?.href;

test('each scheme has its own variable, in either case, and a proxy with no scheme is plain HTTP', () => {
  expect(chosen('https://a.test', { HTTPS_PROXY: ' proxy.test:3128\r' })).toBe(PROXY);
  expect(chosen('http://a.test', { http_proxy: PROXY, HTTP_PROXY: '' })).toBe(PROXY);
  expect(chosen('https://a.test', { HTTP_PROXY: PROXY, ALL_PROXY: PROXY })).toBeUndefined();
});

test.each([
  ['localhost', '', true],
  ['127.8.0.1', '', true],
  ['[::1]', '', true],
  ['a.test', '*', true],
  ['corp.test', 'other.test, CORP.test', true],
  ['s3.corp.test', 'corp.test', true],
  ['s3.corp.test', '.corp.test', true],
  ['s3.corp.test', '*.corp.test', true],
  ['notcorp.test', 'corp.test,', false],
  ['corp.test:9000', 'corp.test:9000', true],
  ['corp.test', 'corp.test:443', true],
  ['corp.test', 'corp.test:9000', false],
  ['192.0.2.7', '192.0.2.0/24', true],
  ['192.0.2.7', '192.0.2.7', true],
  ['192.0.2.7', '2.7,198.51.100.0/24,192.0.2.0/99', false],
  ['[2001:db8::7]', '2001:db8::/32', true],
  ['[2001:db8::7]', '2001:db8:0::7', true],
  ['[2001:db8::7]:9000', '[2001:db8::7]:9000', true],
])('%s with NO_PROXY=%j goes direct: %s', (host, NO_PROXY, isDirect) => {
  expect(chosen(`https://${host}`, { HTTPS_PROXY: PROXY, NO_PROXY })).toBe(isDirect ? undefined : PROXY);
});

test.each(['socks5://me:hunter2@proxy.test', 'http://me:hunter2@', 'http://me:hunter2%@proxy.test'])(
  '%s is refused by the name of its variable',
  async (https_proxy) => {
    const findings = await Promise.resolve()
      .then(() => chosen('https://a.test', { https_proxy }))
      .catch(findingsOf);
    expect(findings).toMatchObject([{ code: 'proxy-settings', message: expect.stringContaining('https_proxy') }]);
    expect(JSON.stringify(findings)).not.toContain('hunter2');
  },
);

test('a program that downloads for us gets the proxy in lower case too, as apt needs it', async () => {
  useProxyVariables({ HTTP_PROXY: PROXY });
  expect(await output('printenv', ['http_proxy'])).toBe(`${PROXY}\n`);
});
