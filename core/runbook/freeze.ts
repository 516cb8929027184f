import type { Cluster } from '../cluster/cluster-file.js';
import type { SeenNode } from '../cluster/observation.js';
import type { LiveChange } from '../diagnosis/live-change.js';
import { isTidy, tidyAfterChange, tidyAfterReset, tidyAfterRestore } from '../diagnosis/tidy.js';
import type { StoredNode } from '../snapshots.js';
import { formatDuration } from '../text.js';
import type { BoundStep } from './bind.js';
import { leftEmpty, withoutNodes, type Batch, type Operation } from './plan.js';

interface Tidying {
  seen: SeenNode[];
  seed: string;
  change: LiveChange | undefined;
  /** The Nodes in the snapshot, for a restore. */
  storedNodes: StoredNode[] | undefined;
  joining: string[] | undefined;
}

export function planTidy(cluster: Cluster, { seen, seed, change, storedNodes, joining = [] }: Tidying) {
  const absent = cluster.nodes.filter(({ name }) => !seen.some((node) => node.name === name));
  if (storedNodes) return tidyAfterRestore(storedNodes, seen, seed, absent);
  return { tidy: change ? tidyAfterChange(seen, change.leaving, joining) : tidyAfterReset(seen, seed), findings: [] };
}

export function needless({ uses }: BoundStep, { undo, tidy }: Operation): string | undefined {
  if (undo?.harmless && uses !== 'approval') return 'there is no data to put back';
  return uses === 'tidy-nodes' && isTidy(tidy) ? 'there is nothing to tidy' : undefined;
}

export function dataLoss({ snapshot, undo }: Operation, now: Date): string[] {
  if (undo)
    return undo.harmless
      ? []
      : [`Every change made to the cluster since operation ${undo.operation} moved its data is set aside.`];
  if (!snapshot) return ['Writes that had not reached the seed are lost. All that it has is kept.'];
  const age = formatDuration(now.getTime() - Date.parse(snapshot.createdAt));
  return [`The snapshot is ${age} old: every change to the cluster since ${snapshot.createdAt} is lost.`];
}

/** A server that had no database before the undone operation would found a cluster of its own. */
export function keepEmptyServersDown(batches: Batch[], operation: Operation): Batch[] {
  const after = batches.findLastIndex(({ action }) => action === 'put-back') + 1;
  return [
    ...batches.slice(0, after),
    ...withoutNodes(batches.slice(after), leftEmpty(operation), 'they had no database'),
  ];
}
