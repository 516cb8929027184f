// In which order objects are written. Those of one level do not depend on each other, and go at once.
import { groupBy } from '../../text.js';
import { HELM_CHART } from './helm.js';
import { ownersAmong } from './owners.js';
import {
  accountOf,
  CLAIM,
  coreRef,
  definedBy,
  idOf,
  idOfRef,
  isCustom,
  isTokenSecret,
  ownersOf,
  typeOf,
  VOLUME,
  type Resource,
} from './resource.js';
import { isClaimOf, volumeIdOf } from './volumes.js';

/** The built-in kinds that other objects need, by level. */
export const FIRST = [
  ['Namespace', 'CustomResourceDefinition'],
  // What limits the others has to be there before them.
  ['ResourceQuota', 'LimitRange', 'NetworkPolicy', 'StorageClass', 'PriorityClass', 'RuntimeClass', 'IngressClass'],
  [VOLUME, 'ServiceAccount', 'ClusterRole', 'Role', 'Secret', 'ConfigMap'],
  [CLAIM, 'ClusterRoleBinding', 'RoleBinding', 'Service'],
];
/** A Service that gets a new address could be given the old one of another. */
export const MOVED_SERVICES = FIRST.length;
// Workloads come after custom resources, since one of them may be the operator that acts on those.
const [CUSTOM, OF_OPERATORS, WORKLOADS, CHARTS, GATES] = [10, 50, 100, 110, 120];

function rankOf(object: Resource): number {
  const type = typeOf(object);
  if (type === HELM_CHART) return CHARTS;
  if (isCustom(object)) return CUSTOM;
  const first = FIRST.findIndex((kinds) => kinds.includes(object.kind));
  if (first >= 0) return first;
  // These would refuse the others for as long as their own Pods do not run.
  if (/\.(admissionregistration|apiregistration)\.k8s\.io$/.test(type)) return GATES;
  return ownersOf(object).some(isCustom) ? OF_OPERATORS : WORKLOADS;
}

export interface Place {
  level: number;
  /** The objects without which it is not written: it would be refused, or a controller would make empty ones. */
  after: string[];
}

export function placesOf(objects: Resource[]): Map<string, Place> {
  const byId = new Map(objects.map((one) => [idOf(one), one]));
  const definitions = new Map(objects.map((one) => [definedBy(one), idOf(one)]));
  const claims = objects.filter((one) => typeOf(one) === CLAIM);
  const ownersOfOne = ownersAmong(objects);
  const children = groupBy(
    objects.flatMap((child) => ownersOfOne(child).map(({ id }) => ({ owner: id, id: idOf(child) }))),
    ({ owner }) => owner,
  );
  const afterOf = (object: Resource) =>
    [
      idOfRef(coreRef('Namespace', object.metadata.namespace ?? '')),
      definitions.get(typeOf(object)) ?? '',
      ...(typeOf(object) === CLAIM ? [volumeIdOf(object)] : []),
      ...(isTokenSecret(object) ? [idOfRef(accountOf(object))] : []),
      ...(typeOf(object) === 'StatefulSet.apps' ? claims.filter((one) => isClaimOf(object, one)).map(idOf) : []),
      // An operator that finds its resource without these makes new passwords and empty volumes.
      ...(isCustom(object) ? (children.get(idOf(object)) ?? []).map(({ id }) => id) : []),
    ].filter((id) => byId.has(id));

  const places = new Map<string, Place>();
  const visit = (id: string, path: string[]): number => {
    const object = byId.get(id);
    if (!object || places.has(id)) return places.get(id)?.level ?? 0;
    // Objects may own each other.
    const after = afterOf(object).filter((other) => other !== id && !path.includes(other));
    const level = after.reduce((most, other) => Math.max(most, visit(other, [...path, id]) + 1), rankOf(object));
    places.set(id, { level, after });
    return level;
  };
  for (const id of byId.keys()) visit(id, []);
  return places;
}
