import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import { openBucket } from '../support/bucket.js';
import { exists, fingerprint } from '../support/cluster.js';
import { errorCodes, finding } from '../support/operator.js';
import { holdableEtcd } from '../support/scratch-etcd.js';
import { useLab } from '../support/suite.js';
import { startWebhook } from '../support/webhook.js';

const world = useLab({ distro: 'rke2', servers: 2, s3: true });
const OF_ETCD_35 = new URL('../fixtures/snapshots/etcd-snapshot-server-1-1767607200', import.meta.url).pathname;
let webhook: Awaited<ReturnType<typeof startWebhook>>;
let etcd: Awaited<ReturnType<typeof holdableEtcd>>;
let snapshot: { name: string; path: string };

beforeAll(async () => {
  const { lab, operator } = world;
  [webhook, etcd] = [await startWebhook(), await holdableEtcd(`${operator.dir}/etcd`)];
  operator.env.REQUORUM_ETCD = etcd.folder;
  await lab.servers[0].kubectl('create', 'secret', 'generic', 'database', '--from-literal=key=a-hidden-value');
  await lab.servers[0].etcdctl('put', '/test/key', 'value');
  snapshot = await lab.servers[0].saveSnapshot({ s3: true, compress: true });
});
afterAll(() => webhook?.stop());

/** With the token and the bucket's keys off the hosts. */
function prepared(changes = {}) {
  const { lab, operator } = world;
  const { endpoint, bucket, folder, accessKey, secretKey } = lab.s3!;
  const held = (name: string, value: string) => ({ file: operator.write(name, value) });
  const s3 = { endpoint: `http://${endpoint}`, bucket, folder };
  return operator.clusterFile(lab, (cluster) =>
    Object.assign(cluster, {
      token: held('token', lab.token),
      s3: { ...s3, accessKey: held('access', accessKey), secretKey: held('secret', secretKey) },
      notify: { url: held('webhook', webhook.url) },
      ...changes,
    }),
  );
}

const drillArgs = (file: string, ...sets: string[]) => [
  ...['run', 'drill', '-c', file, '--json'],
  ...sets.flatMap((set) => ['--set', set]),
];
const drill = (file: string, ...sets: string[]) => world.operator.cli(...drillArgs(file, ...sets));

const copiesLeft = () =>
  readdirSync(`${world.operator.home}/scratch`, { recursive: true, withFileTypes: true }).filter((one) => one.isFile());

async function expectPaged(result, code: string, words: RegExp) {
  expect([result.code, result.json.state, errorCodes(result)[0]], result.text).toEqual([1, 'failed', code]);
  const message = await webhook.heard({ id: result.json.id, event: 'failed' });
  expect(message.findings[0].code).toBe(code);
  expect(message.text).toMatch(words);
  expect(copiesLeft()).toEqual([]);
}

test("a drill serves the bucket's copy, restarts no service, changes no data and leaves nothing", async () => {
  const { lab, operator } = world;
  const hosts = () =>
    Promise.all([fingerprint(lab.servers), ...lab.servers.map((host) => exists(host, host.path('/var/lib/requorum')))]);
  const before = await hosts();

  const result = await drill(prepared(), 'maxAge=1h', 'require=secret/default/database,node/cp-2');

  expect(result.code, result.text).toBe(0);
  expect(result.json.findings.filter(({ code }) => code.startsWith('no-offsite'))).toEqual([]);
  expect(result.json.snapshot.location).toMatch(new RegExp(`^s3://.*/${snapshot.name}$`));
  const parts = result.json.steps[0].parts.map(({ name, state }) => state === 'done' && name);
  expect(parts).toEqual(['fetch', 'age', 'token', 'find etcd', 'restore', 'require', 'preflight']);
  expect([await hosts(), copiesLeft()]).toEqual([before, []]);

  const message = await webhook.heard({ id: result.json.id });
  expect(message).toMatchObject({ version: 1, event: 'succeeded', cluster: 'lab', snapshot: snapshot.name });
  expect(message.text).toMatch(/^drill on lab succeeded .*\nData age .*, fetched and served in/);
  const listed = async () => (await operator.cli('runs', '-c', 'lab', '--runbook', 'drill', '--json')).json.runs;
  await expect
    .poll(listed, { timeout: 30_000 })
    .toContainEqual(expect.objectContaining({ id: result.json.id, recoverySeconds: message.recoverySeconds }));

  const history = await operator.temporal().workflow.getHandle(result.json.id).fetchHistory();
  const decoded = JSON.stringify(history).replace(/"data":"([^"]*)"/g, (_, data) => atob(data));
  expect(decoded).toContain(snapshot.name);
  const told = decoded + operator.transcript + JSON.stringify(webhook.calls);
  for (const secret of [lab.token, lab.s3!.secretKey, 'a-hidden-value', 'a-secret-path'])
    expect(told).not.toContain(secret);
});

test('a bucket that only the servers know fails a drill, though a restore of latest needs no more', async () => {
  const file = prepared({ s3: undefined });
  const result = await drill(file);
  await expectPaged(result, 'no-offsite-credentials', /a rebuild could not reach it/);
  expect(finding(result, 'no-offsite-credentials').message).toContain('keys');
  const plan = await world.operator.cli('plan', 'restore-snapshot', '-c', file, '--set', 'snapshot=latest', '--json');
  expect(plan.code, plan.text).toBe(0);
});

test('with no copy or token off the servers it fails, says what held, and passes by the command that it gives', async () => {
  const file = prepared({ token: undefined });
  const result = await drill(file, `snapshot=cp-1:${snapshot.path}`);
  await expectPaged(
    result,
    'no-offsite-snapshot',
    /no-offsite-token[^]*these checks passed.*checksum.*temporary etcd serves/,
  );
  expect(errorCodes(result)).toEqual(['no-offsite-snapshot', 'no-offsite-token']);
  const failed = result.json.steps[0].parts.filter(({ state }) => state === 'failed').map(({ name }) => name);
  expect(failed).toEqual(['fetch', 'token']);

  const waived = await world.operator.cli(...result.json.next.split(' ').slice(1), '--json');
  expect(waived.code, waived.text).toBe(0);
  expect((await webhook.heard({ id: waived.json.id })).text).toMatch(/succeeded[^]*no-offsite-token.*accepted/);
});

test('a bucket that only a server reaches is not shown to outlast it', async () => {
  await expectPaged(await drill(prepared({ s3: { via: 'servers' } })), 'no-offsite-route', /only through cp-/);
});

test('a snapshot of a month ago fails with no maxAge given', async () => {
  const { bucket: name, folder } = world.lab.s3!;
  const bucket = openBucket(world.lab.s3!);
  const key = `${folder}/on-demand-cp-1-${Math.floor(Date.now() / 1000) - 31 * 86_400}.zip`;
  await bucket.put(key, await bucket.get(`${folder}/${snapshot.name}`));
  onTestFinished(async () => void (await bucket.remove(key)));
  const result = await drill(prepared(), `snapshot=s3://${name}/${key}`);
  await expectPaged(result, 'snapshot-stale', /31d.* old, and the limit is 25h/);
  expect(finding(result, 'drill-held').message).not.toContain(' old');
});

test("the bucket's copy is corrupt, and a server's sound one does not hide that", async () => {
  const [bucket, key] = [openBucket(world.lab.s3!), `${world.lab.s3!.folder}/${snapshot.name}`];
  const [sound, { Metadata }] = [await bucket.get(key), await bucket.head(key)];
  onTestFinished(async () => void (await bucket.put(key, sound, Metadata)));
  await bucket.put(key, Buffer.from(sound).fill(7, 5000, 5010), Metadata);
  await expectPaged(await drill(prepared()), 'snapshot-corrupt', new RegExp(`FAILED[^]*${snapshot.name}`));
});

test('the newest snapshot is stale', async () => {
  await waitFor('it to age', () => Date.now() / 1000 - Number(/-(\d+)\.zip/.exec(snapshot.name)![1]) > 2);
  await expectPaged(await drill(prepared(), 'maxAge=1s'), 'snapshot-stale', /old, and the limit is 1s/);
});

test("the token that is held off the hosts is another, though the hosts' own would do", async () => {
  const token = { file: world.operator.write('old-token', 'the-token-of-last-year') };
  const result = await drill(prepared({ token }));
  await expectPaged(result, 'token-mismatch', /under another token/);
  expect(finding(result, 'token-mismatch').remedy).toMatch(/^Keep the token .* to a new file/);
});

test('a required object is missing', async () => {
  const result = await drill(prepared(), 'require=secret/default/database,deployment/shop/till');
  await expectPaged(result, 'object-missing', /does not hold deployment\/shop\/till/);
  expect(errorCodes(result)).toHaveLength(1);
});

test('drift that would refuse a real restore', async () => {
  const [, host] = world.lab.servers;
  await host.setFreeDisk(1000);
  onTestFinished(() => host.setFreeDisk(undefined));
  await expectPaged(await drill(prepared()), 'disk-space', /cp-2/);
});

test("another cluster's snapshot proves nothing for this one", async () => {
  const file = prepared({ token: { file: world.operator.write('other-token', 'example-token') } });
  const result = await drill(file, `snapshot=${OF_ETCD_35}`);
  expect([result.code, errorCodes(result)[0]], result.text).toEqual([1, 'snapshot-other-cluster']);
});

test('its scratch etcd is private, dies with a killed worker, and its data goes when the worker is back', async () => {
  const { operator } = world;
  etcd.hold();
  const { json } = await operator.cli(...drillArgs(prepared()), '--detach');
  const scratch = await etcd.held();
  for (const folder of [scratch.sockets, dirname(scratch.dataDir)]) expect(statSync(folder).mode & 0o077).toBe(0);
  const inodes = readdirSync(`/proc/${scratch.pid}/fd`).flatMap(
    (fd) => /^socket:\[(\d+)/.exec(readlinkSync(`/proc/${scratch.pid}/fd/${fd}`))?.[1] ?? [],
  );
  expect(inodes.length).toBeGreaterThan(0);
  expect(
    readFileSync('/proc/net/tcp', 'utf8')
      .split(/\s+/)
      .filter((word) => inodes.includes(word)),
  ).toEqual([]);

  process.kill(operator.service().service.pid, 'SIGKILL');
  await waitFor('the scratch etcd to die', () => !scratch.isAlive());
  expect(existsSync(scratch.dataDir)).toBe(true);

  const result = await operator.cli('watch', json.id, '--json');
  expect(result.code, result.text).toBe(0);
  expect([existsSync(scratch.dataDir), copiesLeft()]).toEqual([false, []]);
  rmSync(scratch.sockets, { recursive: true });
});

test('it gives way to a real restore, whether that comes during it or before', async () => {
  const { operator } = world;
  const file = prepared();
  etcd.hold();
  const during = operator.start(...drillArgs(file));
  const scratch = await etcd.held();

  const restore = await operator.cli('run', 'restore-snapshot', '-c', file, '--set', 'snapshot=latest', '--json');
  onTestFinished(async () => void (await operator.cli('abort', restore.json.id)));

  expect(restore.json.state, restore.text).toBe('awaiting-approval');
  const [first, second] = [await during.done, await drill(file)];
  expect([first.json.state, errorCodes(first), scratch.isAlive()]).toEqual(['aborted', ['gave-way'], false]);
  expect([second.json.state, errorCodes(second)]).toEqual(['refused', ['gave-way']]);
  expect((await webhook.heard({ id: restore.json.id, event: 'awaiting-approval' })).next).toContain('requorum approve');
});
