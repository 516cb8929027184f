import { request, type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';

export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Undefined in place of a 404. */
export const unlessMissing = (answer: Promise<string>) =>
  answer.catch((error) => {
    if (error instanceof HttpError && error.status === 404) return undefined;
    throw error;
  });

/** Gives the body of a successful answer. */
export function fetchText(url: string, options: RequestOptions, body?: unknown): Promise<string> {
  return new Promise((resolve, reject) => {
    const headers = {
      'content-type': options.method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    };
    request(url, { timeout: 5000, headers, ...options }, (response) => {
      const status = response.statusCode ?? 0;
      const failure = (answer: string) =>
        new HttpError(status, (status === 400 && answer) || `${url}: ${status} ${response.statusMessage}`);
      text(response).then((answer) => (status < 300 ? resolve(answer) : reject(failure(answer))), reject);
    })
      .on('timeout', function (this: { destroy(error: Error): void }) {
        this.destroy(new Error('context deadline exceeded'));
      })
      .on('error', (error) => {
        const reason = error.message.replace(/^connect ECONNREFUSED (.*)/, 'dial tcp $1: connect: connection refused');
        reject(new Error(`Get "${url}": ${reason}`));
      })
      .end(body === undefined ? undefined : JSON.stringify(body));
  });
}
