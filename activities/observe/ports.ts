import { isServer } from '../../core/cluster/cluster-file.js';
import type { Endpoint } from '../../core/cluster/network.js';
import type { ReachedNode } from '../../core/host/observation.js';
import { probePort } from '../../remote/host.js';
import type { Session } from '../session.js';

/** A host that is off never answers, and every check waits this long for it. */
const PROBE_MS = 1000;

/** Whether any server can connect to the address. It is their reach that matters, not the worker's. */
export async function answersAnyServer(session: Session, reached: ReachedNode[], endpoint: Endpoint): Promise<boolean> {
  const servers = reached.filter(({ seen }) => isServer(seen));
  // A server that cannot be asked counts as one that cannot connect.
  const probes = servers.map(({ node }) => probePort(session.host(node), endpoint, PROBE_MS).catch(session.passOver));
  return (await Promise.all(probes)).includes('open');
}
