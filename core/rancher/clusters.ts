// Checks the status that Rancher reports for downstream clusters. It may be stale, since a restore brings back status
// too.
import { error, type Finding } from '../finding.js';
import { conditionOf, keyOf, whyNot, type KubeObject } from '../kubernetes/objects.js';
import { coverage, type RancherObjects } from './inventory.js';

/** Rancher corrects `Connected` every 15 s. */
const REFRESHED_MS = 60_000;

const covered = (inventory: RancherObjects, plans: string[]) =>
  coverage(inventory, plans).filter(({ isCovered }) => isCovered);

export function withoutTunnel(
  inventory: RancherObjects,
  plans: string[],
  { installedAt, watchedMs }: { installedAt: string; watchedMs: number },
): Finding[] {
  return covered(inventory, plans).flatMap(({ cluster, managed }) => {
    const { status, lastUpdateTime = '' } = conditionOf(managed, 'Connected') ?? {};
    const isFresh = Date.parse(lastUpdateTime) >= Date.parse(installedAt) || watchedMs > REFRESHED_MS;
    if (status === 'True' && isFresh) return [];
    const why = status === 'True' ? 'is Connected only by the word of the backup so far' : 'is not Connected';
    const remedy = 'Read the log of cattle-cluster-agent, in cattle-system of that cluster.';
    return error('cluster-disconnected', `cluster ${cluster.metadata.name} ${why}`, remedy);
  });
}

/** Call this only after the nodes' agents have been seen to work. */
export function unsettled(inventory: RancherObjects, plans: string[]): Finding[] {
  return covered(inventory, plans).flatMap(({ cluster, machines }) => {
    const lacks = (kind: string, object: KubeObject, type: string) => {
      // Rancher does not keep observedGeneration in step with these conditions.
      const why = conditionOf(object, type)?.status !== 'True' && whyNot(object, type);
      return why ? `${kind} ${keyOf(object.metadata)}: ${why}` : [];
    };
    const evidence = [
      ...['Ready', 'Updated'].flatMap((type) => lacks('Cluster', cluster, type)),
      ...machines.flatMap((machine) => lacks('Machine', machine, 'Reconciled')),
    ].slice(0, 10);
    const message = `Rancher is not done with cluster ${cluster.metadata.name}`;
    const remedy = 'Read its provisioning log in Rancher. A node that no cluster file lists may still be rejected.';
    return evidence.length ? error('cluster-unsettled', message, remedy, { evidence }) : [];
  });
}
