import { serversOf, type Cluster } from '../../core/cluster/cluster-file.js';
import { datastoreNameOn, DATASTORES } from '../../core/host/datastore.js';
import { overridesOf, tokenStopsStart, whyItCannotJoin, whyOverrideIsNeeded } from '../../core/host/join.js';
import { formatEndpoint, parseEndpoint } from '../../core/cluster/network.js';
import { nodeNameOf, viewOf, type ReachedNode } from '../../core/host/observation.js';
import { etcdClustersOf, mainEtcdCluster, type EtcdCluster } from '../../core/etcd/clusters.js';
import { freshLogs, lastWords } from '../../core/logs/blocked.js';
import { diagnoseLog } from '../../core/logs/index.js';
import type { SurveyedServer } from '../../core/host/surveyed-server.js';
import { usableData, type Databases } from '../../core/etcd/survivors.js';
import { diagnose } from '../../core/doctor/diagnose.js';
import { silentServers, type ClusterFacts, type ExaminedServer } from '../../core/doctor/facts.js';
import { isMidRestore } from '../../core/doctor/open-operation.js';
import { findOperations } from '../../core/doctor/find-open.js';
import { hasJustRestarted } from '../../core/doctor/units.js';
import type { FindingCode } from '../../core/finding-codes.js';
import { isError, messageOf, onFault } from '../../core/finding.js';
import { sharedFolder } from '../../core/snapshots/ownership.js';
import { done, notYet, pollUntil } from '../../remote/poll.js';
import { cordonOf, NODES } from '../../snapshot/nodes.js';
import { askEtcd } from '../observe/observe.js';
import { comparableDatabases, databasesOf } from '../observe/databases.js';
import { answersAnyServer } from '../observe/ports.js';
import { ownSnapshots } from '../snapshots/storage.js';
import { surveyNodes } from '../observe/survey-nodes.js';
import { listCopies } from '../snapshots/list-copies.js';
import { readStatus } from '../snapshots/recorded/read-status.js';
import { keptFoldersOn } from '../observe/kept.js';
import { readLogs } from '../observe/logs.js';
import { COMMON_OBSERVERS } from '../observe/observers.js';
import { inRounds } from '../observe/rounds.js';
import { hashesOf } from '../observe/probes.js';
import { returnedMembers } from '../observe/returned-members.js';
import { readStoredMembers } from '../observe/stored-members.js';
import { examinePauses } from '../rancher/agent-work.js';
import { examineAgents } from '../rancher/node-agent.js';
import type { Context, Session } from '../session.js';

/** How long a finding must last to be believed: a promotion is tried every 15 s, a restart and an election take 5 s. */
const MUST_LAST_MS: Partial<Record<FindingCode, number>> = {
  'stuck-learner': 20_000,
  'not-ready': 12_000,
  'member-down': 6000,
  'quorum-lost': 6000,
  'not-checked': 3000,
  'leftover-members': 1000,
};
const RESTART_MS = 8000;

/** A larger database is not worth fetching from a member of a cluster that serves: its logs say enough. */
const SMALL_DATABASE = 256 * 2 ** 20;

/** What one round of observation keeps for the next, since it is costly to read or is compared. */
interface Memory {
  restarts: Map<string, number>;
  databases: Databases;
  returned?: ClusterFacts['returned'];
  storage?: Pick<
    ClusterFacts,
    'snapshots' | 'unlisted' | 'noLatest' | 'folder' | 'rancher' | 'paused' | 'kept' | 'recording'
  >;
}

/** Observes the cluster until the findings have lasted, since an election or a join resembles a fault. Changes nothing. */
export async function examine(context: Context, cluster: Cluster, label = cluster.name) {
  const memory: Memory = { restarts: new Map(), databases: {} };
  const startedAt = Date.now();
  context.progress('observing the cluster');
  let before: string | undefined;
  const polled = await pollUntil(
    async () => {
      const elapsedMs = Date.now() - startedAt;
      const examination = await collectFacts(context, cluster, label, memory);
      const { facts } = examination;
      const doubtful = diagnose(facts).findings.filter((found) => isError(found) || MUST_LAST_MS[found.code]);
      const now = doubtful.map(({ code, node }) => `${code} ${node}`).join();
      const isUnsettled = facts.servers.some((server) => hasJustRestarted(server) && !server.looping);
      const waitMs = Math.max(isUnsettled ? RESTART_MS : 0, ...doubtful.map(({ code }) => MUST_LAST_MS[code] ?? 0));
      if ((now === before || !now) && elapsedMs >= waitMs) return done(examination);
      if (before === undefined) context.progress('checking again, to see whether the problems go away by themselves');
      before = now;
      return notYet(examination);
    },
    { deadline: startedAt + 60_000, intervalMs: 1000, signal: context.signal },
  );
  // Findings that still change at the deadline are reported as last seen.
  return polled.done ? polled.value : polled.reason;
}

async function collectFacts(context: Context, cluster: Cluster, label: string, memory: Memory) {
  const { reached: all, servers, silent, obstacles } = await surveyNodes(context.session, cluster.nodes);
  const reached = all.filter(({ seen }) => seen.role === 'server');
  const reachedOf = ({ name }: SurveyedServer) => reached.filter(({ node }) => node.name === name);
  const etcdClusters = etcdClustersOf(servers);
  const etcdCluster = mainEtcdCluster(etcdClusters);
  const idle = servers.filter((server) => !etcdClusters.some((one) => one.servers.includes(server)));

  const { operations, open, alsoOpen } = await inRounds(context, COMMON_OBSERVERS, () => findOperations(reached));
  // Every database is expected to differ then, and only the loss of a server makes it matter how.
  const isRestoring = !!open && isMidRestore({ servers }, open) && !silentServers({ silent }).length;

  const datastore = datastoreNameOn(servers);
  const { hasMembers } = DATASTORES[datastore];
  const isListed = ({ member }: SurveyedServer) => etcdCluster?.members.some(({ name }) => name === member);
  const unread = idle.filter((server) => {
    if (isRestoring || server.database !== datastore) return false;
    if (!hasMembers) return !viewOf(server) && !memory.databases[server.name];
    const [view, known] = [viewOf(server), memory.databases[server.name]];
    if (view) return !(usableData(known)?.keys && usableData(known)?.revision === view.revision);
    return !known && (!isListed(server) || server.databaseBytes < SMALL_DATABASE);
  });
  // Without quorum one of them may become the seed, so their values and their logs have to be read.
  const read = (some: ReachedNode[]) =>
    etcdClusters.length
      ? databasesOf(context, some)
      : comparableDatabases(context, { datastore, servers: some, token: cluster.token });
  const [hashes, databases, examined, storage, returned] = await Promise.all([
    etcdCluster && etcdCluster.servers.length > 1 ? hashesOf(context, etcdCluster.servers.flatMap(reachedOf)) : {},
    read(unread.flatMap(reachedOf)),
    Promise.all(
      servers.flatMap((server) =>
        reachedOf(server).map((one) => examineServer(context, server, one, idle.includes(server), etcdCluster, memory)),
      ),
    ),
    memory.storage ?? storageOf(context, cluster, label, reached, all),
    memory.returned ?? (etcdCluster && returnedMembers(context.session, etcdCluster, reached)),
  ]);
  memory.returned = returned;
  memory.storage = storage;
  Object.assign(memory.databases, databases);

  const facts: ClusterFacts = {
    ...storage,
    cluster: label,
    at: Date.now(),
    servers: examined,
    silent,
    obstacles,
    operations,
    open,
    alsoOpen,
    hashes,
    returned,
    agents: all.filter(({ seen }) => seen.role === 'agent').map(({ seen }) => seen),
    databases: memory.databases,
    answers: await whoAnswers(
      context,
      reached,
      etcdCluster ? idleMembers(etcdCluster) : possibleMembers(servers, silent, memory.databases),
    ),
  };
  return { facts, reached };
}

async function storageOf(
  context: Context,
  cluster: Cluster,
  label: string,
  servers: ReachedNode[],
  all: ReachedNode[],
) {
  const keptOn = async (server: ReachedNode) =>
    (await keptFoldersOn(context.session, server).catch(onFault([]))).map(({ operation, bytes }) => ({
      node: server.node.name,
      operation,
      bytes,
    }));
  const [listing, rancher, paused, kept, recording] = await Promise.all([
    // A silent server gets a finding of its own.
    listCopies(context, { cluster, servers, silent: [] }),
    examineAgents(context.session, all),
    examinePauses(context.session, all),
    Promise.all(servers.map(keptOn)),
    readStatus(context, cluster, label),
  ]);
  const { own, refusal, twin, unidentified } = await ownSnapshots(context, { cluster, servers }, listing.snapshots);
  // A server that is off may have taken the newest.
  const allAnswer = serversOf(cluster).length === servers.length;
  const noLatest = refusal ?? (allAnswer ? twin : undefined);
  return {
    ...listing,
    snapshots: own,
    noLatest,
    rancher,
    paused,
    kept: kept.flat(),
    recording,
    folder: [...unidentified, ...sharedFolder(listing.snapshots)],
  };
}

async function examineServer(
  { session }: Context,
  server: SurveyedServer,
  reachedNode: ReachedNode,
  isIdle: boolean,
  etcdCluster: EtcdCluster | undefined,
  { restarts }: Memory,
): Promise<ExaminedServer> {
  const { name, service, runsEtcd } = server;
  const firstRestarts = restarts.get(name) ?? service.restarts;
  restarts.set(name, firstRestarts);
  // A unit may fail once for a transient reason.
  const looping =
    (service.restarts > firstRestarts && service.restarts > 1) ||
    (service.detail === 'auto-restart' && service.restarts > 2);
  const isUnhealthy = (isIdle && runsEtcd) || service.state !== 'active' || hasJustRestarted(server);
  const { texts: all, unread } = isUnhealthy ? await readLogs(session, reachedNode) : { texts: {}, unread: [] };
  const logs = freshLogs(all, service.state !== 'active' || looping).map(({ text }) => text);
  const { install } = reachedNode;
  const gone = server.formerMembers
    .filter(({ peerUrl }) => !etcdCluster?.members.some((member) => member.peerUrl === peerUrl))
    .flatMap(({ peerUrl }) => parseEndpoint(peerUrl)?.host ?? []);
  const view = viewOf(server);
  return {
    ...server,
    stored:
      view?.serving && view.members
        ? await readStoredMembers(session.host(reachedNode.node), server.dataDir, view.id)
        : undefined,
    cordon: view?.serving ? await cordonOn(session, reachedNode) : undefined,
    looping,
    symptoms: logs.flatMap((log) => diagnoseLog(log, name, server.distro)),
    lastWords: [...unread, ...lastWords(all)],
    cannotJoin: whyItCannotJoin(install, install.join, gone),
    nextStart: tokenStopsStart(name, install),
    withoutOverrides: whyOverrideIsNeeded(install, gone),
    overrides: overridesOf(install),
  };
}

/** From its own etcd, since the doctor asks no API server. */
const cordonOn = (session: Session, server: ReachedNode) =>
  askEtcd(session, server, (member) => member.getBytes(NODES + nodeNameOf(server.seen))).then(
    (value) => ({ by: value && cordonOf(value) }),
    (thrown: unknown) => ({ problem: messageOf(thrown) }),
  );

const idleMembers = ({ members, servers }: EtcdCluster) =>
  members.filter(({ id }) => !servers.some((server) => viewOf(server)?.id === id));

const possibleMembers = (servers: SurveyedServer[], silent: ClusterFacts['silent'], databases: Databases) => [
  ...Object.values(databases).flatMap((state) => usableData(state)?.members ?? []),
  ...servers.flatMap(({ formerMembers }) => formerMembers),
  ...silentServers({ silent }).map(({ node: { host } }) => ({
    peerUrl: `https://${formatEndpoint({ host, port: 2380 })}`,
  })),
];

/** Tries each member's peer port from the other servers. */
async function whoAnswers({ session }: Context, servers: ReachedNode[], members: { peerUrl: string }[]) {
  const endpoints = new Map(
    members.flatMap(({ peerUrl }) => parseEndpoint(peerUrl) ?? []).map((one) => [one.host, one]),
  );
  const entries = [...endpoints].map(async ([host, endpoint]) => {
    const others = servers.filter(({ seen }) => seen.peerEndpoint.host !== host);
    return [host, others.length ? await answersAnyServer(session, others, endpoint) : undefined] as const;
  });
  return Object.fromEntries(await Promise.all(entries));
}
