import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { waitFor } from '../../dist/lab/index.js';

/** `answer` gives each call's status, or nothing to leave the caller hanging. */
export async function startWebhook() {
  const calls: { body; headers; status: number | undefined }[] = [];
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      const status = webhook.answer();
      calls.push({ body, headers: request.headers, status });
      if (status) response.writeHead(status).end();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const webhook = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/hooks/a-secret-path`,
    calls,
    answer: (): number | undefined => 200,
    /** The first message that was taken and has these fields. */
    heard: (fields: Record<string, unknown>) =>
      waitFor(
        `a message with ${JSON.stringify(fields)}`,
        () =>
          calls.find(
            ({ body, status }) => status === 200 && Object.entries(fields).every(([key, value]) => body[key] === value),
          )?.body,
      ),
    stop: () => server.close().closeAllConnections(),
  };
  return webhook;
}
