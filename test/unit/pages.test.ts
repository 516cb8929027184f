import { createHash } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Backend } from '../../cli/ui/backend.js';
import { servePages } from '../../cli/ui/server.js';
import { error, Fault } from '../../core/finding.js';
import { namespacesIn } from '../../core/ui/restore-page.js';
import { undoOf } from '../../core/ui/run-page.js';
import { ask } from '../support/ask.js';
import { folderWith } from './support/files.js';
import { fixedBackend, restorePlan, restoreRun, unreachable, VIEWS } from './support/pages.js';
import { shipped } from './support/planning.js';
import { planOf } from './support/plans.js';

async function serve<Given>(backend: Given) {
  const { url, close } = await servePages(backend as Backend);
  onTestFinished(close);
  const { origin } = new URL((await ask(url)).headers.location!);
  return { backend, url, origin, get: (path: string) => ask(origin + path) };
}

const unescaped = (text: string) => text.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));
const buttonsIn = (page: string) => [...page.matchAll(/<button[^>]*>([^<]*)/g)].map(([, label]) => label);

/** What a browser sends for the form with this button, with every box ticked. */
function formWith(page: string, button: string) {
  const form = page.match(/<form.*?<\/form>/gs)!.find((one) => buttonsIn(one).includes(button))!;
  const fields = [...form.matchAll(/name="([^"]*)" value="([^"]*)"/g)].map(([, ...pair]) => pair.map(unescaped));
  return { action: /action="([^"]*)"/.exec(form)![1], fields };
}

const CHANGES = {
  '/start': { runbook: 'undo', cluster: 'prod' },
  '/approve': { run: 'awaiting', confirm: 'prod', approvals: '0' },
  '/resume': { run: 'blocked' },
  '/abort': { run: 'running' },
  '/wake': { cluster: 'prod' },
};

describe.runIf(process.platform === 'linux')('requorum ui', () => {
  test.each(Object.entries(CHANGES))('%s is done only for a POST from its own page', async (path, form) => {
    const { backend, url, origin } = await serve(fixedBackend());
    const bare = new URL(url);
    const refusals = await Promise.all([
      ask(bare.origin + path, form),
      ask(bare.origin + path + bare.search, form),
      ask(`http://${'0'.repeat(32)}.localhost:${bare.port}${path}`, form),
      ask(origin + path, form, { origin: bare.origin }),
      ask(origin + path, form, { origin: 'null' }),
      ask(origin + path, form, { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' }),
      ask(`${origin}${path}?${new URLSearchParams(form)}`),
      ask(origin + path, { ...form, reason: 'x'.repeat(300_000) }),
    ]);
    expect(refusals.map(({ status }) => status)).toEqual([403, 403, 403, 403, 403, 403, 405, 413]);
    expect(backend.changes).toEqual([]);

    expect((await ask(origin + path, form, { origin, 'sec-fetch-site': 'same-origin' })).status).toBe(303);
    expect(backend.changes.map(([name]) => `/${name}`)).toEqual([path]);
  });

  test("a view needs the link, and another start's link is of no use", async () => {
    const [one, other] = [new URL((await serve(fixedBackend())).url), new URL((await serve(fixedBackend())).url)];
    for (const url of [one.origin, `${one.origin}/${other.search}`])
      expect(await ask(url)).toMatchObject({ status: 403, text: expect.stringContaining('"requorum ui"') });
  });

  const MARKUP = `"'></title></pre><img src=x onerror=alert(1)>&lt;`;

  test.each(Object.entries(VIEWS))('in the view %s, markup stays text, and nothing changes', async (_, path) => {
    const [harmless, marked] = [
      await serve(fixedBackend('x'.repeat(MARKUP.length))),
      await serve(fixedBackend(MARKUP)),
    ];
    const [expected, { status, text }] = [await harmless.get(path), await marked.get(path)];
    const outline = (page: string) => page.match(/<[^>]*>/g)!.map((tag) => tag.replace(/="[^"]*"/g, ''));
    expect([status, text.includes('(unexpected)')]).toEqual([200, false]);
    expect(outline(text)).toEqual(outline(expected.text));
    expect(unescaped(text)).toContain(MARKUP);
    expect(marked.backend.changes).toEqual([]);
  });

  test('markup in an address stays text', async () => {
    const { get } = await serve(fixedBackend());
    const given = encodeURIComponent(MARKUP);
    for (const path of [
      `/cluster?cluster=${given}`,
      `/plan?cluster=${given}`,
      `${VIEWS.rollback}&set.${given}=${given}`,
    ]) {
      const { text } = await get(path);
      expect([text.includes('<img'), unescaped(text).includes(MARKUP)]).toEqual([false, true]);
    }
  });

  test("the policy allows the page's own style and script, and nothing from outside", async () => {
    const { text, headers } = await (await serve(fixedBackend())).get(VIEWS.awaiting);
    const hashOf = (tag: string) =>
      createHash('sha256')
        .update(new RegExp(`<${tag}>(.*?)</${tag}>`, 's').exec(text)![1])
        .digest('base64');
    expect(headers['content-security-policy']).toBe(
      `default-src 'none'; style-src 'sha256-${hashOf('style')}'; script-src 'sha256-${hashOf('script')}'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'`,
    );
  });

  test.each([
    ['awaiting', ['Approve', 'Abort the run'], true],
    ['running', ['Abort the run'], true],
    ['blocked', ['Resume', 'Start undo', 'Abort the run'], true],
    ['aborted', ['Resume', 'Start undo'], false],
    ['succeeded', ['Start undo'], false],
    ['refused', ['Start again'], false],
  ])('a run that is %s offers %j', async (state, buttons, isLive) => {
    const { text } = await (await serve(fixedBackend())).get(VIEWS[state]);
    expect([buttonsIn(text), text.includes('<main data-live>')]).toEqual([buttons, isLive]);
  });

  test("a refusal's choices are offered unticked, and reach the plan and the run", async () => {
    const backend = fixedBackend();
    const waivable = error('data-differs', 'they differ', '', { inputs: { seed: 'cp-1', accept: 'data-differs' } });
    backend.plan = async ({ inputs }) => {
      if (!inputs.fenced) throw new Fault([unreachable('cp-2'), unreachable('cp-3'), waivable]);
      return restorePlan();
    };
    const { get, origin } = await serve(backend);
    const refusal = (await get(VIEWS.rollback)).text;
    expect([buttonsIn(refusal), /<input[^>]* checked/.test(refusal)]).toEqual([['Plan again'], false]);

    const again = formWith(refusal, 'Plan again');
    const start = formWith((await get(`/plan?${new URLSearchParams(again.fields)}`)).text, 'Start restore-snapshot');
    await ask(origin + start.action, start.fields);
    const inputs = { snapshot: 'latest', fenced: 'cp-2,cp-3', seed: 'cp-1', accept: 'data-differs' };
    expect(backend.changes).toEqual([['start', { runbook: 'restore-snapshot', cluster: 'prod', inputs }, undefined]]);
  });

  test('a blocked run offers the repair that was advised, and still a plain resume', async () => {
    const { backend, get, origin } = await serve(fixedBackend());
    const recommended = {
      runbook: 'resume',
      inputs: { fenced: ['cp-3'] },
      command: 'requorum resume --set fenced=cp-3',
    };
    backend.states.blocked.advice = { findings: [], recommended };
    const { text } = await get(VIEWS.blocked);
    expect(buttonsIn(text)).toEqual(['Start resume', 'Resume', 'Abort the run']);
    expect(text).toContain('required>Switched off, and will stay off: cp-3.');
    await ask(`${origin}/start`, formWith(text, 'Start resume').fields);
    const start = { runbook: 'resume', cluster: 'prod', inputs: { fenced: 'cp-3' }, run: 'run-1' };
    expect(backend.changes).toEqual([['start', start, undefined]]);
  });

  test('a refusal that has to be mended offers nothing', async () => {
    const errors = [unreachable('cp-3'), error('token-mismatch', 'the token does not open it', 'Find the token.')];
    const { get } = await serve({ ...fixedBackend(), plan: () => Promise.reject(new Fault(errors)) });
    const { text } = await get(VIEWS.rollback);
    expect([buttonsIn(text), text.includes('Find the token.')]).toEqual([[], true]);
  });

  test("a cluster's recording shows its span, its gaps and its deletions, and leads to any second", async () => {
    const { get, origin } = await serve(fixedBackend());
    const { text } = await get(VIEWS.cluster);
    for (const words of ['can restore any second from', 'A gap in the recording', 'set.snapshot=revision%3A81233'])
      expect(text).toContain(words);
    const { headers } = await ask(
      `${origin}/point?cluster=prod&way=all&at=${encodeURIComponent('2026-03-01T15:30:05+01:00')}`,
    );
    expect(new URL(headers.location, origin).searchParams.get('set.snapshot')).toBe('at:2026-03-01T15:30:05+01:00');
  });

  test('a sudo password that was refused is not tried again for the snapshots', async () => {
    const [backend, snapshots] = [fixedBackend(), vi.fn()];
    const found = await backend.examine();
    found.advice.findings = [error('sudo-password', 'sudo refuses the password', 'Correct it.')];
    const { get } = await serve({ ...backend, examine: async () => found, snapshots });
    expect((await get(VIEWS.cluster)).text).toContain('there may be more snapshots');
    expect(snapshots).not.toHaveBeenCalled();
  });

  test('a plan that would save a snapshot is not made for a GET', async () => {
    const plan = vi.fn();
    const { get } = await serve({ ...fixedBackend(), plan });
    for (const path of [VIEWS.objects.replace('latest', 'now'), `${VIEWS.objects}&choose=snapshot%3Dnow`])
      expect((await get(path)).status).toBe(400);
    expect(plan).not.toHaveBeenCalled();
  });

  test('looking starts no Temporal, takes no path for a name, and leaves no copy', async () => {
    const [home, clusters] = [folderWith(), folderWith({ 'broken.yaml': 'name: broken\nservers: 3\n' })];
    vi.stubEnv('REQUORUM_HOME', home).stubEnv('TEMPORAL_ADDRESS', undefined);
    onTestFinished(() => void vi.unstubAllEnvs());
    const { get } = await serve(new Backend({ clusters }, () => undefined));

    expect((await get('/')).text).toMatch(/0 of 1 cluster can be restored.*invalid-file/s);
    const { text } = await get('/cluster?cluster=broken');
    expect(text).toMatch(/Start Temporal.*invalid-file.*there may be more snapshots/s);
    expect(await get('/run?run=one')).toMatchObject({ status: 503, text: expect.stringContaining('Start Temporal') });
    expect((await get(`/cluster?cluster=${clusters}/broken.yaml`)).text).toContain('unknown-cluster');
    expect(existsSync(`${home}/service`)).toBe(false);
    expect(readdirSync(`${home}/scratch`, { recursive: true })).toHaveLength(1);
  });
});

test('the undo is the one for what the run did', () => {
  const succeeded = [{ type: 'ended', state: 'succeeded', unfinished: false } as const];
  const ran = (name: string, until?: string, events = succeeded) =>
    undoOf(restoreRun(until, events, '', planOf(shipped(name))));
  const undo = (runbook: string) => ({ runbook, cluster: 'prod', inputs: { operation: 'op' } });
  const aborted = [{ type: 'ended', state: 'aborted', unfinished: false }];

  expect(ran('restore-snapshot')).toEqual(undo('undo'));
  expect(ran('restore-objects')).toEqual(undo('undo-objects'));
  expect(ran('restore-objects', 'restore', aborted)).toEqual(undo('undo-objects'));
  expect(ran('restore-objects', 'restore', [])).toBeUndefined();
  for (const name of ['restore-snapshot', 'restore-objects']) expect(ran(name, 'approve', aborted)).toBeUndefined();
  for (const name of ['undo', 'undo-objects', 'save-snapshot']) expect(ran(name)).toBeUndefined();
});

test('namespaces that have lost objects come first, and nothing is counted as gone that was not seen', () => {
  const keys = (...names: string[]) => new Map(names.map((name) => [`/registry/${name}`, { revision: 1, bytes: 1 }]));
  const kept = ['namespaces/default', 'secrets/default/a', 'clusterroles/admin'];
  const snapshot = keys(...kept, 'namespaces/shop', 'secrets/shop/db', 'pods/shop/web', 'pods/default/old');
  expect(namespacesIn(snapshot, keys(...kept))).toEqual([
    { name: 'shop', objects: 2, gone: 2 },
    { name: 'default', objects: 2, gone: 0 },
  ]);
  expect(namespacesIn(snapshot, undefined).map(({ gone }) => gone)).toEqual([null, null]);
});
