// What Kubernetes knows of snapshots: a ConfigMap, and in later releases an ETCDSnapshotFile for each copy.
import { parseJson } from '../expected-errors.js';
import { warning, type Finding } from '../finding.js';
import { formatBytes } from '../text.js';

/** One ETCDSnapshotFile, or one entry of the ConfigMap with its key as `id`. `node` is `s3` for a copy in a bucket. */
export type SnapshotRecord = ReturnType<typeof objectRecords>[number];

interface Described {
  name?: string;
  nodeName?: string;
  location?: string;
  status?: string;
  s3Config?: { bucket?: string; folder?: string };
}

/** Records of failed snapshots are left out: they have no file, and the server expires them itself. */
export function configMapRecords(data: Record<string, string>): SnapshotRecord[] {
  return Object.entries(data).flatMap(([id, json]) => {
    const { name, nodeName: node, location, status, s3Config: s3 } = (parseJson(json) ?? {}) as Described;
    // Early releases gave an upload no location.
    const inBucket = s3?.bucket && `s3://${[s3.bucket, s3.folder, name].filter(Boolean).join('/')}`;
    return name && node && status !== 'failed' ? { id, name, node, location: location || inBucket || '' } : [];
  });
}

export interface SnapshotFileObject {
  metadata: { name: string };
  spec?: { snapshotName?: string; nodeName?: string; location?: string };
  status?: { error?: unknown };
}

export const objectRecords = (items: SnapshotFileObject[]) =>
  items
    .filter(({ status }) => !status?.error)
    .map(({ metadata, spec: { snapshotName = '', nodeName = '', location = '' } = {} }) => ({
      id: metadata.name,
      name: snapshotName,
      node: nodeName,
      location,
    }));

export interface Storage {
  /** By Node name, the folders that were listed there. */
  folders: Map<string, string[]>;
  /** Whether a node that is not among those is gone, and its disk with it. */
  knowsAllNodes: boolean;
  /** As `s3://BUCKET/FOLDER`, if it was listed. */
  bucket: string | undefined;
  /** The names of the files that are there: on the servers, and in the bucket. */
  onServers: Set<string>;
  inBucket: Set<string>;
}

/** Whether its file is known to be gone. A record of a place that was not listed stays. */
export function isStale({ name, node, location }: SnapshotRecord, storage: Storage): boolean {
  const folder = location.replace(/(?<!:\/?)\/+/g, '/').replace(/\/[^/]*$/, '');
  if (location.startsWith('s3://')) return folder === storage.bucket && !storage.inBucket.has(name);
  if (!location.startsWith('file://') || storage.onServers.has(name)) return false;
  return storage.folders.get(node)?.includes(folder.slice('file://'.length)) ?? storage.knowsAllNodes;
}

const LIMIT = 2 ** 20;

export function nearlyFull(name: string, data: Record<string, string>): Finding[] {
  const bytes = Object.entries(data).reduce((sum, entry) => sum + Buffer.byteLength(entry.join('')), 0);
  if (bytes < LIMIT * 0.8) return [];
  const message = `the ConfigMap kube-system/${name} holds ${formatBytes(bytes)}, and nothing can be added beyond 1 MiB`;
  return [warning('records-near-limit', message, 'Keep fewer snapshots, or give them less extra metadata.')];
}
