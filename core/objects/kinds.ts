import { UsageFault } from '../finding.js';
import { KINDS, pluralOf, splitKind, wordsFor } from '../snapshots/kinds.js';
import { keyText, objectOf } from '../snapshots/objects.js';
import { groupBy, inWords, suggest, unique } from '../text.js';
import { TABLE_KINDS } from './fields.js';
import { valueAt, type Json } from '../json.js';
import type { ObjectRef } from './stored.js';

export interface Kind {
  group: string;
  kind: string;
  resource: string;
  /** The word for it that `objectOf` gives. */
  stored: string;
  /** Every group that serves it, or once did. */
  groups: string[];
  /** What kubectl takes for it, in lower case. */
  words: string[];
  categories: string[];
}

const ALL =
  'Pod ReplicationController Service DaemonSet Deployment ReplicaSet StatefulSet HorizontalPodAutoscaler CronJob Job';

export function builtInKinds(): Kind[] {
  const inJson = [
    { group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition' },
    { group: 'apiregistration.k8s.io', kind: 'APIService' },
  ];
  return [...groupBy([...TABLE_KINDS, ...inJson], ({ kind }) => kind)].map(([kind, homes]) => {
    const groups = unique(homes.map(({ group }) => group)).sort();
    const [known, resource] = [KINDS.find((one) => one.kind === kind), pluralOf(kind).toLowerCase()];
    return {
      ...{ group: groups.find((group) => group !== 'extensions') ?? 'extensions', kind, resource, groups },
      stored: known ? kind : resource,
      words: wordsFor(kind),
      categories: ALL.split(' ').includes(kind) ? ['all'] : [],
    };
  });
}

const texts = (value: Json | undefined) => [value].flat().filter((one) => typeof one === 'string');

/** `name` is a definition's, such as `widgets.example.com`. Without its `spec.names`, only the plural is known. */
export function customKind(name: string, names?: Json): Kind {
  const [resource = '', ...rest] = name.split('.');
  const [group, [kind = resource]] = [rest.join('.'), texts(valueAt(names, 'kind'))];
  const others = ['singular', 'shortNames'].flatMap((field) => texts(valueAt(names, field)));
  const words = [resource, kind.toLowerCase(), ...others];
  return {
    group,
    kind,
    resource,
    stored: name,
    groups: [group],
    words,
    categories: texts(valueAt(names, 'categories')),
  };
}

/** The API server's own records, which it serves to nobody. */
const NOT_OBJECTS = ['other key', 'ranges', 'masterleases', 'peerserverleases'];

/** Takes a key as Latin-1. Undefined if it is not an object's. */
export function storedName(key: string) {
  const name = objectOf(keyText(key));
  return NOT_OBJECTS.includes(name.kind) ? undefined : name;
}

export function refOf(key: string, { namespace, name }: Pick<ObjectRef, 'namespace' | 'name'>, kind: Kind): ObjectRef {
  return { key: keyText(key), group: kind.group, kind: kind.kind, resource: kind.resource, namespace, name };
}

export const fullName = ({ resource, group }: Pick<Kind, 'resource' | 'group'>) =>
  group ? `${resource}.${group}` : resource;

/** The kinds that a word means to kubectl, such as `deploy`, `Deployment.v1.apps`, `widgets.example.com` or `all`. */
export function resolveKind(typed: string, kinds: Kind[]): Kind[] {
  const { word, groups } = splitKind(typed);
  const named = kinds.filter(({ words }) => words.includes(word));
  const where = (test: (own: string, group: string) => boolean) =>
    named.filter((kind) => groups.some((group) => kind.groups.some((own) => test(own, group))));
  // kubectl takes the beginning of a group, as in `storageclass.storage`.
  const inGroup = [where((own, group) => own === group), where((own, group) => !!group && own.startsWith(group))];
  // Most clusters do not serve the other built-in kinds, whose names custom resources have too, such as Workload.
  const common = named.filter(({ stored }) => KINDS.some(({ kind }) => kind === stored));
  const inAny = [common, named.filter(({ stored }) => stored.includes('.')), named];
  const found = (groups.length ? inGroup : inAny).find((some) => some.length);
  if (found && found.length > 1) {
    const remedy = `Write one of ${inWords(found.map(fullName)).replace(/ and (?=\S+$)/, ' or ')}.`;
    throw UsageFault.of('invalid-input', `"${typed}" could mean several kinds`, remedy);
  }
  const meant = found ?? kinds.filter(({ categories }) => categories.includes(typed.toLowerCase()));
  if (meant.length) return meant;
  const nearest = suggest(
    typed,
    kinds.flatMap((kind) => (groups.length ? fullName(kind) : kind.words)),
  );
  const remedy = nearest.startsWith('Did') ? nearest : '"snapshots inspect" lists the kinds that it holds.';
  throw UsageFault.of(
    'invalid-input',
    `"${typed}" is not a built-in kind, and the snapshot does not define it`,
    remedy,
  );
}
