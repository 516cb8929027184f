import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { S3 } from '../../remote/s3.js';

test('an object is read whole, or is missing, or fails if its body breaks off', async () => {
  const content = randomBytes(300_000);
  const server = createServer(({ url }, response) => {
    if (url.includes('missing')) return void response.writeHead(404).end();
    response.writeHead(200, { 'content-length': content.length });
    if (url.includes('broken')) response.write(content.subarray(0, 1000), () => response.socket.end());
    else response.end(content);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const [endpoint, credentials] = [
    `http://127.0.0.1:${server.address().port}`,
    { accessKeyId: 'id', secretAccessKey: 's' },
  ];
  const s3 = new S3({ endpoint, region: 'us-east-1', pathStyle: true, credentials });
  onTestFinished(() => s3.close().then(() => void server.close()));

  expect((await s3.read('backups', 'whole')).equals(content)).toBe(true);
  expect(await s3.read('backups', 'missing')).toBeUndefined();
  await expect(s3.read('backups', 'broken')).rejects.toThrow('aborted');
});
