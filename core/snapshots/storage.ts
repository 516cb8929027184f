import type { Finding } from '../finding.js';
import { describePlace, looksLikeSnapshot, pathIn, stem, type SnapshotCopy } from './copies.js';
import { columns, formatBytes, formatDuration, groupBy, toSecond, unique } from '../text.js';
import { shapeOf, splitName } from './names.js';

/** Whose a copy is, by the object's metadata or by what is in the file. */
export interface Origin {
  cluster?: string | undefined;
  /** Known only once the file has been opened with its token. */
  authority?: string | undefined;
  /** The fingerprints of the tokens that it was taken under. */
  tokens: string[];
  node?: string | undefined;
}

export interface StoredCopy extends SnapshotCopy {
  /** Undefined if nothing says, or if it could not be read. */
  origin?: Origin | undefined;
}

/** Every file in a cluster's snapshot folders and its bucket, and what tells the cluster's own from others. */
export interface SnapshotStorage {
  copies: StoredCopy[];
  /** The servers' databases agree on one, unless they are empty or of different clusters. */
  clusterIds: string[];
  tokens: string[];
  /** The Node names of the servers and of etcd's members. */
  nodes: string[];
  /** Whether every server answered, so that any other node is gone. */
  knowsAllNodes: boolean;
  /** The names that the servers give to their snapshots. */
  bases: string[];
  /** The places that could not be listed. */
  unlisted: Finding[];
}

export const MARKS = {
  unfinished: 'unfinished',
  rke1: 'of RKE1',
  'other-cluster': "another cluster's",
  'other-token': 'another token',
  'node-gone': 'its node is gone',
  'nearly-empty': 'next to empty',
};
export type Mark = keyof typeof MARKS;

/** An etcd with no keys takes 20 KiB, and the bootstrap data alone as much again. */
export const isNearlyEmpty = ({ name, size }: SnapshotCopy) => size < (/\.(zip|t?gz)$/.test(name) ? 2048 : 32_768);

export const seriesOf = ({ name, origin }: StoredCopy, { nodes, bases }: SnapshotStorage) =>
  (origin?.node && splitName(name, [origin.node], [])) || splitName(name, nodes, bases);

export function marksOf(copy: StoredCopy, storage: SnapshotStorage): Mark[] {
  const { origin } = copy;
  const shape = shapeOf(pathIn(copy.place));
  if (shape === 'unfinished' || shape === 'rke1') return [shape];
  const isAmong = (known: string[], some: string[]) =>
    !known.length || !some.length || some.some((one) => known.includes(one));
  if (origin?.cluster && !isAmong(storage.clusterIds, [origin.cluster])) return ['other-cluster'];
  const node = seriesOf(copy, storage)?.node;
  const marks: Partial<Record<Mark, unknown>> = {
    'other-token': !isAmong(storage.tokens, origin?.tokens ?? []),
    'node-gone': storage.knowsAllNodes && node && !storage.nodes.includes(node),
    'nearly-empty': isNearlyEmpty(copy),
  };
  return (Object.keys(marks) as Mark[]).filter((mark) => marks[mark]);
}

export const isListed = (copy: SnapshotCopy) =>
  looksLikeSnapshot(copy) || ['unfinished', 'rke1'].includes(shapeOf(pathIn(copy.place)));

/** The copies of each snapshot, newest first. A name without a time may stand for different ones in different places. */
export const grouped = <Copy extends SnapshotCopy>(copies: Copy[]) =>
  [...groupBy(copies, ({ name, createdAt }) => `${createdAt} ${stem(name)}`).values()].sort(
    ([a], [b]) => b.createdAt.localeCompare(a.createdAt) || a.name.localeCompare(b.name),
  );

/** One row for each copy. The rows of one snapshot are next to each other. */
export const listingOf = (storage: SnapshotStorage) =>
  grouped(storage.copies.filter(isListed))
    .flat()
    .map((copy) => ({
      name: copy.name,
      location: describePlace(copy.place),
      size: copy.size,
      createdAt: copy.createdAt,
      node: seriesOf(copy, storage)?.node || null,
      clusterId: copy.origin?.cluster ?? null,
      marks: marksOf(copy, storage),
    }));

export const shortPlace = ({ place }: SnapshotCopy) => (place.kind === 'server' ? place.node : place.kind);

export function describeStorage(storage: SnapshotStorage, now: number): string[] {
  const rows = grouped(storage.copies.filter(isListed)).map((copies) => {
    const [{ name, createdAt, size }] = copies;
    const marks = unique(copies.flatMap((copy) => marksOf(copy, storage)));
    return [
      toSecond(createdAt),
      formatDuration(now - Date.parse(createdAt)),
      name,
      formatBytes(size),
      unique(copies.map(shortPlace)).join(', '),
      marks.map((mark) => MARKS[mark]).join(', '),
    ];
  });
  if (rows.length) return columns([['TAKEN', 'AGE', 'NAME', 'SIZE', 'COPIES', 'NOTES'], ...rows]);
  return storage.unlisted.length
    ? ['Not every place could be listed, so it is not known whether there are snapshots.']
    : ['There are no snapshots.'];
}
