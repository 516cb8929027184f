import * as declared from '../../../core/actions/list.js';
import type { ClusterNode } from '../../../core/cluster/cluster-file.js';
import { error, Fault, findingOf, info, warning, type Finding } from '../../../core/finding.js';
import { AGENT_UNIT } from '../../../core/host/rancher.js';
import { fieldOf, keyOf, type Metadata, type Secret } from '../../../core/kubernetes/objects.js';
import type { PlannedNode } from '../../../core/plan/plan.js';
import { machineKey } from '../../../core/rancher/inventory.js';
import { isRepairable, judgeAccess, type NodeAgent } from '../../../core/rancher/verdict.js';
import { plural } from '../../../core/text.js';
import { done, notYet } from '../../../remote/poll.js';
import { after, heldServers, type ApiStep } from '../../kubernetes/step.js';
import { runChange } from '../../steps/step.js';
import { poll, until, untilValue } from '../../waiting.js';
import { inventoryOf, problemsOf, withAgents, type Agents } from './agents.js';
import { askForPlan } from '../../rancher/node-agent.js';

type Step = ApiStep<{ patience: string }>;

/** Starts the repair of one node, or says why it cannot. */
type Repair = (node: ClusterNode, agent: NodeAgent, plan: Metadata) => Promise<string | void>;

const UPGRADED = 'plan.upgrade.cattle.io/system-agent-upgrader';

const deadlineOf = (step: Step) => after(step, step.with.patience);

/** Its token works, and the rest may only take time. */
const isUnderWay = ({ code }: Finding) => code === 'agent-down' || code === 'plan-not-applied';

/**
 * Repairs the rejected nodes, each only once the one before has applied its plan. It stops at the first whose token
 * stays rejected, since that repair may yet be under way.
 */
async function inTurn(step: Step, agents: Agents, nodes: ClusterNode[], repair: Repair) {
  const problems = async (node: ClusterNode) => problemsOf([await agents.one(node)]);
  const first = problemsOf(await agents.all(nodes));
  const among = (test: (found: Finding) => boolean) =>
    nodes.filter(({ name }) => first.some((found) => found.node === name && test(found)));
  const [rejected, busy] = [among(isRepairable), among(isUnderWay)];
  // An earlier attempt may have left a node part way.
  if (rejected.length && busy.length)
    await poll(step, deadlineOf(step), async () => problemsOf(await agents.all(busy)).filter(isUnderWay));

  const repaired: Finding[] = [];
  for (const node of rejected) {
    const { agent, plan, problem } = await agents.one(node);
    if (!agent || !plan || !isRepairable(problem)) continue;
    step.signal.throwIfAborted();
    await heldServers(step, step.operation);
    const obstacle = await repair(node, agent, plan);
    const [left] = obstacle ? [problem] : await poll(step, deadlineOf(step), () => problems(node));
    if (left && !isRepairable(left)) throw new Fault(left);
    if (left) return { repaired, stuck: { ...left, evidence: obstacle ? [obstacle] : left.evidence } };
    const kept = `Its old connection file is kept as ${agent.path}.requorum-*.`;
    repaired.push(
      info('agent-repaired', `${step.batch.step} has fixed it, and its plan is applied`, kept, { node: node.name }),
    );
  }
  return { repaired };
}

/** It runs through the wrapper, so that a lost connection cannot leave a new file without the restart. */
function keepFile(step: Step, node: ClusterNode, { path }: NodeAgent, replacement = '') {
  const { step: id, action, order } = step.batch;
  // A downstream node is not claimed, and in that it is like the cluster's own agents.
  return runChange(step, { ...node, runbookRole: 'agent' } as PlannedNode, {
    step: id,
    action,
    order,
    script: 'rancher-token',
    timeoutMs: 300_000,
    repeat: 'always',
    resumedAt: 0,
    vars: { path, text: replacement, unit: AGENT_UNIT },
  });
}

/** Without its label, a Node gets the agent's installer again from the upgrade controller, and so a new token. */
export const reinstallNodeAgents = withAgents(declared.reinstallNodeAgents, async (step, agents) => {
  const findings: Finding[] = [];
  for (const { api: downstream, nodes } of agents.clusters) {
    const { repaired, stuck } = await inTurn(step, agents, nodes, async (node, agent, plan) => {
      const { machines } = await inventoryOf(step.api);
      const name = machines.find(({ metadata }) => keyOf(metadata) === machineKey(plan))?.status?.nodeRef?.name;
      if (!name) return 'its Machine names no Node';
      await keepFile(step, node, agent);
      return downstream.patch({ resource: 'nodes', name }, { metadata: { labels: { [UPGRADED]: null } } }).catch(
        // A cluster whose API is down can still be given tokens.
        (thrown: unknown) => {
          if (!(thrown instanceof Fault)) throw thrown;
          return [thrown.message, ...findingOf(thrown).evidence].join(': ');
        },
      );
    });
    findings.push(...repaired);
    if (!stuck) continue;
    const message = 'the upgrade controller did not renew its token, so the rest of its cluster was not tried';
    const remedy = 'See whether system-upgrade-controller runs in cattle-system of that cluster.';
    findings.push(warning('reinstall-failed', message, remedy, { node: stuck.node, evidence: stuck.evidence }));
  }
  // Whoever is asked for the approval must know on which nodes it may act.
  const left = problemsOf(await agents.all()).filter((found) => !isUnderWay(found));
  const evidence = left.map(({ node, code }) => `${node}: ${code}`);
  const remedy = 'If you approve, a new token is written on each node that is rejected.';
  return [
    ...findings,
    left.length
      ? info('agents-left', `the agent does not work yet on ${plural(left.length, 'node')}`, remedy, { evidence })
      : info('no-token-needed', 'no token is left to replace', 'Approve, if you are asked.'),
  ];
});

const TOKEN_TYPE = 'kubernetes.io/service-account-token';
const [ACCOUNT_NAME, ACCOUNT_UID] = ['kubernetes.io/service-account.name', 'kubernetes.io/service-account.uid'];

/** The lasting token of a plan's ServiceAccount. Rancher makes one only when an installer asks, so it may be absent. */
async function tokenFor(step: Step, plan: Metadata, node: string, deadline: number): Promise<string> {
  const { api, session } = step;
  const { namespace } = plan;
  const selector = `rke.cattle.io/service-account-role=plan,rke.cattle.io/plan-secret-name=${plan.name}`;
  const accounts = await api.list('serviceaccounts', `--selector=${selector}`);
  const account = accounts.find(({ metadata }) => metadata.namespace === namespace)?.metadata;
  if (!account) {
    const message = `Rancher has made no ServiceAccount for plan ${keyOf(plan)}`;
    throw new Fault(error('no-agent-token', message, "Read Rancher's log, and see that it runs.", { node }), true);
  }

  const { name, uid = '' } = account;
  // One that came out of a backup is of an account with the same name and another UID.
  const present = (await api.secretsOfType(TOKEN_TYPE)).find(({ annotations }) => annotations?.[ACCOUNT_UID] === uid);
  const ref = { resource: 'secrets', namespace, name: present?.name ?? `${name}-token-${uid.slice(0, 5)}` };
  if (!present) {
    const metadata = {
      namespace,
      name: ref.name,
      labels: { 'cattle.io/service-account.name': name },
      annotations: { [ACCOUNT_NAME]: name },
      ownerReferences: [{ apiVersion: 'v1', kind: 'ServiceAccount', name, uid }],
    };
    await api.apply({ apiVersion: 'v1', kind: 'Secret', type: TOKEN_TYPE, metadata });
  }

  return untilValue(step, deadline, async () => {
    const token = session.redactor.remember(fieldOf(await api.get<Secret>(ref), 'token'));
    const remedy = 'See that kube-controller-manager runs in the management cluster.';
    if (token) return done(token);
    return notYet([error('no-agent-token', `Secret ${keyOf(ref)} has no token yet`, remedy, { node })]);
  });
}

export const replaceAgentTokens = withAgents(declared.replaceAgentTokens, async (step, agents) => {
  const nodes = agents.clusters.flatMap((cluster) => cluster.nodes);
  const { repaired, stuck } = await inTurn(step, agents, nodes, async (node, agent, plan) => {
    const token = await tokenFor(step, plan, node.name, deadlineOf(step));
    // The file changes only for a token that has been seen to work from that node.
    await until(step, deadlineOf(step), async () => {
      const answer = await askForPlan(step.session, node, agent, token);
      const refusal = judgeAccess(agent, answer, { uid: plan.uid, isOtherCluster: false });
      return refusal ? [{ ...refusal, message: `even with a new token, ${refusal.message}` }] : [];
    });
    await keepFile(step, node, agent, agent.connection.withToken(token));
  });
  if (stuck) throw new Fault(stuck);
  return repaired;
});
