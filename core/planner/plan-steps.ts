// The part of planning that runs again after an approval: the survey, and then each step's own planning.
import type { BoundStep, Draft, OwnSurvey, StepPlan } from '../actions/action.js';
import { actionNamed } from '../actions/index.js';
import { does } from '../effects.js';
import { headline, isError } from '../finding.js';
import { datastoreNameOn } from '../host/datastore.js';
import type { PlannedNode } from '../plan/plan.js';
import { orFindings, type Planning } from '../plan/rounds.js';
import { surveyAssuming, surveyCluster } from '../preflight/survey-cluster.js';
import { surveyedSeed, type Scope, type Survey, type SurveyRequest } from '../preflight/survey.js';
import { willRun } from '../runbook/bind.js';

/** `by` is the step that has surveyed in its own way, if one has. */
type Surveyed = OwnSurvey & { by?: string };

const UNSURVEYED: Survey = {
  reached: [],
  servers: [],
  seed: '',
  fenced: [],
  findings: [],
  costs: [],
  fingerprints: {},
};

/**
 * `nodesToSurvey` has the nodes to survey and those that are off. It is undefined if every step observes for itself.
 * `bind` gives the steps: without their nodes at first, and with them once the survey has found them.
 */
export function* planSteps<Step extends BoundStep>(
  given: Pick<Draft, 'cluster' | 'inputs' | 'now' | 'approved'>,
  nodesToSurvey: Pick<SurveyRequest, 'nodes' | 'fenced' | 'approvedSeed'> | undefined,
  bind: (nodes?: PlannedNode[]) => Step[],
) {
  const before: Draft = { ...given, survey: UNSURVEYED, steps: willRun(bind()), choices: {} };
  const request = nodesToSurvey && {
    ...nodesToSurvey,
    seed: given.inputs.seed as string | undefined,
    token: given.cluster.token,
  };
  const maySurvey = given.approved ? bind() : before.steps;
  const surveyed: Surveyed = request ? yield* survey(before, request, maySurvey) : { survey: UNSURVEYED };
  const nodes = plannedNodes(surveyed.survey);
  const steps = bind(nodes).map((step) => ({ ...step, skip: step.skip ?? surveyed.skips?.get(step.id) }));
  const datastore = given.approved ? given.approved.operation.datastore : datastoreNameOn(surveyed.survey.servers);
  const draft: Draft = { ...before, survey: surveyed.survey, choices: { datastore, ...surveyed.choices } };

  const plans: StepPlan<unknown>[] = [surveyed];
  const findings = [...(surveyed.findings ?? [])];
  for (const [at, step] of steps.entries()) {
    if (step.skip) continue;
    const planning = planStep(step, { ...draft, steps: willRun(steps) });
    // After an approval a failure stays one, so that a connection which broke is tried again.
    const plan: StepPlan<unknown> = yield* given.approved ? planning : orFindings(planning);
    const planned = plan.planned ?? (step.id === surveyed.by ? surveyed.planned : undefined);
    steps[at] = { ...step, planned, forLater: plan.forLater, skip: plan.skip };
    draft.choices = { ...draft.choices, ...plan.choices };
    plans.push(plan);
    // Two steps of one action may find the same, and a step may fail for what the survey has found.
    const known = [...surveyed.survey.findings.filter(isError), ...findings].map(headline);
    findings.push(...(plan.findings ?? []).filter((found) => !known.includes(headline(found))));
  }
  return {
    survey: surveyed.survey,
    choices: draft.choices,
    nodes,
    steps,
    plans,
    findings,
    remarks: surveyed.remarks ?? [],
  };
}

function* planStep(step: BoundStep, draft: Draft): Planning<StepPlan<unknown>> {
  const action = actionNamed(step.uses);
  const plan = (!draft.approved || action.plansAgain ? action.plan?.(step, draft) : undefined) ?? {};
  // It is a generator if the action has to observe something first.
  return 'next' in plan ? yield* plan : plan;
}

/** One of the steps that `maySurvey` may survey in its own way. Otherwise the survey covers what all the steps need. */
function* survey(draft: Draft, request: SurveyRequest, maySurvey: BoundStep[]): Planning<Surveyed> {
  for (const step of maySurvey) {
    const surveying = actionNamed(step.uses).survey?.(step, draft, request);
    const own = surveying && (yield* surveying);
    if (own) return { ...own, by: step.id };
  }
  const scope = scopeOf(draft);
  let found = yield* surveyCluster({ ...request, ...scope });
  for (const step of draft.steps) {
    const assuming = actionNamed(step.uses).assumes?.(step, found);
    const dropIns = assuming ? yield* assuming : {};
    if (Object.keys(dropIns).length) found = yield* surveyAssuming({ ...request, ...scope }, dropIns);
  }
  const databaseBytes = scope.trustsSeed || scope.live ? surveyedSeed(found)?.databaseBytes : undefined;
  return { survey: found, choices: { databaseBytes } };
}

function scopeOf({ steps, approved }: Draft): Scope {
  const scopes = steps.map((step) => actionNamed(step.uses).scope?.(step, steps) ?? {});
  const data = { movesData: scopes.some((one) => one.movesData), trustsSeed: scopes.some((one) => one.trustsSeed) };
  // A reset takes the whole cluster, whatever the other steps do.
  if (steps.some(does('resets'))) return data;
  const changes = scopes.flatMap(({ live }) => live ?? []);
  const live = {
    joining: changes.flatMap(({ joining }) => joining),
    leaving: approved ? approved.operation.live?.leaving : changes.find(({ leaving }) => leaving)?.leaving,
  };
  const isLive = approved ? !!approved.operation.live : changes.length > 0;
  return { ...data, starting: scopes.flatMap(({ starting = [] }) => starting), live: isLive ? live : undefined };
}

export const plannedNodes = ({ reached, seed }: Survey): PlannedNode[] =>
  reached.map(({ node, seen: { role, runsEtcd, unit, dataDir, nodeName, peerEndpoint, member, database } }) => {
    const runbookRole = role === 'agent' ? 'agent' : node.name === seed ? 'seed' : runsEtcd ? 'peer' : 'control-plane';
    const hadSqlite = database === 'sqlite' || undefined;
    return { ...node, unit, dataDir, nodeName, peerEndpoint, member, hadSqlite, runbookRole };
  });
