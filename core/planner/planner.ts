import { actionNamed } from '../actions/index.js';
import type { Cluster } from '../cluster/cluster-file.js';
import { does } from '../effects.js';
import { Fault, isError, type Finding } from '../finding.js';
import { isField } from '../plan/late-values.js';
import { PLAN_VERSION, undoneBy, withoutNodes, type Operation, type Plan } from '../plan/plan.js';
import type { Planning } from '../plan/rounds.js';
import { readClaims, unreadableSecrets } from '../preflight/observables.js';
import { claimedByOthers } from '../preflight/servers.js';
import { reachedServers, type Survey } from '../preflight/survey.js';
import { refuseUnlessWaived } from '../preflight/waivers.js';
import { bindSteps, checkValues, willRun, type RunbookStep } from '../runbook/bind.js';
import { resolveInputs } from '../runbook/inputs.js';
import { unsafeOrder } from '../runbook/order.js';
import { allSteps, type Runbook } from '../runbook/parse.js';
import { ANY_RUN, type RunValues } from '../runbook/references.js';
import { unattended } from '../runbook/unattended.js';
import { isSecretRef } from '../secrets.js';
import { namesOf, unique } from '../text.js';
import { aroundRancher } from './around-rancher.js';
import { finallyBatches, toBatches } from './batches.js';
import { inheritedSteps } from './owed.js';
import { planSteps } from './plan-steps.js';

export interface PlanRequest {
  cluster: Cluster;
  runbook: Runbook;
  /** As they were typed. */
  inputs: Record<string, unknown>;
  operation: string;
  owner: string;
  /** Whether a Temporal Schedule has started it. */
  scheduled?: boolean | undefined;
  /** Undefined where it is only planned. */
  run?: Omit<RunValues, 'cluster'> | undefined;
}

/** Freezes the Plan, or throws every reason to refuse at once. */
export function* planRun(request: PlanRequest, now: number): Planning<Plan> {
  const { cluster, runbook, operation: id, owner } = request;
  const run = { cluster: cluster.name, ...(request.run ?? { id: ANY_RUN.id, startedAt: new Date(now).toISOString() }) };
  const { inputs, enabled } = checkRequest(request, run);
  const fenced = cluster.nodes.filter(({ name }) => Array.isArray(inputs.fenced) && inputs.fenced.includes(name));
  const observesItself = enabled.some(does('stands-alone'));
  const standsAlone =
    observesItself &&
    enabled.every(({ id }) => allSteps(runbook).some((step) => step.id === id && !step.nodes && !step.expect.length));
  const asked = standsAlone ? undefined : { nodes: cluster.nodes.filter((node) => !fenced.includes(node)), fenced };
  const planned = yield* planSteps({ cluster, inputs, now }, asked, (found) => bindSteps(runbook, inputs, found, run));
  const { survey, choices, nodes, plans } = planned;
  const { steps, ...rancher } = yield* aroundRancher(planned.steps, nodes, { cluster, survey, choices });

  const { datastore, snapshot, token, revision, undo, databaseBytes, newServers, objects, reads } = choices;
  const changes = enabled.some(does('changes'));
  const { open = [], stale = [] } = changes ? yield* readClaims(reachedServers(survey)) : {};
  // An undo that has not found its operation cannot tell whose claim it would take.
  const mindsClaims = changes && (undo || !enabled.some(does('undoes')));
  const secrets = enabled.flatMap((step) => actionNamed(step.uses).secrets?.(step.with) ?? []).filter(isSecretRef);
  const findings = refuseUnlessWaived(inputs, [
    ...(mindsClaims ? claimedByOthers(open, id, ...undoneBy(undo)) : []),
    ...survey.findings,
    ...rancher.findings,
    ...editsTakenUp(survey, steps),
    ...planned.findings,
    ...(secrets.length ? yield* unreadableSecrets(secrets) : []),
    ...(survey.seed ? unsafeOrder(planned.steps, nodes) : []),
  ]);

  const leftOut = plans.flatMap(({ leaveOut }) => leaveOut?.nodes ?? []);
  const { name, token: tokenRef, s3, recording, disposable, notify } = cluster;
  const operation: Operation = {
    id,
    owner,
    cluster: { name, token: tokenRef, s3, recording, disposable, notify, nodes: observesItself ? cluster.nodes : [] },
    nodes,
    fenced: survey.fenced,
    datastore,
    snapshot,
    revision,
    token,
    undo,
    staleOwners: unique(stale.map((claim) => claim.owner)),
    live: survey.change && { absent: survey.change.absent, leaving: survey.change.leaving },
    databaseBytes,
    objects,
    newServers,
    changes,
  };
  const last = bindSteps({ steps: runbook.finally ?? [] }, inputs, nodes, run);
  const inherited = yield* inheritedSteps(operation, reachedServers(survey), steps.length + last.length);
  const usesRun = allSteps(runbook).some(({ references = [] }) => !references.every(isField));
  return {
    version: PLAN_VERSION,
    runbook: runbook.name,
    summary: runbook.summary,
    inputs,
    createdAt: new Date(now).toISOString(),
    operation,
    batches: plans.reduce(
      (batches, { leaveOut }) => (leaveOut ? withoutNodes(batches, leaveOut.nodes, leaveOut.why) : batches),
      [...toBatches(steps, operation), ...finallyBatches(last, steps.length, operation), ...inherited.batches],
    ),
    run: usesRun ? run : undefined,
    reads,
    costs: [
      ...plans.flatMap(({ losses = [] }) => losses),
      ...survey.costs,
      ...plans.flatMap(({ costs = [] }) => costs),
      ...unique(willRun(steps).flatMap((step) => costOf(step, survey, leftOut))),
      ...rancher.costs,
    ],
    findings: [...findings, ...planned.remarks, ...inherited.findings],
    fingerprints: survey.fingerprints,
  };
}

/** A step costs nothing on the nodes that it leaves alone. */
function costOf({ uses, nodes }: RunbookStep, survey: Survey, leftOut: string[]): string | [] {
  const names = namesOf(nodes ?? []).filter((name) => !leftOut.includes(name));
  if (nodes && !names.length) return [];
  return actionNamed(uses).costs?.(names.join(', '), survey) ?? [];
}

/** Refuses what is wrong whatever state the cluster is in. */
function checkRequest({ cluster, runbook, scheduled, ...request }: PlanRequest, run: RunValues) {
  const inputs = resolveInputs(runbook.inputs, request.inputs, namesOf(cluster.nodes));
  checkValues(runbook, inputs, run);
  const enabled = [runbook.steps, runbook.finally ?? []].flatMap((steps) => willRun(bindSteps({ steps }, inputs)));
  const uses = enabled.map((step) => step.uses);
  const barred = scheduled ? unattended(runbook.name, uses, cluster).filter(isError) : [];
  if (barred.length) throw new Fault(barred);
  return { inputs, enabled };
}

/** A unit that starts takes up any edit that is not in effect yet. */
function editsTakenUp({ edits = [] }: Survey, steps: RunbookStep[]): Finding[] {
  const starting = willRun(steps).filter(
    ({ gives }) => gives.includes('service: started') || gives.includes('service: active'),
  );
  return edits.filter(({ node }) => starting.some(({ nodes = [] }) => nodes.some(({ name }) => name === node)));
}
