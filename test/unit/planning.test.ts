// Planning, from the runbook and recorded observations to a Plan or a refusal.
import { describe, expect, test } from 'vitest';
import { listKeptFiles } from '../../core/actions/put-back/find-undo.js';
import { findCopies, openCopy } from '../../core/actions/stage-snapshot/proof.js';
import { error, Fault } from '../../core/finding.js';
import { seedOf, type Plan } from '../../core/plan/plan.js';
import { decide } from '../../core/plan/rounds.js';
import { parsePlan } from '../../core/planner/stored-plan.js';
import * as asked from '../../core/preflight/observables.js';
import { refusal } from './support/files.js';
import { brief, DOWN, journalOf, member, server } from './support/nodes.js';
import { AUTHORITY, CONTENT, errorsAmong, NOW, outline, RecordedCluster, SNAPSHOT } from './support/planning.js';

const LATEST = { snapshot: 'latest' };
const FULL_DISK = { survey: { disk: '/dev/sda1 20000000 19999000 1000 100% /' } };
const refused = (act: () => unknown) => errorsAmong(refusal(act));
const batchOf = ({ batches }: Plan, id: string) => batches.find(({ step }) => step === id);

/** No member serves, and cp-2 has the newest data. */
const withoutQuorum = () => new RecordedCluster().set({ seen: DOWN }).set({ revision: 310 }, 'cp-2');

/** A restore that got as far as the last of these steps. */
function restoredUntil(...steps: string[]) {
  const prod = new RecordedCluster();
  const journal = journalOf(steps.map((step) => `op ${step}`));
  return prod.remember(prod.plan('restore-snapshot', LATEST)).set({ seen: { journal } });
}
const STOPPED = ['stop stop-service', 'killall killall'];

const afterReset = () =>
  restoredUntil(...STOPPED, 'reset cluster-reset')
    .set({ seen: { ...DOWN, hasFence: true } })
    .set({ seen: { member: 'cp-1-new' } }, 'cp-1');

const afterStart = () =>
  restoredUntil(...STOPPED, 'reset cluster-reset', 'restart start-service')
    .set({ seen: { ...DOWN, hasFence: true } })
    .set({ seen: { member: 'cp-1-new' } }, 'cp-1')
    .set({ revision: 310 }, 'cp-3');

describe('a restore', () => {
  test("is refused if Rancher's agent would report from other nodes, and not on the nodes that it was on", () => {
    const takenOn = (nodes: string[]) =>
      new RecordedCluster().answer(openCopy, () => ({
        content: { ...CONTENT, hasRancherAgent: true, nodes },
        files: { ServerCA: AUTHORITY },
        problems: [],
        changesSince: [],
        lastWrite: 0,
      }));
    expect(refused(() => takenOn(['elsewhere']).plan('restore-snapshot', LATEST))).toEqual([
      'error rancher-agent null',
    ]);
    expect(errorsAmong(takenOn(['cp-1']).plan('restore-snapshot', LATEST).findings)).toEqual([]);
  });

  test('is planned with every step, its frozen choices and what it costs', () => {
    const plan = new RecordedCluster().plan('restore-snapshot', LATEST);
    expect(outline(plan)).toEqual([
      'stage cp-1',
      'approve',
      'stop cp-1,cp-2,cp-3',
      'killall cp-1,cp-2,cp-3',
      'reset cp-1',
      'restart cp-1',
      'wipe-db cp-2,cp-3',
      'rejoin cp-2',
      'rejoin cp-3',
      'verify',
      'agents worker-1',
    ]);
    expect(plan.operation).toMatchObject({
      snapshot: { ...SNAPSHOT, revision: 200 },
      token: { fingerprint: '0123456789ab' },
      revision: NOW * 100,
      changes: true,
    });
    expect(plan.findings).toEqual([]);
    expect(plan.costs).toEqual([
      expect.stringMatching(/^The snapshot is 2h.* old/),
      expect.stringMatching(/^Volumes, and anything outside/),
      expect.stringMatching(/stops on cp-1, cp-2, cp-3/),
      expect.stringMatching(/workloads on cp-1, cp-2, cp-3 are killed/),
    ]);
    expect(JSON.stringify(plan)).not.toContain('secret');
  });

  test('observes in rounds, and dials all its ports in one', () => {
    const prod = new RecordedCluster();
    prod.plan('restore-snapshot', LATEST);
    expect(prod.questions).toEqual([
      ['nodes'],
      Array(6).fill('port'),
      ['snapshot copies'],
      ['snapshot content'],
      ['operations'],
      ['pod authority'],
    ]);
  });

  test('is the same Plan for the same answers, and asks for the next round while one is missing', () => {
    const prod = new RecordedCluster();
    const plan = prod.plan('restore-snapshot', LATEST);
    const after = (count?: number) => decide(prod.planning('restore-snapshot', LATEST), prod.rounds.slice(0, count));
    expect(after()).toEqual({ result: plan });
    expect(after(2)).toMatchObject({ observe: [{ name: 'snapshot copies' }] });
  });

  test('looks for the snapshot on the seed first', () => {
    const prod = new RecordedCluster().answer(findCopies, ({ servers: [first] }) => ({
      copies: [{ ...SNAPSHOT, name: `on-${first?.node.name}` }],
      others: [],
      findings: [],
    }));
    expect(prod.plan('restore-snapshot', { ...LATEST, seed: 'cp-3' }).operation.snapshot?.name).toBe('on-cp-3');
  });

  test('is refused with every reason at once', () => {
    const prod = new RecordedCluster()
      .set({ seen: { claim: { operation: 'other', owner: 'bo', holder: 'bo at home', run: 'run' } } }, 'cp-1')
      .set({ config: 'cluster-cidr: 10.99.0.0/16', ...FULL_DISK }, 'cp-2')
      .set({ survey: { version: 'v1.30.1+rke2r1', clock: String(NOW / 1000 + 3600) } }, 'cp-3')
      .answer(asked.dialPort, ({ from }) => (from.name === 'cp-3' ? 'unreachable' : 'open'))
      .answer(asked.readPodAuthority, () => AUTHORITY);
    expect(refused(() => prod.plan('restore-snapshot', LATEST))).toEqual([
      'error cluster-claimed cp-1',
      'error settings-differ null',
      'error join-unreachable cp-3',
      'error snapshot-too-new cp-3',
      'error disk-space cp-2',
      'error clock-skew null',
      'error worker-in-cluster null',
    ]);
  });

  test("names the cluster's problems beside a snapshot that cannot be opened, and offers the others", () => {
    const prod = new RecordedCluster()
      .set({ isOff: true }, 'cp-3')
      .answer(findCopies, () => ({ copies: [SNAPSHOT], others: ['weekly'], findings: [] }))
      .answer(openCopy, () => {
        throw new Fault(error('snapshot-corrupt', 'it fails its checksum', 'Choose another.'));
      });
    expect(refusal(() => prod.plan('restore-snapshot', LATEST))).toMatchObject([
      { code: 'unreachable', node: 'cp-3' },
      { code: 'snapshot-corrupt', remedy: 'Choose another. Others: weekly.' },
    ]);
  });

  test('keeps a waived estimate on the record', () => {
    const plan = new RecordedCluster()
      .set(FULL_DISK, 'cp-2')
      .plan('restore-snapshot', { ...LATEST, accept: 'disk-space' });
    expect(brief(plan.findings)).toEqual(['warning disk-space cp-2']);
  });

  test('observes nothing for inputs that do not fit', () => {
    const prod = new RecordedCluster();
    expect(refusal(() => prod.plan('restore-snapshot', { seed: 'cp-9' }))).toMatchObject([
      { code: 'invalid-input' },
      { code: 'invalid-input' },
    ]);
    expect(prod.questions).toEqual([]);
  });

  test('goes on without an agent that is off, and says so', () => {
    const plan = new RecordedCluster().set({ isOff: true }, 'worker-1').plan('restore-snapshot', LATEST);
    expect(brief(plan.findings)).toEqual(['warning left-out worker-1']);
    expect(batchOf(plan, 'agents')?.skip).toBe('there are no agents');
  });
});

describe('a fenced server', () => {
  test('is in no step, and its peer port is watched', () => {
    const prod = new RecordedCluster().set({ isOff: true }, 'cp-1');
    const plan = prod.plan('restore-snapshot', { ...LATEST, fenced: 'cp-1' });
    expect(JSON.stringify(plan.batches)).not.toContain('cp-1');
    expect(seedOf(plan.operation).name).toBe('cp-2');
    expect(plan.operation.fenced).toEqual([{ name: 'cp-1', peerEndpoints: [{ host: '192.0.2.11', port: 2380 }] }]);
  });

  test('refuses the run if it answers, or is to be the seed', () => {
    const plan = (inputs: object) => () => new RecordedCluster().plan('restore-snapshot', { ...LATEST, ...inputs });
    expect(refused(plan({ fenced: 'cp-3' }))).toEqual(['error fenced-answers cp-3']);
    expect(refused(plan({ fenced: 'cp-3', seed: 'cp-3' }))).toContain('error no-seed null');
  });

  test('is among the costs once the fenced ones are a majority', () => {
    const costs = (...off: string[]) =>
      new RecordedCluster().set({ isOff: true }, ...off).plan('restore-snapshot', { ...LATEST, fenced: off }).costs;
    expect(costs('cp-2', 'cp-3').join()).toMatch(/cp-2 and cp-3 stay off. They are a majority/);
    expect(costs('cp-3').join()).not.toMatch(/majority/);
  });
});

describe('a quorum recovery', () => {
  test('has the server with the newest data as its seed', () => {
    const plan = withoutQuorum().plan('recover-quorum');
    expect(outline(plan).slice(3, 9)).toEqual([
      'reset cp-2',
      'save cp-2',
      'restore cp-2',
      'restart cp-2',
      'tidy cp-2',
      'wipe-db cp-1,cp-3',
    ]);
    expect(brief(plan.findings)).toEqual(['info seed-chosen null']);
    expect(plan.operation).toMatchObject({ snapshot: undefined, databaseBytes: 2 ** 20, revision: NOW * 100 });
    expect(plan.costs[0]).toMatch(/Writes that had not reached the seed are lost/);
  });

  test('takes a seed that is behind only with a waiver', () => {
    expect(refused(() => withoutQuorum().plan('recover-quorum', { seed: 'cp-1' }))).toEqual(['error seed-behind null']);
    const plan = withoutQuorum().plan('recover-quorum', { seed: 'cp-1', accept: 'seed-behind' });
    expect(seedOf(plan.operation).name).toBe('cp-1');
  });

  test('warns of a cluster that still has quorum', () => {
    expect(brief(new RecordedCluster().plan('recover-quorum').findings)).toContain('warning quorum-intact null');
  });
});

describe('an undo', () => {
  const STOP = ['approve', 'stop cp-1,cp-2,cp-3', 'killall cp-1,cp-2,cp-3', 'put-back cp-1,cp-2,cp-3'];

  test('puts the files back if the restored cluster has never served', () => {
    const plan = afterReset().plan('undo', {}, 'undo');
    expect(outline(plan)).toEqual([...STOP, 'start cp-1,cp-2,cp-3', 'verify', 'agents worker-1']);
    expect(plan.operation.undo).toMatchObject({
      operation: 'op',
      steps: ['reset', 'wipe-db'],
      members: { 'cp-1': member(1).name },
      rebuilds: false,
      harmless: false,
    });
    expect(plan.operation.revision).toBeUndefined();
    expect(batchOf(plan, 'verify')?.checks.map(({ condition }) => condition)).toContain('data: original');
  });

  test("rebuilds from the newest old database once it has, above the restore's revision", () => {
    const plan = afterStart().plan('undo', {}, 'undo');
    expect(outline(plan)).toEqual([
      ...STOP,
      'reset cp-3',
      'save cp-3',
      'restore cp-3',
      'restart cp-3',
      'tidy cp-3',
      'wipe-db cp-1,cp-2',
      'rejoin cp-1',
      'rejoin cp-2',
      'verify',
      'agents worker-1',
    ]);
    expect(plan.operation.undo?.rebuilds).toBe(true);
    expect(plan.operation.revision).toBeGreaterThan(NOW * 100);
  });

  test('only frees the cluster of an operation that stopped nothing', () => {
    const plan = restoredUntil('stage stage-snapshot').plan('undo', {}, 'undo');
    expect(outline(plan)).toEqual(['approve']);
    expect([plan.operation.undo?.harmless, plan.costs]).toEqual([true, []]);
  });

  test('is refused where a kept database is gone, and says how to free the cluster', () => {
    const prod = afterReset().answer(listKeptFiles, () => ({ noted: [], present: [], databases: [] }));
    expect(refusal(() => prod.plan('undo', {}, 'undo'))).toContainEqual(
      expect.objectContaining({ code: 'kept-missing', node: 'cp-1', remedy: expect.stringContaining('onlyFree=true') }),
    );
  });

  test('is refused where there is nothing to undo', () => {
    expect(refused(() => new RecordedCluster().plan('undo'))).toEqual(['error nothing-to-undo null']);
  });
});

describe('replacing a server', () => {
  test('changes that server alone, and is led by another', () => {
    const plan = new RecordedCluster().plan('replace-server', { server: 'cp-1' });
    expect(outline(plan)).toEqual([
      'approve',
      'quorum cp-2',
      'drain cp-1',
      'stand-down cp-1',
      'remove cp-2',
      'stop cp-1',
      'killall cp-1',
      'wipe-db cp-1',
      'tidy cp-2',
      'rejoin cp-1',
      'verify',
      'uncordon cp-1',
    ]);
    expect(plan.operation.live).toMatchObject({ absent: 0, leaving: { name: 'cp-1', forGood: false } });
    expect(batchOf(plan, 'tidy')?.planned).toEqual({ nodes: [], passwords: ['cp-1'], removals: false });
    expect(plan.costs).toContain(`Member ${member(1).name} (id1) is removed from etcd.`);
  });

  test('costs only what happens to that server', () => {
    const replaced = new RecordedCluster().plan('replace-server', { server: 'cp-3' }).costs;
    expect(replaced).toContain('RKE2 stops on cp-3. The Kubernetes API goes on serving on cp-1, cp-2.');
    expect(replaced).toContain('All workloads on cp-3 are killed, and restart afterwards.');
    const removed = new RecordedCluster().plan('remove-server', { server: 'cp-3' }).costs;
    expect(removed).toContain('All workloads on cp-3 are killed, and do not restart there.');
    const off = new RecordedCluster().set({ isOff: true }, 'cp-3');
    const { costs } = off.plan('remove-server', { server: 'cp-3', fenced: ['cp-3'] });
    expect(costs.filter((cost) => /stops on|killed|evicted/.test(cost))).toEqual([]);
  });

  test('is refused without quorum, or if the members that stay differ', () => {
    const replace = (prod: RecordedCluster) => refused(() => prod.plan('replace-server', { server: 'cp-3' }));
    const differing = new RecordedCluster().answer(asked.readHashes, ({ members }) =>
      Object.fromEntries(members.map(({ node: { name } }) => [name, { hash: name, revision: 300, compacted: 0 }])),
    );
    expect(replace(withoutQuorum())).toEqual(['error quorum-lost null']);
    expect(replace(differing)).toEqual(['error data-differs null']);
  });
});

test('a runbook that stands alone is planned with nothing observed, even for a cluster that is off', () => {
  const prod = new RecordedCluster().set({ isOff: true });
  const plan = prod.plan('doctor');
  expect(prod.questions).toEqual([]);
  expect(outline(plan)).toEqual(['diagnose']);
  expect(plan.operation).toMatchObject({ changes: false, nodes: [], cluster: { nodes: prod.cluster.nodes } });
  expect([prod.recheck(plan), prod.questions]).toEqual([{}, []]);
});

const PLANNED: [string, () => RecordedCluster, string, Record<string, unknown>][] = [
  ['a restore', () => new RecordedCluster(), 'restore-snapshot', LATEST],
  ['a quorum recovery', withoutQuorum, 'recover-quorum', {}],
  ['an undo that puts files back', afterReset, 'undo', {}],
  ['an undo that rebuilds', afterStart, 'undo', {}],
  ['an undo that only frees', () => restoredUntil('stage stage-snapshot'), 'undo', {}],
  ['a replacement', () => new RecordedCluster(), 'replace-server', { server: 'cp-1' }],
  ['a removal', () => new RecordedCluster(), 'remove-server', { server: 'cp-3' }],
  ['a defragmentation', () => new RecordedCluster(), 'reclaim-space', {}],
  [
    'a restore without a fenced server',
    () => new RecordedCluster().set({ isOff: true }, 'cp-1'),
    'restore-snapshot',
    { ...LATEST, fenced: 'cp-1' },
  ],
];

test.each(PLANNED)('the Plan of %s comes back from a host with all its batches', (_, start, runbook, inputs) => {
  const plan = start().plan(runbook, inputs, 'second');
  const from = { node: 'cp-2', file: 'plan.json', operation: 'second' };
  expect(parsePlan(JSON.stringify(plan), from).batches).toEqual(plan.batches);
});

describe('after an approval', () => {
  /** Plans, lets the cluster change, and gives the check that follows the approval. */
  function later(prod: RecordedCluster, runbook: string, inputs: object, change: (prod: RecordedCluster) => unknown) {
    const plan = prod.plan(runbook, { ...inputs }, 'second');
    change(prod);
    return { plan, recheck: () => prod.recheck(plan) };
  }
  const restore = (change: (prod: RecordedCluster) => unknown) =>
    later(new RecordedCluster(), 'restore-snapshot', LATEST, change);

  test.each(PLANNED)('%s goes on if nothing has changed', (_, start, runbook, inputs) => {
    const { plan, recheck } = later(start(), runbook, inputs, () => undefined);
    expect(recheck()).toEqual(plan.fingerprints);
  });

  test('the snapshot is not read again', () => {
    const prod = new RecordedCluster();
    prod.recheck(prod.plan('restore-snapshot', LATEST));
    expect([...new Set(prod.questions.flat())]).toEqual(['nodes', 'port', 'pod authority']);
  });

  test.each([
    [['configuration'], { config: 'etcd-snapshot-retention: 9' }],
    [['membership', 'quorum'], { seen: DOWN }],
  ])('the fingerprints show a change of %j', (expected, state) => {
    const { plan, recheck } = restore((prod) => prod.set(state));
    const changed = Object.entries(recheck()).filter(([name, value]) => plan.fingerprints[name] !== value);
    expect(changed.map(([name]) => name)).toEqual(expected);
  });

  test('a quorum recovery is refused once its seed has been overtaken', () => {
    const { recheck } = later(withoutQuorum(), 'recover-quorum', {}, (prod) => prod.set({ revision: 320 }, 'cp-3'));
    expect(refusal(recheck)).toContainEqual(
      expect.objectContaining({ code: 'plan-outdated', message: 'cp-3 now has newer data than the seed cp-2' }),
    );
  });

  test('a live change keeps its seed, though another member now leads', () => {
    const prod = new RecordedCluster(5);
    const plan = prod.plan('replace-server', { server: 'cp-5' });
    for (const n of [1, 2, 3, 4, 5]) {
      const { etcd } = server(n, { members: [1, 2, 3, 4, 5].map(member), leader: 'id2', marker: null });
      prod.set({ seen: { etcd } }, `cp-${n}`);
    }
    expect(seedOf(prod.plan('replace-server', { server: 'cp-5' }).operation).name).toBe('cp-2');
    expect([seedOf(plan.operation).name, prod.recheck(plan)]).toEqual(['cp-1', plan.fingerprints]);
  });

  test.each([
    ['a data directory has moved', { dataDir: '/elsewhere' }, 'error layout-changed cp-2'],
    ['a disk has filled', FULL_DISK, 'error disk-space cp-2'],
    ['a server is silent', { isOff: true }, 'error unreachable cp-2'],
    ['etcd has reached the planned revision', { seen: server(2, { revision: NOW * 100 }) }, 'error plan-outdated null'],
  ])('a restore is refused once %s', (_, state, expected) => {
    expect(refused(restore((prod) => prod.set(state, 'cp-2')).recheck)).toContain(expected);
  });

  test('an undo is refused once the restored cluster has been started', () => {
    const journal = journalOf([...STOPPED, 'reset cluster-reset', 'restart start-service'].map((step) => `op ${step}`));
    const { recheck } = later(afterReset(), 'undo', {}, (prod) => prod.set({ seen: { journal } }, 'cp-1'));
    expect(refused(recheck)).toEqual(['error plan-outdated null']);
  });

  test('an operation that has already stopped a service goes on, whatever has changed', () => {
    const { plan, recheck } = restore((prod) =>
      prod
        .set({ seen: { ...DOWN, journal: journalOf(['second stop stop-service']) } })
        .set({ dataDir: '/elsewhere', ...FULL_DISK }, 'cp-2'),
    );
    expect(recheck()).toEqual(plan.fingerprints);
  });
});
