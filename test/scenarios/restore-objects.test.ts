// Each test has a namespace of its own in one cluster, whose Secrets are encrypted and whose controllers are real.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import { isAlive } from '../../dist/worker/processes.js';
import { expectFree, fingerprint, out } from '../support/cluster.js';
import { run } from '../support/doctor.js';
import { untilState } from '../support/interruptions.js';
import { errorCodes, finding, sets } from '../support/operator.js';
import { formsOf, historyText } from '../support/secrets.js';
import * as shop from '../support/shop.js';
import { configMap, CONTENTS, create, get, namespace, object, outcomesOf, secret } from '../support/shop.js';
import { useLab } from '../support/suite.js';
import { admission } from './support/admission.js';
import { Kube } from './support/rancher/kube.js';

const world = useLab({ distro: 'rke2', servers: 2, controllers: true });
const host = () => world.lab.servers[0];
const save = async () => (await host().saveSnapshot()).name;
const restore = (inputs: object, ...flags: string[]) => run(world, 'restore-objects', inputs, ...flags);
const undo = (inputs = {}, ...flags: string[]) => run(world, 'undo-objects', inputs, ...flags);
const plan = (inputs: object) =>
  world.operator.cli('plan', 'restore-objects', '-c', world.lab.clusterFile, ...sets(inputs), '--json');
const namesIn = async (at: string, kinds: string) =>
  ((await get(host(), '-n', at, kinds))?.items ?? [])
    .map(({ metadata }) => metadata.name)
    .filter((name) => name !== 'kube-root-ca.crt');
const valueOf = async (at: string, kind: string, name: string) => (await get(host(), '-n', at, kind, name))?.data.value;

/** Reads and writes through each API server until it is told to stop, and gives what failed. */
async function keepAsking() {
  const kubes = await Promise.all(world.lab.servers.map((one) => Kube.of({ ...world.lab, servers: [one] })));
  const seen = { requests: 0, failures: [] as string[] };
  let goesOn = true;
  const path = '/apis/coordination.k8s.io/v1/namespaces/default/leases';
  await kubes[0].call('POST', path, object('coordination.k8s.io/v1', 'Lease', 'default', 'asker'));
  const loops = kubes.map(async (kube) => {
    for (; goesOn; await sleep(200)) {
      const patch = { spec: { leaseTransitions: ++seen.requests } };
      await kube.call('PATCH', `${path}/asker`, patch).catch(({ message }) => seen.failures.push(message));
    }
  });
  return async () => {
    goesOn = false;
    await Promise.all(loops);
    return seen;
  };
}

async function expectNoContent(ids: string[], contents: string[]) {
  const { operator, lab } = world;
  const files = readdirSync(operator.home, { recursive: true })
    .map((name) => `${operator.home}/${name}`)

    // Temporal's journal comes and goes, and the other is its program.
    .filter((path) => !/-journal$|\/temporal\/temporal$/.test(path) && statSync(path).isFile());
  const reports = ids.flatMap((id) => ['json', 'html'].map((format) => operator.cli('report', id, '--format', format)));
  const places = {
    history: await Promise.all(ids.map((id) => historyText(operator, id))),
    reports: (await Promise.all(reports)).map(({ text }) => text),
    terminal: [operator.transcript],
    "the worker's log, its archive and Temporal's database": files.map((path) => readFileSync(path, 'latin1')),
    "the servers' plans and ledgers": await Promise.all(
      lab.servers.map((one) => out(one, `find ${one.path('/var/lib/requorum')} -type f -exec cat {} +`)),
    ),
  };
  const forms = contents.flatMap(formsOf);
  for (const [place, texts] of Object.entries(places)) {
    const text = texts.join();
    expect(text.includes('the cluster lacks it'), `the list of objects in ${place}`).toBe(true);
    expect(
      forms.filter((one) => text.includes(one)),
      place,
    ).toEqual([]);
  }
}

test('a deleted namespace comes back and stays, nothing else changes, and undo-objects takes it back', async () => {
  const { lab, operator } = world;
  await shop.openShop(host(), 'shop');
  await create(host(), [namespace('others'), configMap('others', 'changed', 'old'), configMap('others', 'gone', '')]);
  const before = await shop.contentOf(host(), 'shop');
  const snapshot = await save();
  expect(await host().etcdctl('get', '/registry/secrets/shop/password')).toContain('k8s:enc:');
  await shop.closeShop(host(), 'shop');
  await create(host(), [configMap('others', 'changed', 'new'), configMap('others', 'added', '')], 'apply');
  await host().kubectl('-n', 'others', 'delete', 'cm', 'gone');
  const [revisions, services] = [await shop.revisionsBeside(host(), 'shop'), await fingerprint(lab.servers)];
  const stopAsking = await keepAsking();

  const done = await restore({ snapshot, namespaces: 'shop' });

  expect(done.code, done.text).toBe(0);
  await shop.expectShopBack(host(), 'shop', before);
  const asked = await stopAsking();
  expect([asked.failures, asked.requests > 10]).toEqual([[], true]);
  expect(await shop.revisionsBeside(host(), 'shop')).toEqual(revisions);
  expect(await fingerprint(lab.servers)).toEqual(services);
  await expectFree(lab.servers);
  expect(outcomesOf(done.json)).toMatchObject({
    'Namespace/shop': 'created',
    'ServiceAccount/default': 'created',
    'CustomResourceDefinition/databases.shop.example.com': 'created',
    'PersistentVolume/shop-data-db-0': 'replaced',
    'PersistentVolume/shop-cache': 'skipped',
    'Job/failed': 'skipped',
    'Pod/db-0': 'skipped',
  });
  expect(done.json.costs[0]).toMatch(/no volume data.* empty: PersistentVolumeClaim shop\/cache\.$/);
  expect(done.stderr).toMatch(/Create \(\d+\):[^]*Deployment idle and web in shop: the cluster lacks it/);
  expect(done.json.findings).toEqual([]);

  const bare = await run(world, 'undo');
  expect([bare.code, errorCodes(bare)], bare.text).toEqual([4, ['objects-operation']]);
  expect(finding(bare, 'objects-operation').remedy).toContain('requorum run undo-objects -c lab');

  const undone = await undo();
  expect([undone.code, undone.json.findings], undone.text).toEqual([0, []]);
  expect(await get(host(), 'namespace/shop', 'crd/databases.shop.example.com')).toBeUndefined();
  expect(await shop.phaseOf(host(), 'pv', 'shop-data-db-0')).toBe('Released');
  expect(await shop.revisionsBeside(host(), 'shop')).toEqual(revisions);
  expect(errorCodes(await operator.cli('resume', done.json.id, '--json'))).toEqual(['nothing-to-resume']);
  await expectNoContent([done.json.id, undone.json.id], Object.values(CONTENTS));
}, 600_000);

test('undelete saves a snapshot before it asks, and waits for a terminating namespace to go', async () => {
  const { lab, operator } = world;
  const held = configMap('fresh', 'held', 'x', { metadata: { finalizers: ['example.com/hold'] } });
  await create(host(), [namespace('fresh'), secret('fresh', 'only-now', 'in-no-earlier-snapshot'), held]);
  await host().kubectl('delete', 'namespace', 'fresh', '--wait=false');
  await waitFor('the Secret to go', async () => !(await get(host(), '-n', 'fresh', 'secret', 'only-now')));

  const inputs = sets({ snapshot: 'now', deleted: true, namespaces: 'fresh' });
  const { json, code, text } = await operator.cli('run', 'restore-objects', '-c', lab.clusterFile, ...inputs, '--json');
  expect([code, json.state], text).toEqual([3, 'awaiting-approval']);
  expect(await out(host(), `ls ${host().dataDir}/server/db/snapshots`)).toContain(json.snapshot.name);
  expect(finding({ json }, 'snapshot-history').message).toMatch(/from about 20\d\d-/);
  // Whatever etcd forgets from here on, the run has its snapshot.
  const { header } = JSON.parse(await host().etcdctl('get', 'none', '-w', 'json'));
  await host().etcdctl('compact', String(header.revision));

  await operator.cli('approve', json.id, '--confirm', lab.clusterName, '--detach');
  await waitFor('the run to wait', async () =>
    /has not finished terminating/.test((await operator.status(json.id)).waitingFor),
  );
  await host().kubectl('-n', 'fresh', 'patch', 'cm', 'held', '--type=merge', '-p', '{"metadata":{"finalizers":null}}');
  const done = await operator.cli('watch', json.id, '--json');

  expect(done.code, done.text).toBe(0);
  expect(atob(await valueOf('fresh', 'secret', 'only-now'))).toBe('in-no-earlier-snapshot');
  expect(await shop.phaseOf(host(), 'namespace', 'fresh')).toBe('Active');
  expect((await get(host(), '-n', 'fresh', 'cm', 'held')).metadata.finalizers).toEqual(['example.com/hold']);
});

test("a webhook's and a quota's refusals fail those objects and the run, and a resume brings them", async () => {
  const { lab, operator } = world;
  const group = 'guarded.example.com';
  await shop.define(host(), group);
  await create(host(), [namespace('guarded'), object(`${group}/v1`, 'Database', 'guarded', 'orders')]);
  const { uid } = (await get(host(), '-n', 'guarded', `databases.${group}`, 'orders')).metadata;
  const metadata = { ownerReferences: [{ apiVersion: `${group}/v1`, kind: 'Database', name: 'orders', uid }] };
  const service = object('v1', 'Service', 'guarded', 'web', { spec: { ports: [{ port: 80 }] } });
  const login = secret('guarded', 'login', 'quoted-by-a-webhook', { metadata });
  await create(host(), [login, configMap('guarded', 'fine', ''), configMap('guarded', 'once', ''), service]);
  const snapshot = await save();
  await host().kubectl(
    '-n',
    'guarded',
    'delete',
    'secret/login',
    'cm/fine',
    'cm/once',
    'svc/web',
    `databases.${group}/orders`,
  );
  await create(host(), [object('v1', 'ResourceQuota', 'guarded', 'none', { spec: { hard: { services: '0' } } })]);
  await waitFor('the quota', async () => (await get(host(), '-n', 'guarded', 'quota', 'none')).status.used);
  let refuses = true;
  await admission(host(), 'guarded', ({ name, object }) =>
    refuses && name === 'login' ? `no Secrets on Thursdays, not even ${atob(object.data.value)}` : undefined,
  );

  const failed = await restore({ snapshot, namespaces: 'guarded' });

  expect([failed.code, failed.json.state, errorCodes(failed)], failed.text).toEqual([1, 'failed', ['objects-failed']]);
  expect(failed.stderr).toMatch(/Expected to fail \(2\)/);
  expect(outcomesOf(failed.json, 'reason')).toMatchObject({
    'Secret/login': expect.stringMatching(/admission webhook .* no Secrets on Thursdays, not even \[secret]$/),
    'Service/web': expect.stringContaining('exceeded quota: none'),
    'Database/orders': 'it waits for Secret guarded/login, which failed',
  });
  expect(await namesIn('guarded', `cm,secret,svc,databases.${group}`)).toEqual(['fine', 'once']);
  await expectFree(lab.servers);

  refuses = false;
  await host().kubectl('-n', 'guarded', 'delete', 'quota/none', 'cm/once');
  const resumed = await operator.cli('resume', failed.json.operation, '-c', lab.clusterFile, '--yes', '--json');

  // What somebody has deleted since is not created twice.
  expect(await namesIn('guarded', `cm,secret,svc,databases.${group}`), resumed.text).toEqual([
    'fine',
    'login',
    'web',
    'orders',
  ]);
  expect(finding(resumed, 'objects-failed').evidence).toEqual([
    'ConfigMap guarded/once: it was created, and has been deleted again',
  ]);
  const [child, owner] = (await get(host(), '-n', 'guarded', 'secret/login', `databases.${group}/orders`)).items;
  expect(child.metadata.ownerReferences[0].uid).toBe(owner.metadata.uid);
  await expectNoContent([failed.json.id, resumed.json.id], ['quoted-by-a-webhook']);
});

test('replace never deletes, and undo-objects puts back what it replaced and leaves what others have touched', async () => {
  const at = 'edited';
  const maps = ['same', 'differs', 'missing', 'touched'].map((name) => configMap(at, name, 'old'));
  const frozen = (value: string) => configMap(at, 'frozen', value, { immutable: true });
  await create(host(), [namespace(at), ...maps, frozen('old'), secret(at, 'key', 'the-old-key-value')]);
  const snapshot = await save();
  await host().kubectl('-n', at, 'delete', 'cm', 'missing', 'touched', 'frozen');
  await create(host(), [configMap(at, 'differs', 'new'), secret(at, 'key', 'the-new-key-value')], 'replace');
  await create(host(), [frozen('new')]);
  const uids = () =>
    host().kubectl('-n', at, 'get', 'cm/same', 'cm/differs', 'cm/frozen', 'secret/key', '-o=jsonpath={..uid}');
  const before = await uids();
  const values = () => Promise.all(['differs', 'missing', 'touched', 'frozen'].map((name) => valueOf(at, 'cm', name)));

  expect(outcomesOf((await plan({ snapshot, namespaces: at })).json, 'reason')).toMatchObject({
    'ConfigMap/same': 'it exists, and is the same',
    'Secret/key': 'it exists, and differs in data.value',
  });
  const done = await restore({ snapshot, namespaces: at, existing: 'replace' });

  expect([done.code, outcomesOf(done.json)['ConfigMap/frozen']], done.text).toEqual([1, 'failed']);
  expect(outcomesOf(done.json, 'reason')['ConfigMap/frozen']).toContain('field is immutable');
  expect([await values(), await uids()]).toEqual([['old', 'old', 'old', 'new'], before]);
  expect(atob(await valueOf(at, 'secret', 'key'))).toBe('the-old-key-value');

  await create(host(), [configMap(at, 'touched', 'by-somebody')], 'replace');
  const undone = await undo({ operation: done.json.id });

  expect(undone.code, undone.text).toBe(0);
  expect([await values(), await uids()]).toEqual([['new', undefined, 'by-somebody', 'new'], before]);
  expect(atob(await valueOf(at, 'secret', 'key'))).toBe('the-new-key-value');
  expect(finding(undone, 'objects-left').evidence).toEqual(['ConfigMap edited/touched: it has been changed since']);
  await expectNoContent([done.json.id, undone.json.id], ['the-old-key-value', 'the-new-key-value']);

  const { operation } = done.json;
  const purged = await world.operator.cli('kept', 'purge', operation, '-c', world.lab.clusterFile, '--yes');
  expect(purged.code, purged.text).toBe(0);
  for (const one of world.lab.servers)
    expect(await out(one, `find ${one.path('/var/lib/requorum/operations')}/${operation} -name '*.page'`)).toBe('');
  expect(errorCodes(await undo({ operation }))).toEqual(['kept-missing']);
});

test('what an older schema allowed is named in the plan, and fields are dropped only by choice', async () => {
  const [at, group] = ['older', 'older.example.com'];
  const [text, number] = [{ type: 'string' }, { type: 'integer' }];
  await shop.define(host(), group, { size: text, legacy: text, replicas: number });
  const database = (name: string, spec: object) => object(`${group}/v1`, 'Database', at, name, { spec });
  await create(host(), [
    namespace(at),
    database('pruned', { size: 's', legacy: 'yes' }),
    database('invalid', { replicas: 9 }),
  ]);
  const snapshot = await save();
  await host().kubectl('delete', 'namespace', at);
  await create(host(), [shop.definition(group, { size: text, replicas: { ...number, maximum: 3 } })], 'apply');

  const refused = await waitFor('the new schema', () =>
    plan({ snapshot, namespaces: at }).then((one) => one.code && one),
  );
  expect([refused.code, errorCodes(refused)], refused.text).toEqual([4, ['fields-lost']]);
  expect(finding(refused, 'fields-lost').evidence).toEqual(['Database older/pruned: spec.legacy']);

  const done = await restore({ snapshot, namespaces: at, accept: 'fields-lost' });
  expect(done.stderr).toMatch(/Expected to fail \(1\):\n.*Database invalid.*spec.replicas.*less than or equal to 3/);
  expect([done.code, await namesIn(at, `databases.${group}`)], done.text).toEqual([1, ['pruned']]);
  expect(outcomesOf(done.json, 'reason')['Database/pruned']).toContain('the API server changed spec.legacy');
});

test("a run needs a filter that chooses something from one of this cluster's snapshots", async () => {
  const another = fileURLToPath(new URL('../fixtures/snapshots/etcd-snapshot-server-1-1767607200', import.meta.url));
  const snapshot = await save();
  for (const [inputs, exit, code] of [
    [{}, 4, 'no-filter'],
    [{ namespaces: 'nowhere' }, 4, 'no-objects'],
    [{ namespaces: 'default,nowhere' }, 4, 'no-objects'],
    [{ snapshot: another, kinds: 'namespaces' }, 4, 'objects-of-another-cluster'],
    [{ kinds: 'deploymnet' }, 2, 'invalid-input'],
  ] as const) {
    const refused = await plan({ snapshot, ...inputs });
    expect([refused.code, errorCodes(refused)], refused.text).toEqual([exit, [code]]);
  }
});

test('a worker that is killed in every step creates nothing twice, and its undo takes only what it made', async () => {
  const { lab, operator } = world;
  const at = 'killed';
  const names = ['first', 'held', 'theirs'];
  const claim = { storageClassName: '', accessModes: ['ReadWriteOnce'] };
  await create(host(), [
    namespace(at),
    ...names.map((name) => configMap(at, name, 'ours')),
    object('v1', 'PersistentVolume', undefined, at, {
      spec: { ...claim, capacity: { storage: '1Gi' }, csi: { driver: 'disks.example.com', volumeHandle: at } },
    }),
    object('v1', 'PersistentVolumeClaim', at, 'data', {
      spec: { ...claim, volumeName: at, resources: { requests: { storage: '1Gi' } } },
    }),
  ]);
  await waitFor('the claim', async () => (await shop.phaseOf(host(), '-n', at, 'pvc', 'data')) === 'Bound');
  const snapshot = await save();
  await host().kubectl('-n', at, 'delete', 'pvc/data', ...names.map((name) => `cm/${name}`));

  // The requests that are held, each until the worker has been killed once.
  const holds = {
    planning: (request) => request.name === 'held' && request.dryRun,
    restore: (request) => ['held', 'theirs'].includes(request.name) && !request.dryRun && !isTheirs(request),
    verify: (request) => request.name === 'data' && request.subResource === 'status',
    undo: (request) => request.name === 'held' && request.operation === 'DELETE',
  };
  const isTheirs = ({ object }) => object?.data?.value === 'theirs';
  const [reached, released] = [new Set<string>(), new Set<string>()];
  await admission(host(), at, async (request) => {
    const point = Object.keys(holds).find((one) => !released.has(one) && holds[one](request));
    if (!point) return undefined;
    reached.add(point);
    await waitFor(`the kill in ${point}`, () => released.has(point), { timeoutMs: 300_000 });
    return 'it was held';
  });
  async function kill(point?: string, meanwhile = async () => {}) {
    if (point) await waitFor(`the run to come to ${point}`, () => reached.has(point));
    const { service } = operator.service();
    process.kill(service.pid, 'SIGKILL');
    await waitFor('the worker to end', () => !isAlive(service));
    await meanwhile();
    released.add(point ?? '');
    expect((await operator.cli('runs')).code).toBe(0);
  }

  await operator.cli('bind', '-c', lab.clusterFile);
  await operator.cli('runs');
  const { workflowId: id } = await operator.temporal().workflow.start('restore-objects', {
    ...{ workflowId: 'killed', taskQueue: 'requorum' },
    args: [{ cluster: lab.clusterName, inputs: { snapshot, namespaces: at } }],
  });
  await kill('planning');
  await untilState(operator, id, 'awaiting-approval');
  await kill();
  await operator.cli('approve', id, '--confirm', lab.clusterName, '--detach');
  // This one is written, and the ledger does not know it yet.
  const { uid } = (await waitFor('the first object', () => get(host(), '-n', at, 'cm', 'first'))).metadata;
  await kill('restore', () => create(host(), [configMap(at, 'theirs', 'theirs')]));
  await waitFor('the verification', async () => /yet to be bound/.test((await operator.status(id)).waitingFor));
  await kill('verify');
  const done = await operator.cli('watch', id, '--json');

  expect(done.code, done.text).toBe(0);
  expect(outcomesOf(done.json)).toMatchObject({
    'ConfigMap/first': 'created',
    'ConfigMap/held': 'created',
    'ConfigMap/theirs': 'kept',
  });
  expect((await get(host(), '-n', at, 'cm', 'first')).metadata.uid).toBe(uid);
  expect(await Promise.all(names.map((name) => valueOf(at, 'cm', name)))).toEqual(['ours', 'ours', 'theirs']);
  expect(await shop.phaseOf(host(), '-n', at, 'pvc', 'data')).toBe('Bound');

  const undoing = await undo({}, '--detach');
  await kill('undo');
  const undone = await operator.cli('watch', undoing.json.id, '--json');
  expect([undone.code, await namesIn(at, 'cm,pvc')], undone.text).toEqual([0, ['theirs']]);
  await expectFree(lab.servers);
}, 600_000);
