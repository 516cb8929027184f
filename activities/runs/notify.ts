import { Context as Activity } from '@temporalio/activity';
import { error, Fault, messageOf } from '../../core/finding.js';
import { bodyFor, type Notification } from '../../core/run/notification.js';
import { describeSecret, type SecretRef } from '../../core/secrets.js';
import { isSuccess, sendRequest } from '../../remote/http.js';
import type { Context } from '../session.js';

const ANSWER_MS = 15_000;

export async function notify(
  { session, signal }: Context,
  url: SecretRef,
  body: Notification & { url: string | null },
) {
  const fail = (what: string, transient: boolean, cause?: unknown) => {
    const message = `the webhook in ${describeSecret(url)} ${what}`;
    const remedy = 'Check it, and that the worker can reach it.';
    return new Fault(error('notify-failed', message, remedy), transient, { cause });
  };
  const target = await session.secret(url);
  if (!/^https?:\/\//i.test(target) || !URL.canParse(target)) throw fail('is not an http:// or https:// URL', false);

  const { runId = '' } = Activity.current().info.workflowExecution ?? {};
  const status = await sendRequest(target, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'idempotency-key': runId },
    body: JSON.stringify(bodyFor(new URL(target).hostname, body)),
    signal: AbortSignal.any([signal, AbortSignal.timeout(ANSWER_MS)]),
  }).catch((thrown: unknown) => {
    throw fail(`failed: ${messageOf(thrown)}`, true, thrown);
  });
  if (!isSuccess(status))
    throw fail(`answered with status ${status}`, status >= 500 || status === 408 || status === 429);
}
