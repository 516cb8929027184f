import { existsSync } from 'node:fs';
import { NAME, serversDigest, serversOf, type Cluster } from '../../core/cluster/cluster-file.js';
import { brokenTie, describeHosts, hostsOf, shareAServer, type Tie } from '../../core/cluster/ties.js';
import { undefinedOn } from '../../core/expected-errors.js';
import { Fault, UsageFault, type Finding } from '../../core/finding.js';
import { viewOf } from '../../core/host/observation.js';
import { quoted } from '../../core/run/command.js';
import type { RunRequest } from '../../core/run/request.js';
import type { SecretRef } from '../../core/secrets.js';
import type { Bindings } from '../bindings.js';
import type { Catalog } from '../catalog.js';
import { readNamed } from '../source-files.js';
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

/** A file that is broken or gone refuses its runs, which is news. That goes to the webhook that it last named. */
export function webhookOf(names: Names, name: string, scheduled: boolean): SecretRef | undefined {
  try {
    const path = clusterFileOf(names, name, scheduled);
    const webhook = readNamed(name, path).notify?.url;
    if (scheduled) names.bindings.rememberWebhook(name, path, webhook);
    return webhook;
  } catch (thrown) {
    const record = thrown instanceof Fault && NAME.test(name) ? names.bindings.recordOf(name) : undefined;
    const isSameCluster = record && (scheduled || shareAServer(record.hosts, record.schedules.hosts));
    if (isSameCluster && record.schedules.webhook) return record.schedules.webhook;
    throw thrown;
  }
}

/** A name can lead to one file for schedules and to another for people. Either may be broken, and hides nothing. */
export const hasWebhook = (names: Names, name: string) =>
  [true, false].some((scheduled) => undefinedOn([Fault], () => webhookOf(names, name, scheduled)));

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

function scheduledFile(names: Names, name: string) {
  try {
    const path = clusterFileOf(names, name, true);
    return { path, cluster: readNamed(name, path) };
  } catch (thrown) {
    if (!(thrown instanceof UsageFault)) throw thrown;
    const remedy = `Put the cluster's file back on the worker. If ${name} is gone for good: requorum schedules remove -c ${quoted(name)}`;
    const isMissing = ({ code }: Finding) => code === 'unknown-cluster' || code === 'unreadable-file';
    throw new UsageFault(thrown.findings.map((found) => (isMissing(found) ? { ...found, remedy } : found)));
  }
}

/** A schedule that is older, or was made by hand, has no tie. It keeps to the servers that this worker first knew. */
export async function scheduledCluster(session: Session, names: Names, { cluster: name, tiedTo }: RunRequest) {
  const { path, cluster } = scheduledFile(names, name);
  const tie: Tie = tiedTo ?? { hosts: names.bindings.recordOf(name, path)?.schedules.hosts ?? hostsOf(cluster) };
  const broken =
    brokenTie(name, tie, hostsOf(cluster), []) ??
    (tie.identity && brokenTie(name, tie, hostsOf(cluster), await presentIdentities(session, cluster)));
  if (broken) throw new Fault(broken);
  return cluster;
}

/** The identities of the servers that serve, since a run acts on them. If none does, those of all that answer. */
export async function presentIdentities(session: Session, cluster: Cluster) {
  const { reached } = await observe(session, serversOf(cluster));
  const serving = reached.filter(({ seen }) => viewOf(seen)?.serving);
  return identitiesOf(session, serving.length ? serving : reached);
}
