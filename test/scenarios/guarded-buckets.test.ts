// Buckets behind a proxy, with versioning and with Object Lock, on a real MinIO.
import { createHash, randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer as createTlsServer } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { Session } from '../../dist/activities/session.js';
import { s3Settings, withS3 } from '../../dist/activities/snapshots/bucket.js';
import { issue } from '../../dist/lab/stand-in/x509.js';
import { clientOf, openBucket, passOn, startProxy } from '../support/bucket.js';
import { succeed } from '../support/doctor.js';
import { blockedPort, ELSEWHERE, startHttpProxy, useProxyVariables } from '../support/http-proxy.js';
import { errorCodes, finding } from '../support/operator.js';
import { useLab } from '../support/suite.js';

const world = useLab({ distro: 'k3s', servers: 1, s3: true });
const BODY = randomBytes(300_000);

const admin = () => clientOf(world.lab.s3!);

async function roundTrip(s3: object, servers: object[] = [], session = new Session()) {
  const { operator, lab } = world;
  const keys = {
    accessKey: { file: operator.write('key', lab.s3!.accessKey) },
    secretKey: { file: operator.write('secret', lab.s3!.secretKey) },
  };
  const settings = await s3Settings(session, { s3: { bucket: lab.s3!.bucket, ...keys, ...s3 } }, servers);
  const [key, back] = [`elsewhere/${randomBytes(4).toString('hex')}`, `${operator.dir}/back`];
  await withS3(settings, async (client) => {
    await client.upload(settings.bucket, key, operator.write('body', BODY), {}, () => undefined);
    await client.download(settings.bucket, key, back);
  });
  expect(readFileSync(back).equals(BODY)).toBe(true);
}

async function inFront(...args: [Parameters<typeof startProxy>[1], Parameters<typeof startProxy>[2]?]) {
  const { port, stop } = await startProxy(() => world.lab.s3!.endpoint, ...args);
  onTestFinished(stop);
  return port;
}

/** A bucket that only its proxy reaches. */
async function behindProxy(scheme: string, certified = ELSEWHERE) {
  const ca = issue({ name: 'ca' });
  const tls = (listener) => createTlsServer(issue({ name: 's3', hosts: [certified] }, ca), listener);
  const proxy = await startHttpProxy(await inFront(passOn, scheme === 'https' ? tls : undefined));
  const endpoint = `${scheme}://${ELSEWHERE}:${await blockedPort()}`;
  return { proxy, s3: { endpoint, caFile: world.operator.write('ca.pem', ca.cert) } };
}

test.each(['http', 'https'])("%s goes through the worker's proxy", async (scheme) => {
  const { proxy, s3 } = await behindProxy(scheme);
  useProxyVariables({ [`${scheme}_proxy`]: proxy.url });
  await roundTrip(s3);
});

test("a certificate for the proxy's own address does not pass for the bucket's", async () => {
  const { proxy, s3 } = await behindProxy('https', '127.0.0.1');
  useProxyVariables({ HTTPS_PROXY: proxy.url });
  await expect(roundTrip(s3)).rejects.toThrow(/altnames/);
});

test('a bucket that the proxy refuses is tried directly', async () => {
  const port = await inFront(passOn);
  const proxy = await startHttpProxy(port);
  useProxyVariables({ HTTP_PROXY: proxy.address });
  await roundTrip({ endpoint: `http://${ELSEWHERE}:${port}` });
  expect(proxy.asked).toEqual([`PUT ${ELSEWHERE}:${port}`]);
});

test.each([
  ['etcd-s3-proxy', 'https'],
  ['HTTPS_PROXY', 'https'],
  ['HTTP_PROXY', 'http'],
])("through a server, that server's %s is used", async (name, scheme) => {
  useProxyVariables({});
  const { proxy, s3 } = await behindProxy(scheme);
  const { ssh, servers } = parse(readFileSync(world.lab.clusterFile, 'utf8'));
  const node = { ...servers[0], role: 'server', ssh: { ...ssh, ...servers[0].ssh } };
  const own = { 'etcd-s3-bucket': 'any', [name]: proxy.url };
  const install = { settings: { get: (key: string) => own[key], enabled: () => false }, env: own };
  const session = new Session();
  onTestFinished(() => session.close());
  await roundTrip({ ...s3, via: 'servers' }, [{ node, install }], session);
});

// MinIO does without it, so only the request can tell.
test('each part of an upload has the Content-MD5 that AWS demands under Object Lock', async () => {
  await admin().createBucket({ Bucket: 'parts', ObjectLockEnabledForBucket: true });
  const Rule = { DefaultRetention: { Mode: 'COMPLIANCE', Days: 1 } };
  await admin().putObjectLockConfiguration({
    Bucket: 'parts',
    ObjectLockConfiguration: { ObjectLockEnabled: 'Enabled', Rule },
  });
  let sent = '';
  const port = await inFront((caller, dial) => {
    caller.on('data', (chunk) => (sent += chunk.toString('latin1')));
    passOn(caller, dial);
  });
  await roundTrip({ endpoint: `http://127.0.0.1:${port}`, bucket: 'parts' });
  expect(/^content-md5: (\S+)/im.exec(sent)?.[1]).toBe(createHash('md5').update(BODY).digest('base64'));
});

/** A new bucket with a usable snapshot, and four old ones. */
async function storedCopy(Bucket: string, locks: boolean) {
  const { lab } = world;
  await admin().createBucket({ Bucket, ObjectLockEnabledForBucket: locks });
  if (!locks) await admin().putBucketVersioning({ Bucket, VersioningConfiguration: { Status: 'Enabled' } });
  const [from, to] = [openBucket(lab.s3!), openBucket({ ...lab.s3!, bucket: Bucket })];
  const saved = async () =>
    (await from.keys()).find((key) => key.startsWith(`${lab.s3!.folder}/`) && !key.includes('/.'));
  if (!(await saved())) await succeed(world, 'save-snapshot');
  const newest = (await saved())!;
  const [body, { Metadata }] = [await from.get(newest), await from.head(newest)];
  const old = [1, 2, 3, 4].map((day) => newest.replace(/\d{10}/, `${1767225600 + day * 86_400}`));
  for (const key of [newest, ...old]) await to.put(key, body, Metadata);
  const stored = async () => (await admin().listObjectVersions({ Bucket })).Versions!.length;
  return { newest, old, keys: to.keys, stored };
}

function prune(s3: object, ...more: string[]) {
  const file = world.operator.clusterFile(world.lab, (cluster) => (cluster.s3 = s3));
  return world.operator.cli('run', 'prune-snapshots', '-c', file, '--set', 'keep=1', '--json', ...more);
}

test('with versioning, a prune destroys no version, and does not claim to have freed their space', async () => {
  const { newest, keys, stored } = await storedCopy('versioned', false);
  const result = await prune({ bucket: 'versioned' }, '--yes');
  expect([result.code, await keys(), await stored()], result.text).toEqual([0, [newest], 5]);
  expect(finding(result, 'snapshots-pruned').message).toMatch(/^deleted 0 files/);
  expect(finding(result, 'versions-kept').message).toContain('4 objects');
});

test('a prune hides no locked snapshot, even one that was locked after the plan was made', async () => {
  const Bucket = 'locked';
  const { newest, old, keys, stored } = await storedCopy(Bucket, true);
  const hold = (Key: string) => admin().putObjectLegalHold({ Bucket, Key, LegalHold: { Status: 'ON' } });
  const Retention = { Mode: 'GOVERNANCE', RetainUntilDate: new Date(Date.now() + 86_400_000) };
  await admin().putObjectRetention({ Bucket, Key: old[0], Retention });
  await hold(old[1]);

  const asked = await prune({ bucket: Bucket });
  const { costs } = await world.operator.temporal().workflow.getHandle(asked.json.id).query('plan');
  await hold(old[2]);
  const done = await world.operator.cli('approve', asked.json.id, '--yes', '--json');

  expect([done.code, await keys(), await stored()], done.text).toEqual([0, [...old.slice(0, 3), newest], 5]);
  expect(old.map((key) => costs.join().includes(key.split('/').at(-1)))).toEqual([false, false, true, true]);
  expect(costs.join()).not.toContain('for good');
  const locked = done.json.findings.filter(({ code }) => code === 'snapshots-locked');
  expect(locked.map(({ evidence }) => evidence.length)).toEqual([2, 1]);
});

test('keys that may not read locks hide nothing', async () => {
  const { keys } = await storedCopy('blind', true);
  const DENIED = '<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>';
  const port = await inFront((caller, dial) => {
    const onward = dial();
    onward.pipe(caller);
    caller.on('data', (chunk) =>
      /^GET \S+\?(object-lock|retention|legal-hold)/.test(chunk.toString())
        ? caller.write(`HTTP/1.1 403 Forbidden\r\nContent-Length: ${DENIED.length}\r\n\r\n${DENIED}`)
        : onward.write(chunk),
    );
  });
  const result = await prune({ bucket: 'blind', endpoint: `http://127.0.0.1:${port}` }, '--yes');
  expect([result.code, errorCodes(result), (await keys()).length], result.text).toEqual([4, ['locks-unknown'], 5]);
});
