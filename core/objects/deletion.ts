import type { StoredObject } from './stored.js';

/** One write of a key. A deletion has no length. */
interface Write {
  revision: number;
  length: number;
}

type Found<T> = { version: T | undefined; deletion: NonNullable<StoredObject['deletion']> };

/** A key's writes, split into the objects that have had it. Each but the last ends in its deletion. */
function lives<T extends Write>(writes: T[]): T[][] {
  const all: T[][] = [[]];
  for (const write of writes) if (all.at(-1)?.push(write) && !write.length) all.push([]);
  return all.filter((life) => life.length);
}

/** The revisions between which a Namespace or a definition was going, and taking its objects along. */
export interface Span {
  from: number;
  to: number;
}

export function deletionSpans<T extends Write>(writes: T[], isTerminating: (write: T) => boolean): Span[] {
  return lives(writes).flatMap((life) => {
    const first = life.find((write) => !write.length || isTerminating(write));
    return first ? { from: first.revision, to: life.find(({ length }) => !length)?.revision ?? Infinity } : [];
  });
}

/** The latest deletion of a key, and the last version from before it began. `around` are those of its namespace and kind. */
export function lastDeletion<T extends Write>(
  writes: T[],
  isTerminating: (write: T) => boolean,
  around: Span[],
): Found<T> | undefined {
  for (const life of lives(writes).reverse()) {
    const versions = life.filter(({ length }) => length);
    const [newest, end] = [versions.at(-1), life.find(({ length }) => !length)?.revision ?? Infinity];
    // Once set, a deletionTimestamp stays, so most objects need only their newest version opened.
    const own = newest && isTerminating(newest) ? (versions.find(isTerminating) ?? newest).revision : end;
    const revision = Math.min(own, ...around.filter(({ from, to }) => from < end && end <= to).map(({ from }) => from));
    if (revision === Infinity) continue;
    const version = versions.findLast((one) => one.revision < revision) ?? versions[0];
    const isBeforeHistory = !version || version.revision >= revision;
    return { version, deletion: { isBeforeHistory } };
  }
  return undefined;
}
