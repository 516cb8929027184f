// The commands that bring single objects back from a snapshot, with no rollback.
import { runCommand } from './command.js';
import { unique } from '../text.js';
import { isDear, objectOf, type ObjectName } from '../snapshots/objects.js';

const MAX_NAMES = 8;

/** Objects that exist are kept, so a filter may take more than is gone. */
function filtersFor(objects: ObjectName[]): Record<string, string[]>[] {
  const gone = objects.filter(({ kind }) => kind === 'Namespace').map(({ name }) => name);
  const rest = objects.filter(({ kind, namespace }) => kind !== 'Namespace' && !gone.includes(namespace));
  const namespaces = unique(rest.map(({ namespace }) => namespace)).filter(Boolean);
  // A list is split at commas, and trimmed.
  if (rest.length <= MAX_NAMES && rest.every(({ name }) => !/[,\s]/.test(name))) {
    const names = unique(rest.map(({ kind, name }) => `${kind}/${name}`));
    return [{ namespaces: gone }, { namespaces, names }];
  }
  const kinds = unique(rest.filter(({ namespace }) => !namespace).map(({ kind }) => kind));
  return [{ namespaces: [...gone, ...namespaces] }, { kinds }];
}

/** `cluster` is what `-c` takes, and `snapshot` one of the snapshot forms. */
export function commandsToRestore(objects: ObjectName[], cluster: string, snapshot: string): string[] {
  return filtersFor(objects).flatMap((filters) => {
    const given = Object.entries(filters).filter(([, values]) => values.length);
    return given.length ? runCommand('restore-objects', cluster, { snapshot, ...Object.fromEntries(given) }) : [];
  });
}

/** For the keys that are gone since a snapshot. None if controllers would make them all again. */
export const commandsToBringBack = (removed: string[], cluster: string, snapshot: string) =>
  commandsToRestore(removed.map(objectOf).filter(isDear), cluster, snapshot);
