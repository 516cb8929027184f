import type { ClusterNode } from '../../core/cluster/cluster-file.js';
import { formatEndpoint } from '../../core/cluster/network.js';
import { viewOf } from '../../core/host/observation.js';
import { fingerprint } from '../../core/cluster/token.js';
import { etcdClustersOf, describeHashes, oddOnes, votersOf } from '../../core/etcd/clusters.js';
import { cannotStart, etcdOlderThanCluster } from '../../core/preflight/cannot-start.js';
import { planLiveChange, staleDatabases, type LiveChange, type LiveRequest } from '../../core/etcd/live-change.js';
import { accountFor, fencedMajority, strangers, unlistedMember } from '../../core/etcd/membership.js';
import { unfitServers } from '../../core/preflight/servers.js';
import type { SurveyedServer } from '../../core/host/surveyed-server.js';
import {
  belongTogether,
  chooseSurvivor,
  databasesDiffer,
  differingData,
  outranks,
  survivorsOf,
  type Databases,
} from '../../core/etcd/survivors.js';
import { error, Fault, UsageFault, warning, type Finding } from '../../core/finding.js';
import type { FencedNode } from '../../core/plan/plan.js';
import { unique } from '../../core/text.js';
import { probePort } from '../../remote/host.js';
import { databaseOf } from '../observe/databases.js';
import { answeringFenced, answersAnyServer } from '../observe/fenced.js';
import { comparableDatabases } from '../observe/survivors.js';
import { gather, type Gathered } from '../observe/gather.js';
import { observe, type ReachedNode } from '../observe/observe.js';
import { hashesOf } from '../observe/probes.js';
import type { Context, Session } from '../session.js';
import { tokensOn } from '../observe/tokens.js';

export interface Survey {
  /** The nodes that take part. */
  reached: ReachedNode[];
  servers: SurveyedServer[];
  seed: string;
  fenced: FencedNode[];
  findings: Finding[];
  /** What the operator's own inputs put at risk, for the plan to say. */
  costs?: string[];
  /** Edits that matter only on the servers that a run starts. */
  edits?: Finding[];
  fingerprints: Record<string, string>;
  change?: LiveChange;
  /** The databases among which the seed was chosen. */
  databases?: Databases;
}

export interface SurveyRequest {
  nodes: ClusterNode[];
  fenced: ClusterNode[];
  seed: string | undefined;
  /** Whether the run resets or wipes, and so must know every member and join address. */
  movesData: boolean;
  /** Whether the seed's own data is all that there is, so that the newest has to be found. */
  trustsSeed?: boolean;
  /** The servers that start with whatever data they have. */
  starting?: string[];
  /** For a change to a cluster that goes on serving. */
  live?: LiveRequest | undefined;
}

/** Looks the cluster over without changing it, and reports every problem that does not depend on a snapshot. */
export async function surveyCluster(context: Context, request: SurveyRequest): Promise<Survey> {
  context.progress('observing the cluster');
  const gathered = await gather(context.session, request.nodes);
  const survey = await (request.live
    ? surveyLive(context, request, request.live, gathered)
    : surveyWhole(context, request, gathered));
  const agents = gathered.silent
    .filter(({ node }) => node.role === 'agent')
    .map(({ problem }) =>
      problem.code === 'wrong-role' ? problem : leftOut(problem, 'Restart its service once it is back.'),
    );
  const obstacles = gathered.obstacles.filter(({ node }) => survey.servers.some(({ name }) => name === node));
  const edits = obstacles.filter(({ code }) => code === 'unit-edited');
  const others = obstacles.filter((found) => !edits.includes(found));
  return { ...survey, edits, findings: [...agents, ...others, ...survey.findings, ...twins(gathered.servers)] };
}

const leftOut = ({ node, message, evidence }: Finding, remedy: string) =>
  warning('left-out', `it is left out: ${message}`, remedy, { node: node ?? undefined, evidence });

const isServer = ({ role }: ClusterNode) => role === 'server';

async function surveyWhole(context: Context, request: SurveyRequest, gathered: Gathered): Promise<Survey> {
  const { session } = context;
  const { reached, servers } = gathered;
  const seen = reached.filter(({ node }) => isServer(node));
  const silent = gathered.silent.filter(({ node }) => isServer(node));
  const findings: Finding[] = [];

  const { trustsSeed, starting = [] } = request;
  const startsCold = starting.length > 0 && !etcdClustersOf(servers).length;
  const databases = trustsSeed || startsCold ? await comparableDatabases(context, seen) : {};
  const together = servers.filter(({ name, etcdProcesses }) => starting.includes(name) || etcdProcesses.length);
  findings.push(...staleDatabases(servers, starting));
  if (startsCold) findings.push(...unfitTogether(together, databases));

  const survivor = trustsSeed && chooseSurvivor(servers, databases, request.seed);
  const wanted = survivor ? survivor.seed : request.seed;
  if (survivor) findings.push(...survivor.findings);
  const seed = seen.find(({ node, seen: { runsEtcd } }) => runsEtcd && (wanted ?? node.name) === node.name);
  if (!seed && !silent.some(({ node }) => (wanted ?? node.name) === node.name)) {
    const message = wanted
      ? `${wanted} cannot be the seed: it is fenced, or is not an etcd server`
      : 'no etcd server is left to be the seed';
    findings.push(error('no-seed', message, 'Name a server that runs etcd and is not fenced, with --set seed=NAME.'));
  }

  const fencedServers = request.fenced.filter(isServer);
  const { absent, unlisted } = accountFor(strangers(servers), [...fencedServers, ...silent.map(({ node }) => node)]);
  const fenced = absent.filter(({ name }) => fencedServers.some((node) => node.name === name));
  const majority = (off: FencedNode[]) =>
    fencedMajority(
      request.movesData ? off.map(({ name }) => name) : [],
      servers.filter(({ runsEtcd }) => runsEtcd).length,
    );
  // The refusal that offers `fenced` has to say what that choice means.
  findings.unshift(
    ...silent.map(({ problem }) => ({ ...problem, remedy: [problem.remedy, ...majority(absent)].join(' ') })),
  );
  const checks = [answeringFenced(session, seen, fenced)];
  if (request.movesData) {
    findings.push(
      ...unfitServers(servers),
      ...cannotStart(servers, servers),
      ...etcdOlderThanCluster(
        servers,
        servers.filter(({ name }) => name === seed?.node.name),
      ),
    );
    checks.push(
      ...unlisted.map(async (member) => [
        unlistedMember(member, await answersAnyServer(session, seen, member.endpoint)),
      ]),
      ...(seed ? seen.filter((server) => server !== seed).map((server) => joinPath(session, server, seed)) : []),
    );
  }
  findings.push(...(await Promise.all(checks)).flat());
  const fingerprints = fingerprintsOf(seen, servers);
  return {
    reached,
    servers,
    seed: seed?.node.name ?? '',
    fenced,
    findings,
    costs: majority(fenced),
    fingerprints,
    databases,
  };
}

function unfitTogether(servers: SurveyedServer[], databases: Databases): Finding[] {
  const survivors = survivorsOf(servers, databases);
  const found = belongTogether(survivors) ? differingData(survivors, databases) : databasesDiffer(databases);
  // Naming a seed does not get a start past this.
  return found ? [{ ...found, inputs: undefined }] : [];
}

async function surveyLive(context: Context, request: SurveyRequest, live: LiveRequest, gathered: Gathered) {
  const { session } = context;
  const silent = gathered.silent.filter(({ node }) => isServer(node));
  const unseen = [...request.fenced.filter(isServer), ...silent.map(({ node }) => node)];
  let change: LiveChange;
  try {
    change = planLiveChange(gathered.servers, unseen, request.seed, live);
  } catch (thrown) {
    // Servers that did not answer may be the reason.
    if (!(thrown instanceof Fault) || thrown instanceof UsageFault) throw thrown;
    throw new Fault([...silent.map(({ problem }) => problem), ...thrown.findings]);
  }
  const { etcdCluster, participants, leaving, absentMembers } = change;
  const reached = gathered.reached.filter(({ node }) => !isServer(node) || participants.includes(node.name));
  const servers = gathered.servers.filter(({ name }) => participants.includes(name));
  const isTarget = (name: string) => live.joining.includes(name) || name === leaving?.name;
  const steady = reached.filter(({ node }) => isServer(node) && !isTarget(node.name));
  const seed = steady.find(({ node }) => node.name === change.seed)!;
  const joining = servers.filter(({ name }) => live.joining.includes(name));

  // A member that we cannot fence must be off, or it would come back.
  const ghost = leaving && ![...servers, ...unseen].some(({ name }) => name === leaving.name) ? [leaving] : [];
  const fenced = absentMembers.filter(({ name }) => request.fenced.some((node) => node.name === name));
  const checks = [
    answeringFenced(session, steady, fenced),
    ...ghost.map(async ({ name, addresses: [host] }) => {
      const endpoint = { host: host!, port: seed.seen.peerEndpoint.port };
      const answers = await answersAnyServer(session, steady, endpoint);
      return answers
        ? [unlistedMember({ name, peerUrl: formatEndpoint(endpoint), endpoint, isCertain: true }, true)]
        : [];
    }),
    ...reached.filter(({ node }) => live.joining.includes(node.name)).map((one) => joinPath(session, one, seed)),
    ...(live.joining.length ? [sourcesAgree(context, steady)] : []),
    // To name the seed is to say which data is right.
    ...reached
      .filter(
        ({ seen: { name, member } }) =>
          !request.seed && isTarget(name) && member && !etcdCluster.members.some((one) => one.name === member),
      )
      .map(async (one) => [outranks(one.seen, await databaseOf(context, one), etcdCluster) ?? []].flat()),
  ];
  const findings = [
    ...silent.map(({ node, problem }): Finding => {
      const matters = isTarget(node.name) || absentMembers.some(({ name }) => name === node.name);
      return matters
        ? problem
        : leftOut(problem, 'It is not a member. If it is gone, take it out of the cluster file.');
    }),
    ...change.findings,
    ...cannotStart(joining, servers),
    ...etcdOlderThanCluster(
      joining,
      servers.filter(({ name }) => !isTarget(name)),
    ),
    // A server that has fallen back to SQLite is mended by the wipe.
    ...(request.movesData ? unfitServers(servers) : []).filter(
      ({ code, node }) =>
        !(code === 'sqlite-datastore' && isTarget(node!)) && (code !== 'settings-differ' || live.joining.length),
    ),
    ...(await Promise.all(checks)).flat(),
  ];
  // A server that keeps trying to join keeps changing the list, and its own files.
  const voters = votersOf(etcdCluster.members);
  const constant = servers.filter(({ name }) => !isTarget(name)).map((server) => ({ ...server, liveMembers: voters }));
  return {
    reached,
    servers,
    seed: change.seed,
    fenced,
    findings,
    fingerprints: fingerprintsOf(steady, constant),
    change,
  };
}

/** A new member copies the data of whichever leads. */
async function sourcesAgree(context: Context, members: ReachedNode[]): Promise<Finding[]> {
  let hashes = await hashesOf(context, members);
  // A compaction may have come between the answers.
  if (oddOnes(hashes)?.length !== 0) {
    const again = await observe(
      context.session,
      members.map(({ node }) => node),
    );
    hashes = await hashesOf(context, again.reached);
  }
  const evidence = describeHashes(hashes);
  const odd = oddOnes(hashes);
  if (!odd) {
    const message = "the members' data could not be compared, so the new one could copy wrong data";
    return [error('data-not-compared', message, 'Run again, or ask the doctor why.', { evidence })];
  }
  if (!odd.length) return [];
  const remedy = 'Ask "requorum doctor -c CLUSTER" which one is wrong, and take that one out first.';
  return [
    error('data-differs', 'the members that stay differ, so the new one could copy wrong data', remedy, { evidence }),
  ];
}

/** With the seed down, a refused connection is the best that can be had: it shows that packets get there. */
async function joinPath(
  session: Session,
  { node, seen }: ReachedNode,
  { node: seed, install }: ReachedNode,
): Promise<Finding[]> {
  const { joinEndpoint, joinPortOpen, peerEndpoint, clientEndpoint } = install;
  const client = { ...peerEndpoint, port: clientEndpoint?.port ?? 2379 };
  const endpoints = [joinEndpoint, client, ...(seen.runsEtcd ? [peerEndpoint] : [])];
  const results = await Promise.all(
    endpoints.map((to) => probePort(session.host(node), to, 5000).catch(() => 'unknown')),
  );
  const blocked = results.findIndex(
    (result, index) =>
      result === 'unreachable' || result === 'unknown' || (result === 'refused' && !index && joinPortOpen),
  );
  if (blocked < 0) return [];
  const where = `the seed ${seed.name} at ${formatEndpoint(endpoints[blocked]!)}`;
  const [message, remedy] =
    results[blocked] === 'unknown'
      ? [`whether it reaches ${where} could not be tried, so it may be unable to rejoin`, 'Run again.']
      : [
          `it cannot reach ${where}, so it could not rejoin`,
          "Open that port, correct the seed's node-ip, or choose another seed.",
        ];
  return [error('join-unreachable', message, remedy, { node: node.name })];
}

/** Two entries for one machine would have the seed wiped as a peer. */
function twins(servers: SurveyedServer[]): Finding[] {
  return servers.flatMap(({ name, nodeName, peerEndpoint }, index) => {
    const twin = servers
      .slice(0, index)
      .find((other) => other.nodeName === nodeName || other.peerEndpoint.host === peerEndpoint.host);
    const remedy = 'List each server once, and give each its own node-name and node-ip.';
    return twin
      ? error('same-node', `it has the same node name or address as ${twin.name}`, remedy, { node: name })
      : [];
  });
}

function fingerprintsOf(seen: ReachedNode[], servers: SurveyedServer[]): Survey['fingerprints'] {
  const digest = (value: unknown) => fingerprint(JSON.stringify(value));
  return {
    membership: digest(unique(servers.flatMap(({ liveMembers = [] }) => liveMembers.map(({ name }) => name))).sort()),
    quorum: String(servers.some((server) => viewOf(server)?.serving)),
    token: digest(seen.map((server) => tokensOn(server).map(({ password }) => fingerprint(password)))),
    configuration: digest([
      servers.map(({ version }) => version),
      seen.map(({ install }) => [install.binary, install.dataDir, install.settings.outline()]),
    ]),
  };
}
