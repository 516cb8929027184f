import type { Need } from '../../core/actions/action.js';
import { ACTIONS } from '../../core/actions/index.js';
import { carriesMarker, hasReceipt, isSeen, viewOf } from '../../core/host/observation.js';
import { passes } from '../../core/conditions/condition.js';
import type { Expectation } from '../../core/conditions/index.js';
import { error, Fault, headline } from '../../core/finding.js';
import { seedOf, wantedBy, type Batch, type Operation, type PlannedNode } from '../../core/plan/plan.js';
import { subjectsOf } from '../../core/runbook/order.js';
import { recordVerified, requireClaim } from './claims.js';
import { answeringFenced } from '../observe/fenced.js';
import { describeResult, probeAndEvaluate } from './evaluate.js';
import { observe, type ReachedNode } from '../observe/observe.js';
import type { Context } from '../session.js';

export interface StepRequest {
  operation: Operation;
  batch: Batch;
  node: string | null;
  /** Grows each time that a person resumes, which lets a step that runs once run again. */
  resumedAt: number;
}

export const isRepeated = ({ batch, resumedAt }: StepRequest) => {
  const { repeats } = ACTIONS[batch.action];
  return repeats === 'always' || (repeats === 'on-resume' && resumedAt > 0);
};

/** Looks at a node and at all that its step needs. Undefined if there is nothing left to do; throws if it is not safe. */
export async function readiness(
  context: Context,
  request: StepRequest,
  node: PlannedNode,
): Promise<ReachedNode | undefined> {
  const { operation, batch } = request;
  const needed = (need: Need) => subjectsOf(need, [node], operation.nodes).map(({ name }) => name);
  const involved = new Set([node.name, ...batch.needs.flatMap(needed)]);
  // A voter is judged against the seed.
  if (batch.needs.some(({ fact }) => fact === 'etcd: voter')) involved.add(seedOf(operation).name);
  const observed = await observe(
    context.session,
    operation.nodes.filter(({ name }) => involved.has(name)),
    operation.id,
  );
  requireClaim(operation, observed.reached);

  const own = observed.nodes.find(({ name }) => name === node.name)!;
  if (!isSeen(own)) throw new Fault(own.problem, true);
  if (hasReceipt(own, batch.step, 'verified')) return undefined;
  const { milestone } = ACTIONS[batch.action];
  // A person has wiped and joined this peer. What led up to that must not be done to it now.
  const joinedByHand = batch.reset
    ? (milestone === 'wipe' || milestone === 'join') && carriesMarker(own, wantedBy(operation, batch.reset))
    : batch.disrupts && node.runbookRole === 'peer' && viewOf(own)?.marker?.startsWith(`${operation.id}/`);
  if (joinedByHand && milestone !== 'join') return void (await recordVerified(context, operation, node, batch.step));
  if (hasReceipt(own, batch.step, 'done') && !isRepeated(request)) return undefined;
  if (own.dataDir !== node.dataDir) {
    const message = `its data directory is now ${own.dataDir}, but the plan was made for ${node.dataDir}`;
    throw new Fault(error('layout-changed', message, 'Put its configuration back as it was.', { node: node.name }));
  }

  // A step that has begun has itself changed its node; there the script's own guards decide.
  const begun = joinedByHand || hasReceipt(own, batch.step, 'begun');
  // Others that have passed the step were not waiting for a server that has come back late.
  const past = observed.reached
    .filter(({ seen }) => hasReceipt(seen, batch.step, 'verified'))
    .map(({ seen }) => seen.name);
  const exempt = begun ? [...past, node.name] : past;
  const expectations = batch.needs.flatMap((need): Expectation[] =>
    need.fact === 'approval: given'
      ? []
      : [{ condition: need.fact, nodes: needed(need).filter((name) => !exempt.includes(name)) }],
  );
  const [results, intruders] = await Promise.all([
    probeAndEvaluate(context, operation, batch, observed, expectations),
    answeringFenced(context.session, observed.reached, batch.disrupts ? operation.fenced : []),
  ]);
  if (intruders.length) throw new Fault(intruders);
  const [first, ...rest] = results.filter((result) => !passes(result)).map(describeResult);
  if (!first) return observed.reached.find((one) => one.node === node);
  const silent = milestone === 'join' ? await joinedButSilent(context, request) : [];
  const details = { node: node.name, evidence: [...silent, ...rest] };
  throw new Fault(
    error(
      'needs-unmet',
      `${batch.action} is not safe to run: ${first}`,
      'Make that hold again. If you cannot, undo the operation and start anew.',
      details,
    ),
    true,
  );
}

/** A peer that fails once it votes takes the seed's quorum with it, and the seed would get the blame. */
async function joinedButSilent({ session }: Context, { operation, batch }: StepRequest): Promise<string[]> {
  const peers = operation.nodes.filter(
    ({ runbookRole, name }) => runbookRole === 'peer' && !batch.nodes.includes(name),
  );
  const { reached, silent } = await observe(session, peers, operation.id);
  return [
    ...silent.map(({ problem }) => headline(problem)),
    ...reached
      .filter(({ seen }) => hasReceipt(seen, batch.step, 'verified') && !viewOf(seen))
      .map(
        ({ seen: { name, unit, service } }) =>
          `${name} has joined, but its etcd is silent: ${unit} is ${service.state}. Mend and start it.`,
      ),
  ];
}
