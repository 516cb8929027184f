import { createPrivateKey, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { createSecureServer } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { NativeConnection } from '@temporalio/worker';
import { expect, onTestFinished, test } from 'vitest';
import { selfSigned } from '../../worker/certificate.js';

const UNIMPLEMENTED = 12;

test("the service's certificate is for loopback, and is valid whatever the clock says", async () => {
  const pem = await selfSigned();
  const certificate = new X509Certificate(pem);
  expect(certificate.checkPrivateKey(createPrivateKey(pem))).toBe(true);
  expect(certificate).toMatchObject({
    subjectAltName: 'DNS:localhost, IP Address:127.0.0.1',
    validFrom: 'Jan  1 00:00:00 1970 GMT',
    validTo: 'Dec 31 23:59:59 9999 GMT',
  });
});

test("Node's TLS and the worker's native client accept it as server, client and authority at once", async () => {
  const pem = Buffer.from(await selfSigned());
  const paths: string[] = [];
  const server = createSecureServer({ key: pem, cert: pem, ca: pem, requestCert: true, rejectUnauthorized: true });
  server.on('stream', (stream, headers) => {
    paths.push(headers[':path'] ?? '');
    stream.respond({ 'content-type': 'application/grpc', 'grpc-status': UNIMPLEMENTED }, { endStream: true });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const tls = { clientCertPair: { crt: pem, key: pem }, serverRootCACertificate: pem, serverNameOverride: 'localhost' };
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  await expect(NativeConnection.connect({ address, tls })).rejects.toThrow('not implemented');
  expect(paths).toEqual([expect.stringContaining('GetSystemInfo')]);
}, 30_000);
