import { describe, expect, test } from 'vitest';
import { findAbsent } from '../../core/actions/rebuild/survey.js';
import { openCopy } from '../../core/actions/stage-snapshot/proof.js';
import { findingsOf, Fault } from '../../core/finding.js';
import { plan as planSchema } from '../../core/plan/schema.js';
import { dialPort, readHostFile } from '../../core/preflight/observables.js';
import { listOwnObjects } from '../../core/rebuild/new-servers.js';
import { ownership } from '../../core/snapshots/ownership.js';
import { member, server } from './support/nodes.js';
import { oldServer } from './support/old-servers.js';
import { AUTHORITY, CONTENT, outline, RecordedCluster } from './support/planning.js';

/** Three blank servers and an agent, with a snapshot of these Nodes. Nothing answers at the old addresses. */
function rebuild(
  storedNodes = [oldServer(1, '--tls-san api.test')],
  { authority = 'the old authority', ...content } = {},
) {
  return new RecordedCluster()
    .set({ isBlank: true })
    .answer(openCopy, () => ({
      content: { ...CONTENT, storedNodes, ...content },
      token: { fingerprint: '0123456789ab', location: 'prod.token' },
      files: { ServerCA: authority },
      ...{ problems: [], changesSince: ['9 Pods are lost.'], lastWrite: 0 },
    }))
    .answer(dialPort, ({ to }) => (to.host.startsWith('203.') ? 'unreachable' : 'refused'))
    .answer(findAbsent, () => [])
    .answer(listOwnObjects, () => []);
}

const INPUTS = { snapshot: 'latest' };

function refusalOf(work: () => unknown) {
  try {
    work();
    return [];
  } catch (thrown) {
    return findingsOf(thrown).filter(({ severity }) => severity === 'error');
  }
}
const codesOf = (cluster: RecordedCluster, inputs = {}) => [
  ...new Set(refusalOf(() => cluster.plan('rebuild', { ...INPUTS, ...inputs })).map(({ code }) => code)),
];

test('a plan for blank machines deletes the old Nodes, and says what a person has to do', () => {
  const agent = { ...oldServer(7, ''), name: 'worker-7', isServer: false, isEtcd: false };
  const volumes = [
    { name: 'near', claim: 'shop/data', nodes: ['old-2'], hostPath: '', driver: '' },
    { name: 'far', claim: '', nodes: ['worker-7'], hostPath: '/data', driver: '' },
  ];
  const entries = new Map(
    ['rke2-canal', 'rke2-coredns-config', 'kube-vip'].map((name) => [
      `/registry/k3s.cattle.io/addons/kube-system/${name}`,
      {},
    ]),
  );
  const old = [
    oldServer(1, '--tls-san api.test --etcd-s3 --etcd-s3-bucket b --etcd-s3-access-key ********'),
    { ...oldServer(2, ''), isEtcd: false },
    agent,
  ];
  const cluster = rebuild(old, { volumes, entries } as never);

  const plan = cluster.plan('rebuild', INPUTS);

  expect(outline(plan)).toEqual(expect.arrayContaining(['settings cp-3', 'agents worker-1', 'backup']));
  expect(plan.batches.find(({ step }) => step === 'tidy')!.planned).toMatchObject({ nodes: ['old-1', 'old-2'] });
  expect(plan.costs.join()).not.toContain('Pods are lost');
  expect(plan.findings.map(({ code }) => code)).not.toContain('unit-disabled');
  const toDo = plan.findings.filter(({ code }) => code === 'left-to-do');
  expect(toDo.flatMap(({ evidence }) => evidence)).toEqual([
    'worker-7 203.0.113.7',
    'their own manifests: kube-vip and rke2-coredns-config',
    'near (claim shop/data) was on old-2',
  ]);
  expect(toDo.map(({ message }) => message).join()).toMatch(/api\.test.*the bucket's keys/);
  expect(planSchema.safeParse(JSON.parse(JSON.stringify(plan))).error).toBeUndefined();
  expect(cluster.recheck(plan)).toEqual(plan.fingerprints);
});

test('the checks of a restore apply to the recovered settings', () => {
  expect(codesOf(rebuild([oldServer(1, '--profile cis')]))).toEqual(['host-unprepared']);
  const big = { liveBytes: 3 * 2 ** 30 } as never;
  expect(codesOf(rebuild(undefined, big))).toEqual(['snapshot-over-quota']);
  expect(codesOf(rebuild([oldServer(1, '--etcd-arg quota-backend-bytes=8589934592')], big))).toEqual([]);
});

describe('an old server', () => {
  const answering = (cluster: RecordedCluster, from: string, result = 'open') =>
    cluster.answer(
      dialPort,
      (dial) =>
        (!dial.to.host.startsWith('203.')
          ? 'refused'
          : dial.from.name.startsWith(from)
            ? result
            : 'unreachable') as never,
    );

  test.each(['cp-2', 'worker-1'])('that answers %s refuses the run', (from) =>
    expect(codesOf(answering(rebuild(), from))).toEqual(['old-server-answers']),
  );

  test('that nobody could try is not taken to be off', () =>
    expect(codesOf(answering(rebuild(), '', 'unknown'))).toEqual(['old-server-answers']));

  test('that comes back during the approval refuses it then', () => {
    const cluster = rebuild();
    const plan = cluster.plan('rebuild', INPUTS);
    expect(refusalOf(() => answering(cluster, 'cp-1').recheck(plan))).toMatchObject([{ code: 'old-server-answers' }]);
  });

  test('whose address a new server has now is no reason to refuse', () => {
    const { host } = new RecordedCluster().cluster.nodes[1]!;
    expect(codesOf(rebuild([{ ...oldServer(1, ''), addresses: [host] }]).answer(dialPort, () => 'open'))).toEqual([]);
  });
});

test('servers with a cluster on them are taken only if it is shown to be empty, and another one', () => {
  const running = (...args: Parameters<typeof rebuild>) => rebuild(...args).set({ isBlank: false });
  const used = running().answer(listOwnObjects, () => [{ kind: 'Namespace', namespace: '', name: 'shop' }]);
  const unread = running().answer(listOwnObjects, () => {
    throw Fault.of('no-live-data', 'nothing could be read', '');
  });
  expect(codesOf(running())).toEqual([]);
  expect(refusalOf(() => used.plan('rebuild', INPUTS))).toMatchObject([
    { code: 'not-empty', evidence: ['1 Namespace: shop'] },
  ]);
  expect(codesOf(used, { accept: 'not-empty' })).toEqual([]);
  expect(codesOf(unread)).toEqual(['not-empty']);
  expect(codesOf(running(undefined, { authority: AUTHORITY }))).toEqual(['not-empty']);
});

test.each([
  ['v1.31.4+k3s1', 'wrong-distribution', 'INSTALL_K3S_VERSION=v1.31.4+k3s1'],
  ['v1.29.9+rke2r1', 'release-too-new', 'INSTALL_RKE2_VERSION=v1.29.9+rke2r1'],
  ['v1.32.1+rke2r1', 'snapshot-too-new', 'INSTALL_RKE2_VERSION=v1.32.1+rke2r1'],
])('a snapshot of %s is refused with %s, and the line that installs it', (version, code, line) => {
  const cluster = rebuild([{ ...oldServer(1, ''), version }], { kubernetesVersions: [version] } as never);
  expect(refusalOf(() => cluster.plan('rebuild', INPUTS))).toMatchObject(
    Array(3).fill({ code, remedy: expect.stringContaining(line) }),
  );
});

test('settings that cannot be known, and a misspelt leaveOut, are refused', () => {
  expect(codesOf(rebuild([{ ...oldServer(1, ''), configuration: undefined }]))).toEqual(['settings-unknown']);
  expect(refusalOf(() => rebuild().plan('rebuild', { ...INPUTS, leaveOut: 'tls-sna' }))).toMatchObject([
    { code: 'invalid-input', remedy: 'Did you mean "tls-san"?' },
  ]);
});

test("a server that was off during a rebuild joins with the seed's recovered settings, which stay out of the plan", () => {
  const text =
    'cluster-cidr: "10.52.0.0/16"\ndebug: "true"\nagent-token: "hunter2"\nresolv-conf: "/etc/dns"\n' +
    'etcd-s3-proxy: "http://ops:hunter2@proxy.test"\nkube-apiserver-extra-env+: ["API_TOKEN=hunter2"]\n';
  const members = [member(1), member(2)];
  const cluster = new RecordedCluster()
    .set({ files: { '/etc/rancher/rke2/config.yaml.d/requorum-recovered.yaml': text } }, 'cp-1', 'cp-2')
    .set({ seen: { etcd: server(1, { members, marker: null }).etcd } }, 'cp-1')
    .set({ seen: { etcd: server(2, { members, marker: null }).etcd } }, 'cp-2')
    .set({ isBlank: true, config: 'debug: false\n' }, 'cp-3')
    .answer(readHostFile, ({ path }) => (path.endsWith('recovered.yaml') ? text : undefined))
    .answer(findAbsent, () => []);

  const plan = cluster.plan('add-server', { server: 'cp-3' });

  expect(outline(plan)).toContain('settings cp-3');
  expect(plan.findings.find(({ code }) => code === 'settings-recovered')!.evidence).toEqual([
    'cluster-cidr: 10.52.0.0/16',
    'resolv-conf: /etc/dns',
  ]);
  expect(JSON.stringify(plan)).not.toContain('hunter2');
  expect(cluster.recheck(plan)).toEqual(plan.fingerprints);
  cluster.answer(findAbsent, ({ paths }) => paths);
  expect(refusalOf(() => cluster.plan('add-server', { server: 'cp-3' }))).toMatchObject([
    { code: 'setting-lacks', node: 'cp-3' },
  ]);
});

test("latest is the token's cluster's, and is refused where that is none or several", () => {
  const copy = (cluster: string, token: string, hour: number) => ({
    ...{ name: `etcd-snapshot-${cluster}-176760${hour}000`, size: 32, createdAt: `2026-01-05T0${hour}:00:00.000Z` },
    ...{ place: { kind: 's3', bucket: 'b', key: `${cluster}-${hour}` } as const, origin: { cluster, tokens: [token] } },
  });
  const under = (token: string, ...copies) =>
    ownership(copies, { servers: [], tokens: [token], fileToken: token, nodes: [], byToken: true });
  const [old, empty] = [copy('old', 'a', 1), copy('empty', 'b', 2)];
  expect(under('a', old, empty)).toMatchObject({ own: [old], refusal: undefined });
  expect(under('c', old, empty).refusal?.code).toBe('token-mismatch');
  expect(under('a', old, copy('twin', 'a', 3)).refusal).toMatchObject({
    code: 'snapshot-ambiguous',
    evidence: { length: 2 },
  });
});
