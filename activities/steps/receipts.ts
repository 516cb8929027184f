// In an outage, a check does not wait for its receipts. They are written while Temporal starts the next step, which makes sure of them.
import { hasReceipt, type ReachedNode, type SeenNode } from '../../core/host/observation.js';
import type { PlannedNode } from '../../core/plan/plan.js';
import type { OperationContext } from '../session.js';
import { recordVerified } from './claims.js';

/** A step that has passed its check on a server, which may not have its receipt yet. */
export interface Unconfirmed {
  step: string;
  node: string;
}

const keyOf = ({ step, node }: Unconfirmed) => `${step} ${node}`;

/** Adds a receipt to a look that was taken before it was written. */
export function noteVerified(seen: SeenNode, step: string): void {
  const before = Object.hasOwn(seen.receipts, step) ? (seen.receipts[step] ?? []) : [];
  seen.receipts = { ...seen.receipts, [step]: [...before, 'verified'] };
}

export function sendReceipt(context: OperationContext, node: PlannedNode, step: string): Unconfirmed {
  const receipt = { step, node: node.name };
  const written = recordVerified(context, node, step).then(() => true, context.session.passOver);
  context.session.receipts.set(keyOf(receipt), written);
  return receipt;
}

/**
 * Writes those that a lost connection or a dead worker did not, and returns those that are still missing. It throws only
 * for the server that is about to be changed.
 */
export async function confirmReceipts(
  context: OperationContext,
  reached: ReachedNode[],
  receipts: Unconfirmed[] = [],
  changing?: PlannedNode,
) {
  const { session, operation } = context;
  const left = receipts.map(async (receipt) => {
    const node = operation.nodes.find(({ name }) => name === receipt.node);
    const seen = reached.find((one) => one.node.name === receipt.node)?.seen;
    if (!node || !seen) return [receipt];
    const { step } = receipt;
    if (seen.closed || hasReceipt(seen, step, 'verified')) return [];
    if (!(await session.receipts.get(keyOf(receipt)))) {
      const written = recordVerified(context, node, step).then(() => true);
      if (!(await (node.name === changing?.name ? written : written.catch(session.passOver)))) return [receipt];
    }
    noteVerified(seen, step);
    return [];
  });
  return (await Promise.all(left)).flat();
}
