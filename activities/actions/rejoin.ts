import * as declared from '../../core/actions/list.js';
import { hostOfMember, nodeOfMember, type NamedPeer } from '../../core/cluster/members.js';
import { headline } from '../../core/finding.js';
import { carriesMarker, hasReceipt, viewOf } from '../../core/host/observation.js';
import { seedOf, wantedBy } from '../../core/plan/plan.js';
import { notYet, pollUntil } from '../../remote/poll.js';
import { askEtcd, observe } from '../observe/observe.js';
import type { BatchContext, CheckContext } from '../steps/activity.js';
import { ensureJoinSettings, seedAsTarget } from '../steps/join-address.js';
import { onHost } from '../steps/step.js';
import { serviceVars } from '../steps/vars.js';

export const rejoin = onHost(
  declared.rejoin,
  async (step) => {
    // If a person has joined it by hand, only what is left of its fence has to go.
    const joined = carriesMarker(step.seen, wantedBy(step.operation, step.batch.reset));
    if (!joined) await ensureJoinSettings(step, await seedAsTarget(step));
    await step.change('start', { ...serviceVars(step), expect_database: joined ? 'present' : 'absent' });
  },
  { besideCheck: promote, explainNeeds: joinedButSilent },
);

/** A peer that fails once it votes takes the seed's quorum with it, and the seed would get the blame. */
async function joinedButSilent({ session, operation, batch }: BatchContext): Promise<string[]> {
  const peers = operation.nodes.filter((node) => node.runbookRole === 'peer' && !batch.nodes.includes(node.name));
  const { reached, silent } = await observe(session, peers, operation.id);
  return [
    ...silent.map(({ problem }) => headline(problem)),
    ...reached
      .filter(({ seen }) => hasReceipt(seen, batch.step, 'verified') && !viewOf(seen))
      .map(
        ({ seen: { name, unit, service } }) =>
          `${name} has joined, but its etcd does not answer: ${unit} is ${service.state}. Fix and start it.`,
      ),
  ];
}

/** Promotes the server that is joining, which RKE2 and K3s try only every 15 s. */
async function promote(check: CheckContext): Promise<void> {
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
