import { capitalised, columns, groupBy, inWords, plural } from '../text.js';
import { byKind, counted, isChurn, isDear, keyText, objectOf, type LiveKey, type ObjectName } from './objects.js';

/** etcd keys, in order. */
export type Difference = Record<'added' | 'removed' | 'changed', string[]>;

/** Keys are compared by the hashes of their values where both sides have them, and otherwise by revision. */
export function compare(from: Map<string, LiveKey>, to: Map<string, LiveKey>): Difference {
  const difference: Difference = { added: [], removed: [], changed: [] };
  for (const [key, before] of from) {
    const after = to.get(key);
    if (!after) difference.removed.push(keyText(key));
    else if (before.hash && after.hash ? before.hash !== after.hash : before.revision !== after.revision)
      difference.changed.push(keyText(key));
  }
  for (const key of to.keys()) if (!from.has(key)) difference.added.push(keyText(key));
  return difference;
}

const notable = (keys: string[]) => keys.map(objectOf).filter((object) => !isChurn(object));

const MAX_NAMES = 6;

export function describeDifference(difference: Difference): string[] {
  const sections = Object.entries(difference).flatMap(([change, keys]) => {
    const objects = notable(keys).sort(byKind);
    const rows = [...groupBy(objects, ({ kind, namespace }) => `${kind}/${namespace}`).values()].map((group) => {
      const names = group.map(({ name }) => name);
      return [`  ${counted(group.length, group[0].kind)}`, group[0].namespace, inWords(names, MAX_NAMES)];
    });
    return rows.length ? [`${capitalised(change)}: ${objects.length}`, ...columns(rows)] : [];
  });
  const all = Object.values(difference).flat();
  const folded = all.length - notable(all).length;
  return [
    ...(sections.length ? sections : [`No ${folded ? 'other ' : ''}object differs.`]),
    ...(folded ? [`Not shown: ${plural(folded, 'change')} to leases and events. --json has every key.`] : []),
  ];
}

const MAX_KINDS = 10;

function byKinds(objects: ObjectName[]): string {
  const groups = [...groupBy(objects.sort(byKind), ({ kind }) => kind)];
  const rest = groups.slice(MAX_KINDS).reduce((sum, [, group]) => sum + group.length, 0);
  const named = groups.slice(0, MAX_KINDS).map(([kind, group]) => counted(group.length, kind));
  return inWords([...named, ...(rest ? [plural(rest, 'other object')] : [])]);
}

const MAX_NAMESPACES = 5;

/** Names the dearest objects of each namespace, and begins with the namespaces that have the most. */
function byName(objects: ObjectName[], lead: string): string[] {
  const groups = [...groupBy(objects.sort(byKind), ({ namespace }) => namespace)].sort(
    ([, a], [, b]) => b.length - a.length,
  );
  const named = groups.slice(0, MAX_NAMESPACES).map(([namespace, group]) => {
    const names = group.map(({ kind, name }) => `${kind} ${name}`);
    return `${lead} ${namespace ? `in ${namespace}` : 'outside namespaces'}: ${inWords(names, MAX_NAMES)}.`;
  });
  const rest = groups.slice(MAX_NAMESPACES).map(([namespace]) => namespace || 'no namespace');
  return rest.length ? [...named, `${lead} in ${inWords(rest, 20)}: more, which "snapshots diff" lists.`] : named;
}

function lostByName(added: string[]): string[] {
  const objects = added.map(objectOf).filter(isDear);
  const whole = new Set(objects.filter(({ kind }) => kind === 'Namespace').map(({ name }) => name));
  const inside = (name: string) => objects.filter(({ namespace }) => namespace === name);
  const namespaces = [...whole].slice(0, MAX_NAMESPACES).map((name) => {
    const names = inside(name)
      .sort(byKind)
      .map((one) => `${one.kind} ${one.name}`);
    return `Lost: the whole namespace ${name}${names.length ? `, with ${inWords(names, MAX_NAMES)}` : ''}.`;
  });
  const more = [...whole].slice(MAX_NAMESPACES);
  return [
    ...namespaces,
    ...(more.length ? [`Lost too: the whole of ${inWords(more, 50)}.`] : []),
    ...byName(
      objects.filter(({ kind, namespace }) => kind !== 'Namespace' && !whole.has(namespace)),
      'Lost',
    ),
  ];
}

const ofKubernetes = (keys: string[]) => byKinds(notable(keys.filter((key) => key.startsWith('/registry/'))));

/** The same for an undo, given the difference between the old database and the cluster now. */
export function describeUndoLoss({ added, removed, changed }: Difference): string[] {
  const [lost, reverted, revived] = [added, changed, removed].map(ofKubernetes);
  const lines = [
    lost && `You will lose ${lost}, which the old database lacks.`,
    ...lostByName(added),
    reverted && `The old database has other versions of ${reverted}.`,
    ...byName(changed.map(objectOf).filter(isDear), 'Set back'),
    revived && `What only the old database has comes back: ${revived}.`,
    ...byName(removed.map(objectOf).filter(isDear), 'Back'),
  ].filter((line): line is string => !!line);
  return lines.length ? lines : ['The old database has the same Kubernetes objects, apart from leases and events.'];
}

/** Says what a restore would lose, given the difference between the snapshot and the cluster now. */
export function describeLoss({ added, removed, changed }: Difference): string[] {
  const [lost, reverted, revived] = [added, changed, removed].map(ofKubernetes);
  const lines = [
    lost && `You will lose ${lost}, made since the snapshot.`,
    ...lostByName(added),
    reverted && `You will lose the changes to ${reverted}.`,
    ...byName(changed.map(objectOf).filter(isDear), 'Set back'),
    revived && `What has been deleted since comes back: ${revived}.`,
  ].filter((line): line is string => !!line);
  return lines.length ? lines : ['No Kubernetes object has changed since, apart from leases and events.'];
}
