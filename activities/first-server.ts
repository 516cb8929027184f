import type { ClusterNode } from '../core/cluster/cluster-file.js';
import { findingsOf, reasonOf } from '../core/finding.js';
import type { Session } from './session.js';

/**
 * Begins `work` again on the next server after a failure, so it must bear repeating. `onFailure` throws if no other
 * server would do better. `evidence` says why all failed.
 */
export async function onFirstServer<Server extends { node: ClusterNode }, T>(
  session: Session,
  servers: Server[],
  work: (server: Server) => Promise<T>,
  onFailure?: (thrown: unknown, server: Server) => void,
): Promise<{ result: T } | { evidence: string[] }> {
  const evidence: string[] = [];
  for (const server of servers) {
    try {
      return { result: await work(server) };
    } catch (thrown) {
      onFailure?.(thrown, server);
      evidence.push(...session.scrub(findingsOf(thrown)).map((found) => `${server.node.name}: ${reasonOf(found)}`));
    }
  }
  return { evidence };
}
