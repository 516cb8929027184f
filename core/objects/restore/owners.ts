// An object comes back with a new uid, so a reference to the old one would have the garbage collector take its children.
import type { OwnerReference } from '../../kubernetes/objects.js';
import { idOf, idOfRef, ownersOf, type Ref, type Resource } from './resource.js';

export const ownerRefOf = ({ metadata }: Resource, { apiVersion, kind, name }: OwnerReference): Ref => ({
  apiVersion,
  kind,
  name,
  namespace: metadata.namespace,
});

export interface Owner {
  id: string;
  reference: OwnerReference;
}

/** A reference does not say whether its owner has a namespace, so owners among `stored` are found by their uids. */
export function ownersAmong(stored: Resource[]): (child: Resource) => Owner[] {
  const ids = new Map(stored.map((one) => [one.metadata.uid, idOf(one)]));
  return (child) =>
    ownersOf(child).map((reference) => ({
      reference,
      id: ids.get(reference.uid) ?? idOfRef(ownerRefOf(child, reference)),
    }));
}

/** The references to those owners that exist by now. */
export const remapped = (owners: Owner[], uidOf: (id: string) => string | undefined): OwnerReference[] =>
  owners.flatMap(({ id, reference }) => {
    const uid = uidOf(id);
    return uid ? { ...reference, uid } : [];
  });

/** Those of the `wanted` that an object lacks. It may have only one controller. */
export function missingOwners(live: Resource, wanted: OwnerReference[]): OwnerReference[] {
  const own = ownersOf(live);
  return wanted.filter((one) => !own.some(({ uid, controller }) => uid === one.uid || (controller && one.controller)));
}
