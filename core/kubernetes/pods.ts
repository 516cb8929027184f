import { keyOf, whyNot, type KubeObject } from './objects.js';

export type Pod = KubeObject<
  { terminationGracePeriodSeconds: number },
  { phase: string; containerStatuses: { containerID?: string; state?: { running?: object } }[] }
>;

export const hasEnded = ({ status }: Pod) => status?.phase === 'Succeeded' || status?.phase === 'Failed';

const running = ({ status }: Pod) =>
  (status?.containerStatuses ?? []).flatMap(({ containerID, state }) => (state?.running && containerID) || []);

export type ReadyPod = ReturnType<typeof readyPods>[number];

/** The pods that are ready, with the containers that they have now. */
export const readyPods = (pods: Pod[]) =>
  pods.filter((pod) => !whyNot(pod, 'Ready')).map((pod) => ({ uid: pod.metadata.uid, containers: running(pod) }));

/** Why each pod that was ready is not ready again with new containers. One that has gone or ended will never be. */
export const notBack = (before: ReadyPod[], pods: Pod[]) =>
  pods.flatMap((pod) => {
    const was = before.find(({ uid }) => uid === pod.metadata.uid);
    if (!was || hasEnded(pod)) return [];
    const isOld = running(pod).some((id) => was.containers.includes(id));
    const why = isOld ? 'its kubelet has not reported a new container' : whyNot(pod, 'Ready');
    return why ? `${keyOf(pod.metadata)}: ${why}` : [];
  });

/** Kubernetes gives 30 seconds unless a pod asks for more. */
export const longestGrace = (pods: Pod[]) =>
  Math.max(30, ...pods.map(({ spec }) => spec?.terminationGracePeriodSeconds ?? 0));
