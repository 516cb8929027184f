import assert from 'node:assert';
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ReachedCluster } from '../core/host/observation.js';
import { readCopy, type Source } from '../activities/snapshots/fetch-snapshot.js';
import type { Context } from '../activities/session.js';
import { error, isError, UsageFault, warning, type Finding } from '../core/finding.js';
import { parseSnapshotQuery, snapshotCopy } from '../core/snapshots/copies.js';
import type { Hashing } from '../snapshot/content.js';

export interface ClusterOption {
  cluster?: string | undefined;
}

/** SSH and etcd are slow to load, and a local file needs neither. */
export async function reachCluster(context: Context, reference: string): Promise<ReachedCluster> {
  const [{ reachServers }, { loadCluster }] = await Promise.all([
    import('../activities/observe/observe.js'),
    import('../client/targets.js'),
  ]);
  return reachServers(context, loadCluster(reference));
}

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
    const remedy = 'Check the path. For a snapshot on a server or in a bucket, add -c CLUSTER.';
    throw new UsageFault(error('unreadable-file', `${reference} is not a file on this machine`, remedy));
  }
  const { findSnapshot } = await import('../activities/snapshots/find-snapshot.js');
  const query = parseSnapshotQuery(
    reference,
    reachedCluster.cluster.nodes.map(({ name }) => name),
  );
  const { copies, findings, byTime } = await findSnapshot(
    context,
    reachedCluster.cluster,
    reachedCluster.servers,
    query,
  );
  const doubts = [
    ...(byTime ? [...reachedCluster.silent, ...byTime.unlisted] : []).map(notRead),
    ...findings.filter((found) => !isError(found)),
  ];
  const [copy] = copies;
  assert(copy, 'findSnapshot gives a copy or throws');
  return { copy, findings: doubts };
}

export async function openSnapshot(
  context: Context,
  reference: string,
  reachedCluster: ReachedCluster | undefined,
  hashing: Hashing,
) {
  const { copy, findings } = await locate(context, reference, reachedCluster);
  const { problems, ...reading } = await readCopy(context, reachedCluster ?? NO_CLUSTER, copy, hashing);
  return { ...reading, copy, findings: [...findings, ...problems] };
}
