// These tests build on each other.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { openBucket, passOn, startProxy } from '../support/bucket.js';
import { configFile, expectRestored, fingerprint, incident, takeDown } from '../support/cluster.js';
import { run, succeed } from '../support/doctor.js';
import { errorCodes, finding } from '../support/operator.js';
import { useLab } from '../support/suite.js';
import { tarWith } from '../unit/support/archives.js';

const world = useLab({ distro: 'rke2', servers: 2, s3: true });
const FOREIGN = readFileSync(new URL('../fixtures/snapshots/on-demand-server-1-1767610800.zip', import.meta.url));

const snapshots = (...args: string[]) => world.operator.cli('snapshots', ...args, '-c', world.lab.clusterFile);
const folder = (host) => `${host.dataDir}/server/db/snapshots`;
const keyOf = (name: string) => `${world.lab.s3!.folder}/${name}`;
const urlOf = (name: string) => `s3://${world.lab.s3!.bucket}/${keyOf(name)}`;
const saved: string[] = [];

async function proxy(handle: Parameters<typeof startProxy>[1]) {
  const { port, stop } = await startProxy(() => world.lab.s3!.endpoint, handle);
  onTestFinished(stop);
  return `127.0.0.1:${port}`;
}

async function expectInBoth(name: string) {
  const [{ lab }, bucket] = [world, openBucket(world.lab.s3!)];
  const local = await lab.servers[0].readFile(`${folder(lab.servers[0])}/${name}`);
  expect((await bucket.get(keyOf(name))).equals(local)).toBe(true);
  const uid = await lab.servers[0].kubectl('get', 'namespace', 'kube-system', '-o', 'jsonpath={.metadata.uid}');
  expect((await bucket.head(keyOf(name))).Metadata).toMatchObject({ 'rke2-cluster-id': uid, 'rke2-node-name': 'cp-1' });
}

async function configure(text: string) {
  const [host] = world.lab.servers;
  await host.writeFile(configFile(world.lab, host, '90-test.yaml'), text);
  onTestFinished(async () => void (await host.sh(`rm ${configFile(world.lab, host, '90-test.yaml')}`)));
}

test('save-snapshot leaves a file and the same bytes in the bucket', async () => {
  await world.lab.servers[0].kubectl('create', 'secret', 'generic', 'early', '--from-literal=key=a-hidden-value');
  const { json } = await succeed(world, 'save-snapshot', { name: 'first' });
  expect(json.findings.map(({ code }) => code)).toEqual(['snapshot-saved']);
  await expectInBoth(json.snapshot.name);
  saved.push(json.snapshot.name);
});

test('an upload that fails with exit 0 is noticed, and is made by a worker that can reach the bucket', async () => {
  const { lab, operator } = world;
  await configure(`etcd-s3-endpoint: ${await proxy((caller) => caller.destroy())}\netcd-snapshot-compress: true\n`);
  const lost = await lab.servers[0].sh('rke2 etcd-snapshot save --name lost', { check: false });
  expect([lost.code, await openBucket(lab.s3!).keys()]).toEqual([0, [keyOf(saved[0])]]);

  const blocked = await run(world, 'save-snapshot', { name: 'unsent' });
  expect([blocked.code, errorCodes(blocked)]).toEqual([3, ['upload-failed']]);
  await operator.cli('abort', blocked.json.id);

  const clusterFile = operator.clusterFile(lab, (cluster) => (cluster.s3 = { endpoint: `http://${lab.s3!.endpoint}` }));
  const sent = await succeed({ operator, lab: { ...lab, clusterFile } }, 'save-snapshot', { name: 'sent' });
  expect(finding(sent, 'uploaded-by-worker')).toMatchObject({ severity: 'warning', node: 'cp-1' });
  await expectInBoth(sent.json.snapshot.name);
  saved.push(sent.json.snapshot.name);
});

test('a save that makes no file is no success', async () => {
  await configure(`etcd-snapshot-dir: ${world.lab.servers[0].dataDir}/missing\n`);
  const result = await run(world, 'save-snapshot');
  expect([result.code, errorCodes(result)]).toEqual([3, ['save-failed']]);
  await world.operator.cli('abort', result.json.id);
});

test('diff, find and the plan say what has changed since, and show no value', async () => {
  const [host] = world.lab.servers;
  await host.kubectl('delete', 'secret', 'early');
  for (const name of ['a', 'b', 'c']) await host.kubectl('create', 'deployment', name, '--image=none');
  for (const name of ['d', 'e'])
    await host.kubectl('create', 'secret', 'generic', name, '--from-literal=key=a-hidden-value');
  await succeed(world, 'save-snapshot', { name: 'late' });

  const { json } = await snapshots('diff', urlOf(saved[0]), '--json');
  const inDefault = (keys: string[]) => keys.filter((key) => /^\/registry\/(secrets|deployments)\/default\//.test(key));
  expect(
    [json.added, json.removed, json.changed].map((keys) => inDefault(keys).map((key) => key.replace(/.*\//, ''))),
  ).toEqual([['a', 'b', 'c', 'd', 'e'], ['early'], []]);
  expect(json.changed).toContain('/registry/leases/kube-node-lease/cp-1');
  expect((await snapshots('diff', saved[0])).stdout).toMatch(
    /^(?![^]*kube-node-lease)[^]*3 Deployments +default +a, b and c[^]*Not shown/,
  );

  const found = await snapshots('find', 'secret/default/early', '--json');
  expect([found.json.newest.name, found.json.searched.map(({ holds }) => holds)]).toEqual([
    saved[1],
    [false, true, true, true, true],
  ]);
  expect((await snapshots('inspect', 'latest', '--json')).json).toMatchObject({
    usable: true,
    token: 'ok',
    nodes: ['cp-1', 'cp-2'],
  });

  const plan = await world.operator.cli(
    'plan',
    'restore-snapshot',
    '-c',
    world.lab.clusterFile,
    '--set',
    `snapshot=${saved[0]}`,
  );
  expect(plan.stdout).toMatch(/You will lose 3 Deployments and 2 Secrets[^]*comes back: 1 Secret/);
  expect(world.operator.transcript).not.toMatch(/a-hidden-value|YS1oaWRkZW4/);
});

test('with the cluster down, list marks what is not its own, and diff reads a database', async () => {
  const { lab } = world;
  const [bucket, [first, second]] = [openBucket(lab.s3!), lab.servers];
  const { Metadata } = await bucket.head(keyOf(saved[0]));
  const body = await bucket.get(keyOf(saved[0]));
  await bucket.put(keyOf('weekly-old-1-1700000004'), body, { ...Metadata, 'rke2-node-name': 'old-1' });
  await bucket.put(keyOf('weekly-cp-1-1700000003'), body, { ...Metadata, 'rke2-token-hash': '0123456789ab' });
  await second.writeFile(`${folder(second)}/on-demand-cp-2-1700000002.zip`, FOREIGN);
  await second.writeFile(`${folder(second)}/on-demand-cp-2-1700000001.part`, 'half');
  await second.writeFile(`${folder(second)}/notes.txt`, 'text');
  await takeDown(lab.servers);

  const { code, json } = await snapshots('list', '--json');
  expect(
    json.snapshots.filter(({ name }) => saved.includes(name)).map(({ location, marks }) => [location, marks]),
  ).toEqual(
    saved.toReversed().flatMap((name) => [
      [`cp-1:${folder(first)}/${name}`, []],
      [urlOf(name), []],
    ]),
  );
  expect(json.snapshots.slice(-4).map(({ marks }) => marks)).toEqual([
    ['node-gone'],
    ['other-token'],
    ['other-cluster'],
    ['unfinished'],
  ]);
  expect([code, json.otherFiles]).toEqual([0, [`cp-2:${folder(second)}/notes.txt`]]);
  expect((await snapshots('list')).stdout).toMatch(new RegExp(`${saved[0]} .* cp-1, s3\n`));
  expect(finding(await succeed(world, 'list-snapshots'), 'snapshots').evidence.join('\n')).toContain(
    "another cluster's",
  );

  const down = await snapshots('diff', saved[0], '--json');
  expect([down.json.removed, finding(down, 'not-checked').message]).toEqual([
    expect.arrayContaining(['/registry/secrets/default/early']),
    expect.stringContaining('is down'),
  ]);
  await Promise.all(lab.servers.map((host) => host.startService()));
  await lab.waitHealthy();
});

test('a restore fetches from a bucket that only the servers can reach', async () => {
  const { lab, operator } = world;
  const callers = new Set<boolean>();
  const endpoint = await proxy((caller, dial) => {
    const owner = execFileSync('ss', ['-Htnp', `src ${caller.remoteAddress}:${caller.remotePort}`], {
      encoding: 'utf8',
    });
    callers.add(owner.includes('"sshd'));
    if (owner.includes('"sshd')) passOn(caller, dial);
    else caller.resetAndDestroy();
  });
  const event = await incident(lab, lab.servers[0], { s3: true });
  const file = (via?: string) =>
    operator.clusterFile(lab, (cluster) => (cluster.s3 = { endpoint: `http://${endpoint}`, via }));
  const snapshot = urlOf(event.snapshot.name);

  const before = await fingerprint(lab.servers);
  expect(errorCodes(await operator.restore(file('worker'), { snapshot }))).toEqual(['s3-failed']);
  expect([callers, await fingerprint(lab.servers)]).toEqual([new Set([false]), before]);
  expect((await operator.restore(file(), { snapshot })).code).toBe(0);
  await expectRestored(lab, event);
});

test('a restore takes the snapshot out of a tar.gz on the seed', async () => {
  const { lab, operator } = world;
  const [seed] = lab.servers;
  const event = await incident(lab, seed);
  const { name } = event.snapshot;
  const files = {
    [`backup/._${name}`]: 'attributes',
    [`backup/${name}`]: await seed.readFile(`${folder(seed)}/${name}`),
  };
  const path = `${seed.dataDir}/backup.tar.gz`;
  await seed.writeFile(path, gzipSync(await tarWith(files)));

  expect((await operator.restore(lab.clusterFile, { snapshot: `cp-1:${path}` })).code).toBe(0);
  await expectRestored(lab, event);
});
