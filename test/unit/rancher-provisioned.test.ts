import { describe, expect, test } from 'vitest';
import { error, type Fault } from '../../core/finding.js';
import type { Plan } from '../../core/plan/plan.js';
import { findRanchersRestore } from '../../core/planner/around-rancher.js';
import { parsePlan } from '../../core/planner/stored-plan.js';
import { ownRestore, parseAppliedPlan, parseNodePlan, wrongSettings } from '../../core/rancher/node-plan.js';
import { RKE2_CONFIG } from './support/hosts.js';
import { SHELLS, testsUnder, type LocalHost } from './support/local-host.js';
import { brief, journalOf } from './support/nodes.js';
import { errorsAmong, outline, RecordedCluster } from './support/planning.js';

const DROP_IN = `${RKE2_CONFIG}.d/50-rancher.yaml`;
const PAUSED = {
  '/etc/requorum/rancher-paused': 'active\n',
  '/etc/systemd/system/rancher-system-agent.service.d/requorum-fence.conf': '',
};
const ACCEPT = { accept: 'rancher-provisioned' };
const RESTORE = { snapshot: 'latest', ...ACCEPT };

/** cp-2 is the init node. */
function provisioned(more: Record<string, string> = {}) {
  const joins = JSON.stringify({ server: 'https://192.0.2.12:9345' });
  return new RecordedCluster()
    .set({ files: { [DROP_IN]: joins, ...more } }, 'cp-1', 'cp-3', 'worker-1')
    .set({ files: { [DROP_IN]: '{}', ...more } }, 'cp-2')
    .answer(findRanchersRestore, () => []);
}

function refusalOf(plan: () => unknown) {
  try {
    plan();
  } catch (thrown) {
    return (thrown as Fault).findings;
  }
  throw new Error('it was not refused');
}

const own = (steps: string) => `version: 1\nname: own\nsteps:\n${steps}\n`;
const HAND_BACK = ['hand-back cp-2', 'hand-back cp-1', 'hand-back cp-3', 'hand-back-agents worker-1'];
const PAUSE = 'pause-rancher cp-2,cp-1,cp-3,worker-1';

describe('planning', () => {
  test("a restore is refused once for all nodes, with Rancher's own restore as the first choice", () => {
    const findings = refusalOf(() => provisioned().plan('restore-snapshot', { snapshot: 'latest' }));
    expect(errorsAmong(findings)).toEqual(['error rancher-provisioned cp-2']);
    const found = findings.find(({ code }) => code === 'rancher-provisioned')!;
    expect(found).toMatchObject({ evidence: [DROP_IN], inputs: ACCEPT });
    expect(found.remedy).toMatch(/first choice.*etcdSnapshotRestore.*"paused":true.*accept=rancher-provisioned/);
  });

  test('an imported cluster has the agent too, and is restored like any other', () => {
    const files = {
      '/etc/systemd/system/rancher-system-agent.service': '',
      '/var/lib/rancher/agent/rancher2_connection_info.json': '',
    };
    const [imported, plain] = [new RecordedCluster().set({ files }), new RecordedCluster()].map((cluster) =>
      outline(cluster.plan('restore-snapshot', { snapshot: 'latest' })),
    );
    expect(imported).toEqual(plain);
  });

  test('once accepted, it pauses every node before the first stop, resets the init node, and hands back last', () => {
    const cluster = provisioned();
    const plan = cluster.plan('restore-snapshot', RESTORE);
    const steps = outline(plan);
    expect(steps.slice(0, 4)).toEqual(['stage cp-2', 'approve', PAUSE, 'stop cp-1,cp-2,cp-3']);
    expect(steps.slice(-4)).toEqual(HAND_BACK);
    expect(plan.costs.join()).toContain('restartPods=true');
    expect(cluster.recheck(plan)).toEqual(plan.fingerprints);
    expect(outline(parsePlan(JSON.stringify(plan), { node: 'cp-1', file: '', operation: 'op' }))).toEqual(steps);
  });

  test('the whole cluster is proven again after each server is handed back', () => {
    const { batches } = provisioned().plan('restore-snapshot', RESTORE);
    const proof = batches.find(({ step }) => step === 'verify')!;
    expect(proof.conclusive).toBe(true);
    for (const { checks } of batches.filter(({ step }) => step === 'hand-back'))
      expect(checks).toEqual(expect.arrayContaining(proof.checks));
  });

  test('the init node gives way to a named seed, and to newer data', () => {
    const seedOf = ({ operation }: Plan) => operation.nodes.find(({ runbookRole }) => runbookRole === 'seed')!.name;
    const down = { seen: { etcd: { silent: 'it is down' } } };
    expect(seedOf(provisioned().plan('restore-snapshot', { ...RESTORE, seed: 'cp-3' }))).toBe('cp-3');
    expect(seedOf(provisioned().set(down).plan('recover-quorum', ACCEPT))).toBe('cp-2');
    expect(seedOf(provisioned().set(down).set({ revision: 400 }, 'cp-3').plan('recover-quorum', ACCEPT))).toBe('cp-3');
  });

  test.each([
    ['replace-server', { server: 'cp-3' }, 'stand-down cp-3'],
    ['remove-server', { server: 'cp-3' }, 'stand-down cp-3'],
    ['recover-quorum', {}, 'stop cp-1,cp-2,cp-3'],
    [own('  - { id: bounce, uses: restart-service, nodes: agents }'), {}, 'bounce worker-1'],
  ])('%s is covered too', (runbook, inputs, first) => {
    expect(errorsAmong(refusalOf(() => provisioned().plan(runbook, inputs)))).toEqual([
      'error rancher-provisioned cp-2',
    ]);
    const steps = outline(provisioned().plan(runbook, { ...inputs, ...ACCEPT }));
    expect(steps[steps.indexOf(first) - 1]).toBe(PAUSE);
    expect(steps.slice(-4)).toEqual(HAND_BACK);
  });

  test("a user's step keeps its id", () => {
    const runbook = own('  - { id: hand-back, uses: restart-service, nodes: agents }');
    expect(outline(provisioned().plan(runbook, ACCEPT)).slice(1, 3)).toEqual([
      'hand-back worker-1',
      'hand-back.own cp-2',
    ]);
  });

  test.each([
    ['save-snapshot', {}],
    ['reclaim-space', {}],
    ['start-servers', { servers: 'cp-3' }],
  ])('%s stops nothing, and needs neither waiver nor pause', (runbook, inputs) => {
    expect(outline(provisioned().plan(runbook, inputs))).toEqual(outline(new RecordedCluster().plan(runbook, inputs)));
  });

  test('to start servers hands back what an earlier run has left paused', () => {
    expect(outline(provisioned(PAUSED).plan('start-servers', { servers: 'cp-3' })).slice(-4)).toEqual(HAND_BACK);
  });

  test('nodes that take no part are named, and a failure on a worker does not hold the servers up', () => {
    const plan = provisioned()
      .set({ isOff: true }, 'cp-2', 'worker-1')
      .plan('restore-snapshot', { ...RESTORE, fenced: 'cp-2' });
    const missed = plan.findings.filter(({ code }) => code === 'rancher-not-paused');
    expect(brief(missed)).toEqual(['warning rancher-not-paused cp-2', 'warning rancher-not-paused worker-1']);
    expect(missed[0].remedy).toContain('init node');
    const { batches } = provisioned().plan('restore-snapshot', RESTORE);
    expect(batches.find(({ step }) => step === 'pause-rancher')!.optional).toEqual(['worker-1']);
  });

  test('a server whose silence refuses the run is not said to be left out', () => {
    const findings = refusalOf(() => provisioned().set({ isOff: true }, 'cp-3').plan('restore-snapshot', RESTORE));
    expect(brief(findings.filter(({ node }) => node === 'cp-3'))).toEqual(['error unreachable cp-3']);
  });

  test("the plan says beforehand that Rancher's own restore is unfinished", () => {
    const plan = provisioned()
      .answer(findRanchersRestore, () => [error('rancher-would-undo', '', '', { node: 'cp-1' })])
      .plan('restore-snapshot', RESTORE);
    expect(brief(plan.findings)).toContain('warning rancher-would-undo cp-1');
  });

  describe('an undo', () => {
    const after = (lines: string[], hasFence: boolean) =>
      provisioned(PAUSED)
        .remember(provisioned().plan('restore-snapshot', RESTORE, 'earlier'))
        .set({ seen: { journal: journalOf(lines.map((line) => `earlier ${line}`)), hasFence } });
    const [paused, stopped] = ['pause-rancher pause-rancher', 'stop stop-service'];

    test('needs no waiver', () => {
      const steps = outline(after([paused, stopped], true).plan('undo'));
      expect([steps[1], ...steps.slice(-4)]).toEqual([PAUSE, ...HAND_BACK]);
    });

    test('of a run that only paused the agents only hands the nodes back', () => {
      expect(outline(after([paused], false).plan('undo'))).toEqual(['approve', ...HAND_BACK]);
    });

    test('that only frees a half restored cluster leaves them paused', () => {
      expect(outline(after([paused, stopped], true).plan('undo', { onlyFree: true }))).toEqual(['approve']);
    });
  });
});

describe("Rancher's plan for a node", () => {
  const install = { name: 'install', command: 'sh', args: ['-c', 'run.sh'] };
  const reset = [
    '-x',
    'idempotent.sh',
    'etcd-restore/restore',
    'rke2',
    'server',
    '--cluster-reset',
    '--etcd-s3-secret-key=hush',
  ];
  const cleanUp = ['-x', 'idempotent.sh', 'etcd-restore/post-restore-cleanup-pods-0', 'kubectl', 'delete', 'pods'];

  test.each([
    ['an ordinary one', [install], []],
    ['one with no instructions', null, []],
    ['the clean-up after a restore', [install, { name: 'clean', args: cleanUp }], []],
    [
      'the shutdown',
      [{ name: 'shutdown', args: ['-c', 'if true; then rke2-killall.sh; fi'] }],
      [['instruction shutdown']],
    ],
    ['the reset', [install, { name: 'restore', args: reset }], [['instruction restore']]],
  ])('%s', (_, instructions, evidence) => {
    const plans = [
      parseNodePlan(JSON.stringify({ instructions })),
      parseAppliedPlan(JSON.stringify({ Plan: { instructions } })),
    ];
    for (const plan of plans) expect(ownRestore('cp-1', plan!).map((found) => found.evidence)).toEqual(evidence);
  });

  test.each([
    [{}, []],
    [{ server: 'https://192.0.2.11:9345' }, []],
    [{ server: undefined }, []],
    [{ server: 'https://192.0.2.99:9345' }, ['server would be 192.0.2.99, which is no server of this cluster']],
    [{ token: 'another', 'data-dir': '/other' }, ['token would change', 'data-dir would change']],
  ])('with the settings %j', (changes, evidence) => {
    const now = { server: 'https://192.0.2.50:9345', token: 'secret' };
    const plan = { files: [{ path: DROP_IN, content: btoa(JSON.stringify({ ...now, ...changes })) }] };
    const found = wrongSettings('cp-2', plan, { path: DROP_IN, text: JSON.stringify(now) }, ['192.0.2.11']);
    expect(found.flatMap((one) => one.evidence)).toEqual(evidence);
  });
});

describe.each(SHELLS)('the scripts under %s', (shell) => {
  const test = testsUnder(shell);
  const run = (host: LocalHost, script: string) =>
    host.run(script, {
      ...{ unit: 'agent', operation: 'op', lift: 'by hand', interlock: host.path('interlock') },
      ...{ pause_file: host.path('paused'), drop_in: host.path('agent.d/fence.conf') },
    });

  test('an agent that is applying a plan is barred, and stopped only once it is done', async ({ host }) => {
    host.write({ active: '', 'interlock/applyinator-active': '' });
    await run(host, 'rancher-pause');
    expect(host.read('agent.d/fence.conf')).toContain(`AssertPathExists=!${host.path('paused')}`);
    expect(host.has('interlock/restart-pending')).toBe(true);
    expect(host.read('systemctl.log')).not.toContain('stop');

    host.remove('interlock/applyinator-active');
    await run(host, 'rancher-pause');
    expect(host.read('systemctl.log')).toContain('stop agent.service');
    expect(host.has('interlock/restart-pending')).toBe(false);
  });

  test.for([true, false])('after two pauses, it is started if it ran before the first: %s', async (ran, { host }) => {
    host.write({ ...(ran && { active: '' }), 'interlock/other': '' });
    await run(host, 'rancher-pause');
    if (ran) host.remove('active');
    await run(host, 'rancher-pause');

    await run(host, 'rancher-resume');

    expect(host.read('systemctl.log')!.includes('start agent.service')).toBe(ran);
    expect([host.has('paused'), host.has('agent.d/fence.conf')]).toEqual([false, false]);
  });
});
