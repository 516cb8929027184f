import { hasEnded, type Pod } from './pods.js';

/** Labels a Node that a run has cordoned with the operation's id. A Node that a person has cordoned never gets it. */
export const CORDON_LABEL = 'requorum/cordoned-by';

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

export const evictionOf = ({ metadata: { name, namespace, uid } }: Pod) => ({
  apiVersion: 'policy/v1',
  kind: 'Eviction',
  metadata: { name, namespace },
  // A StatefulSet's next pod has the same name.
  deleteOptions: { preconditions: { uid } },
});

export const cordonPatch = (operation: string | null) => ({
  metadata: { labels: { [CORDON_LABEL]: operation } },
  spec: { unschedulable: operation ? true : null },
});
