// Several cluster files over one server and one bucket, each with a folder or a way in of its own.
// These tests build on each other.
import { generateKeyPairSync } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { waitFor } from '../../dist/lab/index.js';
import { openBucket, passOn, startProxy } from '../support/bucket.js';
import { configFile, fingerprint } from '../support/cluster.js';
import { freePorts } from '../support/etcd.js';
import { scrape } from '../support/metrics.js';
import { lacks } from '../support/programs.js';
import { startPrometheus } from '../support/prometheus.js';
import { useLab } from '../support/suite.js';

const world = useLab({ distro: 'k3s', servers: 1, s3: true });
const DAY = 86_400;
const OF_ANOTHER = new URL('../fixtures/snapshots/etcd-snapshot-server-1-1767607200', import.meta.url);
let bucket: ReturnType<typeof openBucket>;
let proxies: Awaited<ReturnType<typeof startProxy>>[] = [];
let name: string, sound: Buffer, metadata: object, six: string;
/** The objects that were fetched since this was last emptied. */
const fetched: string[] = [];

const damaged = () => Buffer.from(sound).fill(7, 9000, 9010);
const named = (secondsAgo: number) => name.replace(/\d+$/, (time) => String(Number(time) - secondsAgo));

const inFolder = (folder: string) => (cluster) => void (cluster.s3.folder = folder);
const dead = (cluster) => void (cluster.servers[0].ssh.port = proxies[1].port);
const bare = (cluster) => void (delete cluster.s3, delete cluster.token);
const withToken = (token: string) => (cluster) => void (cluster.token = { file: world.operator.write(token, token) });

function refusedKey(cluster) {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  cluster.ssh.identityFile = world.operator.write('other-key', privateKey.export({ type: 'sec1', format: 'pem' }));
  chmodSync(cluster.ssh.identityFile, 0o600);
}

function folderOf(folder: string, clusters: Record<string, ((cluster) => void)[]>) {
  const { lab, operator } = world;
  mkdirSync(`${operator.dir}/${folder}`);
  for (const [own, changes] of Object.entries(clusters)) {
    const cluster = { ...parse(readFileSync(lab.clusterFile, 'utf8')), ...lab.offTheServers(), name: own };
    cluster.s3.endpoint = `http://127.0.0.1:${proxies[0].port}`;
    for (const change of changes) change(cluster);
    operator.write(`${folder}/${own}.yaml`, stringify(cluster));
  }
  return `${operator.dir}/${folder}`;
}

async function fleet(folder: string, ...args: string[]) {
  fetched.length = 0;
  const result = await world.operator.cli('fleet', '--clusters', folder, '--json', ...args);
  const rows = Object.fromEntries(result.json.clusters.map((row) => [row.name, row]));
  const brief = ({ health, restorable, findings }) => [health.state, restorable, ...findings.map(({ code }) => code)];
  return { ...result, rows, verdicts: Object.fromEntries(result.json.clusters.map((row) => [row.name, brief(row)])) };
}

beforeAll(async () => {
  const { lab } = world;
  bucket = openBucket(lab.s3!);
  const counted = (caller, dial) => {
    caller.on('data', (chunk) => fetched.push(...(/^GET \/backups\/([^?\s]+)/.exec(chunk)?.slice(1) ?? [])));
    passOn(caller, dial);
  };
  const { host } = parse(readFileSync(lab.clusterFile, 'utf8')).servers[0];
  const hangUp = (caller) => caller.destroy();
  proxies = [await startProxy(() => lab.s3!.endpoint, counted), await startProxy(() => '', hangUp, undefined, host)];

  ({ name } = await lab.servers[0].saveSnapshot({ s3: true }));
  [sound, metadata] = [await bucket.get(`lab/${name}`), (await bucket.head(`lab/${name}`)).Metadata!];
  // With no metadata, as a person or an old release uploads it.
  await bucket.put(`stale/${named(3 * DAY)}`, sound);
  await bucket.put(`corrupt/${named(60)}`, sound, metadata);
  await bucket.put(`corrupt/${name}`, damaged(), metadata);
  six = folderOf('six', {
    healthy: [],
    stale: [inFolder('stale')],
    corrupt: [inFolder('corrupt')],
    local: [inFolder('empty')],
    refused: [refusedKey, bare],
    unreachable: [dead, bare],
  });
});
afterAll(() => proxies.forEach((proxy) => proxy.stop()));

const SIX = {
  healthy: ['serving', true],
  stale: ['serving', true, 'snapshot-stale'],
  corrupt: ['serving', false, 'snapshot-corrupt'],
  local: ['serving', false, 'no-offsite-snapshot'],
  refused: ['unknown', null, 'ssh-login', 'not-checked'],
  unreachable: ['unknown', null, 'unreachable', 'not-checked'],
};

test('it is right for six clusters, changes nothing, starts no Temporal and keeps no secret', async () => {
  const { lab, operator } = world;
  const before = await fingerprint(lab.servers);

  const { code, text, rows, verdicts } = await fleet(six, '--html', 'fleet.html');

  expect([code, verdicts], text).toEqual([1, SIX]);
  const age = Date.now() / 1000 - Number(name.split('-').at(-1));
  expect(rows.healthy).toMatchObject({ copy: { location: `s3://backups/lab/${name}` }, lastDrill: null, openRuns: [] });
  expect(Math.abs(rows.healthy.dataAgeSeconds - age)).toBeLessThan(30);
  expect(Math.abs(rows.stale.dataAgeSeconds - age - 3 * DAY)).toBeLessThan(30);
  expect(['corrupt', 'local', 'refused'].map((one) => rows[one].dataAgeSeconds)).toEqual([null, null, null]);
  expect(rows.local.newestSnapshotAt).toBe(rows.healthy.copy.createdAt);
  expect(fetched.sort()).toEqual([`corrupt/${name}`, `lab/${name}`, `stale/${named(3 * DAY)}`]);

  const page = readFileSync(`${operator.dir}/fleet.html`, 'utf8');
  expect(page).toContain('2 of 6 clusters can be restored. Not restorable: corrupt and local.');
  if (process.env.SCREENSHOTS) writeFileSync(`${process.env.SCREENSHOTS}/fleet.html`, page);
  const stored = readdirSync(operator.home, { recursive: true, withFileTypes: true }).filter((one) => one.isFile());
  expect(stored.map((file) => file.name).sort()).toEqual(['corrupt.json', 'healthy.json', 'stale.json']);
  const proofs = stored.map((file) => readFileSync(`${operator.home}/proofs/${file.name}`, 'utf8'));
  for (const secret of [lab.token, lab.s3!.secretKey]) expect(text + page + proofs.join()).not.toContain(secret);
  expect(existsSync(`${operator.home}/service`)).toBe(false);
  expect(await fingerprint(lab.servers)).toEqual(before);
});

test('a copy is proven once, and again when its bytes or the token change', async () => {
  const { operator } = world;
  fetched.length = 0;
  const { stdout } = await operator.cli('fleet', '--clusters', six);
  expect(stdout).toMatch(/^stale +serving +yes +3d.* \(stale\) +never +-$/m);
  expect(stdout).toMatch(/^unreachable +unknown +unknown +- /m);
  expect(fetched).toEqual([]);

  const one = folderOf('one', { healthy: [] });
  await bucket.put(`lab/${name}`, damaged(), metadata);
  expect((await fleet(one)).verdicts).toEqual({ healthy: SIX.corrupt });
  await bucket.put(`lab/${name}`, sound, metadata);
  expect(await fleet(one)).toMatchObject({ code: 0, verdicts: { healthy: SIX.healthy } });

  const wrong = await fleet(folderOf('wrong', { healthy: [withToken('of-last-year')] }));
  expect([wrong.verdicts, fetched]).toEqual([{ healthy: ['serving', false, 'token-mismatch'] }, [`lab/${name}`]]);
});

test('the bucket and the token of a cluster file answer for servers that are gone, and nothing else passes for that', async () => {
  const { operator } = world;
  await bucket.put(`theirs/${name}`, readFileSync(OF_ANOTHER));
  await bucket.put(`mislabelled/${name}`, readFileSync(OF_ANOTHER), metadata);
  const folder = folderOf('others', {
    gone: [dead],
    'gone-no-token': [dead, (cluster) => delete cluster.token],
    'gone-wrong-token': [dead, withToken('of-last-year')],
    'on-servers': [bare],
    'no-secret': [(cluster) => (cluster.s3.secretKey = { env: 'NOT_SET' })],
    'wrong-key': [(cluster) => (cluster.s3.secretKey = { file: operator.write('wrong-key', 'not-the-key') })],
    theirs: [inFolder('theirs')],
    mislabelled: [inFolder('mislabelled'), withToken('example-token')],
  });
  operator.write('others/broken.yaml', 'name: [');

  const { verdicts, text } = await fleet(folder);

  expect(verdicts, text).toEqual({
    broken: ['unknown', null, 'invalid-file'],
    gone: ['unknown', true, 'unreachable'],
    'gone-no-token': ['unknown', null, 'unreachable', 'not-checked'],
    'gone-wrong-token': ['unknown', false, 'token-mismatch', 'unreachable'],
    'on-servers': ['serving', true, 'no-offsite-credentials', 'no-offsite-token'],
    'no-secret': ['serving', null, 'secret-missing'],
    'wrong-key': ['serving', null, 's3-failed'],
    theirs: ['serving', false, 'snapshot-other-cluster'],
    mislabelled: ['serving', false, 'snapshot-other-cluster'],
  });
});

test('a server that knows of no bucket has local copies only', async () => {
  const { lab } = world;
  const [host] = lab.servers;
  const dropIn = configFile(lab, host, 'no-bucket.yaml');
  await host.writeFile(dropIn, 'etcd-s3: false\netcd-s3-bucket: ""\n');
  onTestFinished(async () => void (await host.sh(`rm ${dropIn}`)));
  expect((await fleet(folderOf('no-bucket', { local: [bare] }))).verdicts).toEqual({ local: SIX.local });
});

test.skipIf(lacks('prometheus', 'the shipped alerts in a real Prometheus'))(
  'a worker has the same figures, Prometheus fires the shipped rules, and runs show in the rows and in its log',
  async () => {
    const { operator } = world;
    const [port] = await freePorts(1);
    const { printed } = operator.start('serve', '--clusters', six, '--metrics', String(port), '--check-every', '15s');
    await waitFor('the service', () => printed.stdout.includes('Serving on'), { timeoutMs: 120_000 });
    const prometheus = await startPrometheus(operator.dir, port, { cluster: 'ops' });
    onTestFinished(async () => void (await prometheus.stop()));
    const run = (...args: string[]) => operator.cli('run', ...args, '--json');

    const [passed, failed] = [await run('drill', '-c', 'healthy'), await run('drill', '-c', 'stale')];
    const refused = await run('restore-snapshot', '-c', 'healthy', '--set', 'snapshot=no-such-one');
    const waiting = await run('restore-snapshot', '-c', 'healthy', '--set', 'snapshot=latest');
    onTestFinished(async () => void (await operator.cli('abort', waiting.json.id)));
    expect([passed, failed, refused, waiting].map(({ code }) => code)).toEqual([0, 1, 4, 3]);

    const { rows } = await fleet(six);
    expect(rows.healthy.lastDrill).toMatchObject({ id: passed.json.id, state: 'succeeded' });
    expect(rows.stale.lastDrill).toMatchObject({ id: failed.json.id, state: 'failed', cause: 'snapshot-stale' });
    expect(rows.healthy.openRuns).toEqual([
      { id: waiting.json.id, runbook: 'restore-snapshot', state: 'awaiting-approval' },
    ]);
    // This file names the same server, which that run holds.
    expect(rows.local.openRuns).toEqual([{ id: waiting.json.id, runbook: null, state: 'claimed' }]);

    const alerts = async () => (await prometheus.alerts()).filter((alert) => !alert.includes('DrillOverdue'));
    await expect
      .poll(alerts, { timeout: 60_000, interval: 1000 })
      .toEqual([
        'firing RequorumDataStale stale',
        'firing RequorumDrillFailing stale',
        'firing RequorumNotRestorable corrupt',
        'firing RequorumNotRestorable local',
        'pending RequorumApprovalWaiting healthy',
        'pending RequorumNotServing refused',
        'pending RequorumNotServing unreachable',
        'pending RequorumRestorableUnknown refused',
        'pending RequorumRestorableUnknown unreachable',
      ]);
    const age = Date.now() / 1000 - Number(name.split('-').at(-1));
    await expect
      .poll(() => scrape(port), { timeout: 60_000, interval: 1000 })
      .toMatchObject({
        'data_age_seconds{cluster="stale"}': expect.closeTo(age + 3 * DAY, -3),
        'snapshot_age_seconds{cluster="local"}': expect.closeTo(age, -3),
      });
    const samples = await scrape(port);
    expect(Object.keys(samples).filter((key) => /^(recovery_time|drill_duration)/.test(key))).toEqual([
      'drill_duration_seconds{cluster="healthy"}',
    ]);

    await bucket.put(`corrupt/${name}`, sound, metadata);
    await expect
      .poll(alerts, { timeout: 60_000, interval: 1000 })
      .not.toContain('firing RequorumNotRestorable corrupt');

    expect(printed.stderr).toContain(`${refused.json.id}: refused: [snapshot-missing]`);
    expect(printed.stderr).toMatch(new RegExp(`${waiting.json.id}: step stage on cp-1: done[^]*: awaiting-approval`));
    expect(printed.stderr).not.toMatch(/^ +at /m);
  },
);

test('a cluster that is down can be restored, and the doctor says what is kept on it', async () => {
  const { lab, operator } = world;
  const [host] = lab.servers;
  await host.writeFile(
    `${host.dataDir}/server/db/requorum-kept/20260301-120000-abcdef/reset/db`,
    Buffer.alloc(2 ** 20, 1),
  );
  const { json } = await operator.cli('doctor', '-c', lab.clusterFile, '--json');
  expect(json.findings.at(-1)).toMatchObject({ code: 'data-kept', evidence: ['cp-1: 1.0 MiB'] });

  await host.stopService();
  const { code, verdicts } = await fleet(`${operator.dir}/one`);
  expect([code, verdicts]).toEqual([0, { healthy: ['down', true] }]);
});
