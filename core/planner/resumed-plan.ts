import type { Cluster, ClusterNode } from '../cluster/cluster-file.js';
import { does } from '../effects.js';
import { error, Fault, info, type Finding } from '../finding.js';
import type { ReachedNode, SilentNode } from '../host/observation.js';
import { absentServers, notInClusterFile } from '../plan/plan-copies.js';
import { putsFilesBack, seedOf, withoutNodes, type Operation, type Plan, type PlannedNode } from '../plan/plan.js';
import { ofSeed } from '../run/silent-seed.js';
import { inWords, namesOf } from '../text.js';

const isAlias = (a: ClusterNode, b: ClusterNode) =>
  a.name === b.name || (a.host === b.host && a.ssh.port === b.ssh.port);

const agentIn = ({ nodes }: Cluster, agent: ClusterNode) =>
  nodes.find((one) => one.role === 'agent' && isAlias(one, agent));

const unlistedAgents = ({ nodes }: Operation, cluster: Cluster) =>
  nodes.filter((node) => node.runbookRole === 'agent' && !agentIn(cluster, node)).map(({ name }) => name);

/** `resumedPlan` leaves out the agents that the cluster file lacks, since only the Plan could say how to reach them. */
export function missingAgents({ operation, batches }: Plan, cluster: Cluster): Finding[] {
  const missing = unlistedAgents(operation, cluster);
  if (!missing.length) return [];
  const message = `the plan has agents that the cluster file lacks: ${inWords(missing, 10)}`;
  const needing = batches.find(({ nodes, optional }) =>
    nodes.some((name) => missing.includes(name) && !optional.includes(name)),
  );
  const paused = batches.some(does('pauses-rancher'))
    ? " Rancher's agent may stay paused on them: /etc/requorum/rancher-paused there says how to start it again."
    : '';
  return [
    needing
      ? error('agent-missing', `${message}. Step ${needing.step} would not run there`, 'Add them to "agents".')
      : info('agents-left-out', message, `Restart their service afterwards.${paused}`),
  ];
}

interface Circumstances {
  cluster: Cluster;
  owner: string;
  /** The servers of today's cluster file that answered. */
  present: ReachedNode[];
  silent: SilentNode[];
  /** Nodes that the operator now says are off. */
  fenced: ClusterNode[];
}

/** The same Plan for a new run: with today's ways to reach hosts and secrets, and without newly fenced nodes. */
export function resumedPlan(plan: Plan, { cluster, owner, present, silent, fenced }: Circumstances): Plan {
  const { operation } = plan;
  const isOld = ({ name }: ClusterNode) => operation.fenced.some((node) => node.name === name);
  const absent = absentServers(operation, present);
  const unnamed = absent.filter((node) => !fenced.some((one) => isAlias(one, node)));
  const spare = fenced.filter(
    (one) => one.role === 'server' && !isOld(one) && !absent.some((node) => isAlias(one, node)),
  );
  if (unnamed.length > spare.length) {
    const problems = silent
      .filter(({ node }) => !isOld(node))
      .map(({ node, problem }) => (isAlias(node, seedOf(operation)) ? ofSeed(problem, operation) : problem));
    throw new Fault(problems.length ? problems : unnamed.map((node) => notInClusterFile(node, operation)));
  }
  const seed = absent.find(({ runbookRole }) => runbookRole === 'seed');
  // An undo that only puts files back trusts no server's data above another's.
  const newSeed =
    seed &&
    putsFilesBack(operation) &&
    operation.nodes.find((node) => node.runbookRole === 'peer' && !absent.includes(node));
  if (seed && !newSeed) {
    const remedy = 'Bring it back and resume, or undo the operation without it.';
    throw Fault.of('seed-fenced', 'the operation cannot go on without its seed', remedy, { node: seed.name });
  }

  const today = (node: PlannedNode) =>
    node.runbookRole === 'agent'
      ? agentIn(cluster, node)
      : present.find(({ seen }) => seen.nodeName === node.nodeName)?.node;
  const nodes = operation.nodes.flatMap((node): PlannedNode[] => {
    const own = today(node);
    if (!own || fenced.includes(own)) return [];
    const { host, role, ssh, paths } = own;
    return [{ ...node, host, role, ssh, paths, runbookRole: node === newSeed ? 'seed' : node.runbookRole }];
  });
  const staying = operation.nodes.filter(({ name }) => namesOf(nodes).includes(name));
  const gone = operation.nodes.filter((node) => !staying.includes(node));
  const others = cluster.nodes.filter((one) => !staying.some((node) => today(node) === one || node.name === one.name));
  const { name, token, s3, recording, disposable } = cluster;
  const { live } = operation;
  const lost = absent.filter((node) => node.runbookRole === 'peer' && node.name !== live?.leaving?.name);
  const listed = withoutNodes(plan.batches, unlistedAgents(operation, cluster), 'the cluster file lacks its nodes');
  return {
    ...plan,
    batches: withoutNodes(listed, namesOf(gone), 'its nodes are fenced'),
    operation: {
      ...operation,
      owner,
      cluster: {
        name,
        token,
        s3,
        recording,
        disposable,
        nodes: plan.batches.some(does('stands-alone')) ? [...nodes, ...others] : [],
      },
      live: live && { ...live, absent: live.absent + lost.length },
      nodes,
      fenced: [
        ...operation.fenced,
        ...absent.map((node) => ({ name: node.name, peerEndpoints: [node.peerEndpoint], late: true })),
      ],
    },
  };
}
