import { setTimeout as sleep } from 'node:timers/promises';
import { ACTIONS } from '../../core/actions/index.js';
import { hostOfMember, nodeOfMember, type NamedPeer } from '../../core/cluster/members.js';
import { viewOf } from '../../core/host/observation.js';
import { seedOf, type Batch, type Operation } from '../../core/plan/plan.js';
import { askEtcd, type ObservedNodes } from '../observe/observe.js';
import type { Context } from '../session.js';

const EVERY_MS = 250;

/**
 * Promotes the server that a step joins: RKE2 and K3s try that only every 15 s. They still do,
 * so no failure matters. A learner that is silent would hold up a whole look, and so this has a loop of its own.
 */
export async function promoteUntil(
  { session, signal }: Context,
  operation: Operation,
  batch: Batch,
  latest: () => ObservedNodes | undefined,
): Promise<void> {
  const joiner = operation.nodes.find(({ name }) => name === batch.nodes[0]);
  if (ACTIONS[batch.action].milestone !== 'join' || !joiner) return;
  // A member is not named after the host where a cloud names the Node, or under `with-node-id`.
  const memberName = () => latest()?.reached.find(({ node }) => node.name === joiner.name)?.seen.member;
  const isJoiner = (learner: NamedPeer) =>
    (nodeOfMember(learner) === joiner.nodeName || learner.name === memberName()) &&
    hostOfMember(learner) === joiner.peerEndpoint.host;
  while (await sleep(EVERY_MS, true, { signal }).catch(() => false)) {
    const seed = latest()?.reached.find(({ node }) => node.name === seedOf(operation).name);
    if (seed && viewOf(seed.seen)?.serving)
      await askEtcd(session, seed, (member) => member.promote(isJoiner)).catch(() => undefined);
  }
}
