// The other clusters of a run: the downstream ones, and the one that Rancher leaves.
import type { DownstreamNodes } from '../../../core/actions/rancher/planning.js';
import { serversDigest, type ClusterNode } from '../../../core/cluster/cluster-file.js';
import { error, Fault, findingsOf, info, warning, type Finding } from '../../../core/finding.js';
import { keyOf } from '../../../core/kubernetes/objects.js';
import type { Pinned } from '../../../core/rancher/move.js';
import type { NodeAgent } from '../../../core/rancher/verdict.js';
import { namesOf, splitList, unique } from '../../../core/text.js';
import type { Catalog } from '../../catalog.js';
import { readCluster } from '../../source-files.js';
import { Api } from '../../kubernetes/api.js';
import type { Context } from '../../session.js';
import { onEach, readAgent } from '../../rancher/node-agent.js';

export function pin(catalog: Catalog, name: string): Pinned {
  const { cluster } = readCluster(catalog.pathOf('cluster', name));
  return { name, servers: serversDigest(cluster), nodes: namesOf(cluster.nodes) };
}

export type Reached = ReturnType<typeof reach>;

/** Its nodes are named `CLUSTER/NODE`, since two clusters may each have a cp-1. */
export function reach({ session, catalog }: Context, { name, servers, nodes }: Pinned) {
  const { cluster } = readCluster(catalog.pathOf('cluster', name));
  const qualified = (node: ClusterNode) => ({ ...node, name: `${name}/${node.name}` });
  const api = new Api(session, cluster.nodes.map(qualified));
  const taking = cluster.nodes.filter((node) => nodes.includes(node.name)).map(qualified);
  if (servers === serversDigest(cluster) && taking.length === nodes.length) return { name, api, nodes: taking };
  const message = `the worker's file for cluster ${name} lists other nodes than when the plan was made`;
  throw Fault.of('cluster-differs', message, 'Put that file back as it was.');
}

/** Finds the nodes that have an agent, in the cluster files of these names. */
export async function findAgents(context: Context, names: string): Promise<DownstreamNodes> {
  const { session } = context;
  const all: DownstreamNodes = { pinned: [], agents: [], findings: [] };
  for (const name of unique(splitList(names))) {
    context.progress(`looking at the nodes of ${name}`);
    try {
      const pinned = pin(context.catalog, name);
      const agents = await onEach(session, reach(context, pinned).nodes, (node) =>
        readAgent(session, node).then(
          (agent) => agent ?? void all.findings.push(withoutAgent(node)),
          (thrown: unknown) => void all.findings.push(...unread(node, session.scrub(findingsOf(thrown, node.name)))),
        ),
      );
      all.pinned.push({ ...pinned, nodes: pinned.nodes.filter((_, index) => agents[index]) });
      all.agents.push(...agents.filter((agent) => agent !== undefined));
    } catch (thrown) {
      all.findings.push(...findingsOf(thrown));
    }
  }
  return { ...all, findings: [...all.findings, ...twins(all.agents)] };
}

const withoutAgent = ({ name: node }: ClusterNode) =>
  info('agent-absent', 'it has no rancher-system-agent', 'Nothing, if its cluster was imported.', { node });

const unread = ({ role, name: node }: ClusterNode, findings: Finding[]) =>
  findings.map((found): Finding => {
    const remedy = 'The run leaves this node out. Run repair-rancher-agents once it is fixed.';
    const details = { node, evidence: found.evidence };
    return role === 'agent'
      ? warning('not-checked', `its agent is not checked: ${found.message}`, remedy, details)
      : found;
  });

/** A node gets the token of the plan that it names, so it must not name another's. */
function twins(agents: NodeAgent[]): Finding[] {
  const owners = new Map<string, string>();
  return agents.flatMap(({ label: node, connection }) => {
    const plan = keyOf(connection.plan);
    const twin = owners.get(plan);
    owners.set(plan, node);
    const remedy = 'List each node once. A clone of a node must register for itself.';
    return twin ? error('same-node', `it reads the same plan as ${twin}`, remedy, { node }) : [];
  });
}
