import { Context as Activity } from '@temporalio/activity';
import { causeOf, error, Fault, messageOf } from '../../core/finding.js';
import type { Notification } from '../../core/run/notification.js';
import { describeSecret, type SecretRef } from '../../core/secrets.js';
import type { Context } from '../session.js';

const ANSWER_MS = 15_000;

export async function notify(
  { session, signal }: Context,
  url: SecretRef,
  body: Notification & { url: string | null },
) {
  const fail = (what: string, transient: boolean) =>
    new Fault(
      error(
        'notify-failed',
        `the webhook in ${describeSecret(url)} ${what}`,
        'Check it, and that the worker can reach it.',
      ),
      transient,
    );
  const target = await session.secret(url);
  if (!/^https?:\/\//i.test(target) || !URL.canParse(target)) throw fail('is not an http:// or https:// URL', false);

  // fetch takes no password in a URL.
  const address = new URL(target);
  const login =
    address.username && Buffer.from(`${decodeURIComponent(address.username)}:${decodeURIComponent(address.password)}`);
  [address.username, address.password] = ['', ''];
  const response = await fetch(address, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      'idempotency-key': Activity.current().info.workflowExecution!.runId,
      ...(login && { authorization: `Basic ${login.toString('base64')}` }),
    },
    body: JSON.stringify(body),
    redirect: 'manual',
    signal: AbortSignal.any([signal, AbortSignal.timeout(ANSWER_MS)]),
  }).catch((thrown: unknown) => {
    throw fail(`failed: ${messageOf(causeOf(thrown))}`, true);
  });
  await response.body?.cancel();
  const { ok, status } = response;
  if (!ok) throw fail(`answered with status ${status}`, status >= 500 || status === 408 || status === 429);
}
