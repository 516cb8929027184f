import { Agent, request as send } from 'node:https';
import { pipeline } from 'node:stream';
import { GUARD_HEADERS, serveToOwner } from './owner-guard.js';
import { UI_PROTOCOL } from './relay-ports.js';
import { readKey } from './service-access.js';

const HELP = `This Temporal UI opens only from a link that requorum has printed for your account.
Run "requorum status" for one. A tab that was open before the service restarted needs the link again.`;

/** Passes the owner's requests through the relay, to the UI of the embedded Temporal. */
export function serveTemporalUi(relayPort: number, port: number | undefined) {
  const pem = readKey();
  const tls = { key: pem, cert: pem, ca: pem, servername: 'localhost', ALPNProtocols: [UI_PROTOCOL] };
  const agent = new Agent({ ...tls, keepAlive: true, noDelay: true });
  return serveToOwner(pem, HELP, port, (request, response) => {
    const { method, url: path, headers } = request;
    const onward = send({ agent, host: '127.0.0.1', port: relayPort, method, path, headers }, (answer) => {
      response.writeHead(answer.statusCode ?? 502, { ...answer.headers, ...GUARD_HEADERS });
      pipeline(answer, response, () => undefined);
    });
    onward.on('error', () => {
      if (response.headersSent) response.destroy();
      else response.writeHead(502, { 'content-type': 'text/plain' }).end('Temporal does not answer. Try again.\n');
    });
    response.once('close', () => response.writableFinished || onward.destroy());
    request.pipe(onward);
  });
}
