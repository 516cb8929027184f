import type { ClusterNode } from '../../core/cluster/cluster-file.js';
import { asName, type Draft, type DraftNode } from '../../core/init/draft.js';
import { draftFromNeighbours, listedNode, type JsonNode, type ListedNode } from '../../core/init/neighbours.js';
import { nodeNameOf, type ReachedNode } from '../../core/host/observation.js';
import type { FindingCode } from '../../core/finding-codes.js';
import { error, Fault, findingsOf, reasonOf, warning, type Finding } from '../../core/finding.js';
import { kubectlList } from '../../remote/kubectl.js';
import { readNodesAndMembers } from '../../snapshot/nodes.js';
import { withDatabase } from '../observe/databases.js';
import { surveyNodes } from '../observe/survey-nodes.js';
import type { Context } from '../session.js';

/** The usual remedies speak of a cluster file, and there is none yet. */
const REMEDIES: Partial<Record<FindingCode, string>> = {
  unreachable: 'Check the address, --port and --jump, or ask another server.',
  'ssh-login': 'Give USER@HOST and --identity-file. A key with a passphrase must be in the SSH agent.',
  'wrong-role': 'Give a server instead: an agent does not know the other nodes.',
  'several-services': 'Write the cluster file by hand, and name one with "unit".',
  'no-service': 'Give a server on which RKE2 or K3s is installed.',
};

/** Asks one server, and no other host, who is in its cluster. `asked` is that server as the file will have it. */
export async function draftFromServer(context: Context, node: ClusterNode, asked: DraftNode): Promise<Draft> {
  const { session } = context;
  const surveyed = await surveyNodes(session, [node]);
  const [[reachedNode], [server]] = [surveyed.reached, surveyed.servers];
  if (!reachedNode || !server)
    throw new Fault(
      surveyed.silent.map(({ problem }) => ({ ...problem, remedy: REMEDIES[problem.code] ?? problem.remedy })),
    );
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

  const draft = draftFromNeighbours(asked, {
    self: { nodeName: nodeNameOf(seen), address: install.address },
    nodes: live ?? stored?.nodes ?? [],
    members: server.liveMembers ?? stored?.members ?? server.formerMembers,
  });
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

async function nodesFromApi({ session }: Context, { node, install }: ReachedNode): Promise<ListedNode[]> {
  const answer = await kubectlList(session.host(node), install, ['get', '--raw', '/api/v1/nodes']);
  return (JSON.parse(answer) as { items: JsonNode[] }).items.map(listedNode);
}
