// Which claims still count. A server that was off keeps the claim of an operation that has since ended without it.
import { namesOf } from '../text.js';
import { entriesOf, hasDisrupted } from './journal.js';
import type { SeenNode } from './observation.js';
import type { Claim, OperationRecord } from './state-files.js';

type Holder = Pick<SeenNode, 'name' | 'claim' | 'journal'>;

/** What one server has recorded of an operation. */
export interface OperationOnNode extends OperationRecord {
  node: string;
}

function isStale({ operation, owner, run }: Claim, servers: Holder[], records: OperationOnNode[]): boolean {
  const hasEnded = records.some(({ id, closed, runs }) => {
    if (id !== operation || !closed) return false;
    if (closed.outcome === 'undone' || closed.owner === owner) return true;
    // The claim may be that of a later resume, which left that server out or has yet to reach it.
    return runs.includes(run) && (closed.outcome === 'succeeded' || !hasDisrupted(servers, operation));
  });
  if (hasEnded || entriesOf(servers, operation).length) return hasEnded;
  // It got no further than its claim, and the other servers have done other work without those that hold it.
  const holders = namesOf(servers.filter(({ claim }) => claim?.operation === operation));
  const isDone = ({ id, closed }: OperationOnNode) =>
    closed?.outcome === 'succeeded' || entriesOf(servers, id).length > 0;
  const isKnownToHolder = (later: string) => records.some(({ id, node }) => id === later && holders.includes(node));
  return records.some((record) => record.id > operation && isDone(record) && !isKnownToHolder(record.id));
}

/** The next operation takes the stale claims over by itself. */
export function claimsOn(servers: Holder[], records: OperationOnNode[]) {
  const all = servers.flatMap(({ name: node, claim }) => (claim ? { ...claim, node } : []));
  const stale = all.filter((claim) => isStale(claim, servers, records));
  return { stale, open: all.filter((claim) => !stale.includes(claim)) };
}

export type HeldClaim = ReturnType<typeof claimsOn>['open'][number];
