import type { Action } from '../../../core/actions/action.js';
import type { Downstream } from '../../../core/actions/rancher/planning.js';
import type { ClusterNode } from '../../../core/cluster/cluster-file.js';
import { Fault, findingOf, type Finding } from '../../../core/finding.js';
import { AGENT_UNIT } from '../../../core/host/rancher.js';
import { keyOf, type Metadata } from '../../../core/kubernetes/objects.js';
import { PLAN_TYPE, RESOURCES, type RancherObjects } from '../../../core/rancher/inventory.js';
import type { Pinned } from '../../../core/rancher/move.js';
import { judgeAgent, type NodeAgent } from '../../../core/rancher/verdict.js';
import type { Api } from '../../kubernetes/api.js';
import { throughApi, type ApiStep } from '../../kubernetes/step.js';
import type { Context } from '../../session.js';
import { askForPlan, onEach, readAgent } from '../../rancher/node-agent.js';
import { reach, type Reached } from './reach.js';

/** One downstream node as it is now. Only `problem` may be recorded. */
interface AgentState {
  agent?: NodeAgent | undefined;
  /** Its plan Secret in the management cluster. */
  plan?: Metadata | undefined;
  problem: Finding | undefined;
}

export async function inventoryOf(api: Api): Promise<RancherObjects> {
  const [managed, provisioned, machines, plans] = await Promise.all([
    api.list(RESOURCES.managed),
    api.list(RESOURCES.provisioned),
    api.list(RESOURCES.machines),
    api.secretsOfType(PLAN_TYPE),
  ]);
  return { managed, provisioned, machines, plans };
}

export const problemsOf = (states: AgentState[]) => states.flatMap(({ problem }) => problem ?? []);

export const plansOf = (states: AgentState[]) => states.flatMap(({ plan }) => (plan ? keyOf(plan) : []));

const RENEW_MS = 300_000;

/** Judges downstream nodes by what they get from Rancher, against what the management cluster holds. */
export class Agents {
  readonly clusters: Reached[];
  private plans: Promise<Metadata[]> | undefined;
  /** A token of the management cluster that has no rights, and when it was issued. */
  private powerless: { token: Promise<string>; at: number } | undefined;

  constructor(
    private readonly context: Context,
    private readonly api: Api,
    pinned: Pinned[],
  ) {
    this.clusters = pinned.map((one) => reach(context, one));
  }

  all(nodes = this.clusters.flatMap((cluster) => cluster.nodes)): Promise<AgentState[]> {
    this.plans = undefined;
    return onEach(this.context.session, nodes, (node) => this.one(node));
  }

  async one(node: ClusterNode): Promise<AgentState> {
    const { session } = this.context;
    try {
      const agent = await readAgent(session, node);
      if (!agent) {
        const remedy = `Read "journalctl -u ${AGENT_UNIT}" there.`;
        throw Fault.of('agent-unreadable', 'its connection file is gone', remedy, { node: node.name });
      }
      const plans = await (this.plans ??= this.api.secretsOfType(PLAN_TYPE));
      const plan = plans.find((one) => keyOf(one) === keyOf(agent.connection.plan));
      const own = await askForPlan(session, node, agent);
      const second = 'status' in own && own.status === 401 ? await this.askAsNobody(node, agent) : undefined;
      const isOtherCluster = !!second && 'status' in second && second.status === 401;
      // Without a proper second answer, the first one cannot be trusted.
      const answer = second && ('exit' in second || second.status >= 500) ? second : own;
      return { agent, plan, problem: judgeAgent(agent, answer, { uid: plan?.uid, isOtherCluster }) };
    } catch (thrown) {
      this.plans = this.powerless = undefined;
      return { problem: { ...findingOf(thrown), node: node.name } };
    }
  }

  /** A 401 may come from another cluster. Only this one answers 403 to a fresh token of its own that has no rights. */
  private async askAsNobody(node: ClusterNode, agent: NodeAgent) {
    if (!this.powerless || Date.now() - this.powerless.at > RENEW_MS) {
      const issued = this.api.raw<{ status: { token: string } }>(
        'create',
        '/api/v1/namespaces/kube-public/serviceaccounts/default/token',
        { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenRequest', spec: { expirationSeconds: 600 } },
      );
      this.powerless = {
        token: issued.then(({ status }) => this.context.session.redactor.remember(status.token)),
        at: Date.now(),
      };
    }
    return askForPlan(this.context.session, node, agent, await this.powerless.token);
  }
}

/** For an action on the downstream nodes that its plan has pinned. */
export const withAgents = <With>(
  action: Action<With, Downstream>,
  act: (step: ApiStep<With, Downstream>, agents: Agents) => Promise<Finding[] | void>,
  options?: { proof: boolean },
) => throughApi(action, (step) => act(step, new Agents(step, step.api, step.planned.clusters)), options);
