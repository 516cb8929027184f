import { memberLabel } from '../cluster/members.js';
import { datastoreOn } from '../host/datastore.js';
import { isSeen, type NodeObservation } from '../host/observation.js';
import type { MemberReport } from './state.js';

export function reportMember(observed: NodeObservation): MemberReport {
  const node = observed.name;
  if (!isSeen(observed)) return { node, state: 'unknown', detail: observed.problem.message };
  const { etcd, etcdProcesses, etcdListeners } = observed;
  if ('silent' in etcd) {
    return etcdProcesses.length || etcdListeners.length
      ? { node, state: 'unknown', detail: etcd.silent }
      : { node, state: 'down' };
  }
  if (!datastoreOn(observed).hasMembers) return { node, state: 'serving', revision: etcd.revision };
  const { id, leader, revision, isLearner, members } = etcd;
  const state = isLearner ? 'learner' : !leader ? 'no-leader' : leader === id ? 'leader' : 'follower';
  return { node, state, id, leader, revision, members: members?.map(memberLabel) };
}
