import { stat } from 'node:fs/promises';
import type { Cluster } from '../../core/cluster/cluster-file.js';
import { error, Fault, warning, type Finding } from '../../core/finding.js';
import {
  chooseCopies,
  describePlace,
  newestFirst,
  snapshotCopy,
  type SnapshotCopy,
  type SnapshotQuery,
} from '../../core/snapshots.js';
import { fileOfRecord } from '../../core/stock/names.js';
import { unique } from '../../core/text.js';
import { s3Settings, withS3 } from './bucket.js';
import { filesOn, listCopies } from './list-copies.js';
import type { Sighting } from '../cluster/observe.js';
import type { Context } from '../session.js';

export interface Found {
  /** The copies of one snapshot, the handiest first. */
  copies: SnapshotCopy[];
  /** The newest others, to offer if this one is of no use. */
  others: string[];
  findings: Finding[];
}

/** Looks for a snapshot on every server, in the order given, and in the bucket. */
export async function findSnapshot(
  context: Context,
  cluster: Cluster,
  servers: Sighting[],
  query: SnapshotQuery,
): Promise<Found> {
  context.progress('looking for the snapshot');
  if (query.kind !== 'name' && query.kind !== 'newest')
    return { copies: await atOnePlace(context, cluster, servers, query), others: [], findings: [] };

  const { snapshots: all, unlisted: failures } = await listCopies(context, cluster, servers);
  const copies = chooseCopies(query, all);
  const others = unique(newestFirst(all).map(({ name }) => name))
    .filter((name) => !copies.some((copy) => copy.name === name))
    .slice(0, 5);

  if (!copies.length) {
    const what =
      query.kind === 'name' ? `named ${query.name}` : query.before ? `from before ${query.before}` : 'at all';
    const file = query.kind === 'name' && fileOfRecord(query.name);
    const remedy = file
      ? `That is the name of an ETCDSnapshotFile. Its file is ${file}.`
      : others.length
        ? `The newest are: ${others.join(', ')}.`
        : 'Give the path or s3:// URL of a copy.';
    throw new Fault([
      error('snapshot-missing', `there is no snapshot ${what} on the servers or in a bucket`, remedy),
      ...failures,
    ]);
  }
  if (query.kind === 'name') requireAlike(query.name, copies, ({ createdAt }) => createdAt);
  // A snapshot that was named has been found. The newest cannot be told while a place is unread.
  const findings = failures.map(({ message, remedy, node }) => ({
    ...error(
      'snapshots-unlisted',
      `a newer snapshot may exist, since ${message}`,
      `${remedy} Or give the snapshot by name.`,
    ),
    node,
  }));
  if (query.kind === 'name') return { copies, others, findings: [] };
  return { copies, others, findings: [...findings, ...(await sharedFolder(context, cluster, servers, all))] };
}

/** Retention counts and prunes by name alone, so clusters that share a folder delete each other's snapshots. */
export async function sharedFolder(
  { session }: Context,
  cluster: Cluster,
  servers: Sighting[],
  copies: SnapshotCopy[],
) {
  const places = newestFirst(copies)
    .flatMap(({ place }) => (place.kind === 's3' ? place : []))
    .slice(0, 10);
  if (places.length < 2) return [];
  const origins = await withS3(await s3Settings(session, cluster, servers), (s3) =>
    Promise.all(places.map(({ bucket, key }) => s3.origin(bucket, key).catch(() => undefined))),
  );
  const ids = origins.map((origin) => origin?.cluster);
  const evidence = unique(ids.filter(Boolean)).map((id) => `${describePlace(places[ids.indexOf(id)]!)}: cluster ${id}`);
  const remedy =
    'Give each cluster its own "etcd-s3-folder": they prune each other, and "latest" may be the wrong one.';
  const message = "the bucket's folder has snapshots of more than one cluster";
  return evidence.length > 1 ? [warning('shared-folder', message, remedy, { evidence })] : [];
}

async function atOnePlace(
  context: Context,
  cluster: Cluster,
  servers: Sighting[],
  query: Exclude<SnapshotQuery, { kind: 'name' | 'newest' }>,
) {
  const missing = (message: string, remedy: string) => new Fault(error('snapshot-missing', message, remedy));
  if (query.kind === 's3') {
    const copy = await withS3(await s3Settings(context.session, cluster, servers), (s3) =>
      s3.find(query.bucket, query.key),
    );
    if (!copy)
      throw missing(
        `there is no object ${describePlace(query)}`,
        'Check the bucket, the folder and the name, or use "latest".',
      );
    return [copy];
  }
  if (query.kind === 'file') {
    if (!context.localFiles)
      throw new Fault(notOnWorker(query.path, servers[0]?.node.name, servers[0]?.install.snapshotDir));
    const file = await stat(query.path).catch(() => undefined);
    if (!file?.isFile()) throw missing(`there is no file ${query.path} on this machine`, 'Check the path.');
    return [snapshotCopy(query, file.size, file.mtime)];
  }
  const asked = servers.filter(({ node }) => !query.node || node.name === query.node);
  const copies = (await Promise.all(asked.map((server) => filesOn(context, server, [query.path], 0)))).flat();
  const where = asked.map(({ node }) => node.name).join(', ') || query.node;
  if (!copies.length) throw missing(`there is no file ${query.path} on ${where}`, 'Check the path, or use "latest".');
  requireAlike(query.path, copies, ({ size, createdAt }) => `${size} ${createdAt}`);
  return copies;
}

function requireAlike(name: string, copies: SnapshotCopy[], trait: (copy: SnapshotCopy) => string): void {
  if (unique(copies.map(trait)).length === 1) return;
  const evidence = copies.map(({ place, size, createdAt }) => `${describePlace(place)}: ${size} bytes, ${createdAt}`);
  throw new Fault(
    error(
      'snapshot-ambiguous',
      `${name} differs from place to place`,
      'Say which one you mean, as SERVER:/PATH or by its s3:// URL.',
      { evidence },
    ),
  );
}

const notOnWorker = (path: string, server = 'SERVER', folder = 'its snapshot directory') =>
  error(
    'snapshot-not-shared',
    `${path} is on your machine, which the workers of a shared Temporal cannot read`,
    `Copy it to ${server}:${folder}/ and give its name, or to the bucket and give its s3:// URL. For a file that is already on a server, write ${server}:${path}.`,
  );
