import { findingsOf, reasonOf } from '../core/finding.js';
import type { ReachedNode } from '../core/host/observation.js';
import type { Session } from './session.js';

/** Begins `work` again on the next server after any failure, so it must bear repeating. `evidence` says why all failed. */
export async function onFirstServer<T>(
  session: Session,
  servers: ReachedNode[],
  work: (server: ReachedNode) => Promise<T>,
): Promise<{ result: T } | { evidence: string[] }> {
  const evidence: string[] = [];
  for (const server of servers) {
    try {
      return { result: await work(server) };
    } catch (thrown) {
      evidence.push(...session.scrub(findingsOf(thrown)).map((found) => `${server.node.name}: ${reasonOf(found)}`));
    }
  }
  return { evidence };
}
