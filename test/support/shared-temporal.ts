import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, createSecureServer, type Http2Session, type ServerHttp2Stream } from 'node:http2';
import type { AddressInfo } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { Client, Connection } from '@temporalio/client';
import { waitFor } from '../../dist/lab/index.js';
import { issue, type KeyPair } from '../../dist/lab/stand-in/x509.js';
import { temporalProgram } from '../../dist/worker/temporal-program.js';
import { freePorts } from './etcd.js';

/** Someone else's Temporal: no search attributes of ours, and none of our tuning. */
export async function startTemporal(namespace: string, home: string) {
  const [grpc] = await freePorts(1);
  const args = `server start-dev --headless --ip 127.0.0.1 --port ${grpc} --namespace ${namespace}`.split(' ');
  const server = spawn(
    await temporalProgram(console.error),
    [...args, '--dynamic-config-value', 'frontend.enableServerVersionCheck=false'],
    { env: { HOME: home, TEMPORAL_VERSION_CHECK_DISABLED: '1' }, stdio: 'ignore' },
  );
  const exited = once(server, 'exit');
  const address = `127.0.0.1:${grpc}`;
  const connection = Connection.lazy({ address });
  const stop = async () => {
    await connection.close();
    server.kill('SIGKILL');
    await exited;
  };
  const client = new Client({ connection, namespace });
  await waitFor('Temporal', () => client.workflow.count()).catch(async (thrown) => {
    await stop();
    throw thrown;
  });
  return { address, client, stop };
}

export interface Call {
  method: string;
  /** The name in the caller's certificate. */
  caller: string;
  headers: Record<string, unknown>;
}

/** A gateway as in front of a hosted Temporal: it demands a client certificate from `ca`, and the key. */
export async function startGateway(target: string, ca: KeyPair, serverName: string, apiKey: string) {
  const dial = () => connect(`http://${target}`).on('error', () => undefined);
  let upstream = dial();
  const sessions = new Set<Http2Session>();
  const calls: Call[] = [];
  const server = createSecureServer({
    ...issue({ name: serverName, hosts: [serverName] }, ca),
    ca: ca.cert,
    requestCert: true,
    rejectUnauthorized: true,
  });
  server.on('session', (session) => sessions.add(session));
  server.on('stream', (stream: ServerHttp2Stream, headers) => {
    stream.on('error', () => undefined);
    if (headers.authorization !== `Bearer ${apiKey}`) {
      const denied = { 'grpc-status': '16', 'grpc-message': 'Request unauthorized.' };
      return stream.resume().respond({ 'content-type': 'application/grpc', ...denied }, { endStream: true });
    }
    const caller = String((stream.session!.socket as TLSSocket).getPeerCertificate().subject.CN);
    calls.push({ method: headers[':path']!.split('/').at(-1)!, caller, headers });
    // Temporal ends connections that are idle or old.
    if (upstream.closed || upstream.destroyed) upstream = dial();
    relay(stream, upstream.request({ ...headers, ':scheme': 'http' }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    calls,
    stop() {
      for (const session of [...sessions, upstream]) session.destroy();
      server.close();
    },
  };
}

/** gRPC puts its status in the trailers, or in the headers if there is no body. */
function relay(stream: ServerHttp2Stream, request: ReturnType<ReturnType<typeof connect>['request']>) {
  let trailers = {};
  stream.pipe(request);
  stream.on('close', () => request.close(CANCEL));
  stream.on('wantTrailers', () => stream.sendTrailers(trailers));
  request.on('error', () => stream.close(CANCEL));
  request.on('trailers', (received) => (trailers = received));
  request.on('response', (headers) => {
    if (stream.closed) return;
    const endStream = 'grpc-status' in headers;
    stream.respond(headers, { endStream, waitForTrailers: !endStream });
    if (endStream) request.resume();
    else request.pipe(stream);
  });
}

const CANCEL = 8;
