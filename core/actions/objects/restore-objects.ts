import { z } from 'zod';
import { error, Fault, info, type Finding } from '../../finding.js';
import type { ReachedNode } from '../../host/observation.js';
import type { ListedObject } from '../../object-list.js';
import { costsOf, emptyVolumes } from '../../objects/restore/costs.js';
import { decide, KUBE_SYSTEM, toListed, writes, type Decision, type Live } from '../../objects/restore/decide.js';
import { foretells, trialsOf, type Refusal, type Trial } from '../../objects/restore/dry-run.js';
import type { Candidate } from '../../objects/restore/needs.js';
import { describe, idOf, idOfRef, listed, type Resource } from '../../objects/restore/resource.js';
import { checkSelection, isUnfiltered } from '../../objects/selection.js';
import { deletedEarlier, describeHistory, readingProblems, whyUnopened, type Unopened } from '../../objects/stored.js';
import { observable, orFindings, type Planning } from '../../plan/rounds.js';
import { reachedServers } from '../../preflight/survey.js';
import type { SnapshotCopy } from '../../snapshots/copies.js';
import { firstOf, inWords, plural, splitList, unique } from '../../text.js';
import { action, needs, type Draft, type StepPlan } from '../action.js';
import { forPlan, serversOnly } from './common.js';
import { chooseFrom, copiesOf, type Chosen, type Filter } from './snapshot.js';

export const readLive = observable<{ servers: ReachedNode[]; candidates: Candidate[] }, Live>('live objects');

/** The refusals, by the ids of their trials. */
export const tryObjects = observable<{ servers: ReachedNode[]; trials: Trial[] }, Map<string, Refusal>>('dry runs');

const inputs = z.strictObject({
  snapshot: z
    .string()
    .min(1)
    .describe('A name, path, s3:// URL, latest, before:<time>, at:<time>, revision:<n> or now'),
  namespaces: z.string().optional().describe('With commas between.'),
  kinds: z.string().optional().describe('As kubectl takes them, with commas between.'),
  names: z.string().optional().describe('NAME or KIND/NAME, with commas between.'),
  selector: z.string().optional().describe('A label selector.'),
  deleted: z.boolean().optional().describe("Only what the snapshot's own history shows to have been deleted."),
  existing: z.enum(['keep', 'replace'], 'must be keep or replace').optional().describe('Default: keep.'),
});
type Values = z.infer<typeof inputs>;

export const filterOf = ({ namespaces = '', kinds = '', names = '', selector, deleted = false }: Values): Filter => ({
  selection: { namespaces: splitList(namespaces), kinds: splitList(kinds), names: splitList(names), selector },
  deleted,
});

const planned = z.object({
  /** Whether the API server may drop the fields that it does not know, and not refuse their objects. */
  dropsFields: z.boolean(),
});

export const restoreObjects = action({
  name: 'restore-objects',
  summary: 'Write the objects that the plan lists, each after the objects that it depends on',
  inputs,
  planned,
  effects: ['changes', 'changes-objects'],
  timeout: '1h',
  // A step that is cut off loses little, and goes on where it was.
  attempts: () => 10,
  runsOnlyOwnScripts: true,
  needs: () => needs('seed', 'approval: given'),
  order: ({ before, after }) => {
    const isVerified = after.some(({ uses }) => uses === 'verify-objects');
    if (!isVerified) return [{ message: 'is not verified', remedy: 'Add a later step that uses verify-objects.' }];
    // A Plan has one snapshot, and one list of objects.
    const isAlone = ![...before, ...after].some(
      ({ effects, gives }) => effects.includes('changes-objects') || gives.includes('snapshot: staged'),
    );
    const message = 'is not the only step that takes a snapshot or a list of objects';
    return isAlone ? [] : [{ message, remedy: 'Run the others in a runbook of their own.' }];
  },
  survey: serversOnly,
  *plan({ with: values }, draft) {
    const filter = filterOf(values);
    checkSelection(filter.selection);
    if (isUnfiltered(filter.selection) && !filter.deleted) {
      const remedy = 'Add --set namespaces=A,B, or kinds, names, selector or deleted=true.';
      throw Fault.of('no-filter', 'you have not said which objects to bring back', remedy);
    }
    const { copies, findings } = yield* copiesOf(draft, values.snapshot);
    const plan = yield* orFindings(planObjects(draft, copies, values));
    return { ...plan, findings: [...findings, ...(plan.findings ?? [])] };
  },
});

export const verifyObjects = action({
  name: 'verify-objects',
  summary: 'Read the restored objects back, and wait for their volume claims to be bound',
  effects: ['ends-run'],
  timeout: '10m',
  runsOnlyOwnScripts: true,
  order: ({ before }) =>
    before.some(({ uses }) => uses === 'restore-objects')
      ? []
      : [{ message: 'has nothing to verify', remedy: 'Put it after a step that uses restore-objects.' }],
});

function* planObjects(
  draft: Draft,
  copies: SnapshotCopy[],
  values: Values,
): Planning<StepPlan<z.infer<typeof planned>>> {
  const filter = filterOf(values);
  const chosen = yield* chooseFrom(draft, copies, filter);
  const { candidates, snapshot, absent } = chosen;
  const findings = [...chosen.findings, ...(filter.deleted ? [reachOf(chosen)] : [])];
  // Nothing that comes back depends on these, and they are deleted all the time.
  const unopened = chosen.unopened.filter(({ resource }) => !['events', 'leases'].includes(resource));
  if (absent.length || (!candidates.length && !unopened.length))
    return { findings: [...findings, nothingChosen(snapshot.name, absent, values)] };

  const servers = reachedServers(draft.survey);
  const live = yield* readLive({ servers, candidates });
  const decisions = decide(candidates, live, values.existing ?? 'keep');
  const trials = trialsOf(decisions);
  const refusals = yield* tryObjects({ servers, trials });
  const refused = new Set(
    trials.filter((one) => [refusals.get(one.id)].some((own) => own && foretells(one, own))).map(({ id }) => id),
  );
  const objects = decisions.map((one): ListedObject => {
    const own = toListed(one);
    const reason = `${own.reason}; a dry run was refused: ${refusals.get(one.id)?.words}`;
    return refused.has(one.id) ? { ...own, outcome: 'failed', reason } : own;
  });
  const lost = lostFields(chosen, decisions, refusals);
  return {
    planned: { dropsFields: lost.length > 0 },
    choices: { snapshot, objects: forPlan([...objects, ...unopened.map(asSkipped)]) },
    losses: emptyVolumes(decisions, live),
    costs: costsOf(decisions),
    findings: [...findings, ...otherCluster(snapshot.name, chosen, live), ...notOpened(unopened), ...lost],
  };
}

function reachOf({ history, read }: Chosen): Finding {
  const evidence = deletedEarlier(read);
  const remedy = 'For what was deleted before that, take an earlier snapshot, without deleted=true.';
  return info('snapshot-history', describeHistory(history), remedy, { evidence: firstOf(unique(evidence)) });
}

function nothingChosen(snapshot: string, absent: string[], { deleted, snapshot: reference }: Values): Finding {
  const message = `${snapshot} has no ${deleted ? 'deleted ' : ''}${absent.join(', and no ') || 'object that the filter chooses'}`;
  const remedy =
    reference === 'now' && !deleted
      ? 'For what has just been deleted, add --set deleted=true.'
      : '"requorum snapshots find" says which snapshots have an object.';
  return error('no-objects', message, remedy);
}

function otherCluster(snapshot: string, { clusterId }: Chosen, { objects }: Live): Finding[] {
  const own = objects.get(idOfRef(KUBE_SYSTEM))?.metadata.uid;
  const evidence = [`the uid of kube-system is ${clusterId ?? 'missing'} in the snapshot, and ${own} in the cluster`];
  const remedy = 'Name one of this cluster\'s from "requorum snapshots list".';
  return clusterId === own
    ? []
    : [error('objects-of-another-cluster', `${snapshot} is not of this cluster`, remedy, { evidence })];
}

const asSkipped = (one: Unopened) =>
  listed(
    { ...one, apiVersion: one.group ? `${one.group}/` : 'v1', namespace: one.namespace || null },
    'skipped',
    `it is ${whyUnopened(one)}`,
  );

const notOpened = (unopened: Unopened[]) =>
  readingProblems({ objects: [], unopened }).map(({ message, remedy, evidence }) =>
    error('objects-unopened', `${message}. The rest would come back without them`, remedy, {
      evidence: firstOf(evidence),
    }),
  );

function lostFields({ read }: Chosen, decisions: Decision[], refusals: Map<string, Refusal>): Finding[] {
  const undecoded = new Map(read.map(({ object, unknownFields }) => [idOf(object as Resource), unknownFields]));
  const lacking = (by: string, remedy: string, fieldsOf: (id: string) => string[] | undefined) => {
    const evidence = decisions.filter(writes).flatMap(({ id, stored }) => {
      const fields = unique(fieldsOf(id) ?? []);
      return fields.length ? `${describe(stored)}: ${inWords(fields, 20)}` : [];
    });
    const message = `${plural(evidence.length, 'object')} would come back without fields that ${by} does not know`;
    return evidence.length ? [error('fields-lost', message, remedy, { evidence: firstOf(evidence) })] : [];
  };
  return [
    ...lacking('this release of requorum', 'Upgrade requorum.', (id) => undecoded.get(id)),
    ...lacking('the cluster', 'Put those fields back into the schema.', (id) => refusals.get(id)?.unknownFields),
  ];
}
