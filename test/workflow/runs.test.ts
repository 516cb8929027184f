import { readFileSync } from 'node:fs';
import { ApplicationFailure } from '@temporalio/common';
import { describe, expect, test } from 'vitest';
import { error, warning } from '../../core/finding.js';
import type { Plan } from '../../core/plan/plan.js';
import type { Command } from '../../core/run/messages.js';
import type { RunState } from '../../core/run/state.js';
import { nextCommand } from '../../core/run/describe.js';
import { planOf } from '../unit/support/plans.js';
import { fail, gate, PASSED, start, StubbedRun, useTemporal } from './stubbed-runs.js';

useTemporal();

const RESTORE = readFileSync(new URL('../../runbooks/restore-snapshot.yaml', import.meta.url), 'utf8');
const APPROVE = '{ id: approve, uses: approval }';
const STOP = '{ id: stop, uses: stop-service, nodes: seed }';
const START = '{ id: start, uses: start-service, nodes: seed }';
const HOOK = "{ id: hook, uses: shell, with: { run: 'true' } }";

/** cp-1 is the seed, cp-2 a peer, and cp-3 and cp-4 are agents. */
const plan = (...steps: string[]): Plan => ({
  ...planOf(`{ version: 1, name: mine, summary: Mine., steps: [${steps.join()}] }`, ['seed', 'peer', 'agent', 'agent']),
  fingerprints: { membership: 'as planned', token: 'as planned' },
});

const codes = ({ findings }: RunState) => findings.map(({ code }) => code);
const rows = ({ steps }: RunState) => steps.map(({ id, node, state }) => [id, node, state].filter(Boolean).join(' '));
const finished = (run: StubbedRun) => run.stubs.finish.mock.calls.map(([request]) => request);
const stopFails = { act: ({ batch }) => (batch.step === 'stop' ? fail('step-failed', 'cp-1') : undefined) };

describe('walking a plan', () => {
  test('a restore goes batch by batch, checks each, and stops nothing before its approval', async () => {
    const run = await start(planOf(RESTORE, ['seed', 'peer', 'agent']));
    await run.until('awaiting-approval');
    expect(run.calls.splice(0)).toEqual(['preflight', 'claim', 'stage cp-1', 'check stage']);

    await run.send('approve');
    const status = await run.ended();

    const onServers = (step: string) => Array(2).fill(expect.stringMatching(`^${step} cp-[12]$`));
    expect(run.calls).toEqual(
      [
        ['recheck', 'check approve'],
        [...onServers('stop'), 'check stop'],
        [...onServers('killall'), 'check killall'],
        ['reset cp-1', 'check reset'],
        ['restart cp-1', 'check restart'],
        ['tidy cp-1', 'check tidy'],
        ['wipe-db cp-2', 'check wipe-db'],
        ['rejoin cp-2', 'check rejoin'],
        ['check verify'],
        ['agents cp-3', 'check agents'],
        ['finish', 'archive'],
      ].flat(),
    );
    expect(status).toMatchObject({ state: 'succeeded', findings: [], disrupted: true });
    expect(rows(status).filter((row) => !row.endsWith(' done'))).toEqual(['control-planes skipped', 'pods skipped']);
    expect(status.kept.map(({ node }) => node)).toEqual(['cp-1', 'cp-1', 'cp-2', 'cp-2']);
    expect(finished(run)).toMatchObject([{ outcome: 'succeeded', complete: true, stageStep: 'stage' }]);
  });

  test('the nodes of a batch run at once, and the next batch waits for them and for their check', async () => {
    const { opened, open } = gate();
    const run = await start(plan('{ id: stop, uses: stop-service, nodes: servers, parallel: all }', START), {
      act: () => opened,
    });
    await Promise.all([run.called('stop cp-1'), run.called('stop cp-2')]);
    expect(rows(await run.status())).toEqual(['stop cp-1 running', 'stop cp-2 running', 'start cp-1 pending']);

    open();
    await run.ended();
    expect(run.calls.slice(4)).toEqual(['check stop', 'start cp-1', 'check start', 'finish', 'archive']);
  });

  test('without "parallel", a node is checked before the next begins', async () => {
    const run = await start(plan('{ id: stop, uses: stop-service, nodes: servers }'));
    await run.ended();
    expect(run.calls.slice(2, -2)).toEqual(['stop cp-1', 'check stop', 'stop cp-2', 'check stop']);
  });

  test.each([
    ['preflight', ['preflight', 'advise', 'archive']],
    ['claim', ['preflight', 'claim', 'finish', 'advise', 'archive']],
  ])('a failed %s refuses the run before any step', async (name, calls) => {
    const run = await start(plan(STOP), { [name]: () => fail('cluster-claimed') });
    const status = await run.ended();
    expect([status.state, codes(status), run.calls]).toEqual(['refused', ['cluster-claimed'], calls]);
  });
});

describe('a step that fails', () => {
  test("it blocks with the adviser's command, or with a plain resume if that gives none", async () => {
    const command = 'requorum run undo -c prod --set fenced=cp-1';
    const advice = { findings: [], recommended: { runbook: 'undo', inputs: {}, command, loses: 'Nothing.' } };
    const run = await start(plan(STOP), { act: () => fail('unreachable'), advise: () => advice });
    expect(nextCommand(await run.until('blocked'))).toBe(command);

    const other = await start(plan(STOP), { act: () => fail('unreachable'), advise: () => fail('unknown-cluster') });
    expect(nextCommand(await other.until('blocked'))).toBe(`requorum resume ${other.id}`);
  });

  test('it offers to fence a server that is off, but not the seed', async () => {
    const off = ({ node }) => {
      const found = error('unreachable', 'no answer', `Add --set fenced=${node}.`, { node, inputs: { fenced: node } });
      throw ApplicationFailure.nonRetryable('no answer', found.code, [found]);
    };
    const run = await start(plan('{ id: stop, uses: stop-service, nodes: servers, parallel: all }'), { act: off });
    const { findings } = await run.until('blocked');
    expect(findings.map(({ node, inputs, remedy }) => [node, inputs, remedy.includes('fenced')])).toEqual([
      ['cp-1', undefined, false],
      ['cp-2', { fenced: 'cp-2' }, true],
    ]);
  });

  test('it blocks a run that has no seed, which can then be resumed', async () => {
    const saving = planOf('{ version: 1, name: mine, steps: [{ id: save, uses: save-snapshot }] }', []);
    saving.operation.changes = false;
    const run = await start(saving, { act: () => fail('save-failed', 'cp-1') });
    expect(rows(await run.until('blocked', 'save-failed'))).toEqual(['save failed']);

    run.stubs.act.mockReturnValue(undefined);
    await run.send('resume');
    expect(await run.ended()).toMatchObject({ state: 'succeeded', findings: [] });
  });

  test('it blocks the run, and each resume tries it again with a later resumedAt', async () => {
    let failures = 2;
    const run = await start(plan(STOP, START), { act: () => (failures-- > 0 ? fail('step-failed') : undefined) });
    expect(rows(await run.until('blocked', 'step-failed'))).toEqual(['stop cp-1 failed', 'start cp-1 pending']);
    expect(run.calls).toEqual(['preflight', 'claim', 'stop cp-1', 'advise']);

    await run.send('resume');
    await run.until('blocked');
    await run.send('resume');

    expect(await run.ended()).toMatchObject({ state: 'succeeded', findings: [] });
    const [first, second, third, nextStep] = run.stubs.act.mock.calls.map(([{ resumedAt }]) => resumedAt);
    expect([first, nextStep]).toEqual([0, 0]);
    expect(second).toBeGreaterThan(first);
    expect(third).toBeGreaterThan(second);
  });

  test('a failed check blocks it too, and the step shows what etcd said', async () => {
    const report = { state: 'failed', results: [], members: [{ node: 'cp-1', state: 'no-leader' }] };
    const run = await start(plan(START, HOOK), { check: () => fail('check-failed', 'cp-1', report) });
    const { steps } = await run.until('blocked', 'check-failed');
    expect(steps).toMatchObject([{ state: 'failed', check: report }, { state: 'pending' }]);
  });

  test('skipping it goes on, but never earns success', async () => {
    const run = await start(plan(STOP, START), stopFails);
    await run.until('blocked');
    await run.send('skip');

    const status = await run.ended();
    expect([status.state, codes(status)]).toEqual(['failed', ['step-skipped', 'unproven']]);
    expect(rows(status)).toEqual(['stop cp-1 skipped', 'start cp-1 done']);
    expect(finished(run)).toMatchObject([{ outcome: 'failed', complete: true }]);
  });

  test('a later check of the whole cluster makes up for a skipped step', async () => {
    const run = await start(plan(STOP, '{ id: verify, uses: check, expect: { etcd: healthy } }'), stopFails);
    await run.until('blocked');
    await run.send('skip');

    const status = await run.ended();
    expect([status.state, codes(status)]).toEqual(['succeeded', ['step-skipped']]);
  });

  const AGENTS = '{ id: agents, uses: restart-service, nodes: agents, parallel: all }';

  test.each([
    ['action', { act: ({ node }) => (node === 'cp-3' ? fail('unreachable', node) : undefined) }, ['cp-4']],
    [
      'check',
      { check: () => ({ ...PASSED, findings: [error('check-failed', 'it is down', 'Mend it.', { node: 'cp-3' })] }) },
      ['cp-3', 'cp-4'],
    ],
  ])("an agent's failed %s only warns", async (_, stubs, checked) => {
    const run = await start(plan(AGENTS), stubs);
    const status = await run.ended();
    expect(status).toMatchObject({
      state: 'succeeded',
      findings: [{ severity: 'warning', code: 'agent-skipped', node: 'cp-3' }],
    });
    expect(rows(status)).toEqual(['agents cp-3 skipped', 'agents cp-4 done']);
    expect(run.stubs.check.mock.calls.map(([, { nodes }]) => nodes)).toEqual([checked]);
  });

  test('a lost claim ends the run, even where a failure would only warn', async () => {
    const run = await start(plan(AGENTS, HOOK), { act: ({ node }) => fail('locked-out', node ?? undefined) });
    expect((await run.ended()).state).toBe('failed');
    expect(run.calls).not.toContain('hook cp-1');
  });

  test('an error in the answer of an ends-run step ends the run, and its warnings are kept', async () => {
    const findings = [warning('unreachable', 'it is away', 'Wait.'), error('step-failed', 'no list', 'Mend it.')];
    const run = await start(plan('{ id: list, uses: list-snapshots }', HOOK), { act: () => findings });
    const status = await run.ended();
    expect(status).toMatchObject({ state: 'failed', findings });
    expect(rows(status)).toEqual(['list failed', 'hook cp-1 pending']);
  });

  test("a schedule's run fails, and does not block", async () => {
    const run = await new StubbedRun(plan(STOP, START), stopFails).startBySchedule();
    const status = await run.ended();
    expect(status).toMatchObject({ state: 'failed', schedule: expect.stringMatching(/^run\d+$/) });
    expect(rows(status)).toEqual(['stop cp-1 failed', 'start cp-1 pending']);
  });
});

describe('approval', () => {
  const HURRIED = '{ id: approve, uses: approval, timeout: 1s }';

  test.each([
    ['refused if nothing has changed', [HURRIED, STOP], 'refused'],
    ['failed if a step has changed something', [HOOK, HURRIED, STOP], 'failed'],
  ])('a run that nobody approves ends as %s', async (_, steps, ending) => {
    const run = await start(plan(...steps));
    const status = await run.ended();
    expect([status.state, codes(status)]).toEqual([ending, ['approval-timeout']]);
    expect(run.calls).not.toContain('stop cp-1');
    expect(finished(run)).toMatchObject([{ outcome: ending, complete: false, disrupted: false }]);
  });

  test('it lapses if the cluster has changed since the plan, and a second one holds', async () => {
    const run = await start(plan(APPROVE, STOP), { recheck: () => ({ membership: 'changed', token: 'as planned' }) });
    await run.until('awaiting-approval');
    await run.send('approve');

    const { findings } = await run.until('awaiting-approval', 'approval-lapsed');
    expect(findings).toMatchObject([{ message: "the cluster's membership changed after the plan was made" }]);
    expect(run.calls).toEqual(['preflight', 'claim', 'recheck']);

    await run.send('approve', { by: 'bo', confirm: 'prod' });
    const status = await run.ended();
    expect(status).toMatchObject({ state: 'succeeded', findings: [] });
    expect(status.steps[0].note).toBe('approved by bo');
  });

  test('a refusal by the second preflight refuses the run', async () => {
    const run = await start(plan(APPROVE, STOP), { recheck: () => fail('unreachable') });
    await run.until('awaiting-approval');
    await run.send('approve');
    expect((await run.ended()).state).toBe('refused');
    expect(run.calls).not.toContain('stop cp-1');
  });

  async function pausedAfterApproval() {
    const { opened, open } = gate();
    const run = await start(plan(APPROVE, HOOK, STOP), { act: () => opened });
    await run.until('awaiting-approval');
    await run.send('approve');
    await run.called('hook cp-1');
    await run.send('pause');
    open();
    await run.until('paused');
    run.calls.length = 0;
    return run;
  }

  test('after a pause, the cluster is looked at again before the first service stops', async () => {
    const run = await pausedAfterApproval();
    await run.send('resume');
    expect((await run.ended()).state).toBe('succeeded');
    expect(run.calls).toEqual(['recheck', 'stop cp-1', 'check stop', 'finish', 'archive']);
  });

  test('a change during that pause needs a new approval', async () => {
    const run = await pausedAfterApproval();
    run.stubs.recheck.mockReturnValue({ membership: 'as planned', token: 'changed' });
    await run.send('resume');
    await run.until('awaiting-approval', 'approval-lapsed');
    expect(run.calls).toEqual(['recheck']);
  });
});

describe('operator messages', () => {
  const refusalOf = (run: StubbedRun, command: Command, message?: unknown) =>
    run.send(command, message).then(
      () => 'accepted',
      (thrown) => thrown.cause.message,
    );

  /** A run that stays in each state. */
  const runThatIs = {
    planning: () => start(plan(STOP), { preflight: () => gate().opened }),
    'awaiting-approval': () => start(plan(APPROVE, STOP)),
    running: () => start(plan(STOP), { act: () => gate().opened }),
    blocked: () => start(plan(STOP), stopFails),
    async paused() {
      const { opened, open } = gate();
      const run = await start(plan(STOP), { claim: () => opened });
      await run.send('pause');
      open();
      return run;
    },
  };

  test.each([
    ['planning', ['approve', 'resume', 'skip']],
    ['awaiting-approval', ['pause', 'resume', 'skip']],
    ['running', ['approve', 'resume', 'skip']],
    ['paused', ['approve', 'pause', 'skip']],
    ['blocked', ['approve', 'pause']],
  ] as const)('a run that is %s refuses %j, and can be aborted', async (state, commands) => {
    const run = await runThatIs[state]();
    const { messages } = await run.until(state);

    for (const command of commands)
      expect(await refusalOf(run, command)).toBe(`Cannot ${command} a run that is ${state}`);
    expect(await run.status()).toMatchObject({ state, messages });

    await run.send('abort');
    expect((await run.ended()).state).toBe('aborted');
    // Before there is a plan, there is nothing to tidy up.
    expect(finished(run)).toMatchObject(state === 'planning' ? [] : [{ outcome: 'aborted', complete: false }]);
  });

  test('every message must name its sender, and an approval the cluster', async () => {
    const run = await start(plan(APPROVE, STOP));
    await run.until('awaiting-approval');

    for (const command of ['approve', 'pause', 'resume', 'skip', 'abort'] as const)
      expect(await refusalOf(run, command, { confirm: 'prod' })).toMatch(/^Say who you are/);
    for (const message of [null, 'ana', { by: ' ' }, { by: 7 }])
      expect(await refusalOf(run, 'abort', message)).toMatch(/^Say who you are/);
    for (const confirm of [undefined, 'staging', 'PROD', true])
      expect(await refusalOf(run, 'approve', { by: 'ana', confirm })).toMatch(/the cluster's name: prod$/);
    expect(await run.status()).toMatchObject({ state: 'awaiting-approval', messages: [] });

    await run.send('approve', { by: 'ana', reason: 'data loss', confirm: 'prod' });
    expect((await run.ended()).messages).toMatchObject([{ command: 'approve', by: 'ana', reason: 'data loss' }]);
  });

  test('a pause lets the step and its check end, and holds the next until a resume', async () => {
    const { opened, open } = gate();
    const run = await start(plan(STOP, START), { act: () => opened });
    await run.called('stop cp-1');
    await run.send('pause');
    expect((await run.status()).state).toBe('running');

    open();
    expect(rows(await run.until('paused'))).toEqual(['stop cp-1 done', 'start cp-1 pending']);
    expect(run.calls.at(-1)).toBe('check stop');

    await run.send('resume');
    expect((await run.ended()).state).toBe('succeeded');
  });

  test('a resume takes back a pause that has not begun', async () => {
    const { opened, open } = gate();
    const run = await start(plan(STOP, START), { act: () => opened });
    await run.called('stop cp-1');
    await run.send('pause');
    await run.send('resume');
    open();
    expect((await run.ended()).state).toBe('succeeded');
  });

  test.each([
    ['an abort', (run: StubbedRun) => run.send('abort'), 'ana'],
    ["Temporal's Cancel", (run: StubbedRun) => run.handle.cancel(), 'Temporal'],
  ])('%s cuts a step off, and still reaches finish', async (_, end, by) => {
    const run = await start(plan(STOP, START), {
      act: () => gate().opened,
      finish: () => ({ findings: [], disrupted: true, unfinished: true }),
    });
    await run.called('stop cp-1');
    await end(run);

    const status = await run.ended();
    expect(status).toMatchObject({ state: 'aborted', unfinished: true, messages: [{ command: 'abort', by }] });
    expect(run.calls).toEqual(['preflight', 'claim', 'stop cp-1', 'finish', 'advise', 'archive']);
    expect(finished(run)).toMatchObject([{ outcome: 'aborted', complete: false, disrupted: true }]);
  });

  test("an abort waits for the user's own script to end before it frees the servers", async () => {
    const run = await start(plan(HOOK), { act: () => gate().opened });
    await run.called('hook cp-1');
    await run.send('abort');
    await run.ended();
    expect(run.calls.slice(2)).toEqual(['hook cp-1', 'settle', 'finish', 'archive']);
  });
});

describe('the successor of a run that no longer replays', () => {
  const news = (run: StubbedRun) => run.stubs.notify.mock.calls.map(([, told]) => told);

  test('says so when it pauses, since no person has asked for that', async () => {
    const readHandover = () => ({ pauses: true, disrupted: true });
    const run = await new StubbedRun(plan(STOP), { readHandover }).startAsSuccessor();

    await run.called('notify');
    expect(news(run)).toMatchObject([{ event: 'paused', next: `requorum resume ${run.id}` }]);
    expect(run.stubs.act).not.toHaveBeenCalled();
    await run.send('abort');
  });

  test('fails, and says that the operation is open, if it cannot read the plan back', async () => {
    const stubs = {
      readHandover: () => ({ pauses: false, disrupted: true }),
      reopen: () => fail('unreachable', 'cp-1'),
    };
    const run = await new StubbedRun(plan(STOP), stubs).startAsSuccessor();

    const ended = await run.until('failed');
    expect([codes(ended), ended.unfinished, ended.disrupted]).toEqual([['unreachable', 'operation-open'], true, true]);
    await run.called('notify');
    expect(news(run)).toMatchObject([{ event: 'failed', next: `requorum resume ${run.id}` }]);
  });
});

describe('finally steps', () => {
  const OPEN = '{ id: open, uses: http, with: { url: { env: URL } } }';
  const CLOSE = '{ id: close, uses: http, with: { url: { env: URL }, path: [$steps.open.id] } }';
  const cleaning = (...steps: string[]) =>
    planOf(`{ version: 1, name: mine, steps: [${steps.join()}], finally: [${HOOK}, ${CLOSE}] }`, ['seed']);

  test('wait while the run is blocked, and a failure among them stops no other and comes after the first', async () => {
    const run = await start(cleaning(OPEN, STOP), {
      act: ({ batch }) => (batch.action === 'http' ? undefined : fail('step-failed', 'cp-1')),
    });
    await run.until('blocked');
    expect(run.calls.splice(0)).toEqual([
      'preflight',
      'claim',
      'noteOwed',
      'open',
      'check open',
      'stop cp-1',
      'advise',
    ]);

    await run.send('abort');
    const status = await run.ended();
    expect(run.calls).toEqual(['hook cp-1', 'close', 'noteOwed', 'finish', 'archive']);
    expect([status.state, codes(status), status.owed]).toEqual([
      'aborted',
      ['step-failed', 'finally-failed'],
      ['hook'],
    ]);
  });

  test('run after a refusal at the approval, but not after one before the first step', async () => {
    const late = await start(cleaning(OPEN, APPROVE), { recheck: () => fail('quorum-lost') });
    const early = await start(cleaning(OPEN, APPROVE), { claim: () => fail('cluster-claimed') });
    await late.until('awaiting-approval');
    await late.send('approve');
    const outcome = async (run: StubbedRun) => [(await run.ended()).state, ...rows(await run.status()).slice(2)];
    expect(await outcome(late)).toEqual(['refused', 'hook cp-1 done', 'close done']);
    expect(await outcome(early)).toEqual(['refused', 'hook cp-1 skipped', 'close skipped']);
    expect(early.stubs.act).not.toHaveBeenCalled();
  });

  test('of an include are skipped if the run never came to it', async () => {
    const included = cleaning(APPROVE, OPEN);
    included.batches.at(-1)!.finally = { from: 'open' };
    const run = await start(included);
    await run.until('awaiting-approval');
    await run.send('abort');
    expect(rows(await run.ended()).slice(2)).toEqual(['hook cp-1 done', 'close skipped']);
  });

  test('fail a run whose other steps have succeeded', async () => {
    const run = await start(cleaning(OPEN), { act: ({ batch }) => batch.step === 'close' && fail('http-failed') });
    expect(codes(await run.ended())).toEqual(['finally-failed']);
    expect(finished(run)).toMatchObject([{ outcome: 'failed', complete: true }]);
  });

  test('get the result of a request that was under way when the workflow was cancelled', async () => {
    const { opened, open } = gate();
    const values = { 'open.id': '7' };
    const run = await start(cleaning(OPEN, STOP), {
      act: ({ batch }) => (batch.step === 'open' ? opened.then(() => ({ findings: [], values })) : undefined),
    });
    await run.called('open');
    await run.handle.cancel();
    await run.heardOfCancellation();
    open();

    expect(rows(await run.ended())).toEqual(['open failed', 'stop cp-1 pending', 'hook cp-1 done', 'close done']);
    expect(run.stubs.act.mock.lastCall![0]).toMatchObject({ batch: { step: 'close' }, values });
  });
});
