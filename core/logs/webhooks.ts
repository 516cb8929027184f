import { cause, symptom, type Signature } from './signature.js';

const FAILED = ['failed calling webhook', 'failed calling admission webhook'];
/** The API server logs the same words for a webhook that fails open. */
const CLOSED = /Internal error occurred|failing closed|InternalError/;

// No webhook is asked about a change to a webhook's configuration, so the patch always gets through.
const DOWN = {
  subject: /calling (?:admission )?webhook \\*"([\w.-]+)/i,
  addsReason: true,
  message: 'the API server refuses writes, because the admission webhook SUBJECT fails closed and cannot be called',
  remedy: `If its pods cannot come up meanwhile, find its configuration in "kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations -o yaml", and get past it with: kubectl patch KIND CONFIGURATION -p '{"webhooks":[{"name":"SUBJECT","failurePolicy":"Ignore"}]}'. Its checks are off until you set that back to Fail. Delete no Secret for this. A restore does not help: the webhook is in the snapshot too.`,
  endedBy: ['started'],
} satisfies Partial<Signature>;

export const WEBHOOKS = [
  cause('webhook-failed', {
    ...DOWN,
    patterns: [
      { phrases: FAILED, fatal: true },
      { phrases: FAILED, with: /node[- ]password|password for node|hash for node|register node/i },
    ],
  }),
  symptom('webhook-failed', { ...DOWN, patterns: [{ phrases: FAILED, with: CLOSED }] }),
];
