import { existsSync } from 'node:fs';
import { isServer, serversDigest, type Cluster } from '../../core/cluster/cluster-file.js';
import { brokenTie, describeHosts, hostsOf, shareAServer, type Tie } from '../../core/cluster/ties.js';
import { Fault } from '../../core/finding.js';
import { viewOf } from '../../core/host/observation.js';
import type { RunRequest } from '../../core/run/request.js';
import type { Bindings } from '../bindings.js';
import { readNamed, type Catalog } from '../catalog.js';
import { observe } from '../observe/observe.js';
import type { Session } from '../session.js';
import { identitiesOf } from '../snapshots/storage.js';

export interface Names {
  catalog: Catalog;
  bindings: Bindings;
}

/** A command may bind the name to another file, but the schedules keep the one that they were applied from. */
export function clusterFileOf({ catalog, bindings }: Names, name: string, scheduled: boolean): string {
  const named = catalog.pathOf('cluster', name);
  const applied = scheduled && bindings.fileOf(name) === named && bindings.recordOf(name)?.schedules.file;
  return applied && existsSync(applied) ? applied : named;
}

/** The cluster that a person asks for. */
export function askedCluster(
  names: Names,
  { cluster: name, servers, tiedTo }: Pick<RunRequest, 'cluster' | 'servers' | 'tiedTo'>,
): Cluster {
  const path = clusterFileOf(names, name, false);
  const cluster = readNamed(name, path);
  if (tiedTo && !shareAServer(tiedTo.hosts, hostsOf(cluster))) {
    const message = `for you ${name} is ${describeHosts(tiedTo.hosts)}, and for the worker ${describeHosts(hostsOf(cluster))}`;
    const remedy = `If you mean the worker's, delete the link clusters/${name}.yaml in your state folder (~/.local/state/requorum). Otherwise compare your file with ${path} on the worker.`;
    throw Fault.of('cluster-differs', message, remedy);
  }
  // Only a bound name is confirmed. In a worker's --clusters folder, its administrator decides what a name means.
  if (!servers && names.bindings.fileOf(name) === path) names.bindings.confirm(name, cluster, path);
  if (!servers || servers === serversDigest(cluster)) return cluster;
  const message = `the worker's own file for cluster ${name} lists other servers than yours`;
  const remedy = `Compare yours with ${path} on the worker. To use that one, give the cluster by name.`;
  throw Fault.of('cluster-differs', message, remedy);
}

/** A schedule that is older, or was made by hand, has no tie. It keeps to the servers that this worker first knew. */
export async function scheduledCluster(session: Session, names: Names, { cluster: name, tiedTo }: RunRequest) {
  const path = clusterFileOf(names, name, true);
  const cluster = readNamed(name, path);
  const tie: Tie = tiedTo ?? { hosts: names.bindings.recordOf(name, path)?.schedules.hosts ?? hostsOf(cluster) };
  const broken =
    brokenTie(name, tie, hostsOf(cluster), []) ??
    (tie.identity && brokenTie(name, tie, hostsOf(cluster), await presentIdentities(session, cluster)));
  if (broken) throw new Fault(broken);
  return cluster;
}

/** The identities of the servers that serve, since a run acts on them. If none does, those of all that answer. */
export async function presentIdentities(session: Session, { nodes }: Cluster) {
  const { reached } = await observe(session, nodes.filter(isServer));
  const serving = reached.filter(({ seen }) => viewOf(seen)?.serving);
  return identitiesOf(session, serving.length ? serving : reached);
}
