// A Plan as a host gives it back. Root there may have written anything, so it is parsed like any other input.
import { z } from 'zod';
import { ACTION_NAMES, actionNamed, effectsOf } from '../actions/index.js';
import { parseJson } from '../expected-errors.js';
import { Fault } from '../finding.js';
import { PLAN_VERSION, type Batch, type Plan } from '../plan/plan.js';
import * as schema from '../plan/schema.js';
import { misplaced } from '../runbook/references.js';
import { unique } from '../text.js';
import { migratePlan } from './migrate.js';

// What an action does is this release's to say, and not the host's.
const batch = schema.batch
  .extend({ action: z.enum(ACTION_NAMES), effects: z.unknown().optional() })
  .transform((one) => ({ ...one, effects: effectsOf(one.action) }));

const storedPlan = schema.plan.extend({
  version: z.literal(PLAN_VERSION),
  operation: schema.operation.extend({ changes: z.literal(true) }),
  batches: z.array(batch).min(1),
});

const isFit = ({ action, with: values, planned, references = [] }: Batch) => {
  const { inputs, planned: shape = z.unknown() } = actionNamed(action);
  const isPlaced = references.every((one) => !misplaced(action, one));
  return isPlaced && inputs.safeParse(values).success && shape.safeParse(planned).success;
};

function contradictions({ operation: { id: own, nodes }, batches }: Plan, expected: string): string[] {
  const participants = nodes.map((node) => node.name);
  return [
    own !== expected && `it is that of operation ${own}`,
    nodes.filter(({ runbookRole }) => runbookRole === 'seed').length !== 1 && 'it does not have one seed',
    unique(participants).length < participants.length && 'it has a node twice',
    ...batches.flatMap((one) => [
      one.nodes.some((node) => !participants.includes(node)) && `step ${one.step} runs on a node that the plan lacks`,
      !one.skip && !isFit(one) && `step ${one.step} has unfit values`,
      !!one.finally && !actionNamed(one.action).dataAt && `step ${one.step} cannot be a finally step`,
    ]),
  ].filter((problem) => problem !== false);
}

export const newerFormat = (node: string, operationId: string) =>
  Fault.of(
    'newer-format',
    `operation ${operationId} was started by a newer release of requorum`,
    'Use that release, or a later one.',
    { node },
  );

export function parsePlan(content: string, from: { node: string; file: string; operation: string }): Plan {
  const value = parseJson(content);
  if (z.object({ version: z.int().gt(PLAN_VERSION) }).safeParse(value).success)
    throw newerFormat(from.node, from.operation);
  const { data, error: problem } = storedPlan.safeParse(migratePlan(value));
  const problems = data
    ? contradictions(data, from.operation)
    : problem.issues.map((issue) => `${issue.path.join('.') || 'the file'}: ${issue.message}`);
  if (data && !problems.length) return data;
  throw Fault.of(
    'plan-invalid',
    `its plan of operation ${from.operation} was not written by requorum, or is damaged`,
    `If somebody else may be root there, switch it off and add --set fenced=${from.node}. If the file is only damaged, move ${from.file} away, and the other servers' copies are used.`,
    { node: from.node, evidence: problems.slice(0, 5) },
  );
}

/** The facts that a seed keeps of its staged file. Undefined if they are damaged, which no check takes for a pass. */
export const parseStagedFacts = (content = '') => schema.snapshot.safeParse(parseJson(content)).data;
