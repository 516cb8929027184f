import { randomBytes } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { error, Fault, findingsOf, UsageFault, type Finding } from '../../core/finding.js';
import { markup } from '../../core/report/html.js';
import { POLICY, render, runAddress } from '../../core/ui/frame.js';
import { findingList } from '../../core/ui/parts.js';
import { logUnexpected } from '../../worker/log.js';
import { linkQuery, serveToOwner } from '../../worker/owner-guard.js';
import type { Backend } from './backend.js';
import { GET, POST, type Answer } from './routes.js';

const HELP = `This page opens only from the link that "requorum ui" has printed, for the account that started it.
Each start prints a new link.`;

const MAX_FORM_BYTES = 256 * 1024;

/** Serves the pages to this account's browser. The link ends with this process. */
export async function servePages(backend: Backend, wanted?: number) {
  const secret = randomBytes(32);
  const { port, close } = await serveToOwner(secret, HELP, wanted, (request, response) => {
    respond(backend, request, response).catch((thrown: unknown) => {
      logUnexpected('A page was cut off')(thrown);
      response.destroy();
    });
  });
  return { url: `http://127.0.0.1:${port}/${linkQuery(secret)}`, port, close };
}

async function respond(backend: Backend, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const gone = new AbortController();
  response.once('close', () => gone.abort());
  const answer = await answerTo(backend, request, gone.signal);
  const headers = {
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': POLICY,
    'x-content-type-options': 'nosniff',
    'cache-control': 'no-store',
  };
  if ('goTo' in answer) response.writeHead(303, { ...headers, location: answer.goTo });
  else if ('download' in answer)
    response
      .writeHead(200, { ...headers, 'content-disposition': 'attachment; filename="report.html"' })
      .write(answer.download);
  else {
    response.writeHead(answer.status ?? 200, headers);
    for await (const piece of render(answer)) response.write(piece);
  }
  response.end();
}

async function answerTo(backend: Backend, request: IncomingMessage, signal: AbortSignal): Promise<Answer> {
  const { method, url = '', headers } = request;
  const [, path = '', query] = /^([^?]*)(.*)/s.exec(url) ?? [];
  const route = (method === 'GET' ? GET : method === 'POST' ? POST : undefined)?.get(path);
  const reject = (status: number, message: string) =>
    problem(status, [error('usage', message, 'Start from the fleet.')], new URLSearchParams());
  if (!route)
    return GET.has(path) || POST.has(path)
      ? reject(405, `${path} takes no ${method}`)
      : reject(404, `there is no page ${path}`);
  if (method === 'POST' && !(Number(headers['content-length']) <= MAX_FORM_BYTES))
    return reject(413, 'the form is too long, or does not say how long it is');

  const form = new URLSearchParams(method === 'POST' ? await text(request) : query);
  const explain = (thrown: unknown) => {
    if (!(thrown instanceof Fault) && !signal.aborted) logUnexpected('A page failed')(thrown);
    return findingsOf(thrown);
  };
  try {
    return await route({ backend, form, signal, explain });
  } catch (thrown) {
    return problem(thrown instanceof UsageFault ? 400 : 500, explain(thrown), form);
  }
}

function problem(status: number, findings: Finding[], form: URLSearchParams): Answer {
  const run = form.get('run');
  const back = run ? markup`<p><a href="${runAddress(run)}">Look at the run</a></p>` : markup``;
  const cluster = form.get('cluster') ?? undefined;
  return { status, title: 'That did not work', cluster, parts: [findingList(findings), back] };
}
