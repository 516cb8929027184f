import pMap from 'p-map';
import type { ClusterNode } from '../../core/cluster/cluster-file.js';
import { asName, type Draft, type DraftNode } from '../../core/init/draft.js';
import { draftFromNeighbours, listedNode, type JsonNode, type ListedNode } from '../../core/init/neighbours.js';
import { rootOfUnit } from '../../core/host/layout.js';
import { nodeNameOf, type ReachedNode } from '../../core/host/observation.js';
import type { FindingCode } from '../../core/finding-codes.js';
import { error, Fault, findingsOf, reasonOf, warning, type Finding } from '../../core/finding.js';
import { kubectlList } from '../../remote/kubectl.js';
import { readNodesAndMembers } from '../../snapshot/nodes.js';
import { withDatabase } from '../observe/databases.js';
import { discover } from '../observe/observe.js';
import { surveyNodes } from '../observe/survey-nodes.js';
import type { Context, Session } from '../session.js';

/** The usual remedies speak of a cluster file, and there is none yet. */
const REMEDIES: Partial<Record<FindingCode, string>> = {
  unreachable: 'Check the address, --port and --jump, or ask another server.',
  'ssh-login': 'Give USER@HOST and --identity-file. A key with a passphrase must be in the SSH agent.',
  'wrong-role': 'Give a server instead: an agent does not know the other nodes.',
  'several-services': 'Write the cluster file by hand, and name one with "unit".',
  'no-service': 'Give a server on which RKE2 or K3s is installed.',
};

async function survey(session: Session, node: ClusterNode) {
  const surveyed = await surveyNodes(session, [node]);
  const [[reachedNode], [server]] = [surveyed.reached, surveyed.servers];
  if (reachedNode && server) return { reachedNode, server };
  throw new Fault(
    surveyed.silent.map(({ problem }) => ({ ...problem, remedy: REMEDIES[problem.code] ?? problem.remedy })),
  );
}

/** The prefix of its unit's file is taken for `paths.root` only if the server's data is there, and not in the usual place. */
async function surveyWhereInstalled(session: Session, node: ClusterNode) {
  const usual = await survey(session, node);
  const { install } = usual.reachedNode;
  const root = rootOfUnit(install.status.FragmentPath);
  if (!root || install.serverCa) return usual;
  const prefixed = await survey(session, { ...node, paths: { root } });
  return prefixed.reachedNode.install.serverCa ? prefixed : usual;
}

/** No host knows another's `paths.root`, so each is asked for its own. */
async function withRoots(session: Session, first: ClusterNode, draft: Omit<Draft, 'name'>) {
  const findings = [...draft.findings];
  const withRoot = async (entry: DraftNode, role: ClusterNode['role']) => {
    const { host } = entry;
    try {
      const { install } = await discover(session, { ...first, name: host, host, role, paths: {} });
      const root = rootOfUnit(install.status.FragmentPath);
      return root ? { ...entry, paths: { root } } : entry;
    } catch (thrown) {
      const message = `${first.host} has its files under ${first.paths.root}, and ${host} could not be asked where its own are`;
      const evidence = findingsOf(thrown).map(reasonOf);
      findings.push(error('nodes-uncertain', message, 'Give it its "paths.root" by hand.', { evidence }));
      return entry;
    } finally {
      session.disconnect(host);
    }
  };
  const servers = await pMap(draft.servers, (entry) => withRoot(entry, 'server'), { concurrency: 16 });
  const agents = await pMap(draft.agents, (entry) => withRoot(entry, 'agent'), { concurrency: 16 });
  return { servers, agents, findings };
}

/**
 * Asks one server who is in its cluster, and other hosts only if its files are under a prefix. `asked` is that server
 * as the file will have it.
 */
export async function draftFromServer(context: Context, node: ClusterNode, asked: DraftNode): Promise<Draft> {
  const { session } = context;
  const { reachedNode, server } = await surveyWhereInstalled(session, node);
  const { install, seen } = reachedNode;

  const evidence: string[] = [];
  const attempt = <T>(source: string, read: Promise<T>) =>
    read.catch((thrown: unknown) => {
      evidence.push(...findingsOf(thrown).map((found) => `${source}: ${reasonOf(found)}`));
      return undefined;
    });
  const live = seen.runsApi ? await attempt('its API server', nodesFromApi(context, reachedNode)) : undefined;
  const stored =
    seen.database === 'etcd' && !(live && server.liveMembers)
      ? await attempt('its database', withDatabase(context, reachedNode, readNodesAndMembers))
      : undefined;

  const listed = draftFromNeighbours(asked, {
    self: { nodeName: nodeNameOf(seen), address: install.address },
    nodes: live ?? stored?.nodes ?? [],
    members: server.liveMembers ?? stored?.members ?? server.formerMembers,
  });
  const draft = reachedNode.node.paths.root ? await withRoots(session, reachedNode.node, listed) : listed;
  const gaps: Finding[] = [];
  if (!live && stored) {
    const message = 'no API server answers there, so the nodes are those in its etcd database';
    gaps.push(warning('nodes-uncertain', message, 'Check the list: later changes are not in it.', { evidence }));
  } else if (!live) {
    if (install.ownJoin.server) evidence.push(`it joins ${install.ownJoin.server}`);
    const message = 'it has neither an API server nor a readable database, so agents and some servers may be missing';
    const remedy = 'Ask a server that runs etcd and has its data, or add the other nodes by hand.';
    gaps.push(error('nodes-uncertain', message, remedy, { evidence }));
  }
  return { ...draft, name: asName(nodeNameOf(seen)), findings: session.scrub([...gaps, ...draft.findings]) };
}

/** Only this server is known yet, so there is no other for Api to turn to. */
async function nodesFromApi({ session }: Context, { node, install }: ReachedNode): Promise<ListedNode[]> {
  const answer = await kubectlList(session.host(node), install, ['get', '--raw', '/api/v1/nodes']);
  return (JSON.parse(answer) as { items: JsonNode[] }).items.map(listedNode);
}
