// Plans a change to a cluster that goes on serving: whom it rests on, who leaves, and whether quorum survives.
import type { ClusterNode } from '../cluster/cluster-file.js';
import { hostOfMember, isLeaving, memberLabel, nodeOfMember, type Leaving } from '../cluster/members.js';
import { error, Fault, UsageFault, warning, type Finding } from '../finding.js';
import { standsAlone } from '../host/datastore.js';
import { alarmsOf, nodeNameOf, viewOf, type Member } from '../host/observation.js';
import type { SurveyedServer } from '../host/surveyed-server.js';
import { namesOf, plural, suggest, unique } from '../text.js';
import {
  describeEtcdCluster,
  describeMargin,
  entryFor,
  etcdClustersOf,
  isMajority,
  mainEtcdCluster,
  marginOf,
  votersOf,
  type EtcdCluster,
} from './clusters.js';
import { accountFor, unaccountedMembers, type FencedNode } from './membership.js';

export interface LiveRequest {
  /** As the operator named it, or as an earlier preflight found it. */
  leaving?: string | Leaving | undefined;
  joining: string[];
}

export type LiveChange = ReturnType<typeof planLiveChange>;

const DOCTOR = 'Ask "requorum doctor -c CLUSTER" what to do first.';

/** `unseen` are the servers that are fenced or did not answer. Throws if there is no cluster to change. */
export function planLiveChange(
  servers: SurveyedServer[],
  unseen: ClusterNode[],
  givenSeed: string | undefined,
  { leaving: named, joining }: LiveRequest,
  approvedSeed?: string,
) {
  const targets = [...joining, (typeof named === 'object' ? named.name : named) ?? []].flat();
  const etcdCluster = chooseEtcdCluster(servers, targets, givenSeed);
  const staying = etcdCluster.servers.filter(({ name }) => !targets.includes(name));
  const running = staying.filter(({ service }) => service.state === 'active');
  const leads = (server: SurveyedServer) => viewOf(server)?.id === etcdCluster.leader;
  const approved = staying.find(({ name }) => name === approvedSeed);
  const seed = givenSeed ?? (approved ?? running.find(leads) ?? running[0] ?? staying[0])?.name ?? '';

  const leaving: Leaving | undefined =
    typeof named === 'string'
      ? { ...findLeaving(named, etcdCluster, servers, unseen), forGood: !joining.includes(named) }
      : named;
  const remaining = etcdCluster.members.filter((member) => !leaving || !isLeaving(member, leaving));
  const down = remaining.filter((member) => !staying.some((server) => viewOf(server)?.id === member.id));
  const participants = servers.filter(
    (server) => staying.includes(server) || targets.includes(server.name) || !server.runsEtcd,
  );

  // One that keeps trying to join gets in by itself, the moment that a dead member has gone.
  const mayJoin = servers.filter(
    (one) =>
      !participants.includes(one) &&
      !entryFor(etcdCluster, one) &&
      !one.member &&
      ['active', 'activating'].includes(one.service.state),
  );

  const findings = [
    ...participants
      .filter(({ name, runsEtcd }) => targets.includes(name) && !runsEtcd)
      .map(({ name }) => notEtcd(name)),
    ...(leaving ? quorumAtRisk(etcdCluster, leaving) : []),
    ...(leaving && !participants.some(({ name, runsApi }) => runsApi && name !== leaving.name) ? [noApi()] : []),
    ...(joining.length ? joinProblems(etcdCluster, servers, joining, leaving, down) : []),
    ...servers
      .filter((server) => !participants.includes(server))
      .map(({ name: node }) =>
        warning('left-out', 'it is not a serving member, and is left as it is', DOCTOR, { node }),
      ),
  ];
  const voters = votersOf(remaining).length + joining.length;
  const spare = marginOf(voters - votersOf(down).length, voters);
  const costs = [
    ...etcdCluster.members
      .filter((member) => !remaining.includes(member))
      .map((member) => `Member ${memberLabel(member)} (${member.id}) is removed from etcd.`),
    ...participants
      .filter((server) => viewOf(server)?.serving && !etcdCluster.servers.includes(server))
      .map(({ name }) => `${name} serves another cluster. What was written through it is set aside.`),
    ...(leaving && !servers.some(({ name }) => name === leaving.name)
      ? [
          `${leaving.name} cannot be locked against starting, so you must make sure that it stays off. If it starts, it may start a second cluster.`,
        ]
      : []),
    ...(targets.length ? [`Afterwards etcd has ${plural(voters, 'voter')}, and ${describeMargin(spare)}.`] : []),
  ];
  return {
    etcdCluster,
    seed,
    /** The servers that take part. */
    participants: namesOf(participants),
    leaving,
    joining,
    /** The servers that were not seen and are members, with their addresses. */
    absentMembers: absentMembersOf(etcdCluster, servers, unseen),
    /** How many members remain that take no part. */
    absent: down.length + mayJoin.length,
    findings,
    costs,
  };
}

function chooseEtcdCluster(
  servers: SurveyedServer[],
  targets: string[],
  seed: string | undefined,
): EtcdCluster<SurveyedServer> {
  const all = etcdClustersOf(servers);
  const etcdClusters = all.filter((etcdCluster) =>
    etcdCluster.servers.some(({ name }) => !targets.includes(name) && (seed ?? name) === name),
  );
  const etcdCluster = mainEtcdCluster(etcdClusters);
  if (etcdCluster) return etcdCluster;
  const evidence = all.map(describeEtcdCluster);
  const nameOne = 'Name a server of the one to keep, with --set seed=NAME.';
  const refusal = etcdClusters.length
    ? error('two-clusters', 'the servers form more than one cluster', nameOne)
    : !all.length
      ? error('quorum-lost', 'no etcd member serves, so its members cannot be changed', DOCTOR)
      : seed
        ? error('no-seed', `${seed} cannot be the seed: it must be a serving member that stays`, 'Leave out "seed".')
        : error('quorum-risk', 'no other server serves, so the cluster would be lost', DOCTOR);
  throw new Fault({ ...refusal, evidence });
}

/** The unseen servers that this cluster lists. */
export function absentMembersOf(
  etcdCluster: EtcdCluster,
  servers: SurveyedServer[],
  unseen: ClusterNode[],
): FencedNode[] {
  const others = unaccountedMembers(servers.map((server) => ({ ...server, liveMembers: etcdCluster.members })));
  return accountFor(others, unseen).absent.filter(({ peerEndpoints }) =>
    others.some(({ endpoint }) => peerEndpoints.includes(endpoint)),
  );
}

function findLeaving(name: string, etcdCluster: EtcdCluster, servers: SurveyedServer[], unseen: ClusterNode[]) {
  const server = servers.find((one) => one.name === name);
  const spared = servers.flatMap((one) => (one === server ? [] : (one.member ?? [])));
  if (server) {
    // Its member may have an earlier address, and under `with-node-id` has another name than its Node.
    const earlier = etcdCluster.members.filter((one) => one.name === server.member).map(hostOfMember);
    const addresses = unique([server.peerEndpoint.host, ...earlier]);
    return { name, nodeName: nodeNameOf(server), addresses, spared };
  }
  const reject = (message: string, remedy: string) => UsageFault.of('invalid-input', message, remedy);

  if (unseen.some((node) => node.name === name)) {
    const absent = absentMembersOf(etcdCluster, servers, unseen).find((node) => node.name === name);
    const addresses = absent?.peerEndpoints.map(({ host }) => host) ?? [];
    const [member, another] = etcdCluster.members.filter((one) => addresses.includes(hostOfMember(one)));
    if (another)
      throw reject(`requorum cannot tell which member belongs to ${name}`, 'Give the id of the member in its place.');
    if (member) return { name, nodeName: nodeOfMember(member) || null, addresses };
    const remedy = 'There is nothing to remove. Take it out of the cluster file.';
    throw Fault.of('not-a-member', 'it does not answer, and is not a member of etcd', remedy, { node: name });
  }

  const member = etcdCluster.members.find((one) =>
    [one.id, one.name, nodeOfMember(one), hostOfMember(one)].includes(name),
  );
  const known = namesOf([...servers, ...unseen]);
  if (!member)
    throw reject(`${name} is neither a server of the cluster file nor a member of etcd`, suggest(name, known));
  const owner = servers.find((one) => entryFor(etcdCluster, one) === member);
  if (owner) throw reject(`member ${name} belongs to ${owner.name}`, `Write --set server=${owner.name}.`);
  return { name, nodeName: null, addresses: [hostOfMember(member)] };
}

export function quorumAtRisk(etcdCluster: EtcdCluster, leaving: Leaving): Finding[] {
  const voters = etcdCluster.members.filter((member) => !member.isLearner && !isLeaving(member, leaving));
  const isUp = ({ id }: Member) => etcdCluster.servers.some((server) => viewOf(server)?.id === id);
  const up = voters.filter(isUp).length;
  if (isMajority(up, voters.length)) return [];
  const message = `without ${leaving.name}, only ${up} of ${plural(voters.length, 'voter')} would serve, which is too few for quorum`;
  const evidence = voters.map((member) => `${memberLabel(member)} ${isUp(member) ? 'serves' : 'does not serve'}`);
  return [error('quorum-risk', message, 'First fix, replace or remove the members that do not serve.', { evidence })];
}

export const noApi = () =>
  error('api-unavailable', 'no server that answers and stays runs an API server', 'Bring one back, or add one.');

const notEtcd = (node: string) =>
  error('not-etcd-server', 'it runs no etcd, so it has no member to change', 'Start or stop its service by hand.', {
    node,
  });

function joinProblems(
  etcdCluster: EtcdCluster<SurveyedServer>,
  servers: SurveyedServer[],
  joining: string[],
  leaving: Leaving | undefined,
  down: Member[],
): Finding[] {
  const listed = servers.filter(
    (one) => joining.includes(one.name) && one.name !== leaving?.name && entryFor(etcdCluster, one),
  );
  if (listed.length) {
    const remedy = 'To give it a fresh copy of the data, run replace-server.';
    return listed.map(({ name: node }) => error('already-member', 'etcd already lists it', remedy, { node }));
  }
  const unseen = joining.filter((name) => !servers.some((one) => one.name === name));
  const stopped = etcdCluster.servers.filter(
    ({ name, service }) => !joining.includes(name) && service.state !== 'active',
  );
  const isFull = alarmsOf(viewOf(etcdCluster.servers[0])).some(({ alarm }) => alarm === 'NOSPACE');
  return [
    ...unseen.map((node) =>
      error('cannot-join', 'it must be a server that answers', 'Bring it back, or use remove-server.', { node }),
    ),
    ...down.map((member) =>
      error(
        member.isLearner ? 'stuck-learner' : 'member-down',
        `etcd takes no new member while ${memberLabel(member)} is ${member.isLearner ? 'a learner' : 'down'}`,
        `Fix that member first, or take it out with remove-server. ${DOCTOR}`,
      ),
    ),
    ...stopped.map(({ name: node, unit, service }) =>
      error('member-down', `${unit} is ${service.state}, and a join needs the other servers`, DOCTOR, { node }),
    ),
    ...(isFull ? [error('nospace', 'etcd is out of space', 'Run reclaim-space first.')] : []),
  ];
}

/** A database that the serving cluster does not know would be turned away, or would bring an old cluster back. */
export function staleDatabases(servers: SurveyedServer[], starting: string[]): Finding[] {
  const etcdCluster = mainEtcdCluster(etcdClustersOf(servers));
  return servers
    .filter(({ name, runsEtcd }) => starting.includes(name) && runsEtcd)
    .filter((server) => !standsAlone(server) || servers.length > 1)
    .filter(
      ({ member }) => member === null || (etcdCluster && !etcdCluster.members.some(({ name }) => name === member)),
    )
    .map(({ name: node, member }) => {
      const has = member ? "a database that is not this cluster's" : 'no database';
      return error('stale-database', `it has ${has}`, DOCTOR, { node });
    });
}
