import { error, type Finding } from '../finding.js';
import type { ReachedNode } from '../host/observation.js';
import type { Planning } from '../plan/rounds.js';
import { readPodAuthority } from './observables.js';

/** A worker in the cluster that it resets may be killed or rolled back, with nobody left to start the servers. */
export function* workerInside(nodes: ReachedNode[]): Planning<Finding[]> {
  const own = yield* readPodAuthority();
  if (!nodes.some(({ install: { serverCa } }) => serverCa && own.includes(serverCa.trim()))) return [];
  const message = 'requorum runs in a pod of this cluster, so the run may end it and leave the servers stopped';
  return [error('worker-in-cluster', message, 'Run it from a machine outside the cluster.')];
}
