// What a person does in `requorum ui`, on a lab of one server. The cluster says what came of it.
import { once } from 'node:events';
import { mkdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import { waitFor, type Lab } from '../../dist/lab/index.js';
import { ask } from './ask.js';
import { openBrowser } from './browser.js';
import { expectData, expectFree, expectRestored, fingerprint, incident } from './cluster.js';
import type { Operator } from './operator.js';
import { configMap, create, get, namespace, object } from './shop.js';
import { startWebhook } from './webhook.js';

/** RBAC takes nearly any name. */
const MARKUP = '<img src=x onerror=alert(1)>';

export async function restoreFromPages({ lab, operator }: { lab: Lab; operator: Operator }) {
  const [host] = lab.servers;
  const webhook = await startWebhook();
  onTestFinished(webhook.stop);
  const notify = { url: { file: operator.write('webhook', webhook.url) } };
  mkdirSync(`${operator.dir}/clusters`);
  operator.write('clusters/lab.yaml', stringify({ ...parse(readFileSync(lab.clusterFile, 'utf8')), notify }));
  const ui = operator.start('ui', '--clusters', 'clusters');
  onTestFinished(() => void ui.child.kill());
  const browser = await openBrowser();
  onTestFinished(browser.close);
  const { page } = browser;
  page.setDefaultTimeout(120_000);
  const complaints: string[] = [];
  page.on('pageerror', ({ message }) => complaints.push(message));
  page.on('console', (line) => /Content.Security.Policy/i.test(line.text()) && complaints.push(line.text()));

  const button = (name: string) => page.getByRole('button', { name });
  const link = (name: string) => page.getByRole('link', { name, exact: true });
  const main = () => page.locator('main').innerText();
  const confirm = page.getByLabel("type the cluster's name");
  const screenshot = (name: string) =>
    process.env.REQUORUM_SCREENSHOTS &&
    page.screenshot({ path: `${process.env.REQUORUM_SCREENSHOTS}/page-${name}.png`, fullPage: true });
  /** With no reload. */
  const untilState = async (state: string) => {
    await page.locator(`#state :is(.${state}, .failed, .refused, .blocked)`).waitFor({ timeout: 300_000 });
    expect(await page.locator(`#state .${state}`).count(), await main()).toBe(1);
  };
  const approve = async () => {
    await untilState('awaiting-approval');
    await confirm.fill('lab');
    await Promise.all([page.waitForEvent('load'), button('Approve').click()]);
    await untilState('succeeded');
  };

  const role = object('rbac.authorization.k8s.io/v1', 'Role', 'shop', MARKUP);
  await create(host, [namespace('shop'), configMap('shop', 'prices', 'low'), role]);
  const event = await incident(lab, host);
  await host.kubectl('delete', 'namespace', 'shop');
  expect(await get(host, 'namespace', 'shop')).toBeUndefined();
  const url = await waitFor('the link', () => /Open (\S+)/.exec(ui.printed.stdout)?.[1]);

  // A namespace comes back.
  await page.goto(url);
  await screenshot('fleet');
  await page.getByRole('row', { name: 'serving' }).getByRole('link', { name: 'lab' }).click();
  await link(`Bring back namespaces from ${event.snapshot.name}`).click();
  await page.getByLabel(/^shop .* gone since/).check();
  await screenshot('namespaces');
  await button('See what would be lost').click();
  await page.waitForLoadState();
  await screenshot('plan');
  expect(await main()).toMatch(/created\s+ConfigMap\s+shop\s+prices/);
  expect([(await main()).includes(MARKUP), await page.locator('img').count()]).toEqual([true, 0]);
  expect(await get(host, 'namespace', 'shop')).toBeUndefined();
  await button('Start restore-objects').click();
  await approve();
  expect((await get(host, '-n', 'shop', 'configmap', 'prices')).data.value).toBe('low');
  expect((await get(host, '-n', 'shop', 'roles')).items.map(({ metadata }) => metadata.name)).toEqual([MARKUP]);
  await expectData([host], [host], { has: [event.before, event.after], lacks: [] });

  // A rollback is started, and given up before its approval.
  const untouched = await fingerprint([host]);
  const startRollback = async () => {
    await link('lab').click();
    await link(`Roll back to ${event.snapshot.name}`).click();
    await page.waitForLoadState();
    expect(await main()).toMatch(/What would be lost\s+The snapshot is .* old/);
    await button('Start restore-snapshot').click();
    await untilState('awaiting-approval');
    return new URL(page.url()).searchParams.get('run')!;
  };
  const run = await startRollback();
  const notice = await webhook.heard({ id: run, event: 'awaiting-approval' });
  expect(notice.text).toMatch(/What is lost: The snapshot is .* old/);
  await screenshot('approval');

  // Nobody else can approve it, and no wrong name does.
  const [own, bare] = [new URL(page.url()).origin, new URL(url).origin];
  const form = { run, confirm: 'lab', approvals: '0' };
  expect((await ask(`${bare}/approve`, form)).status).toBe(403);
  expect((await ask(`${own}/approve`, { ...form, confirm: 'prod' })).status).toBe(400);
  expect((await ask(`${own}/approve`, { ...form, approvals: '1' })).status).toBe(400);
  const fields = Object.entries(form).map(([name, value]) => `<input name="${name}" value="${value}">`);
  const other = createServer((_, response) =>
    response.end(`<!doctype html><form method="post" action="${own}/approve">${fields}<button>Go</button></form>`),
  );
  await once(other.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => other.close().closeAllConnections());
  const tab = await page.context().newPage();
  await tab.goto(`http://127.0.0.1:${(other.address() as AddressInfo).port}/`);
  const [answer] = await Promise.all([tab.waitForResponse(`${own}/approve`), tab.getByRole('button').click()]);
  expect(answer.status()).toBe(403);
  await tab.close();
  expect(await operator.status(run)).toMatchObject({ state: 'awaiting-approval', messages: [] });

  await page.getByText('Abort', { exact: true }).click();
  await button('Abort the run').click();
  await untilState('aborted');
  expect(await fingerprint([host])).toEqual(untouched);
  await expectFree([host]);

  // The next is approved by keyboard, at a phone's width.
  await page.setViewportSize({ width: 390, height: 800 });
  const second = await startRollback();
  for (let tabs = 0; !(await confirm.evaluate((field) => field.matches(':focus'))); tabs++) {
    expect(tabs).toBeLessThan(5);
    await page.keyboard.press('Tab');
  }
  await page.keyboard.type('lab');
  await page.keyboard.press('Tab');
  await page.keyboard.type(MARKUP);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  await Promise.all([page.waitForEvent('load'), page.keyboard.press('Enter')]);

  // What is being typed outlasts what a colleague does meanwhile.
  const colleague = (command: string) =>
    operator
      .temporal()
      .workflow.getHandle(second)
      .executeUpdate(command, { args: [{ by: `bob, to ${command}` }] });
  await colleague('pause');
  await untilState('paused');
  await page.getByText('Abort', { exact: true }).click();
  const reason = page.locator('#abort').getByLabel('Why');
  await reason.pressSequentially('half a th');
  await colleague('resume');
  await colleague('pause');
  await page.locator('#record').getByText('bob, to resume').waitFor();
  await untilState('paused');
  await page.keyboard.type('ought');
  expect(await reason.inputValue()).toBe('half a thought');
  await button('Resume').click();
  await untilState('succeeded');
  await expectRestored(lab, event);
  expect([(await main()).includes(MARKUP), await page.locator('img').count()]).toEqual([true, 0]);

  await page.setViewportSize({ width: 1040, height: 600 });
  await screenshot('restored');
  await page.getByText('Undo', { exact: true }).click();
  await Promise.all([page.waitForEvent('load'), button('Start undo').click()]);
  await approve();
  await expectData([host], [host], { has: [event.before, event.after], lacks: [] });
  await expectFree([host]);

  // What no snapshot has ever held comes back too.
  await create(host, [configMap('shop', 'offers', 'new')]);
  await host.kubectl('-n', 'shop', 'delete', 'configmap', 'offers');
  await link('lab').click();
  await page.getByText('Was something deleted in the last few minutes?').click();
  await page.getByLabel('Namespaces, separated by commas').fill('shop');
  await screenshot('deleted');
  await button('Find what was deleted').click();
  await untilState('awaiting-approval');
  await screenshot('deleted-approval');
  expect(await main()).toMatch(/created\s+ConfigMap\s+shop\s+offers/);
  expect(await get(host, '-n', 'shop', 'configmap', 'offers')).toBeUndefined();
  await approve();
  expect((await get(host, '-n', 'shop', 'configmap', 'offers')).data.value).toBe('new');

  await link('lab').click();
  await page.waitForLoadState();
  const points = await page.locator('.points .run a').allInnerTexts();
  expect(points).toEqual(['restore-objects', 'undo', 'restore-snapshot', 'restore-snapshot', 'restore-objects']);
  await screenshot('cluster');
  expect([browser.outside, complaints]).toEqual([[], []]);
  ui.child.kill('SIGINT');
  const { code, stderr } = await ui.done;
  expect([code, /failed|cut off|Warning/.test(stderr)], stderr).toEqual([0, false]);
}
