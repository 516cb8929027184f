import { isServer } from '../cluster/cluster-file.js';
import { formatEndpoint } from '../cluster/network.js';
import { describeHashes, oddOnes, votersOf } from '../etcd/clusters.js';
import { planLiveChange, type LiveChange, type LiveRequest } from '../etcd/live-change.js';
import { unlistedMember } from '../etcd/membership.js';
import { outranks } from '../etcd/survivors.js';
import { error, Fault, UsageFault, type Finding } from '../finding.js';
import type { ReachedNode } from '../host/observation.js';
import { required } from '../plan/plan.js';
import { together, type Planning } from '../plan/rounds.js';
import { cannotStart, etcdOlderThanCluster } from './cannot-start.js';
import { isPortOpen, readDatabase, readHashes, type SurveyedNodes } from './observables.js';
import { answeringFenced, joinPath } from './reachability.js';
import { unfitServers } from './servers.js';
import { fingerprintsOf, leftOut, type Survey, type SurveyRequest } from './survey.js';

/** For a change to a cluster that goes on serving. */
export function* surveyLive(request: SurveyRequest, live: LiveRequest, nodes: SurveyedNodes): Planning<Survey> {
  const silent = nodes.silent.filter(({ node }) => isServer(node));
  const unseen = [...request.fenced.filter(isServer), ...silent.map(({ node }) => node)];
  let change: LiveChange;
  try {
    change = planLiveChange(nodes.servers, unseen, request.seed, live, request.approvedSeed);
  } catch (thrown) {
    // Servers that did not answer may be the reason.
    if (!(thrown instanceof Fault) || thrown instanceof UsageFault) throw thrown;
    throw new Fault([...silent.map(({ problem }) => problem), ...thrown.findings], false, { cause: thrown });
  }
  const { etcdCluster, participants, leaving, absentMembers } = change;
  const reached = nodes.reached.filter(({ node }) => !isServer(node) || participants.includes(node.name));
  const servers = nodes.servers.filter(({ name }) => participants.includes(name));
  const isJoining = ({ name }: { name: string }) => live.joining.includes(name);
  const isTarget = (name: string | null) => [...live.joining, leaving?.name].includes(name ?? '');
  const steady = reached.filter(({ node }) => isServer(node) && !isTarget(node.name));
  const chosen = steady.find(({ node }) => node.name === change.seed);
  const seed = required(chosen, 'seed');

  const fenced = absentMembers.filter(({ name }) => request.fenced.some((node) => node.name === name));
  // A member that the cluster file lacks can get no fence. It must be off, or it would come back.
  const unlisted = leaving && ![...servers, ...unseen].some(({ name }) => name === leaving.name) ? [leaving] : [];
  // An operator who names the seed has said which data is right, so no other is compared with it.
  const outsiders = reached.filter(
    ({ seen: { name, member } }) =>
      !request.seed && isTarget(name) && member && !etcdCluster.members.some((one) => one.name === member),
  );
  const probed = yield* together([
    answeringFenced(steady, fenced),
    ...unlisted.map(function* ({ name, addresses: [host = name] }) {
      const endpoint = { host, port: seed.seen.peerEndpoint.port };
      const member = { name, peerUrl: formatEndpoint(endpoint), endpoint, isCertain: true };
      return (yield* isPortOpen({ from: steady, to: endpoint })) ? [unlistedMember(member, true)] : [];
    }),
    ...reached.filter(({ node }) => isJoining(node)).map((server) => joinPath(server, seed)),
    ...(live.joining.length ? [sourcesAgree(steady)] : []),
    ...outsiders.map(function* (server) {
      return [outranks(server.seen, yield* readDatabase(server), etcdCluster) ?? []].flat();
    }),
  ]);

  const staying = servers.filter(({ name }) => !isTarget(name));
  const findings = [
    ...silent.map(({ node, problem }) =>
      isTarget(node.name) || absentMembers.some(({ name }) => name === node.name)
        ? problem
        : leftOut(problem, 'It is not a member. If it is gone, take it out of the cluster file.'),
    ),
    ...change.findings,
    ...cannotStart(servers.filter(isJoining), servers),
    ...etcdOlderThanCluster(servers.filter(isJoining), staying),
    // A server that has fallen back to SQLite is mended by the wipe.
    ...(request.movesData ? unfitServers(servers) : []).filter(
      ({ code, node }) =>
        !(code === 'sqlite-datastore' && isTarget(node)) && (code !== 'settings-differ' || live.joining.length),
    ),
    ...probed,
  ];
  // A server that keeps trying to join keeps changing the member list and its own files, so those do not count.
  const liveMembers = votersOf(etcdCluster.members);
  const withVoters = staying.map((server) => ({ ...server, liveMembers }));
  const fingerprints = fingerprintsOf(steady, withVoters);
  return { reached, servers, seed: change.seed, fenced, findings, costs: change.costs, fingerprints, change };
}

/** A new member copies the data of whichever member leads, so all have to agree. */
function* sourcesAgree(members: ReachedNode[]): Planning<Finding[]> {
  let hashes = yield* readHashes({ members });
  // A compaction may have come between the answers.
  if (oddOnes(hashes)?.length !== 0) hashes = yield* readHashes({ members, anew: true });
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
