// What a run does with each Kubernetes object. It has names and reasons, and never an object's content.
import { groupBy, inWords, plain } from './text.js';

/** In the order in which a plan shows them. Only an undo deletes. */
export const OUTCOMES = ['failed', 'replaced', 'deleted', 'created', 'kept', 'skipped'] as const;
export type Outcome = (typeof OUTCOMES)[number];

export interface ListedObject {
  apiVersion: string;
  kind: string;
  namespace: string | null;
  name: string;
  outcome: Outcome;
  reason: string;
}

/** Objects that differ only in name. In this form thousands fit into a workflow's history. */
export type ObjectGroup = Omit<ListedObject, 'name'> & { names: string[] };

/** Temporal takes 2 MB in one message, and a run's state has more than its objects. */
const MAX_LIST_BYTES = 1_000_000;
const MAX_REASONS = 500;

const grouped = (objects: ListedObject[]): ObjectGroup[] =>
  [...groupBy(objects, (one) => [one.apiVersion, one.kind, one.namespace, one.outcome, one.reason].join('\0'))].map(
    ([, same]) => {
      const { apiVersion, kind, namespace, outcome, reason } = same[0];
      return { apiVersion, kind, namespace, outcome, reason, names: same.map(({ name }) => name) };
    },
  );

export const fits = (groups: ObjectGroup[]) => JSON.stringify(groups).length <= MAX_LIST_BYTES;

/** If the list would not fit, only the commonest reasons are given in full. Every object keeps its outcome. */
export function toGroups(objects: ListedObject[]): ObjectGroup[] {
  const groups = grouped(objects);
  if (fits(groups)) return groups;
  const byReason = [...groupBy(objects, ({ reason }) => reason)].sort(([, a], [, b]) => b.length - a.length);
  const common = new Set(byReason.slice(0, MAX_REASONS).map(([reason]) => reason));
  const reason = 'there are too many different reasons to record. A run with a narrower filter gives this one';
  return grouped(objects.map((one) => (common.has(one.reason) ? one : { ...one, reason })));
}

export const listOf = (groups: ObjectGroup[]): ListedObject[] =>
  groups.flatMap(({ apiVersion, kind, namespace, names, outcome, reason }) =>
    names.map((name) => ({ apiVersion, kind, namespace, name, outcome, reason })),
  );

function countsOf(groups: ObjectGroup[]): Partial<Record<Outcome, number>> {
  const counts: Partial<Record<Outcome, number>> = {};
  for (const { outcome, names } of groups) counts[outcome] = (counts[outcome] ?? 0) + names.length;
  return counts;
}

export const describeCounts = (groups: ObjectGroup[]) =>
  Object.entries(countsOf(groups))
    .map(([outcome, count]) => `${count} ${outcome}`)
    .join(', ') || 'none';

/** The fields for a command's JSON. Above the limit it has only the counts. */
export function objectFields(groups: ObjectGroup[] | undefined, limit = Infinity) {
  const objects = groups && listOf(groups);
  return {
    objectCounts: groups && countsOf(groups),
    objects: objects && objects.length <= limit ? objects : undefined,
  };
}

export const byOutcome = <One extends { outcome: Outcome }>(some: One[]) =>
  some.toSorted((a, b) => OUTCOMES.indexOf(a.outcome) - OUTCOMES.indexOf(b.outcome));

const VERBS: Record<Outcome, string> = {
  failed: 'Expected to fail',
  replaced: 'Replace',
  deleted: 'Delete',
  created: 'Create',
  kept: 'Keep as they are',
  skipped: 'Skip',
};
const [MAX_NAMES, MAX_GROUPS] = [20, 100];

/** For a plan. */
export function describeObjects(groups: ObjectGroup[] = []): string[] {
  const sections = [...groupBy(byOutcome(groups), ({ outcome }) => outcome).values()];
  const isCut =
    sections.some(({ length }) => length > MAX_GROUPS) || groups.some((one) => one.names.length > MAX_NAMES);
  const line = ({ kind, namespace, names, reason }: ObjectGroup) =>
    plain(`  ${kind} ${inWords(names, MAX_NAMES)}${namespace ? ` in ${namespace}` : ''}: ${reason}`);
  return [
    ...sections.flatMap((own) => [
      '',
      `${VERBS[own[0].outcome]} (${listOf(own).length}):`,
      ...own.slice(0, MAX_GROUPS).map(line),
      ...(own.length > MAX_GROUPS ? [`  and ${listOf(own.slice(MAX_GROUPS)).length} more`] : []),
    ]),
    ...(isCut ? ['', '"requorum plan --json" names every object.'] : []),
  ];
}
