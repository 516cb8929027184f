import type { BoundStep, Participant } from '../actions/action.js';
import { actionNamed } from '../actions/index.js';
import { error, UsageFault } from '../finding.js';
import { valueAt } from '../json.js';
import { describeReference, isField } from '../plan/late-values.js';
import type { Inputs, RunbookRole } from '../plan/plan.js';
import { unique } from '../text.js';
import { invalid, plainMessage } from '../yaml-source.js';
import { referenceIn, substitute } from './inputs.js';
import { allSteps, type Runbook, type Step } from './parse.js';
import { frozenValues, type RunValues } from './references.js';
import type { Role } from './schema.js';

export type RunbookStep = BoundStep & Pick<Step, 'at' | 'parallel' | 'timeout' | 'retry' | 'references' | 'from'>;

const ROLE_WORDS: Partial<Record<string, string>> = {
  peers: 'other etcd servers',
  'control-planes': 'servers without etcd',
};

const SELECTS: Record<Role, RunbookRole[]> = {
  seed: ['seed'],
  peers: ['peer'],
  'control-planes': ['control-plane'],
  servers: ['seed', 'peer', 'control-plane'],
  agents: ['agent'],
};

/** Undefined if the step runs. */
function whyTurnedOff({ when }: Step, inputs: Inputs): string | undefined {
  const off = when.find((value) => substitute(value, inputs) !== true);
  if (off === undefined) return undefined;
  return typeof off === 'string' ? `the input ${off.replace('$inputs.', '')} is not true` : 'the runbook turns it off';
}

/** What an action declares of a step with these values. */
export function declaredFor(uses: string, values: unknown) {
  const action = actionNamed(uses);
  const [needs, gives] = [action.needs?.(values) ?? [], action.gives?.(values) ?? []];
  return { uses, with: values, effects: action.effects, needs, gives };
}

/** Puts inputs in place of their references and, once the `nodes` are known, nodes in place of roles. */
export function bindSteps(
  runbook: Pick<Runbook, 'steps'>,
  given: Inputs,
  nodes?: Participant[],
  run?: RunValues,
): RunbookStep[] {
  // Where the operator names no seed, preflight has chosen one.
  const inputs = { ...given, seed: given.seed ?? nodes?.find(({ runbookRole }) => runbookRole === 'seed')?.name };
  const steps = runbook.steps.map((step): RunbookStep => {
    const { nodes: target } = step;
    const named =
      typeof target === 'object' ? (unique([substitute(target.named, inputs) ?? []].flat()) as string[]) : [];
    const own =
      typeof target === 'string'
        ? nodes?.filter(({ runbookRole }) => SELECTS[target].includes(runbookRole))
        : target && nodes && named.flatMap((name) => nodes.filter((node) => node.name === name));
    const empty =
      own?.length === 0
        ? `there are no ${typeof target === 'string' ? (ROLE_WORDS[target] ?? target) : 'nodes for it'}`
        : undefined;
    const skip = whyTurnedOff(step, inputs) ?? empty;
    const { with: values, references } = frozenValues(step, inputs, run);
    return { ...step, ...declaredFor(step.uses, values), references, named, nodes: own, skip };
  });
  return steps.map((step) => {
    const defaults = step.skip ? undefined : actionNamed(step.uses).defaults?.(placeOf(step, steps, nodes ?? []));
    return defaults ? { ...step, ...declaredFor(step.uses, { ...defaults, ...(step.with as object) }) } : step;
  });
}

export const willRun = <One extends { skip?: string | undefined }>(steps: One[]) => steps.filter(({ skip }) => !skip);

export function placeOf(step: BoundStep, steps: BoundStep[], nodes: Participant[]) {
  const at = steps.indexOf(step);
  return { step, nodes, before: willRun(steps.slice(0, at)), after: willRun(steps.slice(at + 1)) };
}

/** Checks each step's values, now that inputs have taken the place of references. */
export function checkValues(runbook: Runbook, inputs: Inputs, run?: RunValues): void {
  const problems = allSteps(runbook)
    .filter((step) => !whyTurnedOff(step, inputs))
    .flatMap((step) => {
      const { id, at, uses, with: values } = step;
      const result = actionNamed(uses).inputs.safeParse(frozenValues(step, inputs, run).with, { error: plainMessage });
      return (result.error?.issues ?? []).map(({ path, message }) => {
        const place = `step "${id}": with.${path.join('.')}`;
        const input = path.map((_, last) => referenceIn(valueAt(values, ...path.slice(0, last + 1)))).find(Boolean);
        if (!input) return invalid(at, `${place} ${message}`, 'Set the input that it comes from to a value that fits.');
        const remedy = `Give it a value that fits, as in --set ${input}=VALUE.`;
        return error('invalid-input', `input "${input}": ${message}`, remedy, { evidence: [`${at}: ${place}`] });
      });
    });
  problems.push(...neverFilled(runbook.steps.filter((step) => !whyTurnedOff(step, inputs))));
  if (problems.length) throw new UsageFault(problems);
}

/** A finally step is skipped for that, but any other would block the run. */
const neverFilled = (enabled: Step[]) =>
  enabled.flatMap(({ id, at, references = [] }) =>
    references
      .filter((one) => isField(one) && !enabled.some((step) => step.id === one.step))
      .map((one) => {
        const message = `step "${id}" uses ${describeReference(one)}, but that step is skipped with these inputs`;
        return invalid(at, message, 'Give both steps the same "when".');
      }),
  );
