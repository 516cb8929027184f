import { error, type Finding } from '../finding.js';
import { viewOf, type SeenNode } from '../host/observation.js';

// Kubernetes clients remember the last revision that they saw. If etcd goes back below it, their watches fall silent
// and their caches stay as they were: https://github.com/kubernetes/kubernetes/issues/107457

/** No etcd takes 100,000 writes a second, and the result stays below 2^53 for thousands of years. */
export const PER_MILLISECOND = 100;

/** Room for what the old cluster still writes before it stops. */
const ROOM = { least: 1e5, enough: 1e6, plenty: 1e9 };

/**
 * The revision at which restored data goes on. One that is taken from the clock is above that of every earlier restore,
 * even if no server remembers any. So the clock decides, unless it is not well ahead of the highest known revision.
 */
export function nextRevision(highest: number, now: number): number {
  const byClock = now * PER_MILLISECOND;
  return byClock > highest + ROOM.enough ? byClock : highest + ROOM.plenty;
}

export const highestRevision = (servers: SeenNode[]) =>
  Math.max(0, ...servers.map((server) => viewOf(server)?.revision ?? 0));

export function revisionOvertaken(servers: SeenNode[], planned: number): Finding[] {
  const highest = highestRevision(servers);
  if (highest + ROOM.least < planned) return [];
  const message = `etcd has reached revision ${highest} since this plan was made, which would go on from ${planned}`;
  return [error('plan-outdated', message, 'Start a new run.')];
}
