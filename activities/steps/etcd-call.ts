import { error, Fault, messageOf } from '../../core/finding.js';
import { viewOf, type ReachedNode } from '../../core/host/observation.js';
import { seedOf, serversOf } from '../../core/plan/plan.js';
import type { EtcdMember } from '../../remote/etcd.js';
import { askEtcd, observe } from '../observe/observe.js';
import type { Step } from './step.js';

/** Asks a member for a change. etcd refuses many for a few seconds after an election or a join. */
export function tellEtcd(step: Step, server: ReachedNode, what: string, call: (member: EtcdMember) => Promise<void>) {
  step.signal.throwIfAborted();
  step.progress(`${server.node.name}: asking etcd to ${what}`);
  return askEtcd(step.session, server, call).catch((thrown: unknown) => {
    const remedy = `See what is wrong with: requorum doctor -c ${step.operation.cluster.name}`;
    const details = { node: server.node.name, evidence: [messageOf(thrown)] };
    throw new Fault(error('etcd-refused', `etcd did not ${what}`, remedy, details), true, { cause: thrown });
  });
}

export const observeServers = async ({ session, operation }: Step) =>
  (await observe(session, serversOf(operation), operation.id)).reached;

/** If that server leads, the seed takes over, so that the cluster needs no election when it goes silent. */
export async function handOverToSeed(step: Step, server: ReachedNode, servers: ReachedNode[]): Promise<void> {
  const seed = viewOf(servers.find(({ node }) => node.name === seedOf(step.operation).name)?.seen);
  const own = viewOf(server.seen);
  const isOurs = seed?.members?.some(({ id, name }) => id === own?.id && name === server.seen.member);
  if (!seed || !isOurs || seed.id === own?.id || seed.leader !== own?.id) return;
  await tellEtcd(step, server, 'move its leadership', (member) => member.handOver(seed.id));
}
