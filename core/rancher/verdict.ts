import { createHash } from 'node:crypto';
import type { ErrorCode } from '../finding-codes.js';
import { error, warning, type Finding } from '../finding.js';
import { AGENT_UNIT } from '../host/rancher.js';
import { fieldOf, keyOf, type Secret } from '../kubernetes/objects.js';
import type { Connection } from './connection.js';

/** A node's rancher-system-agent. It holds the token, and stays in the worker's memory. */
export interface NodeAgent {
  /** The node's name in findings. */
  label: string;
  path: string;
  connection: Connection;
  environment: Record<string, string>;
  state: string;
  /** How long its process has run, and how long ago its connection file was written. */
  uptimeMs: number;
  fileAgeMs: number;
}

/** What the node got when it asked for its plan. */
export type Answer = { status: number; secret?: Secret | undefined } | { exit: number; said: string };

/** What only the management cluster knows. */
export interface Expected {
  /** The UID of the plan Secret. Undefined if the management cluster has none. */
  uid: string | undefined;
  /** After a 401: whether the same server turned away a token that this cluster has just issued. */
  isOtherCluster: boolean;
}

/** Whether a new token or a reinstall repairs this. */
export const isRepairable = (found: Finding | undefined) =>
  found?.code === 'agent-token-rejected' || found?.code === 'agent-not-restarted';

/** Whether the cause is in the network path to Rancher, and not in the token. */
export const isOnTheWay = ({ code }: Finding) =>
  ['rancher-dns', 'rancher-unreachable', 'rancher-wrong-server', 'rancher-ca-mismatch'].includes(code);

/**
 * Reports a fault that requorum does not repair. The node's cluster still serves, but a repair cannot succeed while it
 * lasts.
 */
export const notWorking = ({ code, message, remedy, node, evidence }: Finding) =>
  warning('agent-not-working', message, remedy, { node: node ?? undefined, evidence: [`cause: ${code}`, ...evidence] });

/** An agent that cannot connect exits at once, so one that has lasted this long has connected. */
const SETTLED_MS = 3000;
/** The file's time is in whole seconds. */
const SLACK_MS = 2000;
const CURL = { noSuchHost: [5, 6], untrusted: [51, 60, 77] };

export const REPAIR = 'requorum run repair-rancher-agents -c MANAGEMENT-CLUSTER --set downstream=THIS-CLUSTER';

/** Whether the node's token reads its plan, and if not, which link is broken. */
export function judgeAccess(agent: NodeAgent, answer: Answer, expected?: Expected): Finding | undefined {
  const { server, plan } = agent.connection;
  const fault = (code: ErrorCode, message: string, remedy: string, ...evidence: string[]) =>
    error(code, message, remedy, { node: agent.label, evidence });
  const route = 'Point the DNS record or the load balancer at the cluster that runs Rancher now';

  if ('exit' in answer) {
    const { exit, said } = answer;
    if (CURL.noSuchHost.includes(exit))
      return fault('rancher-dns', `it cannot resolve ${server}`, `${route}, and check the node's resolver.`, said);
    if (CURL.untrusted.includes(exit)) {
      const remedy = `${route}. There, serve a certificate for that name from the CA in the setting "cacerts".`;
      return fault('rancher-ca-mismatch', `it does not trust the certificate of ${server}`, remedy, said);
    }
    return fault('rancher-unreachable', `it cannot reach ${server}`, `${route}, and check the firewall.`, said);
  }

  const { status, secret } = answer;
  if (expected && !expected.uid) {
    const remedy =
      'Check that -c names the cluster that runs its Rancher. A node that is newer than the backup must register again.';
    return fault('plan-secrets-missing', `this Rancher has no plan Secret ${keyOf(plan)}`, remedy);
  }
  if (expected && (expected.isOtherCluster || (secret && secret.metadata.uid !== expected.uid)))
    return fault('rancher-wrong-server', `from there, ${server} leads to another cluster`, `${route}.`);
  if (status === 401) {
    const message = `Rancher rejects the token of its ${AGENT_UNIT}, so new plans are never applied`;
    const remedy = `After a move of Rancher, the token is still the old cluster's, and a restart does not renew it. With no other run open: ${REPAIR}`;
    return fault('agent-token-rejected', message, remedy, `401 from ${server} for Secret ${keyOf(plan)}`);
  }
  if (status === 403) {
    const remedy = `Check the Role and RoleBinding ${keyOf(plan)} in the management cluster.`;
    return fault('agent-forbidden', 'its token is accepted, but may not read its plan', remedy);
  }
  if (secret) return undefined;
  const message = `${server} answers it with status ${status}, and not with its plan`;
  return fault('rancher-unreachable', message, `${route}, and check that Rancher runs there.`);
}

/**
 * The applied checksum may have been restored from a backup, so it counts only if the agent runs and its token works.
 */
export function judgeAgent(agent: NodeAgent, answer: Answer, expected: Expected): Finding | undefined {
  const broken = judgeAccess(agent, answer, expected);
  if (broken) return broken;
  const { label: node, state, uptimeMs, fileAgeMs, path } = agent;
  const fault = (code: ErrorCode, message: string, remedy = `Read "journalctl -u ${AGENT_UNIT}" there.`) =>
    error(code, message, remedy, { node });

  if (state !== 'active') return fault('agent-down', `its ${AGENT_UNIT} is ${state}`);
  if (uptimeMs < SETTLED_MS) return fault('agent-down', `its ${AGENT_UNIT} has not yet stayed up`);
  if (uptimeMs > fileAgeMs + SLACK_MS)
    return fault('agent-not-restarted', `its ${AGENT_UNIT} is older than ${path}`, `Restart ${AGENT_UNIT} there.`);

  const outcome = planOutcome((answer as { secret: Secret }).secret);
  if (outcome === 'succeeded') return undefined;
  return outcome === 'failed'
    ? fault('plan-failed', 'its agent has read its plan, and failed to apply it')
    : fault('plan-not-applied', 'its agent can read its plan, but has not applied it');
}

/** `succeeded` or `failed`, once the agent has reported on the plan that the Secret has now. */
export function planOutcome(secret: Secret) {
  const checksum = createHash('sha256')
    .update(Buffer.from(secret.data?.plan ?? '', 'base64'))
    .digest('hex');
  return (
    fieldOf(secret, 'plan-state') ||
    (fieldOf(secret, 'failed-checksum') === checksum && 'failed') ||
    (fieldOf(secret, 'applied-checksum') === checksum && 'succeeded')
  );
}
