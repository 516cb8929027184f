// These tests build on each other.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import pMap from 'p-map';
import { waitFor } from '../../dist/lab/index.js';
import { openBucket } from '../support/bucket.js';
import { out } from '../support/cluster.js';
import { run, succeed } from '../support/doctor.js';
import { errorCodes, finding } from '../support/operator.js';
import { useLab } from '../support/suite.js';

const world = useLab({ distro: 'k3s', servers: 2, s3: true });
const FOREIGN = readFileSync(new URL('../fixtures/snapshots/etcd-snapshot-server-1-1767607200', import.meta.url));

const ROUNDS = 400;
const START = Math.floor(Date.now() / 1000) - (ROUNDS + 0.5) * 3600;
/** The servers were renamed half way. */
const nodesOf = (round: number) => (round < ROUNDS / 2 ? ['old-1', 'old-2'] : ['cp-1', 'cp-2']);
const nameOf = (round: number, index: number, node = nodesOf(round)[index]) =>
  `etcd-snapshot-${node}-${START + round * 3600 + index}`;
const roundOf = (name: string) => Math.floor((Number(/\d{10}/.exec(name)![0]) - START) / 3600);
const range = (from: number, to: number) => Array.from({ length: to - from }, (_, n) => from + n);
const namesOf = (rounds: number[]) => rounds.flatMap((round) => [nameOf(round, 0), nameOf(round, 1)]);

const db = (host) => `${host.dataDir}/server/db`;
const keyOf = (name: string) => `${world.lab.s3!.folder}/${name}`;
const urlOf = (name: string) => `s3://${world.lab.s3!.bucket}/${keyOf(name)}`;
const filesOn = async (host, folder = 'snapshots') => (await out(host, `ls ${db(host)}/${folder}`)).split('\n');
const kubectl = (...args: string[]) => world.lab.servers[0].kubectl(...args);

/** What must never go. */
const strangers: string[] = [];
const LOCAL_ROUNDS = [10, 11, 397, 398, 399];
const NOT_OURS = [nameOf(1, 0, 'cp-1'), `${nameOf(2, 0, 'cp-1')}.part`, 'before-upgrade.db', 'notes-1700000000'];

async function expectLeft(rounds: number[]) {
  const names = namesOf(rounds);
  const own = [...names, ...names.map((name) => `.metadata/${name}`)].map(keyOf);
  expect(await openBucket(world.lab.s3!).keys()).toEqual([...own, ...strangers].sort());
  for (const [index, host] of world.lab.servers.entries()) {
    const local = LOCAL_ROUNDS.filter((round) => rounds.includes(round)).map((round) => nameOf(round, index));
    expect((await filesOn(host)).sort()).toEqual([...local, ...NOT_OURS].sort());
    expect((await filesOn(host, '.metadata')).sort()).toEqual(local.sort());
  }
}

async function apply(object: object) {
  await kubectl('create', '-f', world.operator.write('object.json', JSON.stringify(object)));
}

async function addRecords() {
  const records = [10, 399].flatMap((round) => [
    { name: nameOf(round, 0), nodeName: 's3', location: urlOf(nameOf(round, 0)) },
    {
      name: nameOf(round, 0),
      nodeName: nodesOf(round)[0],
      location: `file://${db(world.lab.servers[0])}/snapshots/${nameOf(round, 0)}`,
    },
  ]);
  const idOf = ({ name, nodeName }) => `${nodeName === 's3' ? 's3' : 'local'}-${name}`;
  const entries = records.map((record) => [
    idOf(record),
    JSON.stringify({ ...record, metadata: record.name === nameOf(399, 0) ? 'x'.repeat(450_000) : '' }),
  ]);
  await apply({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'k3s-etcd-snapshots', namespace: 'kube-system' },
    data: Object.fromEntries(entries),
  });
  await apply({
    ...{
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'etcdsnapshotfiles.k3s.cattle.io' },
    },
    spec: {
      ...{ group: 'k3s.cattle.io', scope: 'Cluster', names: { kind: 'ETCDSnapshotFile', plural: 'etcdsnapshotfiles' } },
      versions: [
        {
          name: 'v1',
          served: true,
          storage: true,
          schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
        },
      ],
    },
  });
  await waitFor('the CRD', () => kubectl('get', 'etcdsnapshotfiles').then(() => true));
  const items = records.map(({ name, ...spec }) => ({
    ...{
      apiVersion: 'k3s.cattle.io/v1',
      kind: 'ETCDSnapshotFile',
      metadata: { name: `${idOf({ name, ...spec })}-abc123` },
    },
    spec: { ...spec, snapshotName: name },
  }));
  await apply({ apiVersion: 'v1', kind: 'List', items });
}

test("upstream's own pruning leaves a renamed node's snapshots for ever, and this does not", async () => {
  const [host] = world.lab.servers;
  const { name: newest, path } = await host.saveSnapshot({ name: 'etcd-snapshot' });
  const [orphan, own] = [`etcd-snapshot-old-1-${START}`, `etcd-snapshot-cp-1-${START + 3600}`];
  for (const name of [orphan, own]) await host.sh(`cp ${path} ${db(host)}/snapshots/${name}`);
  const version = /version (\S+)/.exec(await out(host, 'k3s --version'))![1];
  await host.setVersion('v1.24.9+k3s1');
  await host.sh('k3s etcd-snapshot prune --name etcd-snapshot --snapshot-retention 1');
  await host.setVersion(version);
  expect(await filesOn(host)).toEqual([newest, orphan]);

  await succeed(world, 'prune-snapshots', { keep: '1' });

  expect(await filesOn(host)).toEqual([newest]);
  await host.sh(`rm ${path}`);
});

test('list is right on a bucket of over 2,500 objects, of two clusters and renamed nodes', async () => {
  const { lab, operator } = world;
  const bucket = openBucket(lab.s3!);
  const { name: real } = await lab.servers[0].saveSnapshot({ s3: true });
  const [body, { Metadata }] = [await bucket.get(keyOf(real)), await bucket.head(keyOf(real))];
  await Promise.all([bucket.remove(keyOf(real)), lab.servers[0].sh(`rm ${db(lab.servers[0])}/snapshots/${real}`)]);

  const objects: [string, Buffer | string, object?][] = [];
  const stranger = (...object: (typeof objects)[0]) => (objects.push(object), strangers.push(object[0]));
  for (const round of range(0, ROUNDS)) {
    for (const [index, node] of nodesOf(round).entries()) {
      // Round 5 is from before uploads had metadata. The last two rounds are cut off.
      const content =
        round > 397 ? body.subarray(0, 50_000) : [5, 20, 397].includes(round) ? body : Buffer.alloc(33_000);
      objects.push([keyOf(nameOf(round, index)), content, round === 5 ? {} : { ...Metadata, 'k3s-node-name': node }]);
      objects.push([keyOf(`.metadata/${nameOf(round, index)}`), '{}']);
    }
    // Another cluster, whose servers have the same names.
    for (const node of ['cp-1', 'cp-2'])
      stranger(keyOf(nameOf(round, 7, node)), 'theirs', {
        ...Metadata,
        'k3s-cluster-id': 'another',
        'k3s-node-name': node,
      });
    if (round < 100) stranger(`${lab.s3!.folder}-2/${nameOf(round, 0)}`, 'next door', Metadata);
  }
  stranger(keyOf(nameOf(3, 9, 'cp-1')), FOREIGN);
  stranger(keyOf('c-abcde-rs-fghij_2022-03-01T20:00:00Z.zip'), 'of RKE1', Metadata);
  stranger(keyOf('README.txt'), 'text', Metadata);
  await pMap(objects, (object) => bucket.put(...object), { concurrency: 8 });
  expect(objects.length).toBeGreaterThan(2500);

  for (const [index, host] of lab.servers.entries()) {
    for (const round of LOCAL_ROUNDS) {
      await host.writeFile(
        `${db(host)}/snapshots/${nameOf(round, index)}`,
        round === 399 ? body.subarray(0, -1) : body,
      );
      await host.writeFile(`${db(host)}/.metadata/${nameOf(round, index)}`, '{}');
    }
    for (const [at, content] of [FOREIGN, body, body, 'text'].entries())
      await host.writeFile(`${db(host)}/snapshots/${NOT_OURS[at]}`, content);
  }
  await addRecords();

  const { json } = await operator.cli('snapshots', 'list', '-c', lab.clusterFile, '--json');
  const inBucket = json.snapshots.filter(({ location }) => location.startsWith('s3://'));
  const marked = (mark: string) => inBucket.filter(({ marks }) => marks.includes(mark)).map(({ name }) => name);
  expect(inBucket.length).toBe(ROUNDS * 4 + 2);
  expect(marked('node-gone').sort()).toEqual(namesOf(range(0, ROUNDS / 2)).sort());
  expect([marked('other-cluster').length, marked('rke1').length]).toEqual([ROUNDS * 2, 1]);
  expect(json.snapshots.map(({ createdAt }) => createdAt)).toEqual(
    json.snapshots
      .map(({ createdAt }) => createdAt)
      .sort()
      .reverse(),
  );
});

test('it needs a policy, lists what it will delete, and deletes nothing unless approved', async () => {
  const { lab, operator } = world;
  expect((await run(world, 'prune-snapshots')).code).toBe(2);
  expect((await run(world, 'prune-snapshots', { keep: '0' })).code).toBe(2);
  const asked = await operator.cli('run', 'prune-snapshots', '-c', lab.clusterFile, '--set', 'keep=100');
  const listed = [...asked.stdout.matchAll(/^ +- (etcd-snapshot-\S+)/gm)].map(([, name]) => name);
  expect([asked.code, listed.sort()]).toEqual([3, namesOf(range(0, 300)).sort()]);
  await operator.cli('abort');
  await expectLeft(range(0, ROUNDS));
});

test('it prunes by round and by age, with metadata and records, but not what a restore has taken up meanwhile', async () => {
  const { lab, operator } = world;
  const start = (runbook: string, ...sets: string[]) =>
    operator.cli('run', runbook, '-c', lab.clusterFile, ...sets.flatMap((set) => ['--set', set]), '--json');
  const pruning = await start('prune-snapshots', 'keep=3', 'olderThan=50h');
  const restore = await start('restore-snapshot', `snapshot=${nameOf(20, 0)}`);
  expect([pruning.json.state, restore.json.state], restore.text).toEqual(['awaiting-approval', 'awaiting-approval']);
  const done = await operator.cli('approve', pruning.json.id, '--yes', '--json');
  expect([done.code, finding(done, 'snapshot-spared').message], done.text).toEqual([
    0,
    expect.stringContaining(nameOf(20, 0)),
  ]);
  expect(finding(done, 'records-near-limit').severity).toBe('warning');

  const ours = (await openBucket(lab.s3!).keys()).filter((key) => !strangers.includes(key));
  expect(ours.filter((key) => roundOf(key) < 351)).toEqual([keyOf(`.metadata/${nameOf(20, 0)}`), keyOf(nameOf(20, 0))]);
  expect(ours.length).toBe(2 + 49 * 4);
  const kept = ['local', 's3'].map((where) => `${where}-${nameOf(399, 0)}`);
  expect(
    Object.keys(
      JSON.parse(await kubectl('get', 'configmap', 'k3s-etcd-snapshots', '-n', 'kube-system', '-o', 'json')).data,
    ),
  ).toEqual(kept);
  expect(await kubectl('get', 'etcdsnapshotfiles', '-o', 'jsonpath={.items[*].metadata.name}')).toBe(
    kept.map((id) => `${id}-abc123`).join(' '),
  );

  // With no Temporal to ask, the servers' claims still tell.
  const plan = await operator.cli('plan', 'prune-snapshots', '-c', lab.clusterFile, '--set', 'keep=49', '--json');
  expect([finding(plan, 'snapshot-spared').message, plan.json.costs[0]]).toEqual([
    expect.stringContaining('an open operation'),
    'No snapshot will be deleted.',
  ]);
  await operator.cli('abort', restore.json.id);
});

test("the newest usable snapshot stays, and the bucket's too, though the policy would take them", async () => {
  await succeed(world, 'prune-snapshots', { keep: '1' });
  const ours = (await openBucket(world.lab.s3!).keys()).filter(
    (key) => !strangers.includes(key) && !key.includes('.metadata'),
  );
  expect(ours).toEqual([nameOf(399, 0), nameOf(397, 1), nameOf(398, 1), nameOf(399, 1)].map(keyOf));
  expect(await openBucket(world.lab.s3!).keys()).toEqual(expect.arrayContaining(strangers));
  expect((await filesOn(world.lab.servers[0])).sort()).toEqual([nameOf(399, 0), ...NOT_OURS].sort());
  expect(await filesOn(world.lab.servers[1], '.metadata')).toEqual([397, 398, 399].map((round) => nameOf(round, 1)));
});

test('with no usable snapshot in the bucket it deletes nothing there, and with none at all, nothing', async () => {
  const { lab } = world;
  await openBucket(lab.s3!).remove(keyOf(nameOf(397, 1)));
  const before = await openBucket(lab.s3!).keys();
  expect(finding(await succeed(world, 'prune-snapshots', { olderThan: '1s' }), 'not-pruned').severity).toBe('warning');
  expect([await openBucket(lab.s3!).keys(), await filesOn(lab.servers[1], '.metadata')]).toEqual([
    before,
    [nameOf(398, 1)],
  ]);

  await lab.servers[1].sh(`truncate -s -1 ${db(lab.servers[1])}/snapshots/${nameOf(398, 1)}`);
  const result = await run(world, 'prune-snapshots', { olderThan: '1s' });
  expect([result.code, errorCodes(result), await openBucket(lab.s3!).keys()]).toEqual([4, ['nothing-usable'], before]);
});
