import { readdirSync, readFileSync, statSync, utimesSync } from 'node:fs';
import { describe, vi } from 'vitest';
import { formatClaim } from '../../core/host/state-files.js';
import { lines } from '../../core/text.js';
import { loaderInput } from '../../remote/scripts.js';
import { runJob, type Job, type Caller } from '../../remote/wrapper.js';
import { killGroup, SHELLS, testsUnder, type LocalHost } from './support/local-host.js';

const ticket = (host: LocalHost, change: Partial<Caller> = {}) =>
  ({ state_dir: host.path('state'), operation: 'op', owner: 'ana', claimed: true, ...change }) as Caller;

function claim(host: LocalHost, { operation = 'op', owner = 'ana', take_from = '', undoes = '', stale = '' } = {}) {
  const text = formatClaim({ operation, owner, holder: `${owner} at her desk`, run: 'run' });
  return host.answer('claim', {
    ...ticket(host, { operation, owner }),
    take_from,
    undoes,
    stale,
    run: 'run',
    claim: text,
    plan: owner,
  });
}

const release = (host: LocalHost, owner = 'ana') =>
  host.answer('release', {
    ...ticket(host, { owner }),
    staged: [host.path('staged')],
    outcome: 'aborted',
    members: '',
    forget: '',
  });

/** Each run of the script adds an x to the file `runs`. */
function job(host: LocalHost, run: string, change: Partial<Job> = {}, as: Partial<Caller> = { claimed: false }) {
  const vars = { run: `cd; printf x >>runs; ${run}`, env: ['SECRET=hunter2'] };
  const defaults = {
    step: 'step',
    action: 'shell',
    order: 1,
    timeoutMs: 15_000,
    repeat: 'unfinished',
    resumedAt: 0,
  } as const;
  return runJob(host, ticket(host, as), { ...defaults, script: 'shell', vars, ...change }, () => undefined);
}

/** Its parent is `timeout`, which leads the script's process group. */
const UNTIL_GO = 'echo $PPID >group; until [ -e go ] || [ ! -e group ]; do sleep 0.05; done; echo finished';
const until = (holds: () => unknown) => vi.waitUntil(holds, { timeout: 15_000, interval: 10 });

function callersWaiting(host: LocalHost) {
  const { ino } = statSync(host.path('state/running'));
  return readFileSync('/proc/locks', 'utf8').match(new RegExp(`-> .*:${ino} `, 'g'))?.length ?? 0;
}

describe.concurrent.each(SHELLS)('under %s', (shell) => {
  const test = testsUnder(shell);

  test('a finally step runs after any step, and keeps no earlier one from being resumed', async ({ host, expect }) => {
    await job(host, 'true', { step: 'first', order: 1 });
    expect((await job(host, 'true', { step: 'last+ana', order: undefined })).answer).toBe('done');
    expect((await job(host, 'true', { step: 'second', order: 2 })).answer).toBe('done');
    expect((await job(host, 'true', { step: 'last+bo', order: undefined })).answer).toBe('done');
    expect((await job(host, 'true', { step: 'early', order: 0 })).answer).toBe('superseded');
  });

  test('only the run that has the claim notes what is owed', async ({ host, expect }) => {
    const write = (owner: string, text: string) =>
      host.answer('notes-write', { ...ticket(host, { owner }), files: ['op/lift/owed'], text });
    const read = () => host.run('notes-read', { ...ticket(host), bytes: 100 });
    await claim(host);
    expect([await write('ana', 'ana'), await write('bo', '')]).toEqual(['recorded', 'held']);
    expect(await read()).toContain('@lift/owed');
    await write('ana', '');
    expect(await read()).not.toContain('owed');
  });

  test('a claim is not freed while a job runs under it', async ({ host, expect }) => {
    const idle = () => host.answer('idle', { state_dir: host.path('state') });
    await claim(host);
    const running = job(host, UNTIL_GO, {}, { claimed: true });
    await until(() => host.has('group'));
    try {
      expect([await release(host), host.has('state/claim')]).toEqual(['running', true]);
      expect(await idle()).toBe('running');
    } finally {
      host.write({ go: '' });
      await running;
    }
    expect([await idle(), await release(host)]).toEqual(['idle', 'released']);
  });

  test('when a step first began is still known after it has been tried again', async ({ host, expect }) => {
    const begun = host.path('state/operations/op/step/begun');
    const ages = async () => lines(await host.run('ages', { paths: [begun, `${begun}-first`] })).map(Number);
    await job(host, 'exit 1');
    const anHourAgo = new Date(Date.now() - 3_600_000);
    utimesSync(begun, anHourAgo, anHourAgo);
    expect(await ages()).toEqual([expect.closeTo(3600, -2)]);
    await job(host, 'exit 1');
    await job(host, '');
    expect(await ages()).toEqual([expect.closeTo(0, -2), expect.closeTo(3600, -2)]);
  });

  test('awkward values arrive as text', async ({ host, expect }) => {
    const values = [`it's "quoted"`, '$(touch ~/ran) `touch ~/ran` $HOME', 'a\n\nscript=b\n\n', '\\n \\c \\0101 \\'];
    const all = [...values, '-n', ' %s\t*\r', '', 'é=☃', 'a\n\n', `é\\n${'☃ =\\'.repeat(15_000)}`];
    const output = await host.run('kubectl', { env: [], body: '', seconds: 20, argv: ['printf', '%s\\0', ...all] });
    expect(output.split('\0')).toEqual([...all, '']);
    expect(host.has('ran')).toBe(false);
  });

  test('an input that is cut off runs nothing', async ({ host, expect }) => {
    const input = loaderInput('shell', { run: 'touch ~/ran', env: [], step_dir: host.root });
    for (const length of [0, input.indexOf('\nscript ') + 1, input.indexOf('\nscript ') + 9, input.length - 2]) {
      expect((await host.load(input.slice(0, length))).status).not.toBe(0);
      expect(host.has('ran')).toBe(false);
    }
    await host.load(input);
    expect(host.has('ran')).toBe(true);
  });

  test('of two operations that claim at once, one wins', async ({ host, expect }) => {
    const answers = await Promise.all([claim(host), claim(host, { operation: 'other', owner: 'bo' })]);
    expect(answers.sort()).toEqual(['claimed', 'held']);
  });

  test('taking over locks the former owner out, and keeps the first plan', async ({ host, expect }) => {
    expect([await claim(host), await claim(host)]).toEqual(['claimed', 'claimed']);
    expect(await claim(host, { owner: 'bo' })).toBe('held');
    expect(await claim(host, { operation: 'other', owner: 'bo', take_from: 'ana' })).toBe('held');
    expect(await claim(host, { owner: 'bo', take_from: 'ana' })).toBe('claimed');
    expect(host.read('state/operations/op/plan.json')).toBe('ana');

    const verify = (owner: string) => host.answer('verified', { ...ticket(host, { owner }), step: owner });
    expect([await verify('ana'), await verify('bo'), await release(host)]).toEqual(['held', 'recorded', 'held']);
    expect(['ana', 'bo'].map((step) => host.has(`state/operations/op/${step}/verified`))).toEqual([false, true]);
    expect(await job(host, '', {}, {})).toMatchObject({ answer: 'held', claim: { holder: 'bo at her desk' } });
    expect(host.has('runs')).toBe(false);
  });

  test('a released operation can neither claim nor run again, and the next one can', async ({ host, expect }) => {
    host.write({ staged: 'snapshot' });
    await claim(host);
    expect(await release(host)).toBe('released');
    expect([await claim(host), (await job(host, '')).answer]).toEqual(['closed', 'closed']);
    expect([host.has('staged'), host.has('runs')]).toEqual([false, false]);
    expect(await claim(host, { operation: 'next' })).toBe('claimed');
  });

  test('only a run that follows its last one reopens an operation, and none does after an undo', async ({
    host,
    expect,
  }) => {
    await claim(host);
    await release(host);
    expect(await claim(host, { owner: 'bo' })).toBe('closed');
    expect(await claim(host, { owner: 'bo', take_from: 'cy ana' })).toBe('claimed');
    expect(await job(host, '', {}, { owner: 'bo' })).toMatchObject({ answer: 'done' });

    expect(await claim(host, { operation: 'undo', owner: 'di', undoes: 'another' })).toBe('held');
    expect(await claim(host, { operation: 'undo', owner: 'di', undoes: 'op' })).toBe('claimed');
    await host.run('release', {
      ...ticket(host, { operation: 'undo', owner: 'di' }),
      staged: [],
      outcome: 'succeeded',
      members: '',
      forget: '',
    });
    expect(await claim(host, { owner: 'ed', take_from: 'ana bo' })).toBe('closed');
  });

  test('a stale claim goes to the next operation, unless another run has taken it up since', async ({
    host,
    expect,
  }) => {
    await claim(host);
    await claim(host, { owner: 'bo', take_from: 'ana' });
    expect(await claim(host, { operation: 'next', owner: 'di', stale: 'ana' })).toBe('held');
    expect(await claim(host, { operation: 'next', owner: 'di', stale: 'bo' })).toBe('claimed');
    expect(await job(host, '', {}, { owner: 'bo' })).toMatchObject({ answer: 'closed' });
  });

  test('not even a job that always runs does so once its step is verified', async ({ host, expect }) => {
    await claim(host);
    await host.run('verified', { ...ticket(host), step: 'step' });
    for (const step of ['step', 'step+part']) await job(host, '', { step, repeat: 'always' });
    expect(host.has('runs')).toBe(false);
  });

  test('a finished job is not repeated, even after a resume', async ({ host, expect }) => {
    await claim(host);
    const done = { answer: 'done', status: 0, log: 'hello\n' };
    expect(await job(host, 'echo hello', {}, {})).toMatchObject(done);
    expect(await job(host, 'echo again', { resumedAt: 1 }, {})).toMatchObject(done);
    expect(host.read('runs')).toBe('x');
    expect(await job(host, 'echo again', { repeat: 'always' })).toMatchObject({ answer: 'done', log: 'again\n' });
  });

  test('a failed job is tried again, until a later step begins', async ({ host, expect }) => {
    expect(await job(host, 'echo broken >&2; exit 3')).toMatchObject({ answer: 'failed', status: 3, log: 'broken\n' });
    expect(await job(host, 'exit 4')).toMatchObject({ answer: 'failed', status: 4 });
    await job(host, '', { step: 'later', order: 2 });
    expect(await job(host, '')).toMatchObject({ answer: 'superseded' });
    expect(host.read('runs')).toBe('xxx');
  });

  for (const launcher of ['systemd', 'no-systemd']) {
    test(`a job outlives its caller, and the next caller reattaches (${launcher})`, async ({ host, expect }) => {
      host.write({ [launcher]: '' });
      const first = job(host, UNTIL_GO).catch((thrown: Error) => thrown.message);
      await until(() => host.read('group'));
      host.killChildren();
      expect(await first).toMatch(/exited with null/);
      expect(host.has('job.pid')).toBe(launcher === 'systemd');

      await until(() => callersWaiting(host) === 0);
      const second = job(host, UNTIL_GO);
      await until(() => callersWaiting(host) === 1);
      host.write({ go: '' });
      expect(await second).toMatchObject({ answer: 'done', log: 'finished\n' });
      expect(host.read('runs')).toBe('x');
    });
  }

  test('a killed job is interrupted, and one that runs once needs a resume', async ({ host, expect }) => {
    const first = job(host, UNTIL_GO, { repeat: 'never' });
    await until(() => host.read('group') && host.read('job.pid'));
    for (const file of ['job.pid', 'group']) killGroup(Number(host.read(file)));
    expect(await first).toMatchObject({ answer: 'interrupted', status: undefined });
    expect(await job(host, '', { repeat: 'never' })).toMatchObject({ answer: 'interrupted' });
    expect(host.read('runs')).toBe('x');
    expect(await job(host, '', { repeat: 'never', resumedAt: 1 })).toMatchObject({ answer: 'done' });
    expect(host.read('runs')).toBe('xx');
  });

  test('a job is killed at its deadline', async ({ host, expect }) => {
    expect(await job(host, UNTIL_GO, { timeoutMs: 1000 })).toMatchObject({ answer: 'failed', status: 137 });
  });

  test('a job has its secret, and no file does while it runs', async ({ host, expect }) => {
    const running = job(host, `echo "$SECRET" >seen; ${UNTIL_GO}`);
    await until(() => host.read('group'));
    const files = readdirSync(host.root, { recursive: true, encoding: 'utf8' }).filter(
      (name) => !name.startsWith('bin') && statSync(host.path(name)).isFile(),
    );
    expect(files.filter((name) => host.read(name)!.includes('hunter2'))).toEqual(['seen']);
    host.write({ go: '' });
    await running;
  });
});
