// The shipped example against a real Alertmanager: however a run ends, its silence is gone.
import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { lacksAlertmanager, SILENCING_RUNBOOK, useAlertmanager } from '../support/alertmanager.js';
import { expectData, expectFree, expectRestored, incident, out, write } from '../support/cluster.js';
import { breakCalls, holdJob, untilState, useLabWithBarriers } from '../support/interruptions.js';
import { errorCodes, finding, Operator } from '../support/operator.js';

describe.skipIf(lacksAlertmanager('the silences in Alertmanager'))('a silence', () => {
  const alertmanager = useAlertmanager();
  const { statesOf } = alertmanager;
  const world = useLabWithBarriers({ distro: 'k3s', servers: 1 });
  beforeAll(() => void (world.operator.env.ALERTMANAGER_URL = alertmanager.url));

  const run = (runbook: string, ...flags: string[]) =>
    world.operator.cli('run', runbook, '-c', world.lab.clusterFile, '--json', ...flags);
  const restore = (...flags: string[]) => run(SILENCING_RUNBOOK, '--set', 'snapshot=latest', ...flags);
  const terminate = (id: string) => world.operator.temporal().workflow.getHandle(id).terminate();
  const finallyOf = ({ json }) => json.steps.filter((step) => step.finally).map(({ id, state }) => `${id} ${state}`);

  /** A restore that stands still with its server stopped, and its silence active. */
  async function heldRestore() {
    const [host] = world.lab.servers;
    const event = await incident(world.lab, host);
    const barrier = await holdJob(host, 'killall');
    const { id } = (await restore('--yes', '--detach')).json;
    await barrier.reached();
    expect(await statesOf(id)).toEqual(['active']);
    return { id, event, barrier };
  }

  /** The example's silence and its lifting, with other steps. */
  function silencedRunbook(steps: object[], last: object[] = []) {
    const example = parse(readFileSync(SILENCING_RUNBOOK, 'utf8'));
    const silence = example.steps.find(({ id }) => id === 'silence');
    const runbook = { version: 1, name: 'mine', steps: [silence, ...steps], finally: [...last, ...example.finally] };
    return world.operator.write('mine.yaml', stringify(runbook));
  }

  function colleague() {
    const other = new Operator({ ALERTMANAGER_URL: alertmanager.url });
    onTestFinished(() => other.stop());
    return other;
  }

  test("mutes only this cluster's alerts until the deadline, and is gone after a success", async () => {
    const { id, event, barrier } = await heldRestore();
    const alerts = ['lab KubeAPIDown', 'lab RequorumRunBlocked', 'other KubeAPIDown'].map((one) => one.split(' '));
    await alertmanager.ask(
      'alerts',
      alerts.map(([cluster, alertname]) => ({ labels: { cluster, alertname } })),
    );
    const muted = async () =>
      (await alertmanager.ask('alerts')).filter(({ status }) => status.silencedBy.length).map(({ labels }) => labels);
    await expect.poll(muted).toEqual([{ cluster: 'lab', alertname: 'KubeAPIDown' }]);
    const { batches } = await world.operator.temporal().workflow.getHandle(id).query('plan');
    const allowed = batches.filter(({ skip }) => !skip).reduce((sum, { timeoutMs }) => sum + timeoutMs, 0);
    const [{ endsAt }] = await alertmanager.ask('silences');

    await barrier.release();
    const result = await world.operator.cli('watch', id, '--json');

    expect([result.code, finallyOf(result), result.json.owed], result.text).toEqual([0, ['lift done'], []]);
    expect(await statesOf(id)).toEqual(['expired']);
    expect(Date.parse(endsAt) - Date.parse(result.json.startedAt)).toBe(allowed);
    await expectRestored(world.lab, event);
    expect((await world.operator.cli('report', id)).stdout).toMatch(/finally lift.*done/);

    await write(world.lab.servers[0], 'since');
    const { costs } = (await world.operator.cli('plan', 'undo', '-c', world.lab.clusterFile, '--json')).json;
    expect(costs).toEqual(
      expect.arrayContaining(['Lost in default: ConfigMap since.', `Back in default: ConfigMap ${event.after}.`]),
    );
  });

  test('is never made by a run that is not approved', async () => {
    const { id } = (await restore()).json;
    const aborted = await world.operator.cli('abort', id, '--json');
    expect([aborted.json.state, errorCodes(aborted), await statesOf(id)]).toEqual(['aborted', [], []]);
    expect(aborted.json.steps.at(-1)).toMatchObject({
      state: 'skipped',
      note: '$steps.silence.silenceID never got a value',
    });
  });

  test('is gone after a failure, though another finally step fails too', async () => {
    const [host] = world.lab.servers;
    const log = (id: string, script: string, env = {}) => ({ id, uses: 'shell', with: { run: script, env } });
    const path = silencedRunbook(
      [
        log('ask', `echo noise >&2; echo '{"unused": "not kept", "a": {"b": "$(echo ran) x"}}'`),
        { id: 'wait', uses: 'approval', timeout: '1s' },
      ],
      [log('broken', 'exit 3'), log('tell', 'echo "$B" >>"$REQUORUM_DATA_DIR/told"', { B: '$steps.ask.a.b' })],
    );
    const { id } = (await run(path, '--detach')).json;
    await untilState(world.operator, id, 'failed');
    const result = await world.operator.cli('status', id, '--json');

    expect(errorCodes(result)).toEqual(['approval-timeout', 'finally-failed']);
    expect(finallyOf(result)).toEqual(['broken failed', 'tell done', 'lift done']);
    expect(await statesOf(id)).toEqual(['expired']);
    expect(await out(host, `cat ${host.dataDir}/told`)).toBe('$(echo ran) x');
    expect(Object.keys(result.json.values)).toEqual(['silence.silenceID', 'ask.a.b']);
    await expectFree([host]);

    // Each run of the operation ends with them.
    const again = (await world.operator.cli('resume', id, '--json', '--detach')).json;
    await untilState(world.operator, again.id, 'failed', 'refused');
    expect(await out(host, `cat ${host.dataDir}/told`)).toBe('$(echo ran) x\n$(echo ran) x');
  });

  test('stays while the run is only blocked, and is gone after an abort', async () => {
    const [host] = world.lab.servers;
    const event = await incident(world.lab, host);
    const barrier = await breakCalls(host, 'k3s*--cluster-reset*', 'no luck');
    const { id, state } = (await restore('--yes')).json;
    expect([state, await statesOf(id)]).toEqual(['blocked', ['active']]);

    const aborted = await world.operator.cli('abort', id, '--json');
    expect([aborted.json.state, finallyOf(aborted)], aborted.text).toEqual(['aborted', ['lift done']]);
    expect(await statesOf(id)).toEqual(['expired']);

    await barrier.release();
    const resumed = await world.operator.cli('resume', id, '--json');
    expect([resumed.code, await statesOf(id)], resumed.text).toEqual([0, ['expired']]);
    await expectRestored(world.lab, event);
  });

  test('is gone after an abort with the worker killed, and an undo then owes nothing', async () => {
    const { id, event, barrier } = await heldRestore();
    process.kill(world.operator.service().service.pid, 'SIGKILL');

    const aborted = await world.operator.cli('abort', id, '--json');
    expect([aborted.json.state, await statesOf(id)], aborted.text).toEqual(['aborted', ['expired']]);

    await barrier.release();
    const undone = await run('undo', '--yes');
    expect([undone.code, finallyOf(undone)], undone.text).toEqual([0, []]);
    await expectData(world.lab.servers, world.lab.servers, { has: [event.after], lacks: [] });
  });

  test('is owed after Terminate, and lifted by a resume from another laptop', async () => {
    const { id, event, barrier } = await heldRestore();
    await terminate(id);
    await barrier.release();
    const status = await world.operator.cli('status', id, '--json');
    expect([status.json.owed, await statesOf(id)]).toEqual([['lift'], ['active']]);
    expect(finding(status, 'finally-owed').message).toBe('these "finally" steps have not run yet: lift');

    const other = colleague();
    const takeOver = ['resume', '-c', world.lab.clusterFile, '--take-over', '--yes', '--json'];
    expect(errorCodes(await other.cli(...takeOver))).toContain('foreign-secret');
    expect(await statesOf(id)).toEqual(['active']);
    const result = await other.cli(...takeOver, '--runbook', SILENCING_RUNBOOK);

    expect([result.code, await statesOf(id)], result.text).toEqual([0, ['expired']]);
    await expectRestored(world.lab, event);
  });

  test('is lifted by an undo after Terminate, if a runbook of the operator vouches for that step', async () => {
    const { id, event, barrier } = await heldRestore();
    await terminate(id);
    await barrier.release();
    const other = colleague();
    const undo = ['undo', '-c', world.lab.clusterFile, '--json'];
    const unvouched = await other.cli('plan', ...undo);
    expect([finallyOf(unvouched), finding(unvouched, 'finally-left-out')?.severity]).toEqual([[], 'warning']);

    const result = await run('undo', '--yes');

    expect([result.code, finallyOf(result)], result.text).toEqual([0, ['undone.lift done']]);
    expect(await statesOf(id)).toEqual(['expired']);
    await expectData(world.lab.servers, world.lab.servers, { has: [event.after], lacks: [] });
  });

  test('is not lifted by a run whose place another has taken', async () => {
    const mark = { id: 'mark', uses: 'shell', with: { run: 'true' } };
    const first = (await run(silencedRunbook([mark, { id: 'wait', uses: 'approval' }]))).json;
    const second = (await world.operator.cli('resume', first.id, '--take-over', '--json')).json;
    await world.operator
      .temporal()
      .workflow.getHandle(second.id)
      .executeUpdate('approve', { args: [{ by: 'bo', confirm: 'lab' }] });

    const replaced = await untilState(world.operator, first.id, 'aborted');
    expect(replaced.steps.at(-1)).toMatchObject({ state: 'skipped', note: 'left to the run that has taken over' });
    expect(await statesOf(first.id)).toEqual(['active']);

    await world.operator.cli('abort', second.id);
    expect(await statesOf(first.id)).toEqual(['expired']);
    await expectFree(world.lab.servers);
  });

  test('is lifted by a resume after Terminate, also where the runbook claims no server', async () => {
    const { id } = (await run(silencedRunbook([{ id: 'wait', uses: 'approval' }]))).json;
    await terminate(id);
    expect(await statesOf(id)).toEqual(['active']);

    const result = await world.operator.cli('resume', id, '--json');

    expect([result.code, result.json.steps.length, await statesOf(id)], result.text).toEqual([0, 1, ['expired']]);
  });
});
