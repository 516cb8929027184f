import type { ClusterNode } from '../../core/cluster/cluster-file.js';
import { revisionOvertaken } from '../../core/etcd/revision.js';
import { clockSkew } from '../../core/preflight/hazards.js';
import { hasDisrupted } from '../../core/host/journal.js';
import { tooLittleDisk } from '../../core/preflight/servers.js';
import { error, Fault, isError, type Finding } from '../../core/finding.js';
import { intentOf } from '../../core/runbook/intent.js';
import { seedOf, serversOf, type Plan, type Undo } from '../../core/plan/plan.js';
import { unique } from '../../core/text.js';
import { planUndo } from './plan-undo.js';
import { castOf, refuseUnlessWaived } from '../runs/preflight.js';
import type { Context } from '../session.js';
import { surveyCluster, type Survey } from './survey.js';
import { PATIENCE_MS, patiently } from '../waiting.js';

/** Preflight again, after an approval. Returns what an approval would rest on now. The snapshot is pinned, and stays proven. */
export const recheck = (context: Context, plan: Plan) =>
  patiently(context, PATIENCE_MS, () => currentBasis(context, plan));

async function currentBasis(
  context: Context,
  { operation, inputs, batches, fingerprints }: Plan,
): Promise<Plan['fingerprints']> {
  if (!operation.nodes.length) return fingerprints;
  const seed = seedOf(operation).name;
  const { movesData, trustsSeed, starting, live } = intentOf(batches.filter(({ skip }) => !skip));
  const scope = {
    ...{ nodes: serversOf(operation), movesData, trustsSeed, starting },
    fenced: operation.fenced.map(({ name, peerEndpoints: [at, another] }): ClusterNode => ({
      name,
      // One that could be any of several members must stand for any of them again.
      host: at && !another ? at.host : name,
      role: 'server',
      ssh: {},
      paths: {},
    })),
    live: live && operation.live && { ...live, leaving: operation.live.leaving },
  };
  // To name a seed is to vouch for its data, which only the operator may do.
  const given = trustsSeed || live ? (inputs.seed as string | undefined) : seed;
  const unnamed = await surveyCluster(context, { ...scope, seed: given });
  const isOvertaken = trustsSeed && !!unnamed.seed && unnamed.seed !== seed;
  // Any member that serves can lead a live change, so that keeps the seed that it has.
  const survey = live && unnamed.seed !== seed ? await surveyCluster(context, { ...scope, seed }) : unnamed;
  // Only after a Reset, or when another has taken over. There is no way back, and the hosts decide who goes on.
  if (hasDisrupted(survey.servers, operation.id)) return fingerprints;
  const { undo } = operation;
  const moved = castOf({ ...survey, seed }).filter(
    (now) =>
      !operation.nodes.some(
        ({ name, runbookRole, dataDir }) =>
          name === now.name && runbookRole === now.runbookRole && dataDir === now.dataDir,
      ),
  );
  const silent = survey.findings.filter(({ code }) => code === 'unreachable');
  if (silent.length) throw new Fault(silent, true);
  refuseUnlessWaived(context, inputs, [
    ...unique([...unnamed.findings, ...survey.findings]),
    ...(isOvertaken
      ? [error('plan-outdated', `${survey.seed} now has newer data than the seed ${seed}`, 'Start a new run.')]
      : []),
    ...(undo && !survey.findings.some(isError) ? await undoProblems(context, survey, undo) : []),
    ...(movesData ? clockSkew(survey.servers) : []),
    // The staged file has taken its share of the seed's disk by now.
    ...(operation.snapshot ? tooLittleDisk(survey.servers, '', operation.snapshot.bytes) : []),
    ...(operation.revision ? revisionOvertaken(survey.servers, operation.revision) : []),
    ...moved.map(({ name }) =>
      error('layout-changed', 'its role or data directory has changed since the plan was made', 'Start a new run.', {
        node: name,
      }),
    ),
  ]);
  return survey.fingerprints;
}

async function undoProblems(context: Context, survey: Survey, planned: Undo): Promise<Finding[]> {
  const { undo, findings } = await planUndo(context, survey, planned);
  if (undo.harmless === planned.harmless && !!undo.rebuilds === !!planned.rebuilds) return findings;
  const message = `this plan no longer fits what operation ${planned.operation} has done`;
  return [error('plan-outdated', message, 'Start a new undo.')];
}
