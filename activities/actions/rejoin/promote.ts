import { hostOfMember, nodeOfMember, type NamedPeer } from '../../../core/cluster/members.js';
import { viewOf } from '../../../core/host/observation.js';
import { seedOf } from '../../../core/plan/plan.js';
import { notYet, pollUntil } from '../../../remote/poll.js';
import { askEtcd } from '../../observe/observe.js';
import type { CheckContext } from '../../steps/activity.js';

/** Promotes the server that is joining, which RKE2 and K3s try only every 15 s. */
export async function promote(check: CheckContext): Promise<void> {
  const { session, signal, operation, batch } = check;
  const joiner = operation.nodes.find(({ name }) => name === batch.nodes[0]);
  if (!joiner) return;
  const latest = (name: string) => check.reached.find(({ node }) => node.name === name);
  // A member is not named after the host where a cloud names the Node, or under `with-node-id`.
  const isJoiner = (learner: NamedPeer) =>
    (nodeOfMember(learner) === joiner.nodeName || learner.name === latest(joiner.name)?.seen.member) &&
    hostOfMember(learner) === joiner.peerEndpoint.host;
  const tryOnce = async () => {
    const seed = latest(seedOf(operation).name);
    // etcd refuses until the learner has caught up. No failure matters, since RKE2 and K3s go on trying too.
    if (seed && viewOf(seed.seen)?.serving)
      await Promise.allSettled([askEtcd(session, seed, (member) => member.promote(isJoiner))]);
    return notYet();
  };
  await pollUntil(tryOnce, { intervalMs: 250, signal });
}
