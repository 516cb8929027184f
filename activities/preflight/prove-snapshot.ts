import type { Cluster } from '../../core/cluster/cluster-file.js';
import { authorityOf } from '../../core/cluster/identity.js';
import { nodeOfMember, type NamedPeer } from '../../core/cluster/members.js';
import { agentTokenProblems } from '../../core/preflight/agent-token.js';
import { tooLittleDisk } from '../../core/preflight/servers.js';
import {
  contentProblems,
  expiredAuthorities,
  fromAnotherCluster,
  newerThanServers,
  otherAuthority,
  rancherAgentMoves,
  strandedAgents,
  wrongAgentToken,
} from '../../core/preflight/snapshot-fit.js';
import { findingsOf, warning, type Finding } from '../../core/finding.js';
import type { Operation } from '../../core/plan/plan.js';
import { describePlace, parseSnapshotQuery, type SnapshotCopy, type StoredNode } from '../../core/snapshots/copies.js';
import type { Content } from '../../snapshot/content.js';
import { fetchSnapshot } from '../snapshots/fetch-snapshot.js';
import { findSnapshot, type Found } from '../snapshots/find-snapshot.js';
import { identitiesOf, nodeNamesOf } from '../snapshots/storage.js';
import { lossesSince } from '../observe/live-keys.js';
import type { ReachedCluster } from '../observe/observe.js';
import type { Context } from '../session.js';
import type { Survey } from './survey.js';
import { proveToken } from '../observe/tokens.js';

export type Proof = Pick<Operation, 'snapshot' | 'token'> & {
  findings: Finding[];
  storedNodes?: StoredNode[];
  stranded?: string[];
  /** What has changed in the cluster since the snapshot. */
  losses?: string[];
  /** The revision of the last of those changes. */
  lastWrite?: number;
};

/** Finds the snapshot, and proves that these servers can restore it. */
export async function proveSnapshot(
  context: Context,
  cluster: Cluster,
  survey: Survey,
  reference: string,
): Promise<Proof> {
  const servers = survey.reached
    .filter(({ seen }) => seen.role === 'server')
    .sort((a, b) => Number(b.node.name === survey.seed) - Number(a.node.name === survey.seed));
  const query = parseSnapshotQuery(
    reference,
    cluster.nodes.map(({ name }) => name),
  );
  const { copies, others, findings, byTime } = await findSnapshot(context, cluster, servers, query);

  const members = survey.servers.flatMap(({ liveMembers, storedMembers }) => liveMembers ?? storedMembers ?? []);

  const failures: Finding[] = [];
  for (const copy of copies) {
    const content = await fetchSnapshot(context, { cluster, servers }, copy).catch(
      (thrown: unknown) => void failures.push(...findingsOf(thrown)),
    );
    if (!content) continue;
    const { token, files = {}, problems } = await proveToken(context, cluster, servers, copy.name, content);
    const agents = survey.reached
      .filter(({ seen }) => seen.role === 'agent')
      .map(({ node, install }) => ({ name: node.name, token: install.join.token }));
    const agentTokens = servers.map(({ node, install }) => ({ name: node.name, agentToken: install.agentToken }));
    const stranded = strandedAgents(agents, files);
    const origin = await originProblems(context, { cluster, servers, members }, copy, content, files.ServerCA, byTime);
    const live = await lossesSince(context, servers, content);
    const replaced = origin.filter(({ code }) => code === 'authority-replaced').map(({ message }) => `${message}.`);
    const { sha256, bytes, revision, keys, digest, hasLeases, kubernetesVersions, alarms, storedNodes } = content;
    return {
      snapshot: { ...copy, sha256, bytes, revision, keys, digest, hasLeases, kubernetesVersions, alarms },
      token,
      storedNodes,
      stranded,
      ...live,
      losses: [...replaced, ...(live.losses ?? [])],
      findings: [
        ...findings,
        ...failures.map(({ message }) =>
          warning('copy-unusable', message, `The copy at ${describePlace(copy.place)} is sound, and is used instead.`),
        ),
        ...problems,
        ...origin,
        ...newerThanServers(kubernetesVersions, survey.servers),
        ...contentProblems(copy.name, content, survey.servers),
        ...expiredAuthorities(copy.name, files, Date.now()),
        ...agentTokenProblems(copy.name, files.PasswdFile, agentTokens),
        ...(stranded.length ? [wrongAgentToken(stranded)] : []),
        ...tooLittleDisk(survey.servers, survey.seed, bytes),
      ],
    };
  }
  // Never an older one in silence: how much to lose is the operator's choice.
  const offer = others.length ? ` Others: ${others.join(', ')}.` : '';
  return { findings: [...findings, ...failures.map((found) => ({ ...found, remedy: found.remedy + offer }))] };
}

/** Compares what the file itself holds with what the servers are. */
async function originProblems(
  { session }: Context,
  { members, ...reachedCluster }: Pick<ReachedCluster, 'cluster' | 'servers'> & { members: NamedPeer[] },
  { name, place }: SnapshotCopy,
  { clusterId = '', nodes, hasRancherAgent }: Content,
  serverCa: string | undefined,
  byTime: Found['byTime'],
): Promise<Finding[]> {
  // No token has opened it, which is refusal enough.
  if (!serverCa) return [];
  const { cluster, servers } = reachedCluster;
  const hasAuthority = servers.some(({ install }) => authorityOf(install.serverCa) === authorityOf(serverCa));
  const ids = byTime?.ids ?? (hasAuthority ? [] : (await identitiesOf(session, servers)).map(({ id }) => id));
  const isOurs = hasAuthority || ids.includes(clusterId);
  if (byTime && !isOurs) return [fromAnotherCluster(name, describePlace(place))];

  const sharesNodes = nodeNamesOf(reachedCluster).some((node) => nodes.includes(node));
  const allAnswer = cluster.nodes.filter(({ role }) => role === 'server').length === servers.length;
  const mayBeMember = !members.length || members.some((one) => name.includes(`-${nodeOfMember(one)}-`) || !one.name);
  const wasRotated = isOurs && servers.some(({ install }) => install.serverCa);
  return [
    ...(hasAuthority ? [] : [otherAuthority(name, wasRotated, nodes)]),
    // A member that is off may have taken it.
    ...(byTime?.twin && (allAnswer || !sharesNodes || !mayBeMember) ? [byTime.twin] : []),
    ...(hasRancherAgent && !(isOurs && (sharesNodes || !nodes.length)) ? [rancherAgentMoves(name)] : []),
  ];
}
