import { ACTIONS, stages } from '../../core/actions/index.js';
import type { Cluster } from '../../core/cluster/cluster-file.js';
import { hostHazards, milderRepair } from '../../core/preflight/hazards.js';
import { claimedByOthers, tooLittleDisk } from '../../core/preflight/servers.js';
import { describeTidy } from '../../core/actions/tidy-nodes.js';
import { applyWaivers } from '../../core/preflight/waivers.js';
import { Fault, findingsOf, isError, warning, type Finding } from '../../core/finding.js';
import { costsOf, toBatches } from '../../core/planner/batches.js';
import { bindSteps, checkValues, isEnabled, namedNodes, startedBy } from '../../core/runbook/bind.js';
import { dataLoss, keepEmptyServersDown, needless, planTidy, unusedByUndo } from '../../core/runbook/freeze.js';
import { resolveInputs, substitute, type Inputs } from '../../core/runbook/inputs.js';
import { intentOf } from '../../core/runbook/intent.js';
import type { Runbook, Step } from '../../core/runbook/parse.js';
import {
  PLAN_VERSION,
  undoneBy,
  withoutNodes,
  type Operation,
  type Plan,
  type PlannedNode,
} from '../../core/plan/plan.js';
import { unsafeOrder } from '../../core/runbook/order.js';
import { unattended } from '../../core/runbook/unattended.js';
import { isSecretRef } from '../../core/secrets.js';
import { splitList } from '../../core/text.js';
import type { Catalog } from '../catalog.js';
import { findStaleClaims } from '../observe/past-operations.js';
import { planRevision } from '../preflight/plan-revision.js';
import { prepareSteps } from '../preflight/prepare-steps.js';
import { seedAgentTokenProblems } from '../preflight/prove-agent-token.js';
import { proveSnapshot, type Proof } from '../preflight/prove-snapshot.js';
import type { Context } from '../session.js';
import { surveyForUndo } from '../preflight/survey-for-undo.js';
import { surveyCluster, type Survey } from '../preflight/survey.js';
import { workerInside } from '../preflight/worker-inside.js';

export interface PlanRequest {
  catalog: Catalog;
  cluster: Cluster;
  runbook: Runbook;
  inputs: Record<string, unknown>;
  operation: string;
  owner: string;
  /** Whether a Temporal Schedule has started it. */
  scheduled?: boolean | undefined;
}

const asFindings = (thrown: unknown) => ({ findings: findingsOf(thrown) });

const UNSURVEYED: Survey = { reached: [], servers: [], seed: '', fenced: [], findings: [], fingerprints: {} };

/** Observes the cluster and freezes the Plan, or throws every reason to refuse at once. Changes nothing. */
export async function preflight(
  context: Context,
  { catalog, cluster, runbook, operation: id, owner, ...request }: PlanRequest,
): Promise<Plan> {
  const inputs = resolveInputs(
    runbook.inputs,
    request.inputs,
    cluster.nodes.map(({ name }) => name),
  );
  checkValues(runbook, inputs);
  const enabled = runbook.steps.filter((step) => isEnabled(step, inputs));
  const barred = request.scheduled
    ? unattended(
        runbook.name,
        enabled.map(({ uses }) => uses),
        cluster,
      ).filter(isError)
    : [];
  if (barred.length) throw new Fault(barred);
  const changes = enabled.some(({ uses }) => ACTIONS[uses].effect !== 'none');
  const isFenced = ({ name }: { name: string }) => ((inputs.fenced ?? []) as string[]).includes(name);
  const scope = {
    nodes: cluster.nodes.filter((node) => !isFenced(node)),
    fenced: cluster.nodes.filter(isFenced),
    seed: inputs.seed as string | undefined,
  };
  const intended = (steps: Step[]) =>
    intentOf(
      steps.map((step) => ({
        action: step.uses,
        with: substitute(step.with, inputs),
        nodes: namedNodes(step, inputs),
      })),
    );

  // An undo comes first, since it decides which steps run, and on which seed.
  const putBack = intended(enabled).first('put-back');
  const canRebuild = !!intended(enabled).first('cluster-reset');
  const undoing = putBack && (await surveyForUndo(context, scope, putBack, canRebuild));
  const undo = undoing?.undo;
  const unused = unusedByUndo(enabled, undo);
  const { first, ...intent } = intended(enabled.filter(({ id }) => !unused.has(id)));

  // A diagnosis is for the very clusters that would be refused.
  const looksItself = enabled.some(({ uses }) => ACTIONS[uses].standsAlone);
  const survey =
    looksItself && enabled.every(({ nodes, expect }) => !nodes && !expect.length)
      ? UNSURVEYED
      : (undoing?.survey ?? (await surveyCluster(context, { ...intent, ...scope })));
  const { servers, seed, change } = survey;
  const nodes = castOf(survey);
  const own = await prepareSteps(
    context,
    { catalog, cluster, inputs, survey },
    bindSteps(runbook, inputs, nodes).map((step) => ({ ...step, skip: step.skip ?? unused.get(step.id) })),
  );
  const bound = own.steps;

  const [stage, reset] = [first('stage-snapshot'), first('cluster-reset')];
  const { snapshot, token, ...proof }: Proof =
    stage && servers.length
      ? await proveSnapshot(context, cluster, survey, stage.snapshot).catch(asFindings)
      : { findings: [] };
  const secrets = enabled.flatMap((step) => ACTIONS[step.uses].secrets?.(step.with) ?? []).filter(isSecretRef);
  const unreadable = await Promise.all(secrets.map((ref) => context.session.secret(ref).then(() => [], findingsOf)));

  const savesOwn = bound.some((step) => step.uses === 'save-snapshot' && !step.skip && stages(step.uses, step.with));
  const databaseBytes =
    undoing?.databaseBytes ??
    (intent.trustsSeed || change || savesOwn ? servers.find(({ name }) => name === seed)?.databaseBytes : undefined);
  const seen = survey.reached.map((one) => one.seen);
  const tidying =
    first('tidy-nodes') &&
    planTidy(cluster, { seen, seed, change, storedNodes: proof.storedNodes, joining: intent.live?.joining });
  const wiped = servers.filter(({ name }) => !change || intent.live?.joining.includes(name));
  const staleClaims = changes ? await findStaleClaims(context.session, survey.reached) : [];
  const rivals = servers.filter(({ claim }) => ![...undoneBy(undo), ...staleClaims].includes(claim?.operation ?? ''));
  // A seed that is reset from its own data keeps a copy more, and one more again in an undo.
  const copies = !reset ? 3 : undo ? 5 : 4;
  const findings = refuseUnlessWaived(context, inputs, [
    ...(changes && (undo || !putBack) ? claimedByOthers(rivals, id) : []),
    ...survey.findings,
    ...(survey.edits ?? []).filter(({ node }) => !undo?.harmless && startedBy(bound).some(({ name }) => name === node)),
    ...proof.findings,
    ...(undoing?.findings ?? []),
    ...(intent.trustsSeed ? await seedAgentTokenProblems(context, survey) : []),
    ...own.findings,
    ...(tidying?.findings ?? []),
    ...(undo && !undo.harmless && !first('check')
      ? [warning('not-checked', 'whether the cluster serves again is not checked', 'Check it by hand.')]
      : []),
    ...(databaseBytes && intent.movesData ? tooLittleDisk(wiped, seed, (databaseBytes * copies) / 3) : []),
    // Defragmenting needs one copy in all.
    ...(databaseBytes && first('defragment') ? tooLittleDisk(servers, '', databaseBytes / 2) : []),
    ...(intent.movesData ? hostHazards(wiped, servers, snapshot?.bytes ?? databaseBytes) : []),
    ...(reset || undo ? await workerInside(survey.reached.map(({ install }) => install.serverCa)) : []),
    // A server that could not be asked may well be serving.
    ...(reset && !undo && !survey.findings.some(isError) ? milderRepair(servers, !!stage || savesOwn) : []),

    ...unreadable.flat(),
    ...(seed ? unsafeOrder(bound, nodes) : []),
  ]);

  const { name, token: tokenRef, s3, disposable, notify } = cluster;
  const isStaged = bound.some((step) => !step.skip && stages(step.uses, step.with));
  const operation: Operation = {
    revision: isStaged ? await planRevision(context, survey, [snapshot?.revision, proof.lastWrite]) : undefined,
    ...{ id, owner, nodes, snapshot, token, undo, staleClaims, databaseBytes, changes },
    cluster: { name, token: tokenRef, s3, disposable, notify },
    fenced: survey.fenced,
    live: change && { absent: change.absent, leaving: change.leaving },

    tidy: tidying?.tidy,
    examined: looksItself ? cluster.nodes : undefined,
  };
  const steps = bound.map((step) => ({ ...step, skip: needless(step, operation) ?? step.skip }));
  // Such an agent runs on with the certificates that it has, but would not start again.
  const batches = withoutNodes(toBatches(steps, operation), proof.stranded ?? [], 'their token would be refused');
  const now = new Date();
  return {
    version: PLAN_VERSION,
    runbook: runbook.name,
    summary: runbook.summary,
    inputs,
    createdAt: now.toISOString(),
    operation,
    batches: keepEmptyServersDown(batches, operation),
    reads: own.reads,
    costs: [
      ...(savesOwn ? ['Every change to the cluster after the snapshot that this run saves is lost.'] : []),
      ...((reset && !savesOwn) || undo ? dataLoss(operation, now) : []),
      ...(reset ? (proof.losses ?? []) : []),
      ...(survey.costs ?? []),
      ...(change?.costs ?? []),
      ...own.costs,
      ...costsOf(steps),
      ...(tidying ? describeTidy(tidying.tidy) : []),
    ],
    findings,
    fingerprints: survey.fingerprints,
  };
}

/** Throws unless every error among the findings has been waived. */
export function refuseUnlessWaived({ session }: Context, inputs: Inputs, found: Finding[]): Finding[] {
  const findings = session.scrub(applyWaivers(found, splitList(String(inputs.accept ?? ''))));
  // A connection that broke, unlike one that could not be made, is worth another try.
  if (findings.some(isError))
    throw new Fault(
      findings,
      findings.some(({ code }) => code === 'ssh-lost'),
    );
  return findings;
}

export const castOf = ({ reached, seed }: Survey): PlannedNode[] =>
  reached.map(({ node, seen: { role, runsEtcd, unit, dataDir, nodeName, peerEndpoint, member } }) => ({
    ...{ ...node, unit, dataDir, nodeName, peerEndpoint, member },
    runbookRole: role === 'agent' ? 'agent' : node.name === seed ? 'seed' : runsEtcd ? 'peer' : 'control-plane',
  }));
