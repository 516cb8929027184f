import type { ValuesOf } from '../../core/actions/action.js';
import type * as declared from '../../core/actions/list.js';
import { Fault, headline, info, type Finding } from '../../core/finding.js';
import { deployment } from '../../core/kubernetes/objects.js';
import { unsettled, withoutTunnel } from '../../core/rancher/clusters.js';
import { notChecked, RANCHER } from '../../core/rancher/inventory.js';
import { isOnTheWay, isRepairable } from '../../core/rancher/verdict.js';
import { parseDuration, plural } from '../../core/text.js';
import { Api } from '../kubernetes/api.js';
import type { ApiStep } from '../kubernetes/step.js';
import { poll, until } from '../waiting.js';
import { inventoryOf, plansOf, problemsOf, type Agents } from './agents.js';
import type { Reached } from './reach.js';

const after = (step: ApiStep, duration: string) => Math.min(step.deadline, Date.now() + parseDuration(duration));

export const awaitDns = (step: ApiStep, agents: Agents) =>
  until(step, step.deadline, async () =>
    problemsOf((await agents.all()).filter(({ agent, problem }) => !agent || (problem && isOnTheWay(problem)))),
  );

export async function awaitTunnels(
  step: ApiStep<ValuesOf<typeof declared.awaitClusterAgents>>,
  agents: Agents,
): Promise<Finding[]> {
  const { api, session, operation } = step;
  const startedAt = Date.now();
  const installedAt = (await api.get(RANCHER))?.metadata.creationTimestamp ?? '';
  const clusters: (Reached & { plans: string[] })[] = [];
  for (const cluster of agents.clusters) {
    const looks = await agents.all(cluster.nodes);
    if (looks.length && !plansOf(looks).length) throw new Fault(problemsOf(looks), true);
    clusters.push({ ...cluster, plans: plansOf(looks) });
  }
  const look = async (plans: string[]) =>
    withoutTunnel(await inventoryOf(api), plans, { installedAt, watchedMs: Date.now() - startedAt });
  const everyPlan = clusters.flatMap(({ plans }) => plans);
  if (!(await poll(step, after(step, step.with.patience), () => look(everyPlan))).length) return [];

  const findings: Finding[] = [];
  for (const { name, all, plans } of clusters) {
    if (!(await look(plans)).length) continue;
    // With the operation's id for a value, another attempt restarts nothing.
    const template = { metadata: { annotations: { 'requorum.io/restarted-by': operation.id } } };
    await new Api(session, all).patch(deployment('cattle-system', 'cattle-cluster-agent'), { spec: { template } });
    findings.push(info('cluster-agent-restarted', `the cattle-cluster-agent of ${name} was restarted`, 'Nothing.'));
  }
  await until(step, step.deadline, () => look(everyPlan));
  return findings;
}

/** What is still rejected afterwards is for the next steps. */
export async function awaitAgents(
  step: ApiStep<ValuesOf<typeof declared.awaitNodeAgents>>,
  agents: Agents,
): Promise<Finding[]> {
  const look = async () => problemsOf(await agents.all()).filter(isRepairable);
  const left = await poll(step, after(step, step.with.wait), look);
  const evidence = left.map(headline).slice(0, 20);
  const message = `the agent has no working token on ${plural(left.length, 'node')}`;
  return left.length ? [info('agents-to-repair', message, 'The next steps see to that.', { evidence })] : [];
}

export async function verifyAgents(
  step: ApiStep<ValuesOf<typeof declared.verifyNodeAgents>, { hasWarned: boolean }>,
  agents: Agents,
): Promise<Finding[]> {
  let findings: Finding[] = [];
  await until(step, after(step, step.with.patience), async () => {
    const looks = await agents.all();
    if (problemsOf(looks).length) return problemsOf(looks);
    const [inventory, plans] = [await inventoryOf(step.api), plansOf(looks)];
    const message = `on ${plural(looks.length, 'node')}, the agent reads its plan from this Rancher and has applied it`;
    findings = [
      ...(step.planned.hasWarned ? [] : notChecked(inventory, plans)),
      ...(looks.length ? [info('agents-verified', message, 'Nothing.')] : []),
    ];
    return unsettled(inventory, plans);
  });
  return findings;
}
