import { keyOf, whyNot, type KubeObject } from './objects.js';

export type Pod = KubeObject<
  { terminationGracePeriodSeconds: number },
  { phase: string; containerStatuses: { containerID?: string; state?: { running?: object } }[] }
>;

export const hasEnded = ({ status }: Pod) => status?.phase === 'Succeeded' || status?.phase === 'Failed';

/**
 * The pods that a controller recreates elsewhere. A pod with no controller would be lost, so it is left to restart in
 * place.
 */
export const podsToEvict = (pods: Pod[]) =>
  pods.filter((pod) => {
    const kind = pod.metadata.ownerReferences?.find(({ controller }) => controller)?.kind;
    // A static pod belongs to its Node.
    return !!kind && !['DaemonSet', 'Node'].includes(kind) && !hasEnded(pod);
  });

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
