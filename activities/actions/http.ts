import { httpMethod } from '../../core/actions/general.js';
import type { InputsOf } from '../../core/actions/index.js';
import { hasReceipt } from '../../core/cluster/observation.js';
import { causeOf, error, Fault, messageOf } from '../../core/finding.js';
import { seedOf } from '../../core/runbook/plan.js';
import { describeSecret, isSecretRef } from '../../core/secrets.js';
import { requireClaim } from '../steps/claims.js';
import { discover } from '../cluster/observe.js';
import type { StepRequest } from '../steps/readiness.js';
import type { Context } from '../session.js';
import { asText, asTexts } from '../steps/values.js';

export async function http({ session, signal }: Context, { operation, batch }: StepRequest): Promise<void> {
  if (operation.changes) {
    // A run that continues an operation walks all of its steps.
    const seed = await discover(session, seedOf(operation), operation.id);
    requireClaim(operation, [seed]);
    if (hasReceipt(seed.seen, batch.step, 'verified')) return;
  }
  const request = batch.with as InputsOf<'http'>;
  const { url, body, status } = request;
  const method = httpMethod(request);
  const isJson = body !== undefined && typeof body !== 'string';
  const fail = (what: string) => {
    const message = `${method} ${isSecretRef(url) ? `of the URL in ${describeSecret(url)}` : url} ${what}`;
    return new Fault(error('http-failed', message, 'Check that service, and that the worker can reach it.'), true);
  };

  const [target, given] = [await asText(session, url), await asTexts(session, request.headers)];
  let response: Response;
  try {
    const headers = new Headers({
      'idempotency-key': `${operation.id}/${batch.step}`,
      ...(isJson ? { 'content-type': 'application/json' } : {}),
    });
    for (const [name, value] of given) headers.set(name, value);
    response = await fetch(target, {
      method,
      headers,
      body: isJson ? JSON.stringify(body) : body,
      // A redirect would carry secret headers to another host.
      redirect: 'manual',
      signal: AbortSignal.any([signal, AbortSignal.timeout(batch.timeoutMs)]),
    });
  } catch (thrown) {
    throw fail(`failed: ${messageOf(causeOf(thrown))}`);
  }
  // The body may hold anything, secrets too, so it is never read.
  await response.body?.cancel();
  if (status ? response.status !== status : !response.ok) throw fail(`answered with status ${response.status}`);
}
