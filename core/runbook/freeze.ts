import { ACTIONS } from '../actions/index.js';
import type { Cluster } from '../cluster/cluster-file.js';
import type { SeenNode } from '../host/observation.js';
import type { LiveChange } from '../etcd/live-change.js';
import { isTidy, tidyAfterChange, tidyAfterReset, tidyAfterRestore } from '../actions/tidy-nodes.js';
import type { StoredNode } from '../snapshots/copies.js';
import { formatDuration } from '../text.js';
import type { BoundStep } from './bind.js';
import { leftEmpty, withoutNodes, type Batch, type Operation, type Undo } from '../plan/plan.js';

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

/**
 * An undo has two ways on from `put-back`: to rebuild, which runs from the first reset to the last wipe or rejoin, or
 * to start the servers. Gives the steps of the way that is not taken, by id, with the reason.
 */
export function unusedByUndo(steps: Pick<BoundStep, 'id' | 'uses'>[], undo: Undo | undefined): Map<string, string> {
  const milestones = steps.map(({ uses }) => ACTIONS[uses].milestone ?? '');
  const from = milestones.indexOf('reset');
  if (!milestones.includes('undo') || from < 0) return new Map();
  const to = milestones.findLastIndex((milestone) => ['reset', 'wipe', 'join'].includes(milestone)) + 1;
  const isRebuilt = milestones[to - 1] === 'join' && undo?.rebuilds;
  const starts = steps.filter((_, at) => isRebuilt && at >= to && milestones[at] === 'start');
  return undo?.rebuilds
    ? new Map(starts.map(({ id }) => [id, 'the rebuild has started them']))
    : new Map(steps.slice(from, to).map(({ id }) => [id, 'no restored cluster has served']));
}

export function needless({ uses }: BoundStep, { undo, tidy }: Operation): string | undefined {
  if (undo?.harmless && uses !== 'approval')
    return undo.onlyFree ? 'it only frees the cluster' : 'there is no data to put back';
  return uses === 'tidy-nodes' && isTidy(tidy) ? 'there is nothing to tidy' : undefined;
}

export function dataLoss({ snapshot, undo }: Operation, now: Date): string[] {
  if (undo?.harmless) return [];
  if (undo) {
    const rebuilt =
      'The restored cluster may have served, so the cluster is rebuilt from the old database of the seed. Writes that had not reached that database when it stopped do not come back.';
    return [
      `Every change made to the cluster since operation ${undo.operation} moved its data is set aside.`,
      ...(undo.rebuilds ? [rebuilt] : []),
    ];
  }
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
