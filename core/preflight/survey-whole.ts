import { isServer } from '../cluster/cluster-file.js';
import { etcdClustersOf } from '../etcd/clusters.js';
import { staleDatabases } from '../etcd/live-change.js';
import { accountFor, fencedMajority, unaccountedMembers, unlistedMember, type FencedNode } from '../etcd/membership.js';
import { chooseSurvivor, survivorsOf, unfitToStart } from '../etcd/survivors.js';
import { error } from '../finding.js';
import { together, type Planning } from '../plan/rounds.js';
import { initNodeFirst } from '../rancher/provisioned.js';
import { namesOf } from '../text.js';
import { cannotStart, etcdOlderThanCluster } from './cannot-start.js';
import { compareDatabases, isPortOpen, type SurveyedNodes } from './observables.js';
import { answeringFenced, joinPath } from './reachability.js';
import { unfitServers } from './servers.js';
import { fingerprintsOf, reachedServers, type Survey, type SurveyRequest } from './survey.js';

/** For a run in which every server takes part. */
export function* surveyWhole(request: SurveyRequest, nodes: SurveyedNodes): Planning<Survey> {
  const { trustsSeed, movesData, starting = [], token } = request;
  const { servers } = nodes;
  // Where any server would do as the seed, it is the one that Rancher has the others join.
  const reached = reachedServers(nodes).sort((a, b) => initNodeFirst(a.seen, b.seen));
  const silent = nodes.silent.filter(({ node }) => isServer(node));

  const startsCold = starting.length > 0 && !etcdClustersOf(servers).length;
  const withData = reached.filter(({ seen }) => seen.database === 'etcd');
  const databases = trustsSeed || startsCold ? yield* compareDatabases({ servers: withData, token }) : {};
  const running = servers.filter(({ name, etcdProcesses }) => starting.includes(name) || etcdProcesses.length);
  const conflict = startsCold && unfitToStart(survivorsOf(running, databases), databases);
  const survivor = trustsSeed ? chooseSurvivor(servers.toSorted(initNodeFirst), databases, request.seed) : undefined;
  const wanted = survivor ? survivor.seed : (request.approvedSeed ?? request.seed);
  const isWanted = ({ node }: { node: { name: string } }) => (wanted ?? node.name) === node.name;
  const seed = reached.find((server) => server.seen.runsEtcd && isWanted(server));

  const off = request.fenced.filter(isServer);
  const { absent, unlisted } = accountFor(unaccountedMembers(servers), [...off, ...silent.map(({ node }) => node)]);
  const fenced = absent.filter(({ name }) => off.some((node) => node.name === name));
  const members = servers.filter(({ runsEtcd }) => runsEtcd).length;
  const majority = (some: FencedNode[]) => fencedMajority(movesData ? namesOf(some) : [], members);
  const findings = [
    // The refusal that offers `fenced` has to say what that choice means.
    ...silent.map(({ problem }) => ({ ...problem, remedy: [problem.remedy, ...majority(absent)].join(' ') })),
    ...staleDatabases(servers, starting),
    // Naming a seed does not make a start safe, so the finding offers no input.
    ...(conflict ? [{ ...conflict, inputs: undefined }] : []),
    ...(survivor?.findings ?? []),
    ...(seed || silent.some(isWanted) ? [] : [noSeed(wanted)]),
  ];

  const probes = [answeringFenced(reached, fenced)];
  if (movesData) {
    const seeds = servers.filter(({ name }) => name === seed?.node.name);
    findings.push(...unfitServers(servers), ...cannotStart(servers, servers), ...etcdOlderThanCluster(servers, seeds));
    probes.push(
      ...unlisted.map(function* (member) {
        return [unlistedMember(member, yield* isPortOpen({ from: reached, to: member.endpoint }))];
      }),
      ...reached.flatMap((server) => (seed && server !== seed ? [joinPath(server, seed)] : [])),
    );
  }
  return {
    reached: nodes.reached,
    servers,
    seed: seed?.node.name ?? '',
    fenced,
    findings: [...findings, ...(yield* together(probes))],
    costs: majority(fenced),
    fingerprints: fingerprintsOf(reachedServers(nodes), servers),
    databases,
  };
}

const noSeed = (wanted: string | undefined) =>
  error(
    'no-seed',
    wanted
      ? `${wanted} cannot be the seed: it is fenced, or is not an etcd server`
      : 'no etcd server is left to be the seed',
    'Name a server that runs etcd and is not fenced, with --set seed=NAME.',
  );
