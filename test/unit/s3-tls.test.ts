import { once } from 'node:events';
import { createServer as createHttp } from 'node:http';
import { createServer as createHttps } from 'node:https';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { reachedThrough, s3Settings, withS3 } from '../../activities/snapshots/bucket.js';
import { listCopies } from '../../activities/snapshots/list-copies.js';
import { issue } from '../../lab/stand-in/x509.js';
import { discover, k3s, K3S_CONFIG } from './support/hosts.js';

const session = () => ({ host: () => ({ run: () => Promise.resolve('') }) }) as never;
const KEYS = 'etcd-s3-bucket: b\netcd-s3-access-key: key\netcd-s3-secret-key: secret\n';
const serverWith = (config: string, host = '192.0.2.11') =>
  ({ install: discover(k3s([], { [K3S_CONFIG]: KEYS + config })), node: { name: 'cp-1', host } }) as never;

/** An empty store, which notes the folders that it is asked for. */
async function store(server: ReturnType<typeof createHttp>) {
  const asked: (string | null)[] = [];
  server.on('request', ({ url }, response) => {
    asked.push(new URL(url!, 'http://store').searchParams.get('prefix'));
    response.end('<ListBucketResult></ListBucketResult>');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  vi.stubEnv('no_proxy', '*');
  onTestFinished(() => (vi.unstubAllEnvs(), void server.close()));
  return { asked, endpoint: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

const list = async (s3: object, server: never) =>
  withS3(await s3Settings(session(), { s3: { via: 'worker', ...s3 } }, [server]), (client) => client.list('b', 'f'));

test.each([
  ['s3.test', 'http://fixed.test:3128', ['fixed.test:3128', undefined]],
  ['s3.test', 'none', [undefined]],
  ['127.0.0.1:9000', 'http://fixed.test:3128', [undefined]],
  ['localhost:9000', 'http://fixed.test:3128', [undefined]],
])('a server goes to %s, with etcd-s3-proxy %s, by %j', async (endpoint, proxy, expected) => {
  const server = serverWith(`etcd-s3-endpoint: ${endpoint}\netcd-s3-proxy: ${proxy}`);
  const { routes } = await s3Settings(session(), { s3: { via: 'servers' } }, [server]);
  expect(routes.map((route) => route.proxy?.host)).toEqual(expected);
});

test('what the servers do without does not apply to another endpoint', async () => {
  const server = serverWith('etcd-s3-endpoint: a.test\netcd-s3-insecure: true\netcd-s3-skip-ssl-verify: true');
  expect(await s3Settings(session(), { s3: { endpoint: 'b.test' } }, [server])).toMatchObject({
    endpoint: 'https://b.test',
    verifyTls: true,
  });
});

test('the worker verifies a certificate that the servers do not', async () => {
  const { asked, endpoint } = await store(
    createHttps(issue({ name: 's3', hosts: ['127.0.0.1'] }, issue({ name: 'ca' }))),
  );
  const server = serverWith(`etcd-s3-endpoint: ${endpoint}\netcd-s3-skip-ssl-verify: true`);
  await expect(list({}, server)).rejects.toThrow(/certificate/);
  expect(asked).toEqual([]);
});

test('the worker uses plain HTTP only where the cluster file says so', async () => {
  const { asked, endpoint } = await store(createHttp());
  const server = serverWith(`etcd-s3-endpoint: ${endpoint}\netcd-s3-insecure: true`);
  await expect(list({}, server)).rejects.toThrow(`"s3.endpoint" in the cluster file is http://${endpoint}`);
  expect(asked).toEqual([]);
  await list({ endpoint: `http://${endpoint}` }, server);
  expect(asked).toEqual(['f/']);
});

test('a bucket that the worker only declines to use is not taken for one that it cannot reach', async () => {
  const listener = createHttp();
  const { asked, endpoint } = await store(listener);
  const bucket = await s3Settings(session(), {}, [serverWith(`etcd-s3-endpoint: ${endpoint}\netcd-s3-insecure: true`)]);
  bucket.memory.route = { server: 'cp-1' };
  expect([await reachedThrough(bucket), asked]).toEqual([undefined, []]);
  await once(listener.close(), 'close');
  expect(await reachedThrough(bucket)).toBe('cp-1');
});

test("every server's folder is listed, and not only the first one's", async () => {
  const { asked, endpoint } = await store(createHttp());
  const servers = ['one', 'two', 'one/'].map((folder) => serverWith(`etcd-s3-folder: ${folder}`));
  const cluster = { s3: { endpoint: `http://${endpoint}`, via: 'worker' } };
  await listCopies({ session: session() } as never, { cluster, servers, silent: [] } as never);
  expect(asked.sort()).toEqual(['one/', 'two/']);
});
