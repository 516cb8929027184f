import { claimsOn, type HeldClaim, type OperationOnNode } from '../host/claims.js';
import { hasDisrupted } from '../host/journal.js';
import type { ReachedNode } from '../host/observation.js';
import { undoneBy } from '../plan/plan.js';
import { orFindings, together, type Planning } from '../plan/rounds.js';
import { askAboutRun, listOperations, readOperation, type OperationOnServer } from '../preflight/observables.js';
import { groupBy } from '../text.js';
import type { ClusterFacts, OpenOperation } from './facts.js';

/** What the servers have recorded of operations, and those that hold them. */
export function* findOperations(
  reached: ReachedNode[],
): Planning<Pick<ClusterFacts, 'operations' | 'open' | 'alsoOpen'>> {
  const servers = reached.map(({ seen }) => seen);
  const entries = servers.some(({ claim, hasFence }) => claim ?? hasFence) ? yield* listOperations(reached) : [];
  const operations = entries.map(({ id, format, closed, runs, node }): OperationOnNode => ({
    id,
    format,
    closed,
    runs,
    node,
  }));
  const held = groupBy(claimsOn(servers, operations).open, ({ operation }) => operation);
  const read = yield* together([...held.values()].map((claims) => readOpen(claims, entries)));
  // An undo takes the claims of what it undoes.
  const undone = read.flatMap(({ plan }) => undoneBy(plan?.operation.undo));
  const all = read.filter(({ claims }) => !undone.includes(claims[0].operation));
  // All but the last are given up: it is the latest of those that have stopped a service. A run that goes on is waited for.
  const weight = ({ claims }: OpenOperation) =>
    claims.some(({ state }) => state === 'open') ? -1 : +hasDisrupted(servers, claims[0].operation);
  const [open, ...alsoOpen] = all.sort(
    (a, b) => weight(a) - weight(b) || a.claims[0].operation.localeCompare(b.claims[0].operation),
  );
  return open ? { operations, open, alsoOpen } : { operations };
}

function* readOpen(claims: HeldClaim[], entries: OperationOnServer[]): Planning<OpenOperation[]> {
  const [first, ...rest] = yield* together(
    [...groupBy(claims, ({ owner }) => owner).values()].map(function* ([claim]) {
      return [{ ...claim, state: (yield* askAboutRun(claim))?.state ?? 'unknown' } as const];
    }),
  );
  if (!first) return [];
  const past = yield* orFindings(readOperation({ entries, reference: first.operation }));
  return [{ claims: [first, ...rest], plan: 'plan' in past ? past.plan : undefined }];
}
