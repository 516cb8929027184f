// The last release leaves a run behind, and the present code takes it from there.
import { rmSync } from 'node:fs';
import { afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import {
  exists,
  expectData,
  expectFree,
  expectOneCluster,
  expectRestored,
  fingerprint,
  incident,
  property,
  type Incident,
} from '../support/cluster.js';
import { breakCalls, holdJob, resetsOn, useLabWithBarriers } from '../support/interruptions.js';
import { errorCodes, Operator } from '../support/operator.js';
import { buildRelease, lacksRelease } from '../support/release.js';

const RELEASE = '0bffaf5';

describe.skipIf(lacksRelease(RELEASE))(`an upgrade from ${RELEASE}`, () => {
  const world = useLabWithBarriers({ distro: 'k3s', servers: 1 });
  let program: string;
  /** The two releases, on one state folder. */
  let old: Operator, present: Operator;
  let event: Incident;

  beforeAll(() => void (program = buildRelease(RELEASE)));
  beforeEach(async () => {
    present = new Operator();
    old = new Operator({ REQUORUM_HOME: present.home }, [process.execPath, program]);
    event = await incident(world.lab, world.lab.servers[0]);
  });
  afterEach(async () => {
    await present.stop();
    rmSync(old.dir, { recursive: true });
  });

  const restoreArgs = () => old.restoreArgs(world.lab.clusterFile, { snapshot: event.snapshot.name });
  const report = async (id: string) => (await present.cli('report', id, '--json')).json;
  const untilStatus = (id: string, state: string) =>
    waitFor(`run ${id} to be ${state}`, async () => {
      const run = await present.status(id);
      return run.state === state && run;
    });

  /** The old release stops the server, and then fails at the reset. The cause is gone afterwards. */
  async function leave(state: 'blocked' | 'aborted') {
    const fault = await breakCalls(world.lab.servers[0], 'k3s server*--cluster-reset*', 'no space left on device');
    const blocked = await old.cli(...restoreArgs());
    expect([blocked.code, blocked.json.state], blocked.text).toEqual([3, 'blocked']);
    if (state === 'aborted') {
      expect((await old.cli('abort', blocked.json.id, '--by', 'ana', '--json')).json.state).toBe('aborted');
      await waitFor('its record', async () => (await old.cli('runs', '--json')).json.runs[0].cause);
    }
    await fault.release();
    return blocked.json as { id: string; operation: string };
  }

  async function expectStopped() {
    const [server] = world.lab.servers;
    expect(await property(server, 'ActiveState')).not.toBe('active');
    for (const path of ['/etc/requorum/fenced', '/var/lib/requorum/claim'])
      expect(await exists(server, server.path(path)), path).toBe(true);
  }

  async function expectResumed(operation: string, ...args: string[]) {
    const resumed = await present.cli('resume', ...args, '--json');
    expect([resumed.code, resumed.json.operation], resumed.text).toEqual([0, operation]);
    await expectRestored(world.lab, event);
    const written = await report(resumed.json.id);
    expect(written).toMatchObject({ operation, state: 'succeeded', snapshot: { name: event.snapshot.name } });
    return written;
  }

  async function expectUndone(id: string) {
    const { servers, clusterFile } = world.lab;
    const undone = await present.cli('run', 'undo', '-c', clusterFile, '--set', `operation=${id}`, '--yes');
    expect(undone.code, undone.text).toBe(0);
    await expectOneCluster(servers);
    await expectData(servers, servers, { has: [event.before, event.after], lacks: [] });
    await expectFree(servers);
  }

  const stepsIn = ({ steps }, state: string) => steps.filter((step) => step.state === state).map(({ id }) => id);

  test('a blocked run is blocked again, and is resumed, reported and undone by its old id', async () => {
    const { id, operation } = await leave('blocked');
    const resets = await resetsOn(world.lab.servers[0]);

    // The old background service is still running, and this command replaces it.
    const blocked = await untilStatus(id, 'blocked');
    expect([blocked.id, blocked.operation, stepsIn(blocked, 'failed')]).toEqual([
      `${id}-continued`,
      operation,
      ['reset'],
    ]);
    expect(JSON.stringify(blocked.findings)).toContain('no space left on device');
    expect(await resetsOn(world.lab.servers[0])).toBe(resets);
    await expectStopped();

    await present.cli('serve', '--stop');
    const { runs } = (await present.cli('runs', '--json')).json;
    expect(runs.map((run) => [run.id, run.state])).toEqual([
      [blocked.id, 'blocked'],
      [id, 'aborted'],
    ]);

    expect(await expectResumed(operation, id)).toMatchObject({ continues: [id] });
    const written = await report(id);
    expect([written.id, stepsIn(written, 'failed'), written.approvals.length]).toEqual([id, ['reset'], 1]);
    expect(written.findings.find(({ code }) => code === 'terminated').remedy).toBe(`It goes on as run ${blocked.id}.`);
    await expectUndone(id);
  });

  test('an aborted run is reported from the archive or its history, and is resumed and undone', async () => {
    const { id, operation } = await leave('aborted');
    await old.cli('serve', '--stop');

    const archived = await report(id);
    expect([archived.state, stepsIn(archived, 'failed')]).toEqual(['aborted', ['reset']]);
    expect(stepsIn(archived, 'done')).toContain('killall');
    rmSync(`${present.home}/reports`, { recursive: true });
    const fromHistory = await report(id);
    expect(stepsIn(fromHistory, 'done')).toEqual(stepsIn(archived, 'done'));
    for (const field of ['state', 'findings', 'kept', 'snapshot', 'inputs', 'costs', 'startedBy'])
      expect(fromHistory[field], field).toEqual(archived[field]);
    const status = await present.cli('status', id, '--json');
    expect([status.code, status.json.next]).toEqual([1, `requorum resume ${id}`]);
    await expectStopped();

    await expectResumed(operation, id);
    await expectUndone(id);
  });

  test.each(['blocked', 'aborted'] as const)(
    'a run that was left %s is resumed, reported and undone without its Temporal',
    async (state) => {
      const { id, operation } = await leave(state);
      await old.cli('serve', '--stop');
      rmSync(`${present.home}/temporal`, { recursive: true });

      const args = [id, '-c', world.lab.clusterFile, '--yes'];
      expect(errorCodes(await present.cli('resume', ...args, '--json'))).toEqual(['cluster-claimed']);
      await expectStopped();
      // Only a run that has ended has a record in the archive.
      const written = await expectResumed(operation, ...args, '--take-over');
      expect(written.continues).toEqual(state === 'aborted' ? [id] : []);
      await expectUndone(id);
    },
  );

  test('a run that was under way goes on by itself', async () => {
    const [server] = world.lab.servers;
    const barrier = await holdJob(server, 'reset');
    const resets = await resetsOn(server);
    const { id } = (await old.cli(...restoreArgs(), '--detach')).json;
    await barrier.reached();
    await old.cli('serve', '--stop');
    await barrier.release();

    const watched = await present.cli('watch', id);
    expect(watched.code, watched.text).toBe(0);
    await expectRestored(world.lab, event);
    expect(await resetsOn(server)).toBe(resets + 1);
  });

  test('a run that awaited approval awaits it again, and is aborted by its old id', async () => {
    const before = await fingerprint(world.lab.servers);
    const asked = await old.cli(...restoreArgs().filter((word) => word !== '--yes'));
    expect(asked.json.state, asked.text).toBe('awaiting-approval');

    const resumed = await present.cli('resume', asked.json.id, '--json');
    expect([resumed.code, resumed.json.id, resumed.json.state], resumed.text).toEqual([
      3,
      `${asked.json.id}-continued`,
      'awaiting-approval',
    ]);
    expect((await present.cli('abort', asked.json.id, '--json')).json.state).toBe('aborted');
    await expectFree(world.lab.servers);
    expect(await fingerprint(world.lab.servers)).toEqual(before);
  });
});
