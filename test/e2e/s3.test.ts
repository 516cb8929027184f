// The ways in which people reach a bucket, against a real MinIO.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import dns from 'node:dns';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer as createTlsServer } from 'node:tls';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { s3Settings, withS3 } from '../../dist/activities/snapshots/bucket.js';
import { withCopy } from '../../dist/activities/snapshots/fetch-snapshot.js';
import { Session } from '../../dist/activities/session.js';
import { waitFor } from '../../dist/lab/index.js';
import { createBucket, startMinio } from '../../dist/lab/minio.js';
import { findPrograms } from '../../dist/lab/programs.js';
import { issue } from '../../dist/lab/stand-in/x509.js';
import { openBucket, passOn, startProxy } from '../support/bucket.js';
import { freePorts } from '../support/etcd.js';
import { Operator } from '../support/operator.js';

const NAME = 'etcd-snapshot-cp-1-1767607200';
const BODY = randomBytes(3 * 2 ** 20);
const operator = new Operator();
const store = {
  endpoint: '',
  bucket: 'backups',
  folder: 'prod',
  accessKey: 'tester',
  secretKey: randomBytes(12).toString('hex'),
};
const keys = {
  accessKey: { file: operator.write('key', store.accessKey) },
  secretKey: { file: operator.write('secret', store.secretKey) },
};
let minio;

beforeAll(async () => {
  store.endpoint = `127.0.0.1:${(await freePorts(1))[0]}`;
  minio = startMinio((await findPrograms('minio', console.error)).minio, operator.dir, store);
  await createBucket(store);
  for (const key of [`prod/${NAME}`, `prod/.metadata/${NAME}`, `prod-2/${NAME}`])
    await openBucket(store).put(key, BODY);
});
afterAll(async () => {
  minio.kill();
  await once(minio, 'exit');
  await operator.stop();
});

const clusterWith = (s3: object) => ({
  s3: { endpoint: `http://${store.endpoint}`, bucket: 'backups', folder: 'prod', ...keys, ...s3 },
});
const using = async (s3: object, use) => withS3(await s3Settings(new Session(), clusterWith(s3), []), use);
const list = async (s3: object) =>
  (await using(s3, (client) => client.list('backups', 'prod'))).map(({ place }) => place.key);

async function proxy(...args: [Parameters<typeof startProxy>[1], Parameters<typeof startProxy>[2]?]) {
  const { port, stop } = await startProxy(() => store.endpoint, ...args);
  onTestFinished(stop);
  return port;
}

test('plain HTTP in path style lists the folder, without its metadata or its namesakes', async () => {
  expect(await list({})).toEqual([`prod/${NAME}`]);
  await expect(list({ secretKey: keys.accessKey })).rejects.toThrow(/signature/);
});

test('virtual-host style puts the bucket in the host name', async () => {
  const asked = new Set();
  const lookup = vi.spyOn(dns, 'lookup').mockImplementation((name, options, done) => {
    asked.add(name);
    return options.all ? done(null, [{ address: '127.0.0.1', family: 4 }]) : done(null, '127.0.0.1', 4);
  });
  onTestFinished(() => lookup.mockRestore());
  const endpoint = `http://s3.test:${store.endpoint.split(':')[1]}`;
  expect(await list({ endpoint, addressing: 'virtual-host' })).toEqual([`prod/${NAME}`]);
  expect([...asked]).toEqual(['backups.s3.test']);
});

test('a private CA is trusted only when it is given', async () => {
  const ca = issue({ name: 'private-ca' });
  const port = await proxy(passOn, (listener) =>
    createTlsServer(issue({ name: 's3', hosts: ['127.0.0.1'] }, ca), listener),
  );
  const endpoint = `127.0.0.1:${port}`;
  expect(await list({ endpoint, caFile: operator.write('ca.pem', ca.cert) })).toEqual([`prod/${NAME}`]);
  await expect(list({ endpoint })).rejects.toMatchObject({
    findings: [{ remedy: expect.stringContaining('s3.caFile') }],
  });
});

test('temporary keys work with their session token, and not without', async () => {
  const request = [
    '--aws-sigv4',
    'aws:amz:us-east-1:sts',
    '-u',
    `${store.accessKey}:${store.secretKey}`,
    '--noproxy',
    '*',
  ];
  const answer = execFileSync('curl', [
    '-sS',
    ...request,
    '-d',
    'Action=AssumeRole&Version=2011-06-15',
    `http://${store.endpoint}/`,
  ]);
  const [accessKey, secretKey, sessionToken] = ['AccessKeyId', 'SecretAccessKey', 'SessionToken'].map((name) => ({
    file: operator.write(name, new RegExp(`<${name}>(.*?)<`).exec(answer.toString())![1]),
  }));
  expect(await list({ accessKey, secretKey, sessionToken })).toEqual([`prod/${NAME}`]);
  await expect(list({ accessKey, secretKey })).rejects.toThrow(/failed/);
});

test.each([
  ['variables', () => ({ AWS_ACCESS_KEY_ID: store.accessKey, AWS_SECRET_ACCESS_KEY: store.secretKey })],
  [
    'a credentials file',
    () => ({
      AWS_PROFILE: 'dr',
      AWS_SHARED_CREDENTIALS_FILE: operator.write(
        'credentials',
        `[dr]\naws_access_key_id=${store.accessKey}\naws_secret_access_key=${store.secretKey}\n`,
      ),
    }),
  ],
])('with every server lost, the bucket is listed with the keys in %s', async (_, variables) => {
  const user = new Operator({ ...variables(), AWS_CONFIG_FILE: operator.write('config', '') });
  onTestFinished(() => user.stop());
  const ssh = {
    port: await proxy((caller) => caller.destroy()),
    knownHostsFile: user.write('known', ''),
    identityFile: `${user.dir}/id`,
  };
  execFileSync('ssh-keygen', ['-q', '-N', '', '-t', 'ed25519', '-f', ssh.identityFile]);
  const cluster = {
    name: 'lost',
    ssh,
    servers: ['127.0.0.1'],
    ...clusterWith({ accessKey: undefined, secretKey: undefined }),
  };
  const { code, json } = await user.cli(
    'snapshots',
    'list',
    '-c',
    user.write('lost.yaml', JSON.stringify(cluster)),
    '--json',
  );
  expect(json.snapshots).toMatchObject([
    { name: NAME, location: `s3://backups/prod/${NAME}`, size: BODY.length, marks: [] },
  ]);
  expect([code, json.findings.map(({ node }) => node)]).toEqual([1, ['127.0.0.1']]);
});

const COPY = {
  name: NAME,
  size: BODY.length,
  createdAt: '',
  place: { kind: 's3', bucket: 'backups', key: `prod/${NAME}` },
};
function fetchThrough(port: number, progress: (text: string) => void = () => undefined, copy = COPY) {
  const context = { session: new Session(), scratch: operator.dir, progress, signal: new AbortController().signal };
  return withCopy(
    context,
    { cluster: clusterWith({ endpoint: `http://127.0.0.1:${port}` }), servers: [] },
    copy,
    async (file) => readFileSync(file),
  );
}

/** Each connection breaks once it has carried `limit` bytes to the caller, and `before` has settled. */
const breakingAfter = (limit: number, before = async () => {}, carried = { bytes: 0 }) =>
  proxy((caller, dial) => {
    let left = limit;
    const onward = caller.pipe(dial()).on('data', (chunk: Buffer) => {
      carried.bytes += Math.min(left, chunk.length);
      caller.write(chunk.subarray(0, left));
      if ((left -= chunk.length) > 0) return;
      onward.destroy();
      void before().then(() => caller.end());
    });
  });

test('a download that keeps breaking goes on from where it was, and shows how far that is', async () => {
  const [said, carried] = [[] as string[], { bytes: 0 }];
  const shown = () => waitFor('progress', () => said.some((line) => /\([\d.]+ [KM]iB of 3.0 MiB\)/.test(line)));
  const port = await breakingAfter(800_000, async () => void (await shown()), carried);
  expect((await fetchThrough(port, (line) => said.push(line))).equals(BODY)).toBe(true);
  expect(carried.bytes).toBeLessThan(BODY.length * 1.5);
});

test('a download is not pieced together from two versions of an object', async () => {
  const key = 'changing/snapshot';
  const replace = async () => void (await openBucket(store).put(key, randomBytes(BODY.length)));
  await replace();
  const copy = { ...COPY, place: { ...COPY.place, key } };
  await expect(fetchThrough(await breakingAfter(800_000, replace), undefined, copy)).rejects.toThrow(/pre-?condition/i);
});

test('an upload of several parts survives a break', async () => {
  let sent = 0;
  const port = await proxy((caller, dial) => {
    caller.on('data', ({ length }) => sent < 20e6 && (sent += length) >= 20e6 && caller.resetAndDestroy());
    passOn(caller, dial);
  });
  const [body, steps] = [randomBytes(24 * 2 ** 20), []];
  const file = operator.write('large', body);
  await using({ endpoint: `http://127.0.0.1:${port}` }, (s3) =>
    s3.upload('backups', 'up/large', file, {}, (bytes) => steps.push(bytes)),
  );
  expect([sent >= 20e6, steps, (await openBucket(store).get('up/large')).equals(body)]).toEqual([
    true,
    [0, 2 ** 24],
    true,
  ]);
});
