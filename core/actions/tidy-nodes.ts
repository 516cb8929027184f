import { z } from 'zod';
import type { Leaving } from '../cluster/members.js';
import { error, info, warning, type Finding } from '../finding.js';
import { datastoreOf } from '../host/datastore.js';
import { nodeNameOf, type SeenNode } from '../host/observation.js';
import type { StoredNode } from '../snapshots/copies.js';
import { namesOf } from '../text.js';
import { action, needs } from './action.js';

/** What has to change in Kubernetes before servers join. */
const planned = z.object({
  /** Nodes to delete. */
  nodes: z.array(z.string()),
  /** Nodes whose password has to be forgotten. */
  passwords: z.array(z.string()),
  /** Whether requests to remove an etcd member have to be withdrawn. */
  removals: z.boolean(),
});
export type Tidy = z.infer<typeof planned>;

const NOTHING: Tidy = { nodes: [], passwords: [], removals: false };

export const tidyNodes = action({
  name: 'tidy-nodes',
  summary: 'Delete the Nodes, join passwords and etcd annotations that would keep a server from joining',
  planned,
  effects: ['changes'],
  runsOn: ['seed'],
  timeout: '5m',
  runsOnlyOwnScripts: true,
  needs: () => needs('node', 'etcd: voter'),

  plan(_, { cluster, survey: { reached, seed, change }, choices }) {
    const { storedNodes, newServers } = choices;
    if (!storedNodes && !datastoreOf(choices).hasMembers) return { planned: NOTHING, skip: 'there is nothing to tidy' };
    const nodes = reached.map(({ seen }) => seen);
    const absent = cluster.nodes.filter(({ name }) => !nodes.some((node) => node.name === name));
    const { tidy, findings = [] } = storedNodes
      ? tidyAfterRestore(newServers ? storedNodes.map(asGone) : storedNodes, nodes, seed, absent)
      : { tidy: change ? tidyAfterChange(nodes, change.leaving, change.joining) : tidyAfterReset(nodes, seed) };
    const costs = describeTidy(tidy);
    // A rebuild names the other Nodes itself, with what they need.
    const own = findings.filter(({ code }) => !newServers || code !== 'unknown-nodes');
    return { planned: tidy, findings: own, costs, skip: costs.length ? undefined : 'there is nothing to tidy' };
  },
});

/** Where all old servers are gone, the Node of one without etcd is as stale as a member's. */
const asGone = (node: StoredNode) => ({ ...node, isEtcd: node.isEtcd || node.isServer });

const hasEarlyApi = (nodes: SeenNode[], seed: string) =>
  nodes.some(({ name, runsApi, runsEtcd }) => runsApi && (name === seed || !runsEtcd));

/** What the snapshot's Nodes say that is not true of these hosts. `absent` are the other nodes of the cluster file. */
export function tidyAfterRestore(
  stored: StoredNode[],
  nodes: SeenNode[],
  seed: string,
  absent: { name: string; role: string }[],
): { tidy: Tidy; findings: Finding[] } {
  const hostOf = ({ name }: StoredNode) =>
    nodes.find((node) => [node.nodeName, nodeNameOf(node)].includes(name) || name.startsWith(`${node.nodeName}.`));
  const unknown = stored.filter((node) => !hostOf(node) && !absent.some(({ name }) => name === node.name));
  // Every etcd server is in the cluster file, but one that is off may have any Node name. Workers may be left out.
  const isSure = absent.every(({ name, role }) => role === 'agent' || stored.some((node) => node.name === name));
  const stale = unknown.filter(({ isEtcd }) => isEtcd && isSure);
  const kept = namesOf(unknown.filter((node) => !stale.includes(node)));
  const tidy = {
    nodes: namesOf(stale),
    // A host writes its password before its Node exists, so a younger one is that of a rebuilt host.
    passwords: namesOf(
      stored.filter((node) => hostOf(node) && (hostOf(node)?.passwordAt ?? Infinity) > node.createdAt),
    ),
    removals: stored.some(({ asksRemoval }) => asksRemoval),
  };

  const findings = [];
  if (kept.length && (stale.length || nodes.some(({ role }) => role === 'agent'))) {
    const remedy = 'Restart those that exist. Remove the others with "kubectl delete node".';
    const evidence = [kept.slice(0, 20).join(', ')];
    findings.push(warning('unknown-nodes', 'the snapshot has Nodes that the cluster file lacks', remedy, { evidence }));
  }
  if (hasEarlyApi(nodes, seed)) return { tidy, findings };
  if (describeTidy(tidy).length) findings.push(noEarlyApi(tidy, nodes));
  return { tidy: NOTHING, findings };
}

function noEarlyApi(tidy: Tidy, nodes: SeenNode[]): Finding {
  const [seed] = nodes.flatMap(({ name, runsApi }) => (runsApi ? name : [])).sort();
  const evidence = describeTidy(tidy);
  if (!seed && !tidy.removals)
    return info('tidy-skipped', 'no API server takes part, so this is not done', 'Do it once one runs.', { evidence });
  const remedy = `Choose a seed that runs an API server, with --set seed=${seed ?? 'NAME'}.`;
  const inputs = seed ? { seed } : undefined;
  return error('no-early-api', 'no API server runs before the other servers join, so this cannot be done', remedy, {
    evidence,
    inputs,
  });
}

/** A removal that was under way may be what cost the quorum. */
const tidyAfterReset = (nodes: SeenNode[], seed: string): Tidy => ({ ...NOTHING, removals: hasEarlyApi(nodes, seed) });

const tidyAfterChange = (nodes: SeenNode[], leaving: Leaving | undefined, joining: string[]): Tidy => ({
  nodes: leaving?.forGood && leaving.nodeName ? [leaving.nodeName] : [],
  passwords: nodes.filter(({ name }) => joining.includes(name)).map(nodeNameOf),
  removals: false,
});

const describeTidy = ({ nodes, passwords, removals }: Tidy): string[] => [
  ...(nodes.length ? [`These Nodes are deleted, and their pods with them: ${nodes.join(', ')}.`] : []),
  ...(passwords.length ? [`These nodes register their node password again: ${passwords.join(', ')}.`] : []),
  ...(removals ? ["Any annotation that asks for an etcd member's removal is taken off its Node."] : []),
];
