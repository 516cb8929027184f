import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { S3 } from '../../remote/s3.js';
import { folderWith } from './support/files.js';

const md5 = (bytes: Buffer) => createHash('md5').update(bytes).digest('base64');
const LARGE = randomBytes(2 ** 24 + 1000);

/** Uploads to a stand-in for S3, which refuses each method in `refused` with that message. */
async function upload(content: Buffer, refused: Record<string, string> = {}) {
  const requests: { method: string; headers: Record<string, unknown>; body: Buffer }[] = [];
  const server = createServer(async (request, response) => {
    const { method = '', headers } = request;
    requests.push({ method, headers, body: await buffer(request) });
    if (refused[method]) response.writeHead(403).end(`<Error><Message>${refused[method]}</Message></Error>`);
    else response.writeHead(200, { etag: '"1"' }).end('<Result><UploadId>1</UploadId></Result>');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const s3 = new S3({
    endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    bucket: 'backups',
    folder: '',
    region: 'us-east-1',
    pathStyle: true,
    ca: undefined,
    verifyTls: true,
    credentials: { accessKeyId: 'id', secretAccessKey: 'secret' },
  });
  onTestFinished(() => s3.close().then(() => void server.close()));
  const sent: number[] = [];
  const file = `${folderWith({ file: content })}/file`;
  const failure = await s3
    .upload('backups', 'a.zip', file, { 'rke2-node-name': 'cp-1' }, (bytes) => sent.push(bytes))
    .catch((thrown: Error) => thrown);
  return { requests, sent, failure, methods: requests.map(({ method }) => method) };
}

test.each([
  ['a small file', randomBytes(1000), ['PUT'], [0]],
  ['a large file', LARGE, ['POST', 'PUT', 'PUT', 'POST'], [0, 2 ** 24]],
])('%s arrives whole, with Content-MD5 as the only checksum', async (_, content, expected, progress) => {
  const { requests, sent, failure, methods } = await upload(content);
  expect([failure, methods, sent]).toEqual([undefined, expected, progress]);
  expect(requests[0]?.headers).toMatchObject({
    'content-type': 'application/zip',
    'x-amz-meta-rke2-node-name': 'cp-1',
  });
  const puts = requests.filter(({ method }) => method === 'PUT');
  expect(md5(Buffer.concat(puts.map(({ body }) => body)))).toBe(md5(content));
  for (const { headers, body } of puts) expect(headers['content-md5']).toBe(md5(body));
  expect(requests.flatMap(({ headers }) => Object.keys(headers)).join()).not.toContain('checksum');
});

test('a failed upload is aborted, and its own error is told even if the keys may not abort', async () => {
  const { failure, methods } = await upload(LARGE, { PUT: 'quota exceeded', DELETE: 'may not abort' });
  expect([failure?.message, methods]).toEqual(['quota exceeded', ['POST', 'PUT', 'DELETE']]);
});
