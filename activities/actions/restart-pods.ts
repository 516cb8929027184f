import * as declared from '../../core/actions/list.js';
import { error, Fault } from '../../core/finding.js';
import { nodeNameOf } from '../../core/host/observation.js';
import { notBack, readyPods, type Pod, type ReadyPod } from '../../core/kubernetes/pods.js';
import { serversOf } from '../../core/plan/plan.js';
import { plural } from '../../core/text.js';
import { stepFolder } from '../../remote/wrapper.js';
import { Api } from '../kubernetes/api.js';
import { callerFor } from '../steps/claims.js';
import { onHost } from '../steps/step.js';
import { serviceVars } from '../steps/vars.js';
import { until } from '../waiting.js';

/** It waits for the pods that were ready, so that the next nodes go only once these serve again. */
export const restartPods = onHost(declared.restartPods, async (step) => {
  const { session, operation, batch, node, seen } = step;
  const api = new Api(session, serversOf(operation));
  const name = nodeNameOf(seen);
  const list = () => api.list<Pod>('pods', `--field-selector=spec.nodeName=${name}`);

  // Without its Node, it would seem to have no pods to wait for.
  if (!(await api.get({ resource: 'nodes', name }))) {
    const remedy = 'Wait for it to register, or skip this step.';
    throw new Fault(error('pods-not-ready', `there is no Node ${name}`, remedy, { node: node.name }), true);
  }
  const pods = await list();
  // Kubernetes gives 30 seconds unless a pod asks for more.
  const longest = Math.max(30, ...pods.map(({ spec }) => spec?.terminationGracePeriodSeconds ?? 0));
  const grace = Math.min(longest, Math.floor(batch.timeoutMs / 2000));
  const vars = { ...serviceVars(step), grace, pods: JSON.stringify(readyPods(pods)) };
  await step.change('restart-pods', vars, { repeat: 'unfinished' });

  // The host has the list from before the restart, which a later attempt would not see.
  const path = `${stepFolder(callerFor(operation, node), batch.step)}/pods.json`;
  const before = JSON.parse(await session.host(node).run('read-file', { path })) as ReadyPod[];
  await until(step, Date.now() + batch.timeoutMs, async () => {
    const late = notBack(before, await list());
    if (!late.length) return [];
    const remedy = 'Read "kubectl describe pod" for each, and fix or delete it.';
    const message = `it still waits for ${plural(late.length, 'pod')}; ${late[0]}`;
    return [error('pods-not-ready', message, remedy, { node: node.name, evidence: late.slice(1, 10) })];
  });
});
