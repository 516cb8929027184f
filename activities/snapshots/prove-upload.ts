import { existsSync } from 'node:fs';
import { error, Fault, findingsOf, info, warning, type Finding } from '../../core/finding.js';
import { datastoreOn } from '../../core/host/datastore.js';
import type { ReachedNode } from '../../core/host/observation.js';
import { describePlace, type SnapshotCopy } from '../../core/snapshots/copies.js';
import { formatBytes } from '../../core/text.js';
import { checksumOn } from '../../remote/checksum.js';
import { sha256Of } from '../../snapshot/sha256.js';
import type { OperationContext } from '../session.js';
import { s3Settings, withS3 } from './bucket.js';
import { cachedSnapshot, withCopy } from './fetch-snapshot.js';

/** Proves that the bucket has the very bytes of a server's new snapshot. If it has not, the worker uploads them. */
export async function proveUpload(
  context: OperationContext,
  server: ReachedNode,
  local: SnapshotCopy,
  origin: { cluster: string | undefined; token: string },
): Promise<{ copies: SnapshotCopy[]; findings: Finding[] }> {
  const { session, progress } = context;
  const { cluster } = context.operation;
  const { node, install } = server;
  const settings = await s3Settings(session, cluster, [server]);
  const { bucket, folder } = settings;
  const uploads = install.settings.enabled('etcd-s3');
  const { savesItself } = datastoreOn(install);
  if (uploads && savesItself && !bucket) {
    const message = 'the upload was not checked: its settings are in a Secret';
    return { copies: [], findings: [warning('not-checked', message, 'Copy them to "s3" in the cluster file.')] };
  }
  if (!bucket || !(uploads || cluster.s3)) {
    const message = `no bucket is set up, so ${local.name} is on ${node.name} alone`;
    const remedy = `Set up ${savesItself ? '"etcd-s3", or ' : ''}"s3" in the cluster file.`;
    return { copies: [], findings: [info('no-bucket', message, remedy)] };
  }

  const key = [folder, local.name].filter(Boolean).join('/');
  const remote: SnapshotCopy = { ...local, place: { kind: 's3', bucket, key } };
  const [source, url] = [{ cluster, servers: [server] }, describePlace(remote.place)];
  try {
    const path = `${install.snapshotDir}/${local.name}`;
    const wanted = await checksumOn(session.host(node), path);
    const isThere = async () =>
      !!(await withS3(settings, (s3) => s3.find(bucket, key))) &&
      (await withCopy(context, source, remote, sha256Of)) === wanted;
    if (await isThere()) return { copies: [remote], findings: [] };

    const metadata = {
      [`${install.distro}-node-name`]: install.cloudName ?? install.nodeName,
      [`${install.distro}-token-hash`]: origin.token,
    };
    if (origin.cluster) metadata[`${install.distro}-cluster-id`] = origin.cluster;
    const onSent = (bytes: number) =>
      progress(`uploading ${url} (${formatBytes(bytes)} of ${formatBytes(local.size)})`);
    const upload = (file: string) => withS3(settings, (s3) => s3.upload(bucket, key, file, metadata, onSent));
    const cached = cachedSnapshot(context, wanted);
    await (existsSync(cached) ? upload(cached) : withCopy(context, source, local, upload));
    if (!(await isThere())) throw new Error('what was read back differs from what was sent');
  } catch (thrown) {
    const evidence = findingsOf(thrown).flatMap(({ message, evidence: more }) => [message, ...more]);
    const message = `${local.name} is intact on ${node.name}, but could not be verified at ${url}`;
    const remedy = 'Fix the connection to the bucket, and save again.';
    // It is not transient, since another try would only leave one more snapshot on the server.
    throw new Fault(error('upload-failed', message, remedy, { evidence }), false, { cause: thrown });
  }

  if (!savesItself) return { copies: [remote], findings: [] };
  const own = await s3Settings(session, {}, [server]);
  const remedy = `Its scheduled snapshots may not arrive either. Look for S3 errors in "journalctl -u ${install.unit}".`;
  const message = `it did not upload ${local.name} whole, so the worker did`;
  const missed = warning('uploaded-by-worker', message, remedy, { node: node.name });
  return { copies: [remote], findings: uploads && own.bucket === bucket && own.folder === folder ? [missed] : [] };
}
