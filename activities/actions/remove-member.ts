import * as declared from '../../core/actions/list.js';
import { isLeaving } from '../../core/cluster/members.js';
import { etcdClusterOf, oddOnes } from '../../core/etcd/clusters.js';
import { quorumAtRisk } from '../../core/etcd/live-change.js';
import type { ErrorCode } from '../../core/finding-codes.js';
import { error, Fault } from '../../core/finding.js';
import { alarmsOf, viewOf } from '../../core/host/observation.js';
import { required } from '../../core/plan/plan.js';
import { runCommand } from '../../core/run/command.js';
import { RESUME } from '../../core/run/temporal.js';
import { hashesOf } from '../observe/probes.js';
import { handOverToSeed, observeServers, tellEtcd } from '../steps/etcd-call.js';
import { onHost, type Step } from '../steps/step.js';
import { PATIENCE_MS, patiently } from '../waiting.js';

export const removeMember = onHost(declared.removeMember, (step) => patiently(step, PATIENCE_MS, () => remove(step)));

async function remove(step: Step): Promise<void> {
  const { operation, node } = step;
  const leaving = required(operation.live?.leaving, 'member to remove');
  const refuse = (code: ErrorCode, message: string, remedy: string, on: string) =>
    new Fault(error(code, message, remedy, { node: on }), true);
  const servers = await observeServers(step);
  const seed = servers.find((one) => one.node.name === node.name);
  const seen = servers.map((one) => one.seen);
  const etcdCluster = etcdClusterOf(seen, node.name);
  if (!seed || !etcdCluster) throw refuse('quorum-lost', 'its etcd does not serve', 'Bring it back.', node.name);

  const server = servers.find((one) => one.node.name === leaving.name);
  if (operation.nodes.some(({ name }) => name === leaving.name) && !server?.seen.hasFence) {
    const remedy = `If it is off for good: ${runCommand(RESUME, operation.cluster.name, { fenced: leaving.name })}`;
    throw refuse('not-fenced', 'it is not seen to be locked against starting again', remedy, leaving.name);
  }
  const removed = etcdCluster.members.filter((member) => isLeaving(member, leaving));
  const risks = quorumAtRisk(etcdCluster, leaving);
  if (removed.length && risks.length) throw new Fault(risks, true);

  if (server) await handOverToSeed(step, server, servers);
  for (const { id } of removed) await tellEtcd(step, seed, `remove member ${id}`, (member) => member.removeMember(id));

  // Alarms outlive their member. etcd may also have blamed the wrong one for a difference that has now gone.
  const alarms = alarmsOf(viewOf(seed.seen));
  const rest = servers.filter((one) => one !== server && etcdCluster.servers.includes(one.seen));
  const agree = alarms.length > 0 && rest.length > 1 && oddOnes(await hashesOf(step, rest))?.length === 0;
  for (const alarm of alarms) {
    const stays = etcdCluster.members.some((member) => member.id === alarm.id && !removed.includes(member));
    if (!stays || (alarm.alarm === 'CORRUPT' && agree))
      await tellEtcd(step, seed, `clear its ${alarm.alarm} alarm`, (member) => member.disarm(alarm));
  }
}
