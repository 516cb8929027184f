import type { RunbookRole } from '../actions/action.js';
import { ACTIONS, stages } from '../actions/index.js';
import { UsageFault } from '../finding.js';
import { unique } from '../text.js';
import { invalid, plainMessage } from '../yaml-source.js';
import { substitute, type Inputs } from './inputs.js';
import type { Runbook, Step } from './parse.js';
import type { Role } from './schema.js';

export interface Participant {
  name: string;
  runbookRole: RunbookRole;
}

/** A step with its inputs substituted and its role turned into nodes. */
export interface BoundStep extends Omit<Step, 'nodes' | 'when'> {
  /** Undefined for a step that runs once. */
  nodes: Participant[] | undefined;
  skip: string | undefined;
  prepared?: unknown;
}

const PARTS: Record<Role, RunbookRole[]> = {
  seed: ['seed'],
  peers: ['peer'],
  'control-planes': ['control-plane'],
  servers: ['seed', 'peer', 'control-plane'],
  agents: ['agent'],
};

export const isEnabled = (step: Step, inputs: Inputs) => step.when.every((value) => substitute(value, inputs) === true);

/** The nodes that a step takes from an input, and not from a role. */
export const namedNodes = ({ nodes }: Step, inputs: Inputs) =>
  typeof nodes === 'object' ? (unique([substitute(nodes.named, inputs) ?? []].flat()) as string[]) : [];

/** The nodes whose service these steps start, and which so take up any edit of their unit. */
export const startedBy = (steps: BoundStep[]) =>
  steps.flatMap(({ uses, nodes = [], skip }) =>
    !skip && ['start-service', 'restart-service', 'rejoin'].includes(uses) ? nodes : [],
  );

export function bindSteps(runbook: Runbook, given: Inputs, participants: Participant[]): BoundStep[] {
  // Where the operator names no seed, preflight has chosen one.
  const inputs = { ...given, seed: given.seed ?? participants.find(({ runbookRole }) => runbookRole === 'seed')?.name };
  const steps = runbook.steps.map((step): BoundStep => {
    const target = step.nodes;
    const named = namedNodes(step, inputs);
    const nodes =
      typeof target === 'string'
        ? participants.filter(({ runbookRole }) => PARTS[target].includes(runbookRole))
        : target && named.flatMap((name) => participants.filter((node) => node.name === name));
    const empty =
      nodes?.length === 0 ? `there are no ${typeof target === 'string' ? target : 'nodes for it'}` : undefined;
    return {
      ...step,
      with: substitute(step.with, inputs),
      nodes,
      skip: isEnabled(step, inputs) ? empty : 'its "when" input is false',
    };
  });
  return withStaging(steps);
}

/** A saved snapshot is staged only where a reset will restore it: most are saved to be kept. */
function withStaging(steps: BoundStep[]): BoundStep[] {
  const active = steps.filter(({ skip }) => !skip);
  const reset = active.findIndex((step) =>
    ACTIONS[step.uses].needs?.(step.with).some(({ fact }) => fact === 'snapshot: staged'),
  );
  const isStaged = reset < 0 || active.some((step) => stages(step.uses, step.with));
  const saver = isStaged ? undefined : active.slice(0, reset).findLast(({ uses }) => uses === 'save-snapshot');
  return steps.map((step) => (step === saver ? { ...step, with: { stage: true, ...(step.with as object) } } : step));
}

/** Checks each step's values, now that inputs have taken the place of references. */
export function checkValues(runbook: Runbook, inputs: Inputs): void {
  const problems = runbook.steps
    .filter((step) => isEnabled(step, inputs))
    .flatMap(({ id, at, uses, with: values }) => {
      const { error } = ACTIONS[uses].inputs.safeParse(substitute(values, inputs), { error: plainMessage });
      return (error?.issues ?? []).map(({ path, message }) =>
        invalid(
          at,
          `step "${id}": with.${path.join('.')} ${message}`,
          'Set the input that it comes from to a value that fits.',
        ),
      );
    });
  if (problems.length) throw new UsageFault(problems);
}
