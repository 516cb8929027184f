import { httpMethod, withPath } from '../../core/actions/general.js';
import * as declared from '../../core/actions/list.js';
import { error, Fault, messageOf } from '../../core/finding.js';
import { hasReceipt } from '../../core/host/observation.js';
import { exactJson } from '../../core/objects/json.js';
import { seedOf } from '../../core/plan/plan.js';
import { MAX_RESULT_BYTES } from '../../core/runbook/step-values.js';
import { describeSecret, isSecretRef } from '../../core/secrets.js';
import { isSuccess, readAnswer, sendRequest } from '../../remote/http.js';
import { discover } from '../observe/observe.js';
import { onWorker } from '../steps/activity.js';
import { requireClaim } from '../steps/claims.js';
import { asText, asTexts } from '../steps/values.js';

export const http = onWorker(declared.http, async ({ session, signal, operation, batch, fields, with: request }) => {
  // A finally step is sent by each run, and whether or not the servers answer.
  if (operation.changes && !batch.finally) {
    // A run that continues an operation walks all of its steps, and must not send the request twice.
    const seed = await discover(session, seedOf(operation), operation.id);
    requireClaim(operation, [seed]);
    if (hasReceipt(seed.seen, batch.step, 'verified')) return;
  }
  const { url, path, body, status } = request;
  const method = httpMethod(request);
  const isJson = body !== undefined && typeof body !== 'string';
  const fail = (what: string, cause?: unknown) => {
    const message = `${method} ${isSecretRef(url) ? `of the URL in ${describeSecret(url)}` : withPath(url, path)} ${what}`;
    const remedy = 'Check that service, and that the worker can reach it.';
    return new Fault(error('http-failed', message, remedy), true, { cause });
  };

  const [target, given] = [await asText(session, url), await asTexts(session, request.headers)];
  const key = [operation.id, batch.step, ...(batch.finally ? [operation.owner] : [])].join('/');
  const headers: Record<string, string> = { 'idempotency-key': key };
  if (body !== undefined) headers['content-type'] = isJson ? 'application/json' : 'text/plain;charset=UTF-8';
  for (const [name, value] of given) headers[name] = value.trim();
  const message = {
    method,
    headers,
    body: isJson ? exactJson(body) : body,
    signal: AbortSignal.any([signal, AbortSignal.timeout(batch.timeoutMs)]),
  };
  const send = async () => {
    const whole = withPath(target, path);
    return fields ? readAnswer(whole, message, MAX_RESULT_BYTES) : { status: await sendRequest(whole, message) };
  };
  const answer = await send().catch((thrown: unknown) => {
    throw fail(`failed: ${messageOf(thrown)}`, thrown);
  });
  if (status ? answer.status !== status : !isSuccess(answer.status))
    throw fail(`answered with status ${answer.status}`);
  return 'text' in answer ? { output: answer.text } : undefined;
});
