// What has to come with the chosen objects.
import { releaseIn, releaseOf } from './helm.js';
import { leftOutOf } from './left-out.js';
import { CLAIM, definedBy, groupOf, idOf, isCustom, typeOf, VOLUME, type Resource } from './resource.js';

export interface Candidate {
  object: Resource;
  /** Set for one that the filter did not choose. Such an object is created if it is missing, and never replaced. */
  needed?: string | undefined;
}

export type Needs = ReturnType<typeof needsOf>;

export function needsOf(chosen: Resource[]) {
  const leftOut = leftOutOf(chosen);
  const objects = chosen.filter((one) => !leftOut(one));
  const all = (pick: (one: Resource) => string | undefined | false) =>
    new Set(objects.flatMap((one) => pick(one) || []));
  const releases = all(releaseOf);
  return {
    namespaces: new Set([...all((one) => one.metadata.namespace), ...[...releases].map((one) => one.split('/')[0])]),
    types: all((one) => isCustom(one) && typeOf(one)),
    groups: all((one) => isCustom(one) && groupOf(one)),
    volumes: all((one) => typeOf(one) === CLAIM && one.spec?.volumeName),
    releases,
  };
}

function whyNeeded(object: Resource, { namespaces, types, volumes, releases }: Needs): string | undefined {
  const [type, { name }] = [typeOf(object), object.metadata];
  if (type === 'Namespace' && namespaces.has(name)) return 'its objects need it';
  if (types.has(definedBy(object) ?? '')) return 'its custom resources need it';
  if (type === VOLUME && volumes.has(name)) return 'its claim needs it';
  return releases.has(releaseIn(object) ?? '') ? 'Helm needs it to know its release' : undefined;
}

/** The chosen, and those of the `others` that they need. Of two versions of an object, the first counts. */
export function withNeeds(chosen: Resource[], others: Resource[]): Candidate[] {
  const needs = needsOf(chosen);
  const candidates = new Map(chosen.map((object): [string, Candidate] => [idOf(object), { object }]));
  for (const object of others) {
    const needed = whyNeeded(object, needs);
    if (needed && !candidates.has(idOf(object))) candidates.set(idOf(object), { object, needed });
  }
  return [...candidates.values()];
}
