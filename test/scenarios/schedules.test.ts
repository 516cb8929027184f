import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import { expectOneCluster, fingerprint, lacksMachineLab, out } from '../support/cluster.js';
import { errorCodes, type Operator } from '../support/operator.js';
import { holdableEtcd } from '../support/scratch-etcd.js';
import { useLab } from '../support/suite.js';
import { startWebhook } from '../support/webhook.js';

let webhook: Awaited<ReturnType<typeof startWebhook>>;
beforeAll(async () => void (webhook = await startWebhook()));
afterAll(() => webhook?.stop());

const NEW_YEAR = '0 3 1 1 *';

function fileWith({ lab, operator }, changes: object) {
  const notify = { url: { file: operator.write('webhook', webhook.url) } };
  return operator.clusterFile(lab, (cluster) => Object.assign(cluster, { notify }, changes));
}

const apply = (world, schedules: object[], changes = {}) =>
  world.operator.cli('schedules', 'apply', '-c', fileWith(world, { schedules, ...changes }), '--json');

const listed = async (operator: Operator) => (await operator.cli('schedules', 'list', '--json')).json.schedules;
const soon = { timeout: 30_000 };

describe('on loopback hosts', () => {
  const world = useLab({ distro: 'k3s', servers: 2 });
  const handle = (name: string) => world.operator.temporal().schedule.getHandle(`requorum:lab:${name}`);
  let etcd: Awaited<ReturnType<typeof holdableEtcd>>;

  beforeAll(async () => {
    etcd = await holdableEtcd(`${world.operator.dir}/etcd`);
    world.operator.env.REQUORUM_ETCD = etcd.folder;
    await world.lab.servers[0].saveSnapshot();
  });

  test('apply creates, repeats, updates and removes, in the time zone that is named', async () => {
    const { operator } = world;
    const changes = async (schedules: object[]) => {
      const result = await apply(world, schedules);
      expect(result.code, result.text).toBe(0);
      return result.json.schedules
        .filter(({ id }) => /:zone-/.test(id))
        .map(({ id, change }) => `${change} ${id.split(':')[2]}`);
    };
    const nextRuns = async () => (await listed(operator)).map(({ name, nextRun }) => `${name} ${nextRun.slice(5, 16)}`);
    const winter = { name: 'zone-a', runbook: 'drill', cron: NEW_YEAR, timezone: 'Europe/Berlin' };
    const summer = { ...winter, name: 'zone-b', cron: '0 3 1 7 *' };

    expect(await changes([winter, summer])).toEqual(['created zone-a', 'created zone-b']);
    await expect.poll(nextRuns, soon).toEqual(['zone-a 01-01T02:00', 'zone-b 07-01T01:00']);
    expect((await handle('zone-a').describe()).policies).toMatchObject({ overlap: 'SKIP', catchupWindow: 3_600_000 });
    const { schedule } = operator.temporal();
    const action = { type: 'startWorkflow', workflowType: 'payroll', taskQueue: 'theirs' } as const;
    const theirs = await schedule.create({ scheduleId: 'payroll', spec: {}, action });
    await handle('zone-a').pause('maintenance');

    expect(await changes([winter, summer])).toEqual(['unchanged zone-a', 'unchanged zone-b']);
    expect(await changes([{ ...winter, timezone: 'Asia/Kolkata' }])).toEqual(['updated zone-a', 'removed zone-b']);
    await expect.poll(nextRuns, soon).toEqual(['zone-a 12-31T21:30']);
    expect((await handle('zone-a').describe()).state).toMatchObject({ paused: true, note: 'maintenance' });
    expect(await changes([])).toEqual(['removed zone-a']);
    await theirs.delete();
  });

  test.each([
    [{ runbook: 'dril', cron: NEW_YEAR }, /Did you mean "drill"/],
    [{ runbook: 'drill', cron: NEW_YEAR, inputs: { maxage: '1h' } }, /Did you mean "maxAge"/],
    [{ runbook: 'drill', cron: '0 25 * * *' }, /Temporal does not take this schedule.*Hour/i],
    [{ runbook: 'restore-snapshot', cron: NEW_YEAR, inputs: { snapshot: 'latest' } }, /a schedule cannot approve/],
  ])('apply refuses %j at its line', async (schedule, words) => {
    const result = await apply(world, [schedule]);
    expect([result.code, result.json.findings[0].message]).toEqual([2, expect.stringMatching(/\.yaml:\d+: /)]);
    expect(JSON.stringify(result.json.findings).replaceAll('\\', '')).toMatch(words);
  });

  test('a trigger by hand does not overlap an open run, and pages nobody', async () => {
    const { operator } = world;
    // This lab has no bucket, and its file no token.
    const inputs = { accept: 'no-offsite-snapshot,no-offsite-token' };
    await apply(world, [{ name: 'overlap', runbook: 'drill', cron: NEW_YEAR, inputs }]);
    etcd.hold();
    await handle('overlap').trigger();
    const scratch = await etcd.held();

    await handle('overlap').trigger('ALLOW_ALL');

    const runs = async () =>
      (await operator.cli('runs', '--json')).json.runs.filter(({ id }) => id.startsWith('lab-overlap'));
    await expect
      .poll(runs, soon)
      .toMatchObject([{ state: 'running' }, { state: 'refused', cause: 'schedule-overlap' }]);
    const [open, refused] = await runs();
    expect(scratch.isAlive()).toBe(true);
    await operator.cli('abort', open.id);
    await webhook.heard({ id: open.id, event: 'aborted' });
    expect(webhook.calls.filter(({ body }) => body.id === refused.id)).toEqual([]);

    await handle('overlap').trigger('ALLOW_ALL');
    const { id } = await webhook.heard({ schedule: 'requorum:lab:overlap', event: 'succeeded' });
    await expect.poll(() => listed(operator), soon).toMatchObject([{ lastRun: { id, state: 'succeeded' } }]);
  });

  test('neither a person nor a schedule that was made in Temporal can restore a cluster that is not disposable', async () => {
    const { lab, operator } = world;
    const before = await fingerprint(lab.servers);
    const rehearsal = await operator.cli('run', 'rehearse', '-c', fileWith(world, {}), '--yes', '--json');
    expect([rehearsal.code, errorCodes(rehearsal)]).toEqual([4, ['not-disposable']]);

    const made = await operator.temporal().schedule.create({
      ...{ scheduleId: 'by-hand', spec: {}, state: { triggerImmediately: true } },
      action: {
        ...{ type: 'startWorkflow', workflowType: 'restore-snapshot', taskQueue: 'requorum' },
        args: [{ cluster: 'lab', inputs: { snapshot: 'latest' } }],
      },
    });
    onTestFinished(() => made.delete());
    expect((await webhook.heard({ schedule: 'by-hand' })).findings[0].code).toBe('not-disposable');
    expect(await fingerprint(lab.servers)).toEqual(before);
  });

  test('a schedule rehearses a disposable cluster by itself, while the webhook is dead', async () => {
    const { lab, operator } = world;
    await apply(world, [{ runbook: 'rehearse', cron: NEW_YEAR }], { disposable: true });
    const names = () => Promise.all(lab.servers.map((host) => out(host, `cat ${host.dataDir}/server/db/etcd/name`)));
    const before = await names();
    webhook.answer = () => undefined;
    onTestFinished(() => void (webhook.answer = () => 200));

    await handle('rehearse').trigger();
    const { id } = await waitFor(
      'the run',
      async () => (await listed(operator)).find(({ name }) => name === 'rehearse').lastRun,
    );
    const result = await operator.cli('watch', id, '--json');

    expect(result.code, result.text).toBe(0);
    expect(await operator.temporal().workflow.getHandle(id).result()).toMatchObject({ state: 'succeeded' });
    await expectOneCluster(lab.servers);
    expect((await names()).filter((name) => before.includes(name))).toEqual([]);
    for (const host of lab.servers)
      expect(await host.etcdctl('get', '/requorum/canary/', '--prefix', '--keys-only')).toMatch(/^\S+\/first\s*$/);
    const report = (await operator.cli('report', id, '--json')).json;
    expect(report.approvals).toMatchObject([{ by: 'schedule requorum:lab:rehearse' }]);
    expect(report.recoverySeconds).toBeGreaterThan(1);

    const statuses = [503, 200];
    webhook.answer = () => statuses.shift() ?? 200;
    await webhook.heard({ id, event: 'succeeded' });
    const tries = webhook.calls.filter(({ body }) => body.id === id);
    expect(tries.length).toBeGreaterThan(1);
    expect(new Set(tries.map(({ headers }) => headers['idempotency-key'])).size).toBe(1);
  });

  test('a step that fails blocks a run and says so, but fails a scheduled one', async () => {
    const { operator } = world;
    const text = `{ version: 1, name: fails, summary: Fails., steps: [{ id: fail, uses: shell, nodes: seed, with: { run: exit 1 } }] }`;
    const blocked = await operator.cli('run', operator.write('fails.yaml', text), '-c', fileWith(world, {}), '--json');
    expect(blocked.code, blocked.text).toBe(3);
    expect((await webhook.heard({ id: blocked.json.id, event: 'blocked' })).text).toMatch(/BLOCKED[^]*Next: /);
    await operator.cli('abort', blocked.json.id);

    operator.write('home/runbooks/fails.yaml', text);
    expect((await apply(world, [{ runbook: 'fails', cron: NEW_YEAR }])).code).toBe(0);
    await handle('fails').trigger();
    expect((await webhook.heard({ schedule: 'requorum:lab:fails' })).event).toBe('failed');
  });
});

describe.skipIf(lacksMachineLab('the scheduled drill of an etcd 3.5 cluster'))('on machine hosts', () => {
  const world = useLab({ distro: 'rke2', kind: 'machine', servers: 1, s3: true });

  test('the clock fires a drill, which passes on a snapshot of etcd 3.5', async () => {
    const { lab, operator } = world;
    const { name } = await lab.servers[0].saveSnapshot({ s3: true });
    const inputs = { maxAge: '1h', require: 'namespace/kube-system' };

    const applied = await apply(
      world,
      [{ name: 'often', runbook: 'drill', cron: '@every 5s', inputs }],
      lab.offTheServers(),
    );

    expect(applied.code, applied.text).toBe(0);
    const message = await webhook.heard({ schedule: 'requorum:lab:often' });
    expect(message).toMatchObject({ event: 'succeeded', snapshot: name });
    await operator.cli('report', message.id, '-o', 'drill.md');
    expect(readFileSync(`${operator.dir}/drill.md`, 'utf8')).toMatch(/for a snapshot of etcd 3\.5/);
  });
});
