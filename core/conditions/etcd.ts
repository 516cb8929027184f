import { isLeaving, isSameMember, memberLabel } from '../cluster/members.js';
import { datastoreOf, datastoreOn, hasDatabase } from '../host/datastore.js';
import { seenNode, viewOf, type EtcdView, type Observation, type SeenNode } from '../host/observation.js';
import { plural, unique } from '../text.js';
import { fails, holds, notApplicable, unknown, type Condition, type Verdict } from './condition.js';

/** Judges a member by its own view. Silence proves nothing. */
export const byView =
  (judge: (view: EtcdView, observation: Observation, node: SeenNode) => Verdict): Condition['test'] =>
  (observation, node) => {
    if (!node.runsEtcd) return notApplicable('not an etcd server');
    const wanted = datastoreOf(observation.wanted);
    if (hasDatabase(node) && datastoreOn(node) !== wanted)
      return fails(`its datastore is ${datastoreOn(node).label}, and not ${wanted.label}`);
    return 'silent' in node.etcd ? unknown(node.etcd.silent) : judge(node.etcd, observation, node);
  };

/** A datastore without members has no more to show than that it serves. */
const asMember: typeof byView = (judge) =>
  byView((view, observation, node) => {
    const { hasMembers, label } = datastoreOf(observation.wanted);
    return hasMembers ? judge(view, observation, node) : holds(`${label} serves, at revision ${view.revision}`);
  });

function voterProblem(view: EtcdView): Verdict | undefined {
  if (view.isLearner) return fails('it is still a learner');
  if (!view.leader) return fails('it has no leader');
  if (!view.members) return unknown('it does not list its members');
  if (!view.members.some(({ id }) => id === view.id)) return fails('it is not in its own member list');
  if (!view.members.some(({ id }) => id === view.leader))
    return fails(`its leader ${view.leader} is not in its member list`);
  return view.serving ? undefined : fails('it cannot serve a read that needs quorum');
}

const memberIds = (view: EtcdView) =>
  (view.members ?? [])
    .map(({ id }) => id)
    .sort()
    .join();
const memberNames = (view: EtcdView) => (view.members ?? []).map(memberLabel).join(', ');

/** Cluster ids repeat across restores, so only shared members and a shared leader show one cluster. */
function disagreement(view: EtcdView, observation: Observation, others: string[]): Verdict | undefined {
  for (const name of others) {
    const other = viewOf(seenNode(observation, name));
    if (!other?.members) return unknown(`${name} gives no member list to compare with`);
    if (memberIds(other) !== memberIds(view))
      return fails(`it lists ${memberNames(view)}, but ${name} lists ${memberNames(other)}`);
    if (other.leader !== view.leader) return fails(`it and ${name} report different leaders`);
  }
  return undefined;
}

const SERVE_SQLITE = 'to start serving from SQLite';

export const ETCD_CONDITIONS = {
  'etcd: down': {
    means: 'has no etcd running',
    awaited: 'to shut etcd down',
    awaitedOfSqlite: 'to close SQLite',
    test(_, { etcdProcesses, etcdListeners, database }) {
      const { label } = datastoreOn({ database });
      if (etcdProcesses.length) return fails(`${label} still runs as process ${etcdProcesses.join(', ')}`);
      if (etcdListeners.length) return fails(`something still listens on ${etcdListeners.join(', ')}`);
      return holds(`no ${label} process and no listener`);
    },
  },

  'etcd: sole-voter': {
    means: 'is the only etcd member, and is the leader',
    awaited: 'to start etcd and become its leader',
    awaitedOfSqlite: SERVE_SQLITE,
    test: asMember(
      (view) =>
        voterProblem(view) ??
        (view.members?.length === 1
          ? holds(`sole voter at revision ${view.revision}`)
          : fails(`it lists ${memberNames(view)}`)),
    ),
  },

  'etcd: voter': {
    means: "is a voter in the seed's etcd cluster",
    awaited: 'to answer as a voting member of etcd',
    awaitedOfSqlite: SERVE_SQLITE,
    test: asMember(
      (view, observation) =>
        voterProblem(view) ??
        disagreement(view, observation, [observation.wanted.seed]) ??
        holds(`voter among ${plural(view.members?.length ?? 0, 'member')}`),
    ),
  },

  'etcd: healthy': {
    means: 'sees the same members and leader as all others, with no learner or alarm',
    awaited: "to agree with the others on etcd's members and leader",
    awaitedOfSqlite: SERVE_SQLITE,
    test: asMember((view, observation) => {
      const { members, absent = 0 } = observation.wanted;
      const problem = voterProblem(view) ?? disagreement(view, observation, members);
      if (problem) return problem;
      const ids = unique(members.map((name) => viewOf(seenNode(observation, name))?.id));
      const listed = view.members ?? [];
      const others = listed.filter(({ id }) => !ids.includes(id)).length;
      if (listed.some(({ id, isLearner }) => isLearner && (ids.includes(id) || others > absent)))
        return fails('a member is still a learner');
      if (listed.length - others !== members.length || others > absent)
        return fails(`it lists ${memberNames(view)}, not ${members.join(', ')}`);
      if (view.errors.length) return fails(`it reports ${view.errors.join('; ')}`);
      return holds(`${plural(members.length, 'voter')} and one leader`);
    }),
  },

  'member: absent': {
    means: "is not in the seed's member list",
    awaited: "to leave etcd's member list",
    test(observation, node) {
      const members = viewOf(seenNode(observation, observation.wanted.seed))?.members;
      if (!members) return unknown('the seed gives no member list');
      const stale = members.find((member) => isSameMember(member, node.nodeName, node.peerEndpoint.host));
      return stale ? fails(`the seed still lists ${memberLabel(stale)}`) : holds('the seed does not list it');
    },
  },

  'member: promoted': {
    means: 'is a voter in the member list of the seed, and the seed has quorum',
    awaited: 'to join etcd and catch up with the leader',
    test(observation, { member }) {
      const view = viewOf(seenNode(observation, observation.wanted.seed));
      if (!view?.members) return unknown('the seed gives no member list');
      const listed = view.members.find(({ name }) => name === member);
      if (!listed) return fails('the seed does not list it');
      if (listed.isLearner) return fails('it is still a learner');
      return view.serving ? holds(`the seed lists ${member} as a voter`) : fails('the seed has no quorum with it');
    },
  },

  'member: removed': {
    means: 'no longer lists the member that the operation removes',
    awaited: 'to see that the member is removed',
    test: byView(({ members }, { wanted: { leaving } }) => {
      if (!leaving) return unknown('the operation removes no member');
      if (!members) return unknown('it does not list its members');
      const left = members.find((member) => isLeaving(member, leaving));
      return left ? fails(`it still lists ${memberLabel(left)}`) : holds(`it does not list ${leaving.name}`);
    }),
  },
} satisfies Record<string, Condition>;
