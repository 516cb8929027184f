import * as declared from '../../core/actions/list.js';
import { error, Fault, findingsOf, info, reasonOf } from '../../core/finding.js';
import { nodeNameOf } from '../../core/host/observation.js';
import { CORDON_LABEL, keyOf, whyNot, type KubeObject } from '../../core/kubernetes/objects.js';
import { podsToEvict, type Pod } from '../../core/kubernetes/pods.js';
import { serversOf } from '../../core/plan/plan.js';
import { plural } from '../../core/text.js';
import { Api } from '../kubernetes/api.js';
import { cordonPatch, uncordonAll } from '../kubernetes/cordons.js';
import { observe } from '../observe/observe.js';
import { onHost, type Step } from '../steps/step.js';
import { PATIENCE_MS, patiently, poll } from '../waiting.js';

const OR_SKIP = 'Or skip this step, and the pods that are left are killed where they are.';

export const drain = onHost(declared.drain, async (step) => {
  const { session, operation, batch, node, seen } = step;
  // The node's own API server may have wrong data, or be of another cluster.
  const others = serversOf(operation).filter(({ name }) => name !== node.name);
  const api = new Api(session, others.length ? others : [node]);
  const ref = { resource: 'nodes', name: nodeNameOf(seen) };
  const listPods = () => api.list<Pod>('pods', `--field-selector=spec.nodeName=${ref.name}`);
  let evicted: Pod[] | undefined;
  let notReady: string | undefined;

  const unmet = await poll(step, Date.now() + batch.timeoutMs, async () => {
    const found = await api.get<KubeObject<{ unschedulable: boolean }>>(ref);
    // Its pods are then out of every Service already, and nothing would report that they have ended.
    notReady = whyNot(found, 'Ready');
    if (notReady) return [];
    if (!found?.spec?.unschedulable) await api.patch(ref, cordonPatch(operation.id));

    const pods = await listPods();
    // The list is made once, since a pod that tolerates the cordon comes back after each eviction.
    evicted ??= podsToEvict(pods);
    const waiting: string[] = [];
    for (const pod of pods.filter(({ metadata }) => evicted?.some((one) => one.metadata.uid === metadata.uid))) {
      const refusal = pod.metadata.deletionTimestamp ? undefined : await evict(step, api, pod);
      // The kubelet stops with the service, and then nothing reports that a pod has ended.
      if (refusal ?? seen.service.state === 'active')
        waiting.push(`${keyOf(pod.metadata)}: ${refusal ?? 'it has not ended yet'}`);
    }
    if (!waiting.length) return [];
    const message = `it still has ${plural(waiting.length, 'pod')} to move; ${waiting[0]}`;
    const remedy = 'Make room in the PodDisruptionBudget, or delete the pod, and resume.';
    return [error('drain-blocked', message, remedy, { node: node.name, evidence: waiting.slice(1, 10) })];
  });
  if (unmet.length) throw new Fault(unmet.map((found) => ({ ...found, remedy: `${found.remedy} ${OR_SKIP}` })));
  const message = `Node ${ref.name} serves no pods, so none is waited for: ${notReady}`;
  return notReady ? [info('not-drained', message, 'Nothing.', { node: node.name })] : [];
});

/** Gives the API server's reason, if it refuses. */
function evict({ session }: Step, api: Api, pod: Pod): Promise<string | undefined> {
  const { namespace = '', name, uid } = pod.metadata;
  const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/pods/${encodeURIComponent(name)}/eviction`;
  // A StatefulSet's next pod has the same name.
  const deleteOptions = { preconditions: { uid } };
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace }, deleteOptions };
  return api.raw('create', path, eviction).then(
    () => undefined,
    (thrown: unknown) => session.scrub(findingsOf(thrown)).map(reasonOf).join(),
  );
}

/** It lifts the cordon of any operation, since the one that set it may have been given up. */
export const uncordon = onHost(declared.uncordon, async (step) => {
  const servers = serversOf(step.operation);
  const { reached } = await observe(step.session, servers);
  // With split roles, etcd may be started while every API server is still down.
  if (!reached.some(({ seen }) => seen.runsApi && seen.service.state === 'active')) return;
  const filters = [`--selector=${CORDON_LABEL}`, `--field-selector=metadata.name=${nodeNameOf(step.seen)}`];
  await patiently(step, PATIENCE_MS, () => uncordonAll(new Api(step.session, servers), ...filters));
});
