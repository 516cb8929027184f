// The program that runs beside the Temporal server in its namespace: relay.js KEY_FILE SERVER_PID
// A socket stays in the namespace where it was made. So the service hands this one a port on the machine's loopback.
import { readFileSync } from 'node:fs';
import { connect, type Server } from 'node:net';
import { createServer } from 'node:tls';
import { INNER_PORTS, UI_PROTOCOL } from './relay-ports.js';

const [keyFile = '', serverPid] = process.argv.slice(2);
const pem = readFileSync(keyFile);

const ownerOnly = createServer(
  { key: pem, cert: pem, ca: pem, requestCert: true, rejectUnauthorized: true, ALPNProtocols: ['h2', UI_PROTOCOL] },
  (outer) => {
    const port = outer.alpnProtocol === UI_PROTOCOL ? INNER_PORTS.ui : INNER_PORTS.grpc;
    const inner = connect({ host: '127.0.0.1', port, noDelay: true });
    outer.on('error', () => inner.destroy()).on('close', () => inner.destroy());
    inner.on('error', () => outer.destroy());
    outer.pipe(inner).pipe(outer);
  },
).on('tlsClientError', (_, socket) => socket.destroy());

/** Ends the Temporal server when the service is gone. While it is our parent, its process id cannot have been reused. */
function leave() {
  if (process.ppid === Number(serverPid)) process.kill(process.ppid, 'SIGKILL');
  process.exit();
}

process.once('disconnect', leave).once('message', (_, listener) => {
  (listener as Server).on('connection', (socket) => ownerOnly.emit('connection', socket.setNoDelay()));
});
process.send?.(process.pid, undefined, undefined, (failure) => failure && leave());
