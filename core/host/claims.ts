// Which claims still count. A server that was off keeps the claim of an operation that has since ended without it.
import { entriesOf } from './journal.js';
import type { SeenNode } from './observation.js';
import type { Claim, OperationRecord } from './state-files.js';

type Holder = Pick<SeenNode, 'name' | 'claim' | 'journal'>;

/** What one server has recorded of an operation. */
export interface OperationOnNode extends OperationRecord {
  node: string;
}

function isStale({ operation, run }: Claim, servers: Holder[], records: OperationOnNode[]): boolean {
  // A run that the closed server has never seen may be a resume, which is claiming the servers right now.
  const hasEnded = records.some(
    ({ id, closed, runs }) => id === operation && closed && (closed.outcome === 'undone' || runs.includes(run)),
  );
  if (hasEnded || entriesOf(servers, operation).length) return hasEnded;
  // It got no further than its claim, and the other servers have gone on without those that hold it.
  const isKnownToHolder = (later: string) =>
    servers.some(
      ({ name, claim }) =>
        claim?.operation === operation && records.some(({ id, node }) => id === later && node === name),
    );
  return records.some(({ id }) => id > operation && !isKnownToHolder(id));
}

/** The next operation takes the stale claims over by itself. */
export function claimsOn(servers: Holder[], records: OperationOnNode[]) {
  const all = servers.flatMap(({ name: node, claim }) => (claim ? { ...claim, node } : []));
  const stale = all.filter((claim) => isStale(claim, servers, records));
  return { stale, open: all.filter((claim) => !stale.includes(claim)) };
}

export type HeldClaim = ReturnType<typeof claimsOn>['open'][number];
