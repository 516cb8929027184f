import assert from 'node:assert';
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Cluster } from '../core/cluster/cluster-file.js';
import type { ReachedCluster, Source } from '../core/host/observation.js';
import { readCopy } from '../activities/snapshots/fetch-snapshot.js';
import type { Context } from '../activities/session.js';
import { isError, UsageFault, warning, type Finding } from '../core/finding.js';
import { parseSnapshotQuery, snapshotCopy } from '../core/snapshots/copies.js';
import { namesOf } from '../core/text.js';
import type { Hashing } from '../snapshot/content.js';

/** SSH and etcd are slow to load, and a local file needs neither. */
export async function reachCluster(context: Context, reference: string, tokenFile?: string): Promise<ReachedCluster> {
  const { reachServers } = await import('../activities/observe/observe.js');
  const { loadCluster } = await import('../client/targets.js');
  return reachServers(context, withTokenFile(loadCluster(reference), tokenFile));
}

/** A recording may be encrypted with the token that `--token-file` gives. */
export const withTokenFile = (cluster: Cluster, file: string | undefined): Cluster =>
  file ? { ...cluster, token: { file: resolve(file) } } : cluster;

export const NO_CLUSTER: Source = { cluster: {}, servers: [] };

/** These commands answer for what they could read, and say what they could not. */
export const notRead = ({ message, remedy, node }: Finding) =>
  warning('not-checked', `not every snapshot was read: ${message}`, remedy, { node: node ?? undefined });

/** A file on this machine, or any of the forms that a restore takes. */
export async function locate(context: Context, reference: string, reachedCluster: ReachedCluster | undefined) {
  const path = resolve(reference.replace(/^file:\/\//, ''));
  const file = reference === 'latest' && reachedCluster ? undefined : statSync(path, { throwIfNoEntry: false });
  if (file?.isFile()) return { copy: snapshotCopy({ kind: 'file', path }, file.size, file.mtime), findings: [] };
  if (!reachedCluster) {
    const remedy = 'Check the path. For a snapshot on a server, in a bucket or in a recording, add -c CLUSTER.';
    throw UsageFault.of('unreadable-file', `${reference} is not a file on this machine`, remedy);
  }
  const { findSnapshot } = await import('../activities/snapshots/find-snapshot.js');
  const { cluster } = reachedCluster;
  const query = parseSnapshotQuery(reference, namesOf(cluster.nodes), Date.now());
  const { copies, findings, byTime } = await findSnapshot(context, reachedCluster, query);
  const doubts = byTime?.unlisted.map(notRead) ?? [];
  const [copy] = copies;
  assert(copy, 'findSnapshot gives a copy or throws');
  return { copy, findings: [...doubts, ...findings.filter((found) => !isError(found))] };
}

export async function openSnapshot(
  context: Context,
  reference: string,
  reachedCluster: ReachedCluster | undefined,
  hashing: Hashing,
) {
  const { copy, findings } = await locate(context, reference, reachedCluster);
  const { problems, ...reading } = await readCopy(context, reachedCluster ?? NO_CLUSTER, copy, hashing);
  const sized = { ...copy, size: copy.size || (reading.content?.bytes ?? 0) };
  return { ...reading, copy: sized, findings: [...findings, ...problems, ...(reading.content?.doubts ?? [])] };
}
