import { passes } from '../../core/conditions/condition.js';
import { CONDITIONS, evaluate, type Expectation, type Result } from '../../core/conditions/index.js';
import { isSeen, type Observation } from '../../core/host/observation.js';
import { wantedBy, withStagedSnapshot, type Operation } from '../../core/plan/plan.js';
import { checkName } from '../../core/run/describe.js';
import type { ObservedNodes } from '../observe/observe.js';
import { PROBES } from '../observe/probes.js';
import type { BatchContext } from './activity.js';

/** Evaluates expectations. Probes are costly, so they run only once all else holds, optional nodes aside. */
export async function probeAndEvaluate(
  context: BatchContext,
  { nodes, reached }: ObservedNodes,
  expectations: Expectation[],
): Promise<Result[]> {
  const { reset, optional } = context.batch;
  const operation = withStagedSnapshot(context.operation, nodes.filter(isSeen));
  const observation: Observation = { wanted: wantedBy(operation, reset), nodes, probes: {} };
  const unprobed = expectations.filter(({ condition }) => !CONDITIONS[condition].probe);
  const plain = evaluate(observation, unprobed);
  const scrubbed = (results: Result[]) =>
    results.map((result) => ({ ...result, detail: context.session.redactor.scrub(result.detail) }));
  if (plain.some((result) => !passes(result) && !optional.includes(result.node))) return scrubbed(plain);

  await Promise.all(
    expectations.map(async ({ condition, nodes: names }) => {
      const kind = CONDITIONS[condition].probe;
      const targets = reached.filter(({ node }) => names.includes(node.name));
      if (kind) Object.assign(observation.probes, { [kind]: await PROBES[kind](context, operation, targets, reached) });
    }),
  );
  return scrubbed(evaluate(observation, expectations));
}

export const describeResult = ({ node, condition, detail }: Result, operation: Operation) =>
  `${node}: ${checkName(condition, operation)} (${detail})`;
