import { UsageFault, type Finding } from '../finding.js';
import { shapeOf, TIMED, timeInName } from './names.js';
import { DURATION, parseDuration, suggest } from '../text.js';

export type SnapshotPlace =
  | { kind: 'server'; node: string; path: string }
  | { kind: 's3'; bucket: string; key: string }
  | { kind: 'file'; path: string };

/** One stored copy of a snapshot. */
export interface SnapshotCopy {
  name: string;
  place: SnapshotPlace;
  /** As it is stored, perhaps packed. */
  size: number;
  createdAt: string;
}

/** A Kubernetes Node inside a snapshot. */
export interface StoredNode {
  name: string;
  /** Empty if it cannot be read. */
  version: string;
  /** In milliseconds; 0 if it cannot be read. */
  createdAt: number;
  isEtcd: boolean;
  /** Whether it has the annotation that has its etcd member removed. */
  asksRemoval: boolean;
  /** Whether it has the label of a server's role. */
  isServer: boolean;
  /** Its IP addresses, and the other names that it goes by. */
  addresses: string[];
  aliases: string[];
  /** The annotations `node-args` and `node-env`, which may hold secrets. */
  configuration?: { distro: 'rke2' | 'k3s'; args: string; env: string } | undefined;
}

export type SnapshotQuery =
  | { kind: 'name'; name: string }
  | { kind: 'newest'; before?: string }
  | { kind: 'server'; node: string | undefined; path: string }
  | Exclude<SnapshotPlace, { kind: 'server' }>;

export function describePlace(place: SnapshotPlace): string {
  if (place.kind === 's3') return `s3://${place.bucket}/${place.key}`;
  return place.kind === 'server' ? `${place.node}:${place.path}` : `file://${place.path}`;
}

/** `now` is what an age such as `before:20m` counts back from. */
export function parseSnapshotQuery(text: string, servers: string[], now: number): SnapshotQuery {
  const reject = (message: string, remedy: string) =>
    UsageFault.of('invalid-input', `snapshot "${text}" ${message}`, remedy);
  if (text === 'latest') return { kind: 'newest' };
  if (text.startsWith('before:')) {
    const before = parseTime(text.slice('before:'.length).trim(), now);
    if (before) return { kind: 'newest', before };
    throw reject(
      'has no usable time',
      'Write an age, as in before:20m, or a time with its zone, as in before:2026-03-01T14:30Z or before:2026-03-01T15:30+01:00.',
    );
  }
  if (text.startsWith('s3://')) {
    const [, bucket, key] = /^s3:\/\/([^/]+)\/(.*[^/])$/.exec(text) ?? [];
    if (bucket && key) return { kind: 's3', bucket, key };
    throw reject('names no object', 'Write s3://BUCKET/FOLDER/NAME.');
  }
  if (text.startsWith('file:///')) return { kind: 'file', path: text.slice('file://'.length) };
  const node = servers.find((name) => text.startsWith(`${name}:/`));
  if (node || text.startsWith('/')) return { kind: 'server', node, path: text.slice(node ? node.length + 1 : 0) };
  if (!text.includes('/')) return { kind: 'name', name: text };
  const [, unknown] = /^([\w.-]+):\/(?!\/)/.exec(text) ?? [];
  if (unknown) throw reject(`names ${unknown}, which is not in the cluster file`, suggest(unknown, servers));
  throw reject('is not a file on this machine', 'For a file on a server, write an absolute path, or SERVER:/PATH.');
}

/** A time of day needs its zone: the operator, the worker and the servers may each be in another. A date is UTC. */
function parseTime(text: string, now: number): string | undefined {
  if (DURATION.test(text)) return new Date(Math.max(now - parseDuration(text), 0)).toISOString();
  const [, date] = /^(\d{4}-\d\d-\d\d)(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d))?$/.exec(text) ?? [];
  const time = Date.parse(text.replace(' ', 'T'));
  const isRealDate = date && !Number.isNaN(time) && new Date(date).toISOString().startsWith(date);
  return isRealDate ? new Date(time).toISOString() : undefined;
}

export const pathIn = (place: SnapshotPlace) => (place.kind === 's3' ? place.key : place.path);

export function snapshotCopy(place: SnapshotPlace, size: number, modified: Date): SnapshotCopy {
  const name = pathIn(place).replace(/^.*\//s, '');
  return { name, place, size, createdAt: new Date(timeInName(name, modified) ?? modified).toISOString() };
}

/** The name that a snapshot's copies share, however each is packed. */
export const stem = (name: string) => name.replace(TIMED, '$1-$2').replace(/\.zip$/, '');

/** People keep other files in these folders too. A snapshot shows by its name, or by the 32-byte checksum after its pages. */
export function looksLikeSnapshot({ name, place, size }: SnapshotCopy): boolean {
  const shape = shapeOf(pathIn(place));
  if (shape !== 'other' && shape !== 'record') return shape === 'snapshot';
  return (
    !name.startsWith('.') && (TIMED.test(name) || /-\d{10}$|\.zip$|^state\b.*\.db$/.test(name) || size % 512 === 32)
  );
}

/** Finished snapshots, newest first, and within one second by name. The order of copies of one snapshot is kept. */
export const newestFirst = <Copy extends SnapshotCopy>(copies: Copy[]) =>
  copies
    .filter(looksLikeSnapshot)
    .sort((a, b) => b.createdAt.localeCompare(a.createdAt) || stem(a.name).localeCompare(stem(b.name)));

/**
 * The copies of the one snapshot that the query means, in the order given. For `latest` and `before:`, pass only one
 * cluster's copies.
 */
export function chooseCopies<Copy extends SnapshotCopy>(
  query: Extract<SnapshotQuery, { kind: 'name' | 'newest' }>,
  copies: Copy[],
) {
  const named = (name: string) => copies.filter((copy) => stem(copy.name) === stem(name));
  if (query.kind === 'name') return named(query.name);
  const newest = newestFirst(copies).find(({ createdAt }) => !query.before || createdAt < query.before);
  // A name without a time in it may stand for different snapshots in different places.
  return newest ? named(newest.name).filter(({ createdAt }) => createdAt === newest.createdAt) : [];
}

/** What the search for a snapshot's name has found. */
export interface Found {
  /** The copies of one snapshot, the seed's first, then other servers', then the bucket's. */
  copies: SnapshotCopy[];
  /** The newest others, to offer if this one is of no use. */
  others: string[];
  findings: Finding[];
  /** For `latest` and `before:`, how it was chosen. */
  byTime?: {
    /** The cluster's own snapshots, and the ids that are its own. */
    own: SnapshotCopy[];
    ids: string[];
    /** Set if the newest may be from a clone of this cluster. */
    twin: Finding | undefined;
    unlisted: Finding[];
  };
}
