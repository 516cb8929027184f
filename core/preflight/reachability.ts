// Who can connect to whom. A member that should be off must not answer, and a server that will join must reach the seed.
import { formatEndpoint, type Endpoint } from '../cluster/network.js';
import { fencedButAnswering, type FencedNode } from '../etcd/membership.js';
import { error, type Finding } from '../finding.js';
import type { ReachedNode } from '../host/observation.js';
import { together, type Planning } from '../plan/rounds.js';
import { dialPort, isPortOpen } from './observables.js';

export const answeringFenced = (from: ReachedNode[], fenced: FencedNode[]) =>
  together(
    fenced.flatMap(({ name, peerEndpoints }) =>
      peerEndpoints.map(function* (to) {
        return (yield* isPortOpen({ from, to })) ? [fencedButAnswering(name, formatEndpoint(to))] : [];
      }),
    ),
  );

/** With the seed down, a refused connection is the best that can be had: it shows that packets get there. */
export function* joinPath({ node, seen }: ReachedNode, { node: seed, install }: ReachedNode): Planning<Finding[]> {
  const { joinEndpoint, joinPortOpen, peerEndpoint, clientEndpoint } = install;
  function* dial(to: Endpoint) {
    const result = yield* dialPort({ from: node, to });
    const where = `the seed ${seed.name} at ${formatEndpoint(to)}`;
    const blocked = (message: string, remedy: string) => [
      error('join-unreachable', message, remedy, { node: node.name }),
    ];
    if (result === 'unknown')
      return blocked(`whether it reaches ${where} could not be tried, so it may be unable to rejoin`, 'Run again.');
    if (result !== 'unreachable' && !(result === 'refused' && to === joinEndpoint && joinPortOpen)) return [];
    const remedy = "Open that port, correct the seed's node-ip, or choose another seed.";
    return blocked(`it cannot reach ${where}, so it could not rejoin`, remedy);
  }
  const client = { ...peerEndpoint, port: clientEndpoint?.port ?? 2379 };
  const problems = yield* together([joinEndpoint, client, ...(seen.runsEtcd ? [peerEndpoint] : [])].map(dial));
  return problems.slice(0, 1);
}
