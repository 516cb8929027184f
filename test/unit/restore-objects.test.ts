import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { lastToUndo } from '../../core/actions/objects/not-for-undo.js';
import { effectsOf } from '../../core/actions/index.js';
import { describeObjects, fits, listOf, objectFields, toGroups } from '../../core/object-list.js';
import { printOf } from '../../core/objects/restore/compare.js';
import { costsOf, emptyVolumes } from '../../core/objects/restore/costs.js';
import { decide, reasonOf, toListed } from '../../core/objects/restore/decide.js';
import { foretells, refusalOf, trialsOf } from '../../core/objects/restore/dry-run.js';
import { moveFor, outcomesOf, verified, whyHeldBack } from '../../core/objects/restore/ledger.js';
import { markOf } from '../../core/objects/restore/marks.js';
import { withNeeds } from '../../core/objects/restore/needs.js';
import { wordsOf } from '../../core/objects/restore/refusals.js';
import { idOf, refOf, versionedType } from '../../core/objects/restore/resource.js';
import { withoutRefused } from '../../core/objects/restore/services.js';
import { decideUndo } from '../../core/objects/restore/undo.js';

const VERSIONS = {
  ...{ Deployment: 'apps/v1', ReplicaSet: 'apps/v1', StatefulSet: 'apps/v1', ControllerRevision: 'apps/v1' },
  ...{ Job: 'batch/v1', CronJob: 'batch/v1', EndpointSlice: 'discovery.k8s.io/v1', Database: 'example.com/v1' },
  ...{ CustomResourceDefinition: 'apiextensions.k8s.io/v1', HelmChart: 'helm.cattle.io/v1' },
  ...{ Certificate: 'cert-manager.io/v1', CertificateRequest: 'cert-manager.io/v1' },
  ...{ Order: 'acme.cert-manager.io/v1', Challenge: 'acme.cert-manager.io/v1' },
  ...{ NetworkPolicy: 'networking.k8s.io/v1', ValidatingWebhookConfiguration: 'admissionregistration.k8s.io/v1' },
};
const OF_CLUSTER = ['Namespace', 'PersistentVolume', 'CustomResourceDefinition', 'ValidatingWebhookConfiguration'];

/** From KIND/NAME. */
function make(label: string, { metadata = {}, ...more } = {}) {
  const [kind, name] = label.split('/');
  const namespace = OF_CLUSTER.includes(kind) ? undefined : 'shop';
  return { apiVersion: VERSIONS[kind] ?? 'v1', kind, ...more, metadata: { name, namespace, uid: label, ...metadata } };
}
const edited = (one, { metadata = {}, spec = {}, ...more }) => ({
  ...{ ...one, ...more },
  ...{ metadata: { ...one.metadata, ...metadata }, spec: one.spec && { ...one.spec, ...spec } },
});
const ownedBy = (label: string, metadata = {}) => {
  const { apiVersion, kind, metadata: own } = make(label);
  return {
    metadata: { ...metadata, ownerReferences: [{ apiVersion, kind, name: own.name, uid: label, controller: true }] },
  };
};
const labelOf = ({ kind, metadata }) => `${kind}/${metadata.name}`;
const DYING = { metadata: { deletionTimestamp: '2026-03-01T10:00:00Z' } };

function plan(chosen, { others = [], live = [], existing = 'keep', approved = [], unserved = [] } = {}) {
  const candidates = withNeeds(chosen, others);
  const cluster = {
    objects: new Map(live.map((one) => [idOf(one), one])),
    services: live.filter(({ kind }) => kind === 'Service'),
    revisions: live.filter(({ kind }) => kind === 'Secret'),
    served: new Set(
      candidates.filter(({ object }) => !unserved.includes(object.kind)).map(({ object }) => versionedType(object)),
    ),
  };
  const decisions = decide(candidates, cluster, existing, approved);
  const by = (pick) => Object.fromEntries(decisions.map((one) => [labelOf(one.stored), pick(one)]));
  return {
    ...{ decisions, of: by((one) => one), outcomes: by((one) => one.outcome), reasons: by(reasonOf) },
    // As it is sent.
    bodies: by((one) => JSON.parse(JSON.stringify(one.body))),
    costs: [...emptyVolumes(decisions, cluster), ...costsOf(decisions)],
  };
}

/** Each is in an earlier level than the next, whichever way round the snapshot has them. */
function expectOrder(objects) {
  const { of } = plan(objects.toReversed());
  const levels = objects.map((one) => of[labelOf(one)].level);
  expect(levels).toEqual([...new Set(levels)].sort((a, b) => a - b));
}

const namespace = make('Namespace/shop');
const definition = make('CustomResourceDefinition/databases.example.com', {
  spec: { group: 'example.com', names: { kind: 'Database' } },
});
const claim = make('PersistentVolumeClaim/data-db-0', {
  metadata: { annotations: { 'pv.kubernetes.io/bind-completed': 'yes', 'volume.kubernetes.io/selected-node': 'gone' } },
  spec: { volumeName: 'disk' },
});
const volume = (policy: string, phase = 'Bound', name = 'data-db-0') =>
  make('PersistentVolume/disk', {
    spec: { persistentVolumeReclaimPolicy: policy, claimRef: { namespace: 'shop', name, uid: claim.metadata.uid } },
    status: { phase },
  });
const statefulSet = make('StatefulSet/db', { spec: { volumeClaimTemplates: [{ metadata: { name: 'data' } }] } });
const service = (name: string, clusterIP: string, nodePort?: number) =>
  make(`Service/${name}`, { spec: { clusterIP, clusterIPs: [clusterIP], ports: [{ port: 80, nodePort }] } });

function revision(version: number, status: string, metadata = {}) {
  const release = `{"name":"web","info":{"deleted":"2026-03-01T10:00:00Z","description":"Deletion \\"now\\"","status":"${status}"},"config":{"n":9007199254740993,"status":"uninstalling"}}`;
  return make(`Secret/sh.helm.release.v1.web.v${version}`, {
    metadata: { labels: { status, version: String(version) }, ...metadata },
    data: { release: btoa(gzipSync(release).toString('base64')) },
  });
}
const HELMS = {
  metadata: { annotations: { 'meta.helm.sh/release-name': 'web', 'meta.helm.sh/release-namespace': 'shop' } },
};

describe('what is brought', () => {
  test('the Namespace, the definition and the volume come along, and nothing else does', () => {
    const others = [namespace, definition, volume('Retain'), make('Namespace/other'), make('Secret/unrelated')];
    expect(Object.keys(plan([make('Database/orders'), claim], { others }).outcomes).sort()).toEqual([
      ...['CustomResourceDefinition/databases.example.com', 'Database/orders', 'Namespace/shop'],
      ...['PersistentVolume/disk', 'PersistentVolumeClaim/data-db-0'],
    ]);
  });

  test("only what Kubernetes' own controllers make again is left out", () => {
    const slices = (by: string) => ({ metadata: { labels: { 'endpointslice.kubernetes.io/managed-by': by } } });
    const leftOut = [
      make('Pod/web-1', ownedBy('ReplicaSet/web')),
      make('ReplicaSet/web', ownedBy('Deployment/web')),
      make('ControllerRevision/db-1', ownedBy('StatefulSet/db')),
      make('Job/report-1', ownedBy('CronJob/report')),
      make('PersistentVolumeClaim/web-1-scratch', ownedBy('Pod/web-1')),
      make('EndpointSlice/web-1', slices('endpointslice-controller.k8s.io')),
      ...['Endpoints/web', 'ConfigMap/kube-root-ca.crt', 'Event/web.1'].map((label) => make(label)),
    ];
    const brought = [
      make('Service/web', { spec: { selector: { app: 'web' } } }),
      ...['Pod', 'ReplicaSet', 'StatefulSet', 'Job'].map((kind) => make(`${kind}/orders`, ownedBy('Database/orders'))),
      make('EndpointSlice/outside', slices('staff')),
      ...['Service/outside', 'Endpoints/outside', 'Pod/bare', 'Database/orders'].map((label) => make(label)),
    ];
    const { outcomes } = plan([...leftOut, ...brought]);
    expect(leftOut.map(labelOf).filter((one) => outcomes[one] !== 'skipped')).toEqual([]);
    expect(brought.map(labelOf).filter((one) => outcomes[one] !== 'created')).toEqual([]);
  });

  test('each comes after what it needs', () =>
    expectOrder([
      ...[namespace, make('NetworkPolicy/deny'), volume('Retain'), claim, statefulSet],
      make('ValidatingWebhookConfiguration/guard'),
    ]));

  test("a body has every value, and nothing of the object's former life", () => {
    const metadata = { labels: { a: '' }, finalizers: ['example.com/x', 'foregroundDeletion'], resourceVersion: '7' };
    const { bodies } = plan([make('Deployment/web', { metadata, spec: { replicas: 0 }, status: { replicas: 3 } })]);
    expect(bodies['Deployment/web']).toEqual({
      ...{ apiVersion: 'apps/v1', kind: 'Deployment', spec: { replicas: 0 } },
      metadata: { name: 'web', namespace: 'shop', labels: { a: '' }, finalizers: ['example.com/x'] },
    });
  });

  test('an owner that exists or comes back stays, and one that is gone is dropped and named', () => {
    const children = ['a', 'b', 'c'].map((name) => make(`Secret/${name}`, ownedBy(`Database/${name}`)));
    const live = [make('Database/b', { metadata: { uid: 'new' } })];
    const { of, reasons } = plan([...children, make('Database/a')], { live });
    expect(children.map((one) => of[labelOf(one)].owners.length)).toEqual([1, 1, 0]);
    expect(reasons['Secret/c']).toContain('loses its owner, Database c');
  });

  test('what is about to go with its namespace or its owner is waited for, and then created', () => {
    const [map, child] = [make('ConfigMap/a'), make('Secret/a', ownedBy('Database/a'))];
    const inNamespace = plan([namespace, map], { live: [edited(namespace, DYING), map] });
    const ofOwner = plan([child, make('Database/a')], { live: [child] });
    for (const one of [inNamespace.of['ConfigMap/a'], ofOwner.of['Secret/a']])
      expect([one.outcome, !!one.going]).toEqual(['created', true]);
  });

  test('a kind that is not served fails, unless its definition comes back', () => {
    const outcomeWith = (live) =>
      plan([make('Database/a')], { others: [definition], live, unserved: ['Database'] }).outcomes['Database/a'];
    expect([outcomeWith([]), outcomeWith([definition])]).toEqual(['created', 'failed']);
  });

  test.each([
    [
      { annotations: { 'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment:shop/web' } },
      'Argo CD (application shop)',
    ],
    [
      { labels: { 'app.kubernetes.io/instance': 'a' }, managedFields: [{ manager: 'argocd-controller' }] },
      'Argo CD (application a)',
    ],
    [{ labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps' } }, 'Flux (apps)'],
    [{ annotations: { 'objectset.rio.cattle.io/id': 'default-shop' } }, 'Fleet (default-shop)'],
    [{ labels: { 'app.kubernetes.io/instance': 'a' } }, undefined],
    [{ annotations: { 'objectset.rio.cattle.io/id': 'a', 'objectset.rio.cattle.io/owner-gvk': 'Addon' } }, undefined],
  ])('the plan says who may prune %j again', (metadata, tool) => {
    const expected = `${tool} may prune or revert these again, unless its source has them: Deployment shop/web.`;
    expect(plan([make('Deployment/web', { metadata })]).costs).toEqual(tool ? [expected] : []);
  });
});

describe('Services', () => {
  test('one keeps what is free, gives up the rest, and then comes after the others', () => {
    const live = [service('squatter', '10.43.0.2', 30001)];
    const stored = [service('a', '10.43.0.1', 30001), service('b', '10.43.0.2', 30002), service('c', '10.43.0.3')];
    const { bodies, reasons, of } = plan([...stored, service('headless', 'None')], { live });
    expect(['a', 'b', 'headless'].map((name) => bodies[`Service/${name}`].spec)).toEqual([
      { clusterIP: '10.43.0.1', clusterIPs: ['10.43.0.1'], ports: [{ port: 80 }] },
      { ports: [{ port: 80, nodePort: 30002 }] },
      { clusterIP: 'None', clusterIPs: ['None'], ports: [{ port: 80 }] },
    ]);
    expect(reasons['Service/b']).toContain('its address 10.43.0.2 is not free');
    expect(of['Service/b'].level).toBeGreaterThan(of['Service/c'].level);
  });

  test("the server's refusal of an address makes it give up only that", () => {
    const message =
      'spec.clusterIPs: Invalid value: ["10.43.0.1"]: failed to allocate IP 10.43.0.1: not in the valid range';
    const own = service('a', '10.43.0.1', 30001);
    expect(withoutRefused(own, message).body.spec).toMatchObject({
      clusterIP: undefined,
      ports: [{ nodePort: 30001 }],
    });
    expect(withoutRefused(own, 'denied: 10.43.0.1 is ugly').notes).toEqual([]);
  });
});

describe('volumes', () => {
  const CLAIM = labelOf(claim);
  test.each([
    ['retained and released', 'Retain', [volume('Retain', 'Released')], 'replaced', true],
    ['retained, and its object deleted', 'Retain', [], 'created', true],
    ['set to Retain after the snapshot', 'Delete', [volume('Retain', 'Released')], 'replaced', true],
    ['deleted with its claim', 'Delete', [], 'skipped', false],
    ['about to be deleted', 'Delete', [volume('Delete'), edited(claim, DYING)], 'skipped', false],
    ["another claim's now", 'Retain', [volume('Retain', 'Bound', 'other')], 'skipped', false],
  ])('a volume that is %s', (_, policy, live, outcome, isBound) => {
    const { outcomes, bodies, costs } = plan([claim], { others: [volume(policy)], live });
    expect([outcomes['PersistentVolume/disk'], bodies[CLAIM].spec.volumeName]).toEqual([
      outcome,
      isBound ? 'disk' : undefined,
    ]);
    expect(bodies[CLAIM].metadata.annotations?.['pv.kubernetes.io/bind-completed']).toBeUndefined();
    if (isBound) expect(bodies['PersistentVolume/disk'].spec.claimRef).not.toHaveProperty('uid');
    const empty = 'A snapshot has no volume data. These claims come back empty: PersistentVolumeClaim shop/data-db-0.';
    expect(costs).toEqual(isBound ? [] : [empty]);
  });

  test('a StatefulSet without its claims is said to make empty ones', () => {
    expect(plan([statefulSet]).costs).toEqual([expect.stringMatching(/make empty ones: .* shop\/data-db-0\.$/)]);
    expect(plan([statefulSet], { live: [claim] }).costs).toEqual([]);
  });

  test('replace never gives a volume a policy that deletes its data', () => {
    const live = [edited(volume('Retain', 'Released'), { metadata: { labels: { new: 'label' } } })];
    const { of } = plan([volume('Delete')], { live, existing: 'replace' });
    expect(of['PersistentVolume/disk']).toMatchObject({
      outcome: 'replaced',
      body: { spec: { persistentVolumeReclaimPolicy: 'Retain' } },
    });
  });

  test.each([
    ['lost', 'Delete', [volume('Delete', 'Released')], [], 'failed'],
    ['saved', 'Delete', [volume('Delete'), edited(claim, DYING)], [volume('Retain', 'Released')], 'failed'],
    ['going as planned', 'Delete', [volume('Delete'), edited(claim, DYING)], [volume('Delete', 'Released')], 'create'],
  ])('a claim whose volume is %s after the approval', (_, policy, then, live, expected) => {
    const others = [volume(policy)];
    const approved = toListed(plan([claim], { others, live: then }).of[CLAIM]);
    const move = moveFor(plan([claim], { others, live, approved: [approved] }).of[CLAIM], approved, undefined);
    expect(move.outcome ?? move).toBe(expected);
  });
});

// The cases with a name in brackets have gone wrong for users of that tool.
describe('what has gone wrong elsewhere', () => {
  test('an object that is replaced is tried first, and keeps its uid [Velero]', () => {
    const live = [make('ConfigMap/a', { metadata: { uid: 'now', resourceVersion: '9' }, data: { a: 'new' } })];
    const [trial] = trialsOf(
      plan([make('ConfigMap/a', { data: { a: 'old' } })], { live, existing: 'replace' }).decisions,
    );
    expect(trial.body).toMatchObject({ metadata: { uid: 'now', resourceVersion: '9' }, data: { a: 'old' } });
    expect(foretells(trial, refusalOf(422, '', 'field is immutable'))).toBe(true);
  });

  test("a custom resource is held against today's schema, even without its namespace [Rancher's backup operator]", () => {
    const { decisions } = plan([make('Database/a')], { others: [namespace, definition], live: [definition] });
    const trial = trialsOf(decisions).at(-1)!;
    expect(trial.body.metadata.namespace).toBe('default');
    const message = 'strict decoding error: unknown field "spec.a", unknown field "spec.b"';
    expect(refusalOf(400, message, '').unknownFields).toEqual(['spec.a', 'spec.b']);
    const answers = [refusalOf(422, '', 'spec.size: Required value'), refusalOf(403, '', 'exceeded quota')];
    expect(answers.map((one) => foretells(trial, one))).toEqual([true, false]);
  });

  test('a Pod comes without its ephemeral containers and its node [Bridge to Kubernetes]', () => {
    const spec = { containers: [{ name: 'a' }], ephemeralContainers: [{ name: 'debug' }], nodeName: 'n', priority: 0 };
    const managedFields = [{ manager: 'kubectl', fieldsV1: { 'f:spec': { 'f:nodeName': {} } } }];
    const { bodies, reasons } = plan([
      make('Pod/a', { spec }),
      make('Pod/pinned', { spec, metadata: { managedFields } }),
    ]);
    expect([bodies['Pod/a'].spec, bodies['Pod/pinned'].spec.nodeName]).toEqual([{ containers: [{ name: 'a' }] }, 'n']);
    expect(reasons['Pod/a']).toContain('its ephemeral containers are left out');
  });

  test("a custom resource has its status, and comes after its children and before its operator [MariaDB's operator]", () => {
    const database = make('Database/orders', { status: { initialised: true } });
    const children = ['Secret/login', 'StatefulSet/orders'].map((label) => make(label, ownedBy('Database/orders')));
    expectOrder([definition, ...children, database, make('Deployment/operator')]);
    const { bodies, of } = plan([database, ...children]);
    expect(bodies['Database/orders'].status).toEqual({ initialised: true });
    const ledger = new Map([
      [idOf(children[0]), { ref: refOf(children[0]), level: 0, outcome: 'failed' as const, reason: '' }],
    ]);
    expect(whyHeldBack(of['Database/orders'], ledger)).toBe('it waits for Secret shop/login, which failed');
  });

  test("a release comes back as deployed, before its HelmChart [K3s's Helm controller]", () => {
    const chart = make('HelmChart/web', { metadata: { namespace: 'kube-system' }, spec: { targetNamespace: 'shop' } });
    const others = [revision(1, 'superseded'), revision(2, 'uninstalling'), revision(3, 'pending-upgrade')];
    const { outcomes, bodies, of } = plan([chart], { others });
    expect(others.map((one) => outcomes[labelOf(one)])).toEqual(['created', 'created', 'skipped']);
    const { metadata, data } = bodies[labelOf(others[1])];
    expect([metadata.labels.status, String(gunzipSync(Buffer.from(atob(data.release), 'base64')))]).toEqual([
      'deployed',
      '{"name":"web","info":{"deleted":"","description":"Restored from a snapshot","status":"deployed"},"config":{"n":9007199254740993,"status":"uninstalling"}}',
    ]);
    expect(of[labelOf(others[1])].level).toBeLessThan(of['HelmChart/web'].level);
  });

  test("a release's Secrets come with any of its objects, unless Helm has moved on [Velero]", () => {
    const others = [revision(1, 'superseded'), revision(2, 'deployed')];
    const second = (live) => plan([make('Deployment/web', HELMS)], { others, live }).outcomes[labelOf(others[1])];
    const reinstalled = revision(1, 'deployed', { uid: 'new' });
    const restored = revision(1, 'superseded', { uid: 'new', managedFields: [markOf(reinstalled, 'earlier')] });
    expect([[], [others[0]], [restored], [reinstalled]].map(second)).toEqual([
      'created',
      'created',
      'created',
      'skipped',
    ]);
  });

  test('a claim that is provisioned again loses its node, and its source is named [Velero]', () => {
    const cloned = edited(claim, { spec: { dataSource: { kind: 'VolumeSnapshot', name: 'monday' } } });
    const { bodies, reasons } = plan([cloned], { others: [volume('Delete')] });
    expect(bodies[labelOf(claim)].metadata.annotations).toBeUndefined();
    expect(reasons[labelOf(claim)]).toContain('filled from VolumeSnapshot monday');
  });

  test('a Job that failed does not run again, and one that had not ended gets a new selector [Velero]', () => {
    const labels = { 'controller-uid': 'old', 'batch.kubernetes.io/controller-uid': 'old', app: 'a' };
    const job = (name: string, type: string, status = 'True') =>
      make(`Job/${name}`, {
        ...{ metadata: { labels }, status: { conditions: [{ type, status }] } },
        spec: { selector: { matchLabels: labels }, template: { metadata: { labels } } },
      });
    const { outcomes, bodies } = plan([
      job('failed', 'Failed'),
      job('done', 'Complete'),
      job('going', 'Failed', 'False'),
    ]);
    expect(outcomes).toEqual({ 'Job/failed': 'skipped', 'Job/done': 'skipped', 'Job/going': 'created' });
    expect(JSON.stringify(bodies['Job/going'])).not.toContain('old');
  });

  test.each(['ResourceQuota/limits', 'LimitRange/defaults'])('%s comes before all that it limits [Velero]', (label) =>
    expectOrder([make(label), make('Secret/a'), make('Service/a'), make('Deployment/a')]),
  );

  test('a Namespace that was made again shows the labels that it lacks, and is replaced only if chosen [Velero]', () => {
    const stored = edited(namespace, { metadata: { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } } });
    const live = [namespace];
    expect(plan([stored], { live }).reasons['Namespace/shop']).toBe(
      'it exists, and differs in metadata.labels.pod-security.kubernetes.io/enforce',
    );
    const outcomeOf = (chosen) =>
      plan([chosen], { others: [stored], live, existing: 'replace' }).outcomes['Namespace/shop'];
    expect([outcomeOf(stored), outcomeOf(make('Secret/a'))]).toEqual(['replaced', 'kept']);
  });

  test("the plan says that an account's tokens are dead, and its token Secret gets a new one [Velero]", () => {
    const account = make('ServiceAccount/ci');
    const annotations = {
      'kubernetes.io/service-account.name': 'ci',
      'kubernetes.io/service-account.uid': account.metadata.uid,
    };
    const token = make('Secret/ci', { metadata: { annotations }, data: { token: 'dA==', own: 'bw==' } });
    expectOrder([account, token]);
    const { costs, bodies } = plan([account, token]);
    expect(costs).toEqual([expect.stringMatching(/old tokens stay invalid.*ServiceAccount shop\/ci/)]);
    expect([bodies['Secret/ci'].data, bodies['Secret/ci'].metadata.annotations]).toEqual([
      { own: 'bw==' },
      { 'kubernetes.io/service-account.name': 'ci' },
    ]);
    expect(plan([token], { live: [account] }).bodies['Secret/ci'].data).toEqual(token.data);
    expect(plan([account, { ...token, type: 'Opaque' }]).bodies['Secret/ci'].data).toEqual(token.data);
  });

  test('a Certificate comes after its Secret, and nothing is ordered again [cert-manager]', () => {
    expectOrder([make('Secret/tls'), make('Certificate/tls')]);
    const { outcomes } = plan(['CertificateRequest/a', 'Order/a', 'Challenge/a'].map((label) => make(label)));
    expect(Object.values(outcomes)).toEqual(['skipped', 'skipped', 'skipped']);
  });
});

describe('a run', () => {
  const map = make('ConfigMap/a', { data: { a: 'old' } });
  const theirs = make('ConfigMap/a', { metadata: { uid: 'theirs' }, data: { a: 'new' } });
  const now = (live) => plan([map], { live, existing: 'replace' }).of['ConfigMap/a'];
  const [toCreate, toKeep] = [toListed(now([])), toListed(now([map]))];
  const entry = { ref: refOf(map), level: 0, reason: '', outcome: 'created' as const, uid: 'ours' };

  test('does no more than was approved, and nothing twice', () => {
    expect(moveFor(now([theirs]), toCreate, undefined)).toBe('create');
    expect(moveFor(now([theirs]), toKeep, undefined)).toBe('nothing');
    expect(moveFor(now([]), toKeep, undefined)).toBe('nothing');
    expect(moveFor(now([]), toCreate, entry)).toBe('nothing');
  });

  test('counts what it did not come to, and what did not stay, as failed', () => {
    expect(outcomesOf([toCreate], new Map())[0].outcome).toBe('failed');
    const ours = edited(map, { metadata: { uid: 'ours' } });
    const outcomes = [ours, undefined, theirs, edited(ours, DYING)].map(
      (live) => verified(toCreate, entry, live).outcome,
    );
    expect(outcomes).toEqual(['created', 'failed', 'failed', 'failed']);
  });

  test.each([
    ['spec.x: Invalid value: "a: \\"b\\", c": field is immutable', 'spec.x: Invalid value: field is immutable'],
    [
      '[a: Invalid value: core.Pod{Env:[]string{"p: q"}}: no, b: Duplicate value: 7]',
      '[a: Invalid value: no, b: Duplicate value]',
    ],
    ['denied: pin 4711 or NDcxMQ== in\nshop', 'denied: pin [secret] or [secret] in shop'],
  ])("gives the server's words without the content: %s", (message, words) => {
    expect(wordsOf(message, make('Secret/a', { data: { pin: btoa('4711') } }))).toBe(words);
  });

  test('has counts in place of more than 1,000 objects, and a list that always fits a history', () => {
    const many = Array.from({ length: 5000 }, (_, n) => ({ ...toCreate, name: `a-${n}`, reason: `${n}`.repeat(100) }));
    const groups = toGroups(many);
    expect([fits(groups), listOf(groups).length]).toEqual([true, 5000]);
    expect(objectFields(groups, 1000)).toEqual({ objectCounts: { created: 5000 } });
    expect(objectFields(toGroups([toCreate]), 1000).objects).toEqual([toCreate]);
    expect(describeObjects(groups).length).toBeLessThan(110);
  });
});

describe('undo-objects', () => {
  function undo(written, { changed = [], theirs = [], unlisted = [] } = {}) {
    const entryOf = (one) => ({ ref: refOf(one), level: 0, reason: '', uid: one.metadata.uid, print: printOf(one) });
    const ledger = new Map(written.map((one) => [idOf(one), { ...entryOf(one), outcome: 'created' as const }]));
    const objects = new Map([...written, ...changed, ...theirs].map((one) => [idOf(one), one]));
    const reversals = decideUndo(ledger, { objects, around: [...objects.values()], unlisted }, 'op');
    return Object.fromEntries(
      reversals.filter((one) => one.outcome !== 'deleted').map((one) => [labelOf(one.live!), one.reason]),
    );
  }
  const web = make('Deployment/web', { spec: { replicas: 1 } });

  test('what controllers write and make does not hold it up', () => {
    const annotations = { 'deployment.kubernetes.io/revision': '1' };
    const changed = [edited(web, { metadata: { annotations, resourceVersion: '99' }, status: { replicas: 1 } })];
    const made = [make('ReplicaSet/a', ownedBy('Deployment/web')), make('Pod/a', ownedBy('ReplicaSet/a'))];
    expect(undo([namespace, web], { changed, theirs: [...made, make('ServiceAccount/default')] })).toEqual({});
  });

  test.each([
    [{ spec: { replicas: 2 } }, 'it has been changed since'],
    [{ spec: { ingress: [{}] } }, 'it has been changed since'],
    [{ metadata: { labels: { a: 'b' } } }, 'it has been changed since'],
    [ownedBy('Database/theirs'), 'it has been changed since'],
    [{ metadata: { uid: 'another' } }, 'it is not the one that the run wrote'],
  ])('it leaves an object with %j, and its Namespace', (change, reason) => {
    expect(undo([namespace, web], { changed: [edited(web, change)] })).toEqual({
      'Deployment/web': reason,
      'Namespace/shop': 'Deployment shop/web would be deleted with it',
    });
  });

  test("it leaves whatever would take others' objects with it", () => {
    const database = make('Database/orders');
    expect(undo([definition], { theirs: [database] })).toEqual({
      [labelOf(definition)]: 'Database shop/orders would be deleted with it',
    });
    const written = [database, make('Secret/ours', ownedBy('Database/orders'))];
    expect(undo(written, { theirs: [make('Secret/theirs', ownedBy('Database/orders'))] })).toEqual({
      'Database/orders': 'Secret shop/theirs would be deleted with it',
      'Secret/ours': 'its owner, Database orders, stays',
    });
    expect(undo([namespace], { unlisted: ['metrics.k8s.io/v1beta1'] })['Namespace/shop']).toContain('does not answer');
  });

  test("it leaves whatever would take a volume's data with it", () => {
    const owned = edited(claim, ownedBy('StatefulSet/db'));
    expect(undo([namespace, statefulSet, owned], { theirs: [volume('Retain')] })).toEqual({});
    expect(Object.keys(undo([namespace, statefulSet, owned], { theirs: [volume('Delete')] }))).toHaveLength(3);
    expect(undo([volume('Retain')], { theirs: [claim] })).toEqual({
      'PersistentVolume/disk': 'its claim data-db-0 stays',
    });
    const finalized = make('Database/a', { metadata: { finalizers: ['example.com/drop'] } });
    expect(Object.keys(undo([make('HelmChart/web'), finalized]))).toHaveLength(2);
  });

  test('a write that was never confirmed counts only if the object has the mark', () => {
    const ledger = new Map([[idOf(web), { ref: refOf(web), level: 0, reason: '', print: printOf(web) }]]);
    const outcomeFor = (operation: string) => {
      const live = edited(web, { metadata: { managedFields: [markOf(web, operation)] } });
      return decideUndo(ledger, { objects: new Map([[idOf(web), live]]), around: [], unlisted: [] }, 'op')[0].outcome;
    };
    expect([outcomeFor('op'), outcomeFor('another')]).toEqual(['deleted', 'kept']);
  });

  test('a bare undo never reaches back past a restore of objects', () => {
    const last = (...actions: string[]) => {
      const journal = actions.map((action, at) => ({
        operation: `op-${at}`,
        step: 's',
        action,
        effects: effectsOf(action),
      }));
      return lastToUndo([{ name: 'cp-1', journal }]);
    };
    expect(last('cluster-reset', 'restore-objects')).toBe('op-1');
    expect(last('restore-objects', 'cluster-reset')).toBe('op-1');
    expect(last('cluster-reset', 'undo-objects', 'shell')).toBe('op-1');
    expect(last('cluster-reset', 'shell')).toBe('op-0');
  });
});
