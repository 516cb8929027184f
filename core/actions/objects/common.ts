import { isServer } from '../../cluster/cluster-file.js';
import { does } from '../../effects.js';
import { error, Fault, type Finding } from '../../finding.js';
import { fits, toGroups, type ListedObject } from '../../object-list.js';
import { describeRef } from '../../objects/restore/resource.js';
import type { Planning } from '../../plan/rounds.js';
import { surveyCluster } from '../../preflight/survey-cluster.js';
import type { SurveyRequest } from '../../preflight/survey.js';
import { firstOf, plural } from '../../text.js';
import type { BoundStep, Draft, OwnSurvey } from '../action.js';

/** Objects need no agent, and a large cluster's would take long to ask. Other steps may need them. */
export function* serversOnly<With>(
  _: BoundStep<With>,
  { steps }: Draft,
  request: SurveyRequest,
): Planning<OwnSurvey | undefined> {
  if (!steps.every(does('asks-approval', 'changes-objects', 'ends-run'))) return undefined;
  return { survey: yield* surveyCluster({ ...request, nodes: request.nodes.filter(isServer) }) };
}

export function forPlan(objects: ListedObject[]) {
  const groups = toGroups(objects);
  if (fits(groups)) return groups;
  const remedy = 'Take them in several runs, with narrower filters, or roll back with restore-snapshot.';
  throw Fault.of('too-many-objects', `${objects.length} objects are too many for one run`, remedy);
}

export const withReasons = (objects: ListedObject[]) =>
  firstOf(objects.map((one) => `${describeRef(one)}: ${one.reason}`));

export function failuresAmong(objects: ListedObject[], remedy: string): Finding[] {
  const failed = objects.filter(({ outcome }) => outcome === 'failed');
  const message = `${plural(failed.length, 'object')} of ${objects.length} failed`;
  return failed.length ? [error('objects-failed', message, remedy, { evidence: withReasons(failed) })] : [];
}
