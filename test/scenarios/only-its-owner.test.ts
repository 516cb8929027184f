// An account that is not root runs the embedded service. Another account and another site's page try to use it.
// Each way in is first shown to work for the owner. These tests build on each other.
import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startLab, waitFor, type Lab } from '../../dist/lab/index.js';
import { selfSigned } from '../../dist/worker/certificate.js';
import { lacksAccounts, makeAccounts, OWNER, STRANGER } from '../support/accounts.js';
import { lacksChromium, openBrowser } from '../support/browser.js';
import { expectRestored, fingerprint, incident, out, type Incident } from '../support/cluster.js';
import { Operator } from '../support/operator.js';
import { TemporalUi } from '../support/temporal-ui.js';

const WHAT = "the test of the embedded service's guards";
const APPROVAL = { by: 'alice', confirm: 'lab' };
const RESTORE = 'lab-restore';
const UNAVAILABLE = 14;

describe.skipIf(lacksAccounts(WHAT) || lacksChromium(WHAT))('the embedded service', () => {
  let accounts: Awaited<ReturnType<typeof makeAccounts>>;
  let browser: Awaited<ReturnType<typeof openBrowser>>;
  let [lab, operator, event, ui] = [] as unknown as [Lab, Operator, Incident, TemporalUi];
  /** The link that a command printed, and where it leads for the browser. */
  let [link, site] = ['', ''];
  let before: unknown;

  const marks = () => `${lab.servers[0].dataDir}/marks`;
  const profile = () => ['--config-file', `${operator.home}/service/temporal.toml`];
  const address = () => `127.0.0.1:${operator.service().ports.grpc}`;
  const handle = (id: string) => operator.temporal().workflow.getHandle(id);
  const stateOf = async (id: string) => (await handle(id).query<{ state: string }>('status')).state;
  const reaches = (id: string, state: string) => waitFor(`${id} ${state}`, async () => (await stateOf(id)) === state);

  const temporal = (id: number, ...args: string[]) =>
    accounts.run(id, 'temporal', 'workflow', ...args, '--command-timeout', '30s');
  const start = (id: string, queue = 'requorum') => [
    ...['start', '--type', 'mark', '--task-queue', queue],
    ...['--workflow-id', id, '--input', '{"cluster":"lab"}'],
  ];
  const approve = (id: string, updateId: string, input: object = APPROVAL) => [
    ...['update', 'execute', '--workflow-id', id, '--name', 'approve'],
    ...['--update-id', updateId, '--input', JSON.stringify(input)],
  ];

  async function call(id: number, how: 'http' | 'poll', calls: object[]) {
    const script = `${accounts.dir}/checkout/test/scenarios/support/callers.js`;
    const { code, stdout, text } = await accounts.run(id, `${accounts.dir}/node`, script, how, JSON.stringify(calls));
    expect(code, text).toBe(0);
    return JSON.parse(stdout);
  }

  const payloads = (value: object) => ({
    payloads: [{ metadata: { encoding: btoa('json/plain') }, data: btoa(JSON.stringify(value)) }],
  });
  const api = (base: string, path: string) => {
    const { origin, search } = new URL(base);
    return `${origin}/api/v1/namespaces/default/workflows/${path}${search}`;
  };
  const httpStart = (base: string, id: string) => ({
    url: api(base, id),
    body: { taskQueue: { name: 'requorum' }, workflowType: { name: 'mark' }, input: payloads({ cluster: 'lab' }) },
  });
  const httpApprove = (base: string, id: string, updateId: string) => ({
    url: api(base, `${id}/update/approve`),
    body: { request: { meta: { updateId }, input: { args: payloads(APPROVAL) } } },
  });
  const httpRead = (base: string, id: string) => ({ url: api(base, `${id}/history`) });

  async function expectNothingHappened() {
    expect(await fingerprint(lab.servers)).toEqual(before);
    expect(await out(lab.servers[0], `cat ${marks()}`)).toBe('mark\nmark');
    expect(await stateOf(RESTORE)).toBe('awaiting-approval');
    await expect(handle('forged').describe()).rejects.toThrow(/not found/i);
  }

  beforeAll(async () => {
    accounts = await makeAccounts();
    const { dir, env, as } = accounts;
    operator = new Operator(env, [...as(OWNER), `${dir}/node`, `${dir}/checkout/bin/requorum.js`]);
    [lab, browser] = await Promise.all([startLab({ distro: 'k3s', servers: 1 }), openBrowser()]);
    ui = new TemporalUi(browser.page);
    event = await incident(lab, lab.servers[0]);

    const cluster = operator.clusterFile(lab, ({ ssh }) => {
      for (const name of ['identityFile', 'knownHostsFile']) ssh[name] = operator.write(name, readFileSync(ssh[name]));
    });
    const steps = [
      { id: 'approve', uses: 'approval' },
      { id: 'mark', uses: 'shell', with: { run: `echo mark >>${marks()}` } },
    ];
    const runbook = operator.write('mark.yaml', JSON.stringify({ version: 1, name: 'mark', steps }));
    execFileSync('chown', ['-R', `${OWNER}:${OWNER}`, operator.dir]);
    execFileSync('chmod', ['-R', 'go=', operator.dir]);
    // So that the state folder's own mode is what keeps others out.
    execFileSync('chmod', ['755', operator.dir]);

    const { json, text } = await operator.cli('run', runbook, '-c', cluster, '--json');
    expect(json?.state, text).toBe('awaiting-approval');
    link = json.url;
    expect((await operator.cli('abort', json.id)).code).toBe(0);
  });

  afterAll(async () => {
    await Promise.all([browser?.close(), operator?.stop(), lab?.stop()]);
    accounts?.remove();
  });

  test("takes its owner's temporal program, SDK and requests to the UI", async () => {
    const { service, temporal: server } = operator.service();
    expect(readFileSync(`/proc/${service.pid}/status`, 'utf8')).toContain(`Uid:\t${OWNER}\t`);
    expect(readlinkSync(`/proc/${server.pid}/ns/net`)).not.toBe(readlinkSync('/proc/self/ns/net'));
    const done = { code: 0 };

    expect(await temporal(OWNER, ...start('by-program'), ...profile())).toMatchObject(done);
    await reaches('by-program', 'awaiting-approval');
    expect(await temporal(OWNER, ...approve('by-program', 'earlier'), ...profile())).toMatchObject(done);
    await handle('by-program').result();

    const script = `fetch(process.argv[1], { redirect: 'manual' }).then((r) => console.log(r.headers.get('location')))`;
    const own = (await accounts.run(OWNER, `${accounts.dir}/node`, '-e', script, link)).stdout.trim();
    expect(await call(OWNER, 'http', [httpStart(own, 'by-http'), httpRead(own, 'by-http')])).toEqual([200, 200]);
    await reaches('by-http', 'awaiting-approval');
    expect(await call(OWNER, 'http', [httpApprove(own, 'by-http', 'earlier')])).toEqual([200]);
    await handle('by-http').result();
    site = own;

    const key = `${operator.home}/service/key.pem`;
    await temporal(OWNER, ...start('polled', 'other'), ...profile());
    expect(await call(OWNER, 'poll', [{ address: address(), taskQueue: 'other', key, ca: key }])).toEqual(['polled']);
    await handle('polled').terminate();
  });

  test('opens its UI by the link after a restart, where the owner starts a restore', async () => {
    await operator.cli('serve', '--stop');
    await operator.cli('runs');
    expect(await call(OWNER, 'http', [httpRead(site, 'by-http')])).toEqual([403]);

    await browser.page.goto(link);
    await browser.page.getByRole('link', { name: 'Back to Workflows' }).click();
    await ui.start(RESTORE, 'restore-snapshot', { cluster: 'lab', inputs: { snapshot: 'latest' } });
    await ui.tab('User Metadata');

    await ui.detailsOnce('Waiting for your approval');
    site = browser.page.url();
    before = await fingerprint(lab.servers);
  });

  test("refuses another account's temporal program and worker", async () => {
    // Its certificate has the same names as the owner's, and the service's own is no secret.
    const [key, ca] = [`${accounts.dir}/key.pem`, `${accounts.dir}/ca.pem`];
    writeFileSync(key, await selfSigned(), { mode: 0o644 });
    writeFileSync(ca, new X509Certificate(readFileSync(`${operator.home}/service/key.pem`)).toString(), {
      mode: 0o644,
    });
    const plain = ['--address', address()];
    const noKey = [...plain, '--tls-ca-path', ca];
    const ownKey = [...noKey, '--tls-cert-path', key, '--tls-key-path', key];
    const tries = [
      start('forged'),
      approve(RESTORE, 'new', { ...APPROVAL, by: 'mallory' }),
      approve(RESTORE, 'earlier'),
      ['show', '--workflow-id', RESTORE],
    ];

    for (const way of [plain, noKey, ownKey]) {
      for (const args of tries) {
        const { code, text } = await temporal(STRANGER, ...args, ...way);
        expect([code, text]).toEqual([1, expect.stringContaining('failed reaching server')]);
      }
    }
    expect((await temporal(STRANGER, ...start('forged'), ...profile())).text).toContain('permission denied');
    const polls = [{}, { ca }, { ca, key }].map((tls) => ({ address: address(), taskQueue: 'requorum', ...tls }));
    expect(await call(STRANGER, 'poll', polls)).toEqual([UNAVAILABLE, UNAVAILABLE, UNAVAILABLE]);
    await expectNothingHappened();
  });

  test("refuses another account on the UI's port, even with the owner's link", async () => {
    const tries = [new URL(link).origin, link, site].flatMap((base) => [
      httpStart(base, 'forged'),
      httpApprove(base, RESTORE, 'new'),
      httpApprove(base, RESTORE, 'earlier'),
      httpRead(base, RESTORE),
    ]);

    expect(await call(STRANGER, 'http', tries)).toEqual(tries.map(() => 403));
    await expectNothingHappened();
  });

  test("refuses a page of another origin in the owner's browser, even one that knows the link", async () => {
    const server = createServer((_, response) => response.setHeader('content-type', 'text/html').end('<body>'));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const page = await browser.page.context().newPage();
    onTestFinished(() => page.close().finally(() => server.close().closeAllConnections()));
    const { port, hostname } = new URL(site);
    // The browser hides these answers from the page, but not from its debugger.
    const debug = await page.context().newCDPSession(page);
    const [urls, statuses] = [new Map<string, string>(), new Map<string, number>()];
    debug.on('Network.requestWillBeSent', ({ requestId, request }) => urls.set(requestId, request.url));
    debug.on('Network.responseReceivedExtraInfo', ({ requestId, statusCode }) => statuses.set(requestId, statusCode));
    await debug.send('Network.enable');
    const tries = [link, site].flatMap((base) => [
      httpStart(base, 'forged'),
      httpApprove(base, RESTORE, 'earlier'),
      httpRead(base, RESTORE),
    ]);

    // The second is the same site as the UI, so it can set the UI's own cookie against forgery.
    for (const host of ['127.0.0.1', hostname]) {
      await page.goto(`http://${host}:${(server.address() as AddressInfo).port}/`);
      const read = await page.evaluate(async (requests: { url: string; body?: object }[]) => {
        document.cookie = '_csrf=x';
        const texts = [];
        for (const { url, body } of requests) {
          for (const mode of ['cors', 'no-cors'] as const) {
            const options = { method: body ? 'POST' : 'GET', body: JSON.stringify(body), mode };
            const sent = fetch(url, { ...options, headers: { 'x-csrf-token': 'x' }, credentials: 'include' });
            texts.push(await sent.then((answer) => answer.text()).catch(() => ''));
          }
        }
        return texts.join('');
      }, tries);
      expect(read).toBe('');
      await page.setContent(`<iframe src="${link}"></iframe><iframe src="${site}"></iframe>`);
      expect(page.frames().filter((frame) => frame.url().includes(`:${port}/`))).toEqual([]);

      await page.setContent(`<form method="post" action="${httpStart(site, 'forged').url}"><button></button></form>`);
      await page.getByRole('button').click();
      await page.getByText('opens only from a link').waitFor();
    }
    // A site that has pointed its own name at loopback.
    await page.goto(link.replace('127.0.0.1', 'rebound.localhost'));
    await page.getByText('opens only from a link').waitFor();

    // The browser itself asks for the icon of the page that refuses.
    const answers = [...urls]
      .filter(([id, url]) => statuses.has(id) && url.includes(`:${port}/`) && !url.endsWith('/favicon.ico'))
      .map(([id, url]) => ({ url, status: statuses.get(id) }));
    expect(answers.length).toBeGreaterThan(tries.length);
    expect(answers.filter(({ status }) => status !== 403)).toEqual([]);
    await expectNothingHappened();
  });

  test('restores when the owner approves in the UI, and has written the link nowhere', async () => {
    await ui.chooseUpdate('approve');
    await ui.submit(APPROVAL);
    await ui.dialog.waitFor({ state: 'hidden' });

    await ui.detailsOnce('Succeeded');
    await expectRestored(lab, event);
    expect(browser.outside).toEqual([]);
    for (const secret of [new URL(link).searchParams.get('key')!, new URL(site).hostname])
      expect(() => execFileSync('grep', ['-rqF', secret, operator.home])).toThrow(
        expect.objectContaining({ status: 1 }),
      );
  });
});
