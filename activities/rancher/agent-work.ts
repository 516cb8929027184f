// What a node's rancher-system-agent is doing, and what it would do next.
import type { ClusterNode } from '../../core/cluster/cluster-file.js';
import { finalFault, type Finding } from '../../core/finding.js';
import { hostPath } from '../../core/host/layout.js';
import type { ReachedNode } from '../../core/host/observation.js';
import { AGENT_UNIT, ranchersSettings } from '../../core/host/rancher.js';
import { parseRecords } from '../../core/host/records.js';
import { parseEnvironmentFile } from '../../core/host/unit-file.js';
import { fieldOf, type Secret } from '../../core/kubernetes/objects.js';
import { ownRestore, parseAppliedPlan, parseNodePlan } from '../../core/rancher/node-plan.js';
import { leftPaused } from '../../core/rancher/provisioned.js';
import { judgeAccess } from '../../core/rancher/verdict.js';
import type { Session } from '../session.js';
import { askForPlan, onEach, readAgent } from './node-agent.js';

export async function readWork(session: Session, node: ClusterNode, { withPlan = false } = {}) {
  const config = hostPath(node, '/etc/rancher/agent/config.yaml');
  const read = async ({ interlock, applied }: typeof usual) => {
    const vars = { unit: AGENT_UNIT, config, interlock, applied: withPlan ? applied : '' };
    return parseRecords(await session.host(node).run('rancher-work', vars));
  };
  const home = hostPath(node, '/var/lib/rancher/agent');
  const usual = { interlock: `${home}/interlock`, applied: `${home}/applied` };
  const first = await read(usual);
  const settings = ranchersSettings(config, first.get('config') ?? '');
  const interlock = settings.get('interlockDirectory') ?? usual.interlock;
  const applied = settings.get('appliedPlanDirectory') ?? usual.applied;
  const records =
    interlock === usual.interlock && applied === usual.applied ? first : await read({ interlock, applied });
  const { ActiveState: state = 'unknown', LoadState } = parseEnvironmentFile(records.get('unit') ?? '');
  return {
    interlock,
    isInstalled: LoadState !== 'not-found',
    isStopped: ['inactive', 'failed'].includes(state),
    isApplying: state === 'active' && records.has('applying'),
    applied: parseAppliedPlan(records.get('applied') ?? ''),
  };
}

/** The node's plan Secret, or why it cannot be had. */
export async function askRancher(
  session: Session,
  node: ClusterNode,
): Promise<{ secret: Secret } | { silent: string }> {
  try {
    const agent = await readAgent(session, node);
    if (!agent) return { silent: 'its agent has no connection file' };
    const answer = await askForPlan(session, node, agent);
    if ('secret' in answer && answer.secret) return { secret: answer.secret };
    return { silent: judgeAccess(agent, answer)?.message ?? 'Rancher does not give its plan' };
  } catch (thrown) {
    return { silent: session.redactor.scrub(finalFault(thrown).message) };
  }
}

/** The plan that the agent would apply: Rancher's, or else the last one that it got. */
export async function nextPlan(session: Session, node: ClusterNode) {
  const answer = await askRancher(session, node);
  if ('secret' in answer) return { answer, plan: parseNodePlan(fieldOf(answer.secret, 'plan')) };
  return { answer, plan: (await readWork(session, node, { withPlan: true })).applied };
}

export async function ranchersRestoreOn(session: Session, node: ClusterNode): Promise<Finding[]> {
  const { plan } = await nextPlan(session, node);
  return plan ? ownRestore(node.name, plan) : [];
}

/** For the doctor. */
export async function examinePauses(session: Session, reached: ReachedNode[]): Promise<Finding[]> {
  const paused = reached.filter(({ seen }) => seen.rancher?.paused);
  const nodes = paused.map(({ node }) => node);
  const hazards = await onEach(session, nodes, (node) => ranchersRestoreOn(session, node).catch(session.passOver));
  return paused.map(({ node, seen }, at) => leftPaused(node, seen, hazards[at]?.[0]));
}
