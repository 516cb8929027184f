import { claimsOn, type OperationOnNode } from '../host/claims.js';
import type { ReachedNode } from '../host/observation.js';
import { orFindings, together, type Planning } from '../plan/rounds.js';
import { askAboutRun, listOperations, readOperation } from '../preflight/observables.js';
import { groupBy } from '../text.js';
import type { ClusterFacts } from './facts.js';

/** What the servers have recorded of operations, and the one that holds them. */
export function* findOperations(reached: ReachedNode[]): Planning<Pick<ClusterFacts, 'operations' | 'open'>> {
  const servers = reached.map(({ seen }) => seen);
  const entries = servers.some(({ claim, hasFence }) => claim ?? hasFence) ? yield* listOperations(reached) : [];
  const operations = entries.map(({ id, format, closed, runs, node }): OperationOnNode => ({
    id,
    format,
    closed,
    runs,
    node,
  }));
  const { open } = claimsOn(servers, operations);
  const own = open.filter(({ operation }) => operation === open[0]?.operation);
  const [first, ...rest] = yield* together(
    [...groupBy(own, ({ owner }) => owner).values()].map(function* ([claim]) {
      return [{ ...claim, state: (yield* askAboutRun(claim))?.state ?? 'unknown' } as const];
    }),
  );
  if (!first) return { operations };
  const past = yield* orFindings(readOperation({ entries, reference: first.operation }));
  return { operations, open: { claims: [first, ...rest], plan: 'plan' in past ? past.plan : undefined } };
}
