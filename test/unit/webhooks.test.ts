import dns from 'node:dns';
import { createServer } from 'node:tls';
import { MockActivityEnvironment } from '@temporalio/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { http } from '../../activities/actions/http.js';
import { notify } from '../../activities/runs/notify.js';
import { Session } from '../../activities/session.js';
import { findingsOf } from '../../core/finding.js';
import { issue } from '../../lab/stand-in/x509.js';
import { passOn, startProxy } from '../support/bucket.js';
import { blockedPort, ELSEWHERE, startHttpProxy, useProxyVariables } from '../support/http-proxy.js';
import { startWebhook } from '../support/webhook.js';

const NEWS = { version: 1, text: 'drill on prod FAILED: a &amp;&amp; &lt;users/all&gt;', event: 'failed', url: null };
const context = () => ({ session: new Session(), signal: new AbortController().signal }) as never;

function tell(url: string) {
  vi.stubEnv('WEBHOOK', url);
  return new MockActivityEnvironment().run(() =>
    notify(context(), { env: 'WEBHOOK' }, NEWS as never).catch(findingsOf),
  );
}
function call(url: string, more = {}, timeoutMs = 10_000) {
  const batch = { step: 'page', timeoutMs, with: { url, body: NEWS, headers: {}, ...more } };
  return http.run(context(), { operation: { id: 'op' }, batch } as never, {} as never).catch(findingsOf);
}

async function webhookBehindProxy() {
  const webhook = await startWebhook();
  onTestFinished(webhook.stop);
  const port = Number(new URL(webhook.url).port);
  return { webhook, port, proxy: await startHttpProxy(port), far: `${ELSEWHERE}:${await blockedPort()}` };
}

const SENDERS = Object.entries({ 'a notification': tell, 'the http action': call });

test.each(SENDERS)('%s goes through the proxy, with its whole body', async (_, send) => {
  const { webhook, proxy, far } = await webhookBehindProxy();
  useProxyVariables({ HTTP_PROXY: proxy.url });
  expect(await send(`http://${far}/hook`)).toBeUndefined();
  expect([proxy.asked, webhook.calls.map(({ body }) => body)]).toEqual([[`POST ${far}`], [NEWS]]);
  expect(webhook.calls[0].headers).toMatchObject({
    'content-type': 'application/json',
    'content-length': String(JSON.stringify(NEWS).length),
  });
});

test.each(SENDERS)('%s goes straight to loopback, and to what NO_PROXY names', async (_, send) => {
  const { webhook, proxy, port } = await webhookBehindProxy();
  useProxyVariables({ http_proxy: proxy.url, NO_PROXY: `${ELSEWHERE}/8` });
  await send(webhook.url);
  await send(`http://${ELSEWHERE}:${port}/`);
  expect([proxy.asked, webhook.calls.length]).toEqual([[], 2]);
});

test.each(SENDERS)("%s still checks the server's certificate through a proxy", async (_, send) => {
  const { webhook, port, far } = await webhookBehindProxy();
  const tls = (listener) => createServer(issue({ name: 'impostor', hosts: [ELSEWHERE] }), listener);
  const impostor = await startProxy(() => `127.0.0.1:${port}`, passOn, tls);
  onTestFinished(impostor.stop);
  const proxy = await startHttpProxy(impostor.port);
  useProxyVariables({ https_proxy: proxy.url });
  expect(await send(`https://${far}/`)).toMatchObject([{ message: expect.stringContaining('certificate') }]);
  expect([proxy.asked, webhook.calls]).toEqual([[`CONNECT ${far}`], []]);
});

test("a proxy's refusal is not taken for the server's answer, and its password is not shown", async () => {
  const { proxy, far } = await webhookBehindProxy();
  useProxyVariables({ HTTPS_PROXY: `http://egress:hunter2@${proxy.address}` });
  const findings = await call(`https://${far}/`, { status: 407 });
  expect(findings[0].message).toContain(`through the proxy ${proxy.address}: it refused with status 407`);
  expect(JSON.stringify(findings)).not.toContain('hunter2');
});

test('a proxy that never answers is given up on', async () => {
  const { proxy, far } = await webhookBehindProxy();
  proxy.hangs = true;
  useProxyVariables({ HTTPS_PROXY: proxy.url });
  expect(await call(`https://${far}/`, {}, 200)).toMatchObject([{ message: expect.stringContaining('timeout') }]);
});

test('a login in the URL is sent as Basic authentication', async () => {
  const { webhook } = await webhookBehindProxy();
  useProxyVariables({});
  await tell(webhook.url.replace('//', '//me:p%40ss@'));
  expect(webhook.calls[0].headers.authorization).toBe(`Basic ${btoa('me:p@ss')}`);
});

test('Google Chat gets only the text, with nothing that it would take for a mention', async () => {
  const { webhook, port } = await webhookBehindProxy();
  useProxyVariables({});
  // The name is never resolved: every lookup gives this machine.
  const lookup = vi
    .spyOn(dns, 'lookup')
    .mockImplementation((_name, options, done) =>
      options.all ? done(null, [{ address: '127.0.0.1', family: 4 }]) : done(null, '127.0.0.1', 4),
    );
  onTestFinished(() => lookup.mockRestore());
  await tell(`http://chat.googleapis.com:${port}/v1/spaces/a/messages`);
  expect(webhook.calls.map(({ body }) => body)).toEqual([{ text: 'drill on prod FAILED: a && ‹users/all›' }]);
});
