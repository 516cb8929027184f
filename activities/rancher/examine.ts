import type { ReachedNode } from '../../core/host/observation.js';
import { findingsOf, type Finding } from '../../core/finding.js';
import { isRepairable, judgeAccess, notWorking } from '../../core/rancher/verdict.js';
import type { Session } from '../session.js';
import { askForPlan, onEach, readAgent } from './node-agent.js';

/** For the doctor. Only a rejected token is an error: the cluster serves on while Rancher is away. */
export async function examineAgents(session: Session, reached: ReachedNode[]): Promise<Finding[]> {
  const nodes = reached.filter(({ install }) => install.rancherFiles.length).map(({ node }) => node);
  const found = await onEach(session, nodes, async (node) => {
    try {
      const agent = await readAgent(session, node);
      return (agent && judgeAccess(agent, await askForPlan(session, node, agent))) ?? [];
    } catch (thrown) {
      return session.scrub(findingsOf(thrown, node.name));
    }
  });
  return found.flat().map((one) => (isRepairable(one) ? one : notWorking(one)));
}
