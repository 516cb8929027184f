import { posix } from 'node:path';
import { Fault, findingsOf } from '../../core/finding.js';
import type { ReachedNode, SearchedSource, Source } from '../../core/host/observation.js';
import { snapshotCopy, type SnapshotCopy } from '../../core/snapshots/copies.js';
import { groupBy, lines, unique } from '../../core/text.js';
import type { Context, Session } from '../session.js';
import { s3Settings, withS3 } from './bucket.js';

export const snapshotFolders = ({ install: { snapshotDir, dataDir } }: ReachedNode) =>
  unique([snapshotDir, `${dataDir}/server/db/snapshots`]);

/** The files in every server's snapshot folders and in the bucket, and why places could not be listed, the first cause first. */
export async function listCopies({ session }: Context, source: SearchedSource) {
  const listings = await Promise.allSettled([
    ...source.servers.map((server) => filesOn(session, server, snapshotFolders(server), 1)),
    ...bucketsOf(source).map((servers) => inBucket(session, { ...source, servers })),
  ]);
  return {
    snapshots: listings.flatMap((listing) => (listing.status === 'fulfilled' ? listing.value : [])),
    unlisted: [
      ...source.silent,
      ...listings.flatMap((listing) => (listing.status === 'rejected' ? findingsOf(listing.reason) : [])),
    ],
  };
}

/** Servers may upload to different folders. For each folder this gives all servers, led by one that uploads there. */
function bucketsOf({ cluster: { s3 }, servers }: Source): ReachedNode[][] {
  const setting = ({ install }: ReachedNode, key: 'bucket' | 'folder') =>
    s3?.[key] ?? install.settings.get(`etcd-s3-${key}`) ?? '';
  const folders = groupBy(
    servers.filter(({ install }) => install.settings.get('etcd-s3-bucket')),
    (server) => posix.join(setting(server, 'bucket'), setting(server, 'folder'), '/'),
  );
  return folders.size ? [...folders.values()].map(([first]) => unique([first, ...servers])) : [servers];
}

async function inBucket(session: Session, { cluster, servers }: Source): Promise<SnapshotCopy[]> {
  const settings = await s3Settings(session, cluster, servers);
  const { bucket, folder } = settings;
  if (bucket) return withS3(settings, (s3) => s3.list(bucket, folder));
  if (!servers.some(({ install }) => install.settings.get('etcd-s3-config-secret'))) return [];
  const message = 'the S3 settings are in a Kubernetes Secret, which a restore cannot rely on';
  throw Fault.of('s3-failed', message, 'Copy them to "s3" in the cluster file.');
}

export async function filesOn(session: Session, { node }: ReachedNode, paths: string[], depth: number) {
  return lines(await session.host(node).run('list-files', { paths, depth })).flatMap((line) => {
    const [, size, seconds, path] = /^(\d+) ([\d.]+) (.*)$/.exec(line) ?? [];
    if (!path) return [];
    return snapshotCopy({ kind: 'server', node: node.name, path }, Number(size), new Date(Number(seconds) * 1000));
  });
}
