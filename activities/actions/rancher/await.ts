import * as declared from '../../../core/actions/list.js';
import { Fault, headline, info, type Finding } from '../../../core/finding.js';
import { deployment } from '../../../core/kubernetes/objects.js';
import { notChecked, RANCHER, unsettled, withoutTunnel } from '../../../core/rancher/inventory.js';
import { isOnTheWay, isRepairable } from '../../../core/rancher/verdict.js';
import { plural } from '../../../core/text.js';
import { after, type ApiStep } from '../../kubernetes/step.js';
import { poll, until } from '../../waiting.js';
import { inventoryOf, plansOf, problemsOf, withAgents, type Agents } from './agents.js';
import type { Reached } from './reach.js';

export const awaitRancherDns = withAgents(declared.awaitRancherDns, (step, agents) =>
  until(step, step.deadline, async () =>
    problemsOf((await agents.all()).filter(({ agent, problem }) => !agent || (problem && isOnTheWay(problem)))),
  ),
);

export const awaitClusterAgents = withAgents(declared.awaitClusterAgents, async (step, agents) => {
  const { api, operation } = step;
  const startedAt = Date.now();
  const installedAt = (await api.get(RANCHER))?.metadata.creationTimestamp ?? '';
  const clusters: (Reached & { plans: string[] })[] = [];
  for (const cluster of agents.clusters) {
    const states = await agents.all(cluster.nodes);
    if (states.length && !plansOf(states).length) throw new Fault(problemsOf(states), true);
    clusters.push({ ...cluster, plans: plansOf(states) });
  }
  const unconnected = async (plans: string[]) =>
    withoutTunnel(await inventoryOf(api), plans, { installedAt, watchedMs: Date.now() - startedAt });
  const everyPlan = clusters.flatMap(({ plans }) => plans);
  if (!(await poll(step, after(step, step.with.patience), () => unconnected(everyPlan))).length) return [];

  const findings: Finding[] = [];
  for (const { name, api: downstream, plans } of clusters) {
    if (!(await unconnected(plans)).length) continue;
    // The value is the operation's id, so that another attempt restarts nothing.
    const template = { metadata: { annotations: { 'requorum.io/restarted-by': operation.id } } };
    await downstream.patch(deployment('cattle-system', 'cattle-cluster-agent'), { spec: { template } });
    findings.push(info('cluster-agent-restarted', `the cattle-cluster-agent of ${name} was restarted`, 'Nothing.'));
  }
  await until(step, step.deadline, () => unconnected(everyPlan));
  return findings;
});

/** What is still rejected afterwards is for the next steps. */
export const awaitNodeAgents = withAgents(declared.awaitNodeAgents, async (step, agents) => {
  const rejected = async () => problemsOf(await agents.all()).filter(isRepairable);
  const left = await poll(step, after(step, step.with.wait), rejected);
  const evidence = left.map(headline).slice(0, 20);
  const message = `the agent has no working token on ${plural(left.length, 'node')}`;
  return left.length ? [info('agents-to-repair', message, 'The next steps fix that.', { evidence })] : [];
});

export const verifyNodeAgents = withAgents(declared.verifyNodeAgents, verifyAgents, { proof: true });

async function verifyAgents(step: ApiStep<{ patience: string }, { hasWarned: boolean }>, agents: Agents) {
  let findings: Finding[] = [];
  await until(step, after(step, step.with.patience), async () => {
    const states = await agents.all();
    if (problemsOf(states).length) return problemsOf(states);
    const [inventory, plans] = [await inventoryOf(step.api), plansOf(states)];
    const message = `on ${plural(states.length, 'node')}, the agent reads its plan from this Rancher and has applied it`;
    findings = [
      ...(step.planned.hasWarned ? [] : notChecked(inventory, plans)),
      ...(states.length ? [info('agents-verified', message, 'Nothing.')] : []),
    ];
    return unsettled(inventory, plans);
  });
  return findings;
}
