import { subjectsOf, type Need } from '../../core/actions/action.js';
import { actionNamed, needsOf } from '../../core/actions/index.js';
import { passes } from '../../core/conditions/condition.js';
import type { Expectation } from '../../core/conditions/index.js';
import { does } from '../../core/effects.js';
import { error, Fault } from '../../core/finding.js';
import { carriesMarker, hasReceipt, isSeen, viewOf } from '../../core/host/observation.js';
import { required, seedOf, wantedBy, type PlannedNode } from '../../core/plan/plan.js';
import { namesOf } from '../../core/text.js';
import { observe } from '../observe/observe.js';
import { fencedThatAnswer } from '../observe/observers.js';
import type { Activity, StepRequest, WorkerStep } from './activity.js';
import { recordVerified, requireClaim } from './claims.js';
import { describeResult, probeAndEvaluate } from './evaluate.js';
import { confirmReceipts } from './receipts.js';
import { takeSight } from './sight.js';

export const isRepeated = ({ batch, resumedAt }: StepRequest) => {
  const { repeats } = actionNamed(batch.action);
  return repeats === 'always' || (repeats === 'on-resume' && resumedAt > 0);
};

/** Observes the nodes that a step depends on. Undefined if there is nothing left to do; throws if it is not safe. */
export async function readiness(step: WorkerStep, node: PlannedNode, explainNeeds: Activity['explainNeeds']) {
  const { operation, batch } = step;
  const needs = needsOf(batch, operation);
  const needed = (need: Need) => namesOf(subjectsOf(need, [node], operation.nodes));
  const involved = new Set([node.name, ...needs.flatMap(needed)]);
  // A voter is judged against the seed.
  if (needs.some(({ fact }) => fact === 'etcd: voter')) involved.add(seedOf(operation).name);
  const targets = operation.nodes.filter(({ name }) => involved.has(name));
  const observed = takeSight(step, node.name, targets) ?? (await observe(step.session, targets, operation.id));
  requireClaim(operation, observed.reached);
  await confirmReceipts(step, observed.reached, step.unconfirmed, node);

  const silent = observed.silent.find((one) => one.node === node);
  if (silent) throw new Fault(silent.problem, true);
  const reached = observed.reached.find((one) => one.node === node);
  const own = required(reached, `node ${node.name}`).seen;
  if (hasReceipt(own, batch.step, 'verified')) return undefined;
  // A person has wiped and joined this peer. What led up to that must not be done to it now.
  const joinedByHand = batch.reset
    ? node.runbookRole === 'peer' &&
      does('moves-data', 'adds-member')(batch) &&
      carriesMarker(own, wantedBy(operation, batch.reset))
    : does('disrupts')(batch) && node.runbookRole === 'peer' && viewOf(own)?.marker?.startsWith(`${operation.id}/`);
  if (joinedByHand && !does('adds-member')(batch)) return void (await recordVerified(step, node, batch.step));
  if (hasReceipt(own, batch.step, 'done') && !isRepeated(step)) return undefined;
  if (own.dataDir !== node.dataDir) {
    const message = `its data directory is now ${own.dataDir}, but the plan was made for ${node.dataDir}`;
    throw Fault.of('layout-changed', message, 'Put its configuration back as it was.', { node: node.name });
  }

  // A step that has begun has itself changed its node; there the script's own guards decide.
  const begun = joinedByHand || hasReceipt(own, batch.step, 'begun');
  // The nodes that have passed the step are exempt, since they did not wait for a server that has come back late.
  const past = namesOf(observed.nodes.filter((seen) => isSeen(seen) && hasReceipt(seen, batch.step, 'verified')));
  const exempt = begun ? [...past, node.name] : past;
  const expectations = needs.flatMap((need): Expectation[] =>
    need.fact === 'approval: given'
      ? []
      : [{ condition: need.fact, nodes: needed(need).filter((name) => !exempt.includes(name)) }],
  );
  const [results, answering] = await Promise.all([
    probeAndEvaluate(step, observed, expectations),
    fencedThatAnswer(step, observed.reached, does('disrupts')(batch) ? operation.fenced : []),
  ]);
  if (answering.length) throw new Fault(answering);
  const [first, ...rest] = results
    .filter((result) => !passes(result))
    .map((result) => describeResult(result, operation));
  if (!first) return reached;
  const more = (await explainNeeds?.(step)) ?? [];
  const details = { node: node.name, evidence: [...more, ...rest] };
  const remedy = 'Fix what this check found, and resume.';
  throw new Fault(error('needs-unmet', `${batch.action} is not safe to run: ${first}`, remedy, details), true);
}
