// The changes of a recording as a person reads them.
import { leavesOf } from '../objects/restore/compare.js';
import { describeRef } from '../objects/restore/resource.js';
import { byKind, counted, isChurn, objectOf, type ObjectName } from '../snapshots/objects.js';
import { groupBy, inWords, unique } from '../text.js';

/** The API server's records of the addresses and ports that it has given out change with every Service. */
export function isNoise(key: string): boolean {
  const object = objectOf(key);
  return isChurn(object) || object.kind === 'ranges';
}

export interface FieldChange {
  path: string;
  change: 'added' | 'removed' | 'changed';
  /** Left out for a Secret. */
  from?: unknown;
  to?: unknown;
}

export interface HistoryEntry extends ObjectName {
  time: string;
  /** If it arrived late, it was made between this and `time`. */
  earliest: string | null;
  revision: number;
  type: 'created' | 'changed' | 'deleted';
  /** The snapshot form for the moment before it. For a deletion, that is before the deletion began. */
  before: string;
  /** Whether this change marks the object for deletion. */
  beginsDeletion?: true;
  /** Only where one object was asked for. Null if a version could not be opened. */
  fields?: FieldChange[] | null;
}

const nameOf = ({ kind, namespace, name }: ObjectName) => `${kind}/${namespace}/${name}`;

/**
 * Kubernetes first marks a namespace, a definition or an object with finalizers, and removes it last. Just before that
 * removal it is already empty or dying, so the moment to go back to is the one before the mark.
 */
export class Deletions {
  private readonly marked = new Map<string, number>();

  /** Gives the revision at which the change, or the deletion that it is part of, began. */
  note(object: ObjectName, revision: number, state: 'live' | 'marked' | 'deleted'): number {
    const name = nameOf(object);
    if (state === 'live') {
      this.marked.delete(name);
      return revision;
    }
    const owners = [`Namespace//${object.namespace}`, `customresourcedefinitions.apiextensions.k8s.io//${object.kind}`];
    const began = Math.min(revision, ...[name, ...owners].map((one) => this.marked.get(one) ?? Infinity));
    if (state === 'deleted') this.marked.delete(name);
    else this.marked.set(name, began);
    return began;
  }
}

export function fieldChanges(before: unknown, after: unknown, isSecret: boolean): FieldChange[] {
  const [old, now] = [leavesOf(before, true), leavesOf(after, true)];
  return unique([...old.keys(), ...now.keys()])
    .filter((path) => old.get(path) !== now.get(path) && !path.startsWith('metadata.managedFields'))
    .map((path) => ({
      path,
      change: !old.has(path) ? 'added' : now.has(path) ? 'changed' : 'removed',
      ...(!isSecret && { from: old.get(path), to: now.get(path) }),
    }));
}

/** Controllers take a few seconds to delete what a deleted object owned. */
const BURST_MS = 5000;

export const homeOf = ({ kind, namespace, name }: ObjectName) => (kind === 'Namespace' ? name : namespace);

export const isDeleting = ({ type, beginsDeletion }: HistoryEntry) => type === 'deleted' || !!beginsDeletion;

export type Line = [HistoryEntry, ...HistoryEntry[]];

/** One line for each change, but one for all the deletions in a namespace that have one cause or follow each other. */
export function inLines(entries: HistoryEntry[]): Line[] {
  const lines: Line[] = [];
  const [byCause, byHome] = [new Map<string, Line>(), new Map<string, Line>()];
  for (const entry of entries) {
    if (!isDeleting(entry)) {
      lines.push([entry]);
      continue;
    }
    const recent = byHome.get(homeOf(entry));
    const followsOn = Date.parse(entry.time) - Date.parse(recent?.at(-1)?.time ?? '') <= BURST_MS;
    // The deletion of a namespace is a mistake of its own, whatever went just before it.
    const burst = byCause.get(entry.before) ?? (followsOn && entry.kind !== 'Namespace' ? recent : undefined);
    const line: Line = burst ?? [entry];
    if (burst) burst.push(entry);
    else lines.push(line);
    byCause.set(entry.before, line);
    byHome.set(homeOf(entry), line);
  }
  return lines;
}

/** What happened, and to what. */
export function describeLine(line: Line): [what: string, object: string] {
  const [first] = line;
  if (!isDeleting(first)) return [first.type, describeRef(first)];
  const what = line.some(({ type }) => type === 'deleted') ? 'deleted' : 'being deleted';
  const others = [...groupBy(line, nameOf).values()].slice(1).map(([one]) => one);
  const kinds = [...groupBy(others.sort(byKind), ({ kind }) => kind)].map(([kind, all]) => counted(all.length, kind));
  return [what, describeRef(first) + (others.length ? `, and ${inWords(kinds, 5)}` : '')];
}
