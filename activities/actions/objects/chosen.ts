// The objects that a filter chooses from a snapshot, with those that they need.
import type { Chosen, Filter } from '../../../core/actions/objects/snapshot.js';
import type { Source } from '../../../core/host/observation.js';
import { RELEASE_SECRET } from '../../../core/objects/restore/helm.js';
import { needsOf, withNeeds, type Needs } from '../../../core/objects/restore/needs.js';
import type { Resource } from '../../../core/objects/restore/resource.js';
import { selects, type Selection } from '../../../core/objects/selection.js';
import type { ObjectRef, StoredObject } from '../../../core/objects/stored.js';
import { withObjects, type SnapshotObjects } from '../../../snapshot/objects.js';
import type { Context } from '../../session.js';
import { tokensOf } from './ledger.js';

function mayBeNeeded({ group, resource, namespace, name }: ObjectRef, needs: Needs): boolean {
  if (resource === 'customresourcedefinitions') return needs.groups.has(name.slice(name.indexOf('.') + 1));
  if (group) return false;
  if (resource === 'secrets') return needs.releases.has(`${namespace}/${RELEASE_SECRET.exec(name)?.[1]}`);
  if (resource === 'persistentvolumes') return needs.volumes.has(name);
  return resource === 'namespaces' && needs.namespaces.has(name);
}

/** The oldest version that is left of a deleted object may be terminating already. */
const resourcesOf = (stored: StoredObject[]) =>
  stored.map(({ object, deletion }) => {
    const { metadata } = object as Resource;
    return deletion
      ? { ...(object as Resource), metadata: { ...metadata, deletionTimestamp: undefined } }
      : (object as Resource);
  });

function absentIn(
  objects: SnapshotObjects,
  { namespaces = [], kinds = [], names = [] }: Selection,
  found: ObjectRef[],
) {
  const named = [...kinds.filter((one) => one.includes('/')), ...names];
  return [
    ...namespaces.filter((name) => !objects.hasNamespace(name)).map((name) => `namespace ${name}`),
    ...named.filter((one) => !found.some(selects({ names: [one] }, objects.kinds))),
  ];
}

export async function choose(context: Context, source: Source, path: string, filter: Filter): Promise<Chosen> {
  context.progress('reading the objects');
  return withObjects(path, { token: await tokensOf(context, source) }, async (objects) => {
    const chosen = await objects.read({ wants: filter.selection, deleted: filter.deleted });
    const needs = needsOf(resourcesOf(chosen.objects));
    const wants = (ref: ObjectRef) => mayBeNeeded(ref, needs);
    const present = await objects.read({ wants });
    // What is needed may have been deleted along with them, or be terminating.
    const dying = new Set(
      present.objects.filter(({ object }) => object.metadata.deletionTimestamp).map(({ key }) => key),
    );
    const earlier = await objects.read({
      wants: (ref) => (filter.deleted ? wants(ref) : dying.has(ref.key)),
      deleted: true,
    });
    const others = [...present.objects.filter(({ key }) => !dying.has(key)), ...earlier.objects];
    return {
      candidates: withNeeds(resourcesOf(chosen.objects), resourcesOf(others)),
      read: [...others, ...chosen.objects],
      unopened: [...new Map([...chosen.unopened, ...present.unopened].map((one) => [one.key, one])).values()],
      absent: absentIn(objects, filter.selection, [...chosen.objects, ...chosen.unopened]),
      history: chosen.history,
    };
  });
}
