// The check after one step and the look before the next come within moments of each other, so in an outage one serves as both.
import { randomUUID } from 'node:crypto';
import type { ClusterNode } from '../../core/cluster/cluster-file.js';
import type { ReachedNode } from '../../core/host/observation.js';
import type { ObservedNodes } from '../observe/observe.js';
import type { BatchContext, WorkerStep } from './activity.js';

const FRESH_MS = 2000;

/** Such a server cannot change by itself. A step's script still tests the fence and the unit before it acts. */
const isHeldStill = ({ seen }: ReachedNode) => seen.hasFence && ['inactive', 'failed'].includes(seen.service.state);

/** Keeps what a check saw `at` some moment, after which it has `verified` some nodes. The next step asks for it by its id. */
export function keepSight({ session, batch }: BatchContext, at: number, all: ReachedNode[], verified: string[]) {
  const reached = all.filter(isHeldStill).map((one) => {
    const { seen } = one;
    if (!verified.includes(seen.name)) return one;
    const before = Object.hasOwn(seen.receipts, batch.step) ? (seen.receipts[batch.step] ?? []) : [];
    return {
      ...one,
      seen: { ...seen, receipts: { ...seen.receipts, [batch.step]: [...before, 'verified' as const] } },
    };
  });
  session.lastSight = reached.length ? { id: randomUUID(), at, reached, usedFor: new Set() } : undefined;
  return session.lastSight?.id;
}

/** The `targets` as the check just before this step saw them, if it saw them all held still. A second try looks anew. */
export function takeSight(step: WorkerStep, node: string, targets: ClusterNode[]): ObservedNodes | undefined {
  const sight = step.session.lastSight;
  if (!sight || sight.id !== step.sight || sight.usedFor.has(node)) return undefined;
  sight.usedFor.add(node);
  const reached = targets.flatMap((target) =>
    sight.reached.filter((one) => one.node.name === target.name).map((one) => ({ ...one, node: target })),
  );
  if (reached.length < targets.length || step.attempt > 1 || performance.now() - sight.at > FRESH_MS) return undefined;
  return { nodes: reached.map(({ seen }) => seen), reached, silent: [] };
}
