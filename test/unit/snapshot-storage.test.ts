import { describe, expect, test } from 'vitest';
import { describeDifference, describeLoss } from '../../core/snapshots/diff.js';
import { objectOf, parseObject } from '../../core/snapshots/objects.js';
import { looksLikeSnapshot, snapshotCopy } from '../../core/snapshots/copies.js';
import { shapeOf } from '../../core/snapshots/names.js';
import { configMapRecords, isStale, nearlyFull } from '../../core/snapshots/records.js';
import { expired, possibleTwin } from '../../core/snapshots/retention.js';
import { marksOf, seriesOf, type SnapshotStorage } from '../../core/snapshots/storage.js';

const MODIFIED = new Date('2026-06-01');
const SIZE = 2 ** 21 + 32;

function copyAt(path: string, origin?: object, size = SIZE) {
  const [, bucket, key] = /^s3:\/\/([^/]+)\/(.*)/.exec(path) ?? [];
  const place = bucket ? { kind: 's3' as const, bucket, key } : { kind: 'server' as const, node: 'cp-1', path };
  return { ...snapshotCopy(place, size, MODIFIED), origin: origin && { tokens: [], ...origin } };
}

const storageOf = (copies, more = {}): SnapshotStorage => ({
  ...{ copies, clusterIds: ['ours'], tokens: ['t'], nodes: ['cp-1', 'cp-2'], knowsAllNodes: true, unlisted: [] },
  ...{ bases: ['etcd-snapshot', 'on-demand'], ...more },
});

describe('names as they are found', () => {
  // The path; its shape; the time in it; its base and node, given that the node is known or the base is a usual one.
  test.each<[string, string, number?, string?, string?]>([
    ['etcd-snapshot-1600000200', 'snapshot', 1600000200, 'etcd-snapshot', ''],
    ['on-demand-1611870000', 'snapshot', 1611870000, 'on-demand', ''],
    ['etcd-snapshot-ip-192-0-2-11-1621400400', 'snapshot', 1621400400, 'etcd-snapshot', 'ip-192-0-2-11'],
    ['on-demand-ip-192-0-2-11-1642500000.zip', 'snapshot', 1642500000, 'on-demand', 'ip-192-0-2-11'],
    ['etcd-snapshot-cp1.example.com-1672700400', 'snapshot', 1672700400, 'etcd-snapshot', 'cp1.example.com'],
    ['etcd-snapshot-cp1.example.com-1672700400.part', 'unfinished', 1672700400, 'etcd-snapshot', 'cp1.example.com'],
    ['etcd-snapshot-cp-a01.site01-1720303201', 'snapshot', 1720303201, 'etcd-snapshot', 'cp-a01.site01'],
    [
      'check-1-ip-192-0-2-11.region-1.compute.internal-1722600000.zip',
      'snapshot',
      1722600000,
      'check-1',
      'ip-192-0-2-11.region-1.compute.internal',
    ],
    ['etcd-snapshot-lab-server1-17-27000-1691790000', 'snapshot', 1691790000, 'etcd-snapshot', 'lab-server1-17-27000'],
    ['on-demand-k8s-cp000000-1706100000', 'snapshot', 1706100000, 'on-demand', 'k8s-cp000000'],
    ['k3s-dr-copy-cp1-1674700000', 'snapshot', 1674700000, 'k3s-dr-copy', 'cp1'],
    [
      'etcd-snapshot-alpha-pool0-1a2b3c4d-x7k2p-1699950002',
      'snapshot',
      1699950002,
      'etcd-snapshot',
      'alpha-pool0-1a2b3c4d-x7k2p',
    ],
    ['on-demand-alpha-custom-01-1719950000', 'snapshot', 1719950000, 'on-demand', 'alpha-custom-01'],
    ['etcd-snapshot-compute-1-1714000000.zip', 'snapshot', 1714000000, 'etcd-snapshot', 'compute-1'],
    ['/srv/k3s/server/db/snapshots/etcd-snapshot-cp1-1650700800', 'snapshot', 1650700800, 'etcd-snapshot', 'cp1'],
    ['s3://backups/etcd-snapshot-cp3-1634100000', 'snapshot', 1634100000, 'etcd-snapshot', 'cp3'],
    ['s3://backups/rke2/etcd-snapshot-cp1-1719000129', 'snapshot', 1719000129, 'etcd-snapshot', 'cp1'],
    [
      's3://backups/alpha/on-demand-alpha-pool1-b4n8q-r2d6s-1730200016',
      'snapshot',
      1730200016,
      'on-demand',
      'alpha-pool1-b4n8q-r2d6s',
    ],
    ['s3://etcd/k3s-lab/on-demand-k3s-server-1-1730300000', 'snapshot', 1730300000, 'on-demand', 'k3s-server-1'],
    ['s3://backups/snaps/alpha/etcd-snapshot-cp1-1692200000', 'snapshot', 1692200000, 'etcd-snapshot', 'cp1'],
    ['s3://backups/alpha/.metadata/on-demand-cp1-1730200016', 'metadata', 1730200016, 'on-demand', 'cp1'],
    ['etcd-snap2021-11-01T030000.db', 'other'],
    ['v1226-before-change', 'other'],
    ['sample.zip', 'other'],
    ['etcd-snapshot-2020-08-01_06:00:00_UTC.db', 'other'],
    ['c-abcde-rs-fghij_2022-03-01T20:00:00Z.zip', 'rke1'],
    ['2019-07-01T15:00:00Z_etcd.zip', 'rke1'],
    ['rke_etcd_snapshot_2020-10-01T16:00:00+02:00', 'rke1'],
    ['c-abcde-ml-fghij', 'rke1'],
    ['local-etcd-snapshot-cp1-1698000000-3a5b7c', 'record'],
    ['s3-on-demand-k3s-server-1-1730300000-7d9e1f', 'record'],
    ['alpha-on-demand-alpha-pool0-1a2b3c4d-4q-0c1d2', 'record'],
    ['00000000005a0000.snap.db', 'etcd-internal'],
  ])('%s is %s', (path, shape, seconds, base, node) => {
    const copy = copyAt(path);
    const storage = storageOf([], { nodes: ['cp1', 'ip-192-0-2-11.region-1.compute.internal'] });
    expect([shapeOf(path), new Date(copy.createdAt)]).toEqual([shape, seconds ? new Date(seconds * 1000) : MODIFIED]);
    expect(seriesOf(copy, storage)).toEqual(base && { base, node });
    // These have a snapshot's length, and a person may call one anything.
    expect(looksLikeSnapshot(copy)).toBe(['snapshot', 'other', 'record'].includes(shape));
  });

  test.each([
    [[], copyAt('/s/on-demand-cp-1-1700000000', { cluster: 'ours', tokens: ['old', 't'] })],
    [[], copyAt('s3://b/on-demand-cp-1-1700000000')],
    [['other-cluster'], copyAt('s3://b/on-demand-x-1700000000', { cluster: 'theirs', tokens: ['u'] })],
    [
      ['other-token', 'node-gone'],
      copyAt('s3://b/weekly-old-cp-1-1700000000', { cluster: 'ours', tokens: ['u'], node: 'old-cp-1' }),
    ],
    [['unfinished'], copyAt('/s/on-demand-cp-1-1700000000.part')],
    [['nearly-empty'], copyAt('s3://backups/rke2/etcd-snapshot-cp-1-1719000129', {}, 20_512)],
  ])('marks %j', (marks, copy) => {
    expect(marksOf(copy, storageOf([]))).toEqual(marks);
  });

  test('nothing is called gone or foreign while that cannot be known', () => {
    const copy = copyAt('s3://b/on-demand-x-1700000000', { cluster: 'theirs', tokens: ['u'] });
    expect(marksOf(copy, storageOf([], { clusterIds: [], tokens: [], knowsAllNodes: false }))).toEqual([]);
  });
});

describe('retention', () => {
  const at = (hour: number, late = 0) => 1700000000 + hour * 3600 + late;
  const ours = (name: string, node?: string) => copyAt(`s3://b/${name}`, { cluster: 'ours', node });
  const rounds = (hours: number[], nodes: string[]) =>
    hours.flatMap((hour) => nodes.map((node, index) => ours(`etcd-snapshot-${node}-${at(hour, index)}`, node)));
  const doomed = (copies, keep: number, before = Infinity) =>
    expired(storageOf(copies), { keep, before }).map(({ name }) => name);
  const names = (copies) => copies.map(({ name }) => name);

  test('it counts rounds and not files, whatever the nodes were called', () => {
    const old = rounds([1, 2], ['old-1', 'old-2']);
    expect(doomed([...rounds([3, 4], ['cp-1', 'cp-2']), ...old], 2)).toEqual(names(old));
  });

  test('a round goes only if it is both beyond the count and too old, and goes whole', () => {
    const all = rounds([1, 2, 3, 4], ['cp-1', 'cp-2']);
    expect(doomed(all, 1, at(2, 1) * 1000)).toEqual(names(all.slice(0, 2)));
    expect(doomed(all, 3, at(9) * 1000)).toEqual(names(all.slice(0, 2)));
  });

  test('each series has its own count, and one node has one snapshot in a round', () => {
    const burst = [1, 2, 3].map((second) => ours(`on-demand-cp-1-${at(9, second)}`));
    const named = ours(`etcd-snapshot-keep-cp-1-${at(0)}`);
    expect(doomed([...rounds([1, 2], ['cp-1']), ...burst, named], 2)).toEqual([burst[0].name]);
  });

  test("what is another's, unknown or not recognised neither goes nor counts", () => {
    const strangers = [0, 9].flatMap((hour) => [
      copyAt(`s3://b/etcd-snapshot-cp-1-${at(hour)}`, { cluster: 'theirs' }),
      copyAt(`s3://b/etcd-snapshot-cp-2-${at(hour)}`),
      copyAt(`/s/etcd-snapshot-cp-3-${at(hour)}`, {}),
      copyAt(`/s/notes-${at(hour)}`, {}, 10),
      copyAt(`/s/etcd-snapshot-cp-1-${at(hour)}.part`, { cluster: 'ours' }),
      ours(`by-hand-${hour}.db`),
    ]);
    const failed = copyAt(`/s/etcd-snapshot-cp-1-${at(1)}`, {}, 0);
    expect(doomed([...strangers, failed, ...rounds([2], ['cp-1'])], 1)).toEqual([failed.name]);
  });

  test('a node that is not ours and still uploads may be of a copy of the cluster', () => {
    const twin = (copies) => possibleTwin(storageOf(copies), expired(storageOf(copies), { keep: 1, before: Infinity }));
    expect(twin(rounds([1, 2], ['cp-1', 'dr-1']))).toMatchObject([{ message: expect.stringContaining('dr-1') }]);
    expect(twin([...rounds([1, 13], ['dr-1']), ...rounds([2, 14], ['cp-1'])])).toMatchObject([{ severity: 'error' }]);
    const saves = (hours: number[], node: string) => hours.map((hour) => ours(`on-demand-${node}-${at(hour)}`, node));
    expect(
      twin([...rounds([1, 13], ['dr-1']), ...rounds([2, 14], ['cp-1']), ...saves([15, 16, 17], 'cp-1')]),
    ).toHaveLength(1);
    expect(twin([...saves([1, 2, 3], 'cp-1'), ...saves([4, 5], 'old-2'), ...rounds([900, 912], ['cp-1'])])).toEqual([]);
    expect(twin([...rounds([1], ['dr-1']), ...rounds([2], ['cp-1'])])).toEqual([]);
    expect(twin([...rounds([1, 2], ['cp-1', 'old-2']), ...rounds([3], ['cp-1', 'cp-2'])])).toEqual([]);
  });

  test('a copy of the cluster is still refused while a server does not answer', () => {
    const storage = storageOf(rounds([1, 2], ['cp-1', 'dr-1']), { knowsAllNodes: false });
    expect(possibleTwin(storage, expired(storage, { keep: 1, before: Infinity }))).toMatchObject([
      { severity: 'error' },
    ]);
  });

  test('a copy whose nodes have our names shows in uploads that our server has no file of', () => {
    const local = (hours: number[]) =>
      hours.map((hour) => copyAt(`/s/etcd-snapshot-cp-1-${at(hour)}`, { cluster: 'ours' }));
    const twin = (copies) => possibleTwin(storageOf(copies), expired(storageOf(copies), { keep: 1, before: Infinity }));
    expect(twin([...local([1, 13]), ...rounds([1, 2, 13, 14], ['cp-1'])])).toMatchObject([{ code: 'possible-twin' }]);
    expect(twin([...local([13, 14]), ...rounds([1, 2, 13, 14], ['cp-1'])])).toEqual([]);
  });

  test('neither saves that were next to empty nor uploads that stopped push a good snapshot out', () => {
    const good = rounds([1, 2, 3], ['cp-1']);
    const empty = [4, 5].map((hour) => copyAt(`s3://b/etcd-snapshot-cp-1-${at(hour)}`, { cluster: 'ours' }, 20_512));
    const local = [6, 7, 8].map((hour) => copyAt(`/s/etcd-snapshot-cp-1-${at(hour)}`, { cluster: 'ours' }));
    expect(doomed([...good, ...empty], 2)).toEqual([good[0].name]);
    expect(doomed([...good, ...local], 2)).toEqual([good[0].name, local[0].name]);
    expect(doomed([...good, ...empty], 4)).toEqual([]);
  });
});

describe("Kubernetes's records", () => {
  const storage = {
    ...{ folders: new Map([['cp-1', ['/s']]]), knowsAllNodes: true, bucket: 's3://b/prod' },
    ...{ onServers: new Set(['here']), inBucket: new Set(['there']) },
  };

  test.each([
    [true, 'cp-1', 'file:///s/gone', {}],
    [true, 'old-1', 'file:///s/gone', {}],
    [true, 's3', 's3://b/prod/here', {}],
    [false, 'cp-1', 'file:///s/here', {}],
    [false, 'old-1', 'file:///s/here', {}],
    [false, 'cp-1', 'file:///elsewhere/gone', {}],
    [false, 'cp-2', 'file:///s/gone', { knowsAllNodes: false }],
    [false, 's3', 's3://b/prod/there', {}],
    [false, 's3', 's3://b/prod-2/gone', {}],
    [false, 's3', 's3://b/prod/gone', { bucket: undefined }],
  ])('stale is %s for %s at %s', (stale, node, location, more) => {
    expect(isStale({ id: '', name: location.replace(/.*\//, ''), node, location }, { ...storage, ...more })).toBe(
      stale,
    );
  });

  test('an early entry gets its location, and a failure or a stranger is passed over', () => {
    const entry = (more) => JSON.stringify({ name: 'a', nodeName: 's3', s3Config: { bucket: 'b' }, ...more });
    expect(
      configMapRecords({ 's3-a': entry({}), failed: entry({ status: 'failed' }), note: 'text', nil: 'null' }),
    ).toEqual([{ id: 's3-a', name: 'a', node: 's3', location: 's3://b/a' }]);
  });

  test('it warns from 80% of the limit', () => {
    expect([800_000, 850_000].map((size) => nearlyFull('m', { a: 'x'.repeat(size) }).length)).toEqual([0, 1]);
  });
});

describe('objects', () => {
  test.each([
    ['/registry/deployments/shop/web', 'Deployment/shop/web', 'deployments.apps/shop/web'],
    ['/registry/services/specs/shop/web', 'Service/shop/web', 'svc/shop/web'],
    ['/registry/services/endpoints/shop/web', 'Endpoints/shop/web', 'endpoints/shop/web'],
    ['/registry/ingress/shop/web', 'Ingress/shop/web', 'ingresses/shop/web'],
    ['/registry/networkpolicies/shop/web', 'NetworkPolicy/shop/web', 'networkpolicy/shop/web'],
    ['/registry/minions/web', 'Node/web', 'node//web'],
    [
      '/registry/clusterroles/system:web',
      'ClusterRole/system:web',
      'clusterroles.rbac.authorization.k8s.io/system:web',
    ],
    ['/registry/apiextensions.k8s.io/customresourcedefinitions/a.b', 'CustomResourceDefinition/a.b', 'crd/a.b'],
    ['/registry/example.com/policies/web', 'policies.example.com/web', 'Policy/web'],
    [
      '/registry/serving.knative.dev/services/shop/web',
      'services.serving.knative.dev/shop/web',
      'service.serving.knative.dev/shop/web',
    ],
  ])('%s is %s', (key, name, typed) => {
    const object = objectOf(key);
    expect([object.kind, object.namespace, object.name].filter(Boolean).join('/')).toBe(name);
    expect([name, typed, 'secret/shop/web', `${name}2`].map((text) => parseObject(text)(key))).toEqual([
      true,
      true,
      false,
      false,
    ]);
  });

  test.each([
    ['ipaddress.ipam.cluster.x-k8s.io/a/b', '/registry/ipam.cluster.x-k8s.io/ipaddresses/a/b', true],
    ['ipaddress.ipam.cluster.x-k8s.io/b', '/registry/ipaddresses/b', false],
    ['node.metrics.k8s.io/b', '/registry/minions/b', false],
    ['ipaddress.networking.k8s.io/b', '/registry/ipaddresses/b', true],
    ['ingress.v1.networking.k8s.io/a/b', '/registry/ingress/a/b', true],
    ['widget.v1.example.com/a/b', '/registry/example.com/widgets/a/b', true],
    ['widget.v1.example.com/a/b', '/registry/v1.example.com/widgets/a/b', true],
    ['widget.v1.example.com/a/b', '/registry/example.org/widgets/a/b', false],
    ['crds/b', '/registry/apiextensions.k8s.io/customresourcedefinitions/b', true],
  ])('a kind is read as kubectl reads it, with its whole group: %s and %s', (typed, key, matches) => {
    expect(parseObject(typed)(key)).toBe(matches);
  });

  const keys = (resource: string, count: number) =>
    Array.from({ length: count }, (_, n) => `/registry/${resource}/a/n${n}`);
  const churn = [...keys('leases', 3), ...keys('events', 9), '/registry/masterleases/192.0.2.1', 'compact_rev_key'];

  test('a loss is told by kind, the dearest first, without leases and events', () => {
    const added = [...keys('pods', 40), ...keys('secrets', 12), ...keys('deployments', 3), ...churn];
    expect(describeLoss({ added, changed: keys('ingress', 2), removed: keys('networkpolicies', 1) })).toEqual([
      'You will lose 3 Deployments, 12 Secrets and 40 Pods, made since the snapshot.',
      'Lost in a: Deployment n0, Deployment n1, Deployment n2, Secret n0, Secret n1 and 10 more.',
      'You will lose the changes to 2 Ingresses.',
      'Set back in a: Ingress n0 and Ingress n1.',
      'What has been deleted since comes back: 1 NetworkPolicy.',
    ]);
    expect(describeDifference({ added: [], removed: [], changed: churn })).toEqual([
      'No other object differs.',
      'Not shown: 14 changes to leases and events. --json has every key.',
    ]);
  });
});
