import { UsageFault, type Finding } from '../finding.js';
import { shapeOf, TIMED, timeInName } from './names.js';
import { DURATION, parseDuration, suggest } from '../text.js';

type StoredPlace =
  | { kind: 'server'; node: string; path: string }
  | { kind: 's3'; bucket: string; key: string }
  | { kind: 'file'; path: string };

/** A file that is built when it is needed. `base` is the chain whose base it starts from. */
export interface RecordedPlace {
  kind: 'recording';
  timeline: number;
  revision: number;
  base: string;
}

export type SnapshotPlace = StoredPlace | RecordedPlace;

/** A point of the recording. With no `revision`, the newest. */
export type PointQuery =
  { kind: 'at'; time: number } | { kind: 'revision'; revision: number | undefined; timeline?: number | undefined };

export const NEWEST_POINT = 'revision:latest';

export const isPoint = (text: string) => /^(at|revision):(?!\/)/.test(text);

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
  | Exclude<StoredPlace, { kind: 'server' }>
  | PointQuery;

export function describePlace(place: SnapshotPlace): string {
  if (place.kind === 'recording') return `revision:${place.revision}@${place.timeline}`;
  if (place.kind === 's3') return `s3://${place.bucket}/${place.key}`;
  return place.kind === 'server' ? `${place.node}:${place.path}` : `file://${place.path}`;
}

/** Undefined unless it names an object. */
export function parseS3Url(text: string): { bucket: string; key: string } | undefined {
  const [, bucket, key] = /^s3:\/\/([^/]+)\/(.*[^/])$/.exec(text) ?? [];
  return bucket && key ? { bucket, key } : undefined;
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
  if (isPoint(text)) {
    const value = text.slice(text.indexOf(':') + 1).trim();
    if (text.startsWith('at:')) {
      const time = parseMoment(value, now);
      if (time !== undefined) return { kind: 'at', time };
      throw reject(
        whyNoMoment(value),
        'Write it as in at:2026-03-01T14:30:05Z or at:2026-03-01T15:30:05+01:00, or an age as in at:20m.',
      );
    }
    if (value === 'latest') return { kind: 'revision', revision: undefined };
    const [, revision, timeline] = /^(\d{1,15})(?:@(\d{1,9}))?$/.exec(value) ?? [];
    if (revision)
      return { kind: 'revision', revision: Number(revision), timeline: timeline ? Number(timeline) : undefined };
    throw reject(
      'has no revision',
      `Write a number that "requorum history" shows, as in revision:81234, or ${NEWEST_POINT}.`,
    );
  }
  if (text.startsWith('s3://')) {
    const object = parseS3Url(text);
    if (object) return { kind: 's3', ...object };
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

/** An age, or a time with its zone. A date alone has no zone, and is too coarse for a recording. */
export function parseMoment(text: string, now: number): number | undefined {
  const time = /^[\d-]+$/.test(text) ? undefined : parseTime(text, now);
  return time ? Date.parse(time) : undefined;
}

export const whyNoMoment = (text: string) =>
  /^\d{4}-\d\d-\d\d([T ][\d:.]+)?$/.test(text) ? 'has no time zone' : 'has no usable time';

export const pathIn = (place: SnapshotPlace) =>
  place.kind === 's3' ? place.key : place.kind === 'recording' ? describePlace(place) : place.path;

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

/**
 * A server's schedule deletes its oldest files first. So if `local`, its files of the copy's series, has an older one
 * and not the copy, another server of the same name took that.
 */
export const isOfNamesake = (copy: SnapshotCopy, local: SnapshotCopy[]) =>
  local.some(({ createdAt }) => createdAt <= copy.createdAt) &&
  !local.some(({ name }) => stem(name) === stem(copy.name));
