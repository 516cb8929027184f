import type { BoundStep } from '../actions/action.js';
import type { ClusterNode } from '../cluster/cluster-file.js';
import type { FencedNode } from '../etcd/membership.js';
import { error, Fault } from '../finding.js';
import { hasDisrupted } from '../host/journal.js';
import { seedOf, serversOf, type Plan } from '../plan/plan.js';
import type { Planning } from '../plan/rounds.js';
import { refuseUnlessWaived } from '../preflight/waivers.js';
import { declaredFor } from '../runbook/bind.js';
import { groupBy } from '../text.js';
import { plannedNodes, planSteps } from './plan-steps.js';

/** Plans an approved Plan's steps again, and refuses what no longer fits. Gives the cluster's present fingerprints. */
export function* recheck(approved: Plan, now: number): Planning<Plan['fingerprints']> {
  const { operation, inputs, fingerprints } = approved;
  if (!operation.nodes.length) return fingerprints;
  const seed = seedOf(operation).name;
  const asked = { nodes: serversOf(operation), fenced: operation.fenced.map(asClusterNode), approvedSeed: seed };
  const { cluster } = operation;
  const { survey, findings } = yield* planSteps({ cluster, inputs, now, approved }, asked, () => stepsOf(approved));
  // Only a Reset or a take-over leads here with services stopped. There is no way back then, and the claims on the
  // hosts decide who goes on.
  if (hasDisrupted(survey.servers, operation.id)) return fingerprints;
  const silent = survey.findings.filter(({ code }) => code === 'unreachable');
  if (silent.length) throw new Fault(silent, true);

  const outdated = operation.live
    ? `the seed ${seed} no longer serves`
    : `${survey.seed} now has newer data than the seed ${seed}`;
  const moved = plannedNodes({ ...survey, seed }).filter(
    ({ name, runbookRole, dataDir }) =>
      !operation.nodes.some(
        (node) => node.name === name && node.runbookRole === runbookRole && node.dataDir === dataDir,
      ),
  );
  const hasMoved = 'its role or data directory has changed since the plan was made';
  refuseUnlessWaived(inputs, [
    ...survey.findings,
    ...(survey.seed && survey.seed !== seed ? [error('plan-outdated', outdated, 'Start a new run.')] : []),
    ...findings,
    ...moved.map(({ name: node }) => error('layout-changed', hasMoved, 'Start a new run.', { node })),
  ]);
  return survey.fingerprints;
}

/** From the Plan alone, since editing a runbook never changes a run. */
const stepsOf = ({ batches }: Plan): BoundStep[] =>
  [...groupBy(batches, ({ step }) => step).values()].map((own) => {
    const [{ step: id, action, with: values, skip }] = own;
    return { id, ...declaredFor(action, values), named: own.flatMap(({ nodes }) => nodes), expect: [], skip };
  });

const asClusterNode = ({ name, peerEndpoints: [only, another] }: FencedNode): ClusterNode => ({
  name,
  // One that could be any of several members must stand for any of them again.
  host: only && !another ? only.host : name,
  role: 'server',
  ssh: {},
  paths: {},
});
