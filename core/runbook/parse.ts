import { actionNamed } from '../actions/index.js';
import type { ConditionName } from '../conditions/index.js';
import { Fault, UsageFault, type Finding } from '../finding.js';
import { valueAt } from '../json.js';
import { isField, type Reference } from '../plan/late-values.js';
import { isSecretRef } from '../secrets.js';
import { suggest } from '../text.js';
import { invalid, MAX_PROBLEMS, parseAsMeant, YamlSource, type SourceFile } from '../yaml-source.js';
import type { KeyPath } from '../yaml-values.js';
import { BUILT_IN_INPUTS, expectedOf, isRequired, mapStrings, readInput, referenceIn, substitute } from './inputs.js';
import { findReferences, isSamePlace, isVariable, misplaced, unknownVariable, type Reject } from './references.js';
import { runbookSchema, type InputSpec, type Role, type StepSpec } from './schema.js';

export interface Step extends Pick<StepSpec, 'id' | 'parallel' | 'timeout' | 'retry'> {
  /** `file:line` */
  at: string;
  uses: string;
  with: unknown;
  /** A role, or a value that names nodes once inputs are substituted. */
  nodes: Role | { named: unknown } | undefined;
  /** Values that must all be true once inputs are substituted. */
  when: unknown[];
  expect: ConditionName[];
  /** The places in `with` that have a `$run` value or a step's. */
  references?: Reference[];
  /** For a finally step that an include has brought: the id of that runbook's first step. */
  from?: string;
}

/** A parsed runbook, with its includes inlined. */
export interface Runbook {
  name: string;
  summary: string;
  inputs: Record<string, InputSpec>;
  steps: Step[];
  /** In the order in which they run: those of the last include first, and its own last. */
  finally?: Step[];
  warnings?: Finding[];
}

interface RunbookFiles {
  /** Reads the runbook that `from` includes. */
  include(reference: string, from: string): SourceFile;
  resolve(path: string, from: string): string;
}

const MAX_STEPS = 500;
const MAX_INCLUDE_DEPTH = 16;

/** `parsed` has the runbooks that have been included so far, by path. */
export function parseRunbook(
  file: SourceFile,
  files: RunbookFiles,
  includedBy: string[] = [],
  parsed = new Map<string, Runbook>(),
): Runbook {
  const source = new YamlSource(file);
  const { name, summary = '', inputs: declared, steps: main, finally: last } = source.parse(runbookSchema);
  const inputs = { ...declared };
  for (const [key, spec] of Object.entries(inputs)) {
    const typed = spec.type !== 'number' && source.spelling(['inputs', key, 'default']);
    if (typed) spec.default = typed;
  }
  for (const [key, spec] of Object.entries(BUILT_IN_INPUTS)) inputs[key] = { ...spec, ...declared?.[key] };

  const problems: Finding[] = [];
  const reject: Reject = (path, message, remedy) => problems.push(invalid(source.at(path), message, remedy));
  checkInputs(inputs, reject);

  const warnings = Object.entries(inputs).flatMap(([key, { default: text }]) =>
    unknownVariable(String(text), source.at(['inputs', key, 'default']), false, []),
  );

  const specs: StepSpec[] = [...main, ...(last ?? [])];
  const [steps, included, own]: [Step[], Step[], Step[]] = [[], [], []];
  for (const [index, spec] of specs.entries()) {
    const isFinally = index >= main.length;
    const place = isFinally ? ['finally', index - main.length] : ['steps', index];
    const here: Reject = (path, message, remedy) => reject([...place, ...path], `step "${spec.id}" ${message}`, remedy);
    if (specs.findIndex(({ id }) => id === spec.id) < index)
      here(['id'], 'has the id of an earlier step', 'Give it an id of its own.');
    const rejected = spec.uses && actionNamed(spec.uses).rejects?.(spec);
    if (rejected) here(rejected.path, rejected.message, rejected.remedy);
    else checkReferences(spec, inputs, here);
    const earlier = isFinally ? [...steps, ...included, ...own] : steps;
    const later = specs.slice(index).map(({ id }) => id);
    const references = findReferences(spec.with, { earlier, later, inputs }, here);
    mapStrings(spec.with, (text, path) => {
      if (isVariable(text) || !text.includes('$')) return;
      const at = source.at([...place, 'with', ...path]);
      warnings.push(...unknownVariable(text, at, path.join() === 'run', Object.keys(inputs)));
    });

    if (spec.uses && !spec.include) {
      for (const map of ['env', 'headers', 'path']) source.keepSpelling([...place, 'with', map], spec.with?.[map]);
      const { error } = parseAsMeant(actionNamed(spec.uses).inputs, spec.with ?? {});
      // A reference has no value yet; planning checks it.
      const isOpen = (path: KeyPath) =>
        referenceIn(valueAt(spec.with, ...path)) ?? references.some(({ at }) => isSamePlace(at, path));
      const issues = error?.issues.filter(({ path }) => !isOpen(path)) ?? [];
      problems.push(...source.explain(issues, [...place, 'with']));
      for (const reference of references) {
        const problem = misplaced(spec.uses, reference);
        if (problem) here(['with', ...reference.at], ...problem);
      }
      checkNodes(spec, spec.uses, here);
      const step = toStep(spec, spec.uses, source.at(place), (path) => files.resolve(path, file.path));
      if (references.length) step.references = references;
      if (isFinally) own.push(step);
      else steps.push(step);
    } else if (spec.include && !spec.uses) {
      const child = readIncluded(spec.include, files, file.path, includedBy, here);
      if (child) {
        const runbook = parsed.get(child.path) ?? parseRunbook(child, files, [...includedBy, file.path], parsed);
        parsed.set(child.path, runbook);
        source.keepSpelling(['steps', index, 'with'], spec.with, (key) => runbook.inputs[key]?.type !== 'number');
        const inlined = inline(spec, runbook, inputs, references, here);
        const fromOf = (one: Step) => `${spec.id}.${one.from ?? runbook.steps[0]?.id}`;
        included.unshift(...(runbook.finally ?? []).map((one) => ({ ...inlined(one), from: fromOf(one) })));
        steps.push(...runbook.steps.map(inlined));
        warnings.push(...(runbook.warnings ?? []).filter((one) => !warnings.includes(one)));
      }
    } else here([], 'needs either "uses" or "include"', 'Give it exactly one of them.');

    const isTooLong = steps.length + included.length + own.length > MAX_STEPS;
    if (isTooLong) here([], `takes the runbook over ${MAX_STEPS} steps`, 'Split the runbook.');
    if (isTooLong || problems.length >= MAX_PROBLEMS) break;
  }
  if (problems.length) throw new UsageFault(problems.slice(0, MAX_PROBLEMS));
  const runbook: Runbook = { name, summary, inputs, steps };
  if (included.length || own.length) runbook.finally = [...included, ...own];
  if (warnings.length) runbook.warnings = warnings.slice(0, MAX_PROBLEMS);
  return runbook;
}

export const allSteps = (runbook: Runbook) => [...runbook.steps, ...(runbook.finally ?? [])];

function checkInputs(inputs: Record<string, InputSpec>, reject: Reject) {
  for (const [name, spec] of Object.entries(inputs)) {
    const builtIn = Object.hasOwn(BUILT_IN_INPUTS, name) ? BUILT_IN_INPUTS[name] : undefined;
    if (builtIn && builtIn.type !== spec.type) {
      reject(['inputs', name], `input "${name}" is built in`, `Give it type ${builtIn.type}, or another name.`);
    }
    if (spec.default !== undefined && readInput(spec, spec.default) === undefined) {
      const message = `the default of "${name}" does not fit its type`;
      reject(['inputs', name, 'default'], message, `Make it ${expectedOf(spec)}.`);
    }
  }
}

function checkReferences(spec: StepSpec, inputs: Record<string, InputSpec>, reject: Reject) {
  const types: Record<string, string[]> = { when: ['boolean'], nodes: ['node', 'nodes', 'member'] };
  mapStrings({ with: spec.with, when: spec.when, nodes: spec.nodes }, (text, path) => {
    const name = referenceIn(text);
    const allowed = types[String(path[0])];
    if (!name) {
      if (text.includes('$inputs.'))
        reject(path, 'has $inputs inside other text', 'A value is a literal or a whole $inputs.NAME.');
    } else if (!Object.hasOwn(inputs, name)) {
      reject(path, `uses input "${name}", which is not declared`, suggest(name, Object.keys(inputs)));
    } else if (allowed && !allowed.some((type) => type === inputs[name]?.type)) {
      const remedy = `That needs an input of type ${allowed.join(' or ')}.`;
      reject(path, `uses input "${name}" for "${String(path[0])}"`, remedy);
    }
  });
}

function checkNodes({ nodes, parallel = 1 }: StepSpec, uses: string, reject: Reject) {
  const { defaultNodes, runsOn, oneAtATime } = actionNamed(uses);
  if (!nodes && defaultNodes === 'invalid')
    reject([], `must say on which nodes ${uses} runs`, 'Add "nodes", with a role or an input.');
  if (nodes && !runsOn.length) reject(['nodes'], `has "nodes", but ${uses} runs once`, 'Remove "nodes".');
  if (oneAtATime && parallel !== 1) reject(['parallel'], `cannot run in parallel: ${oneAtATime}`, 'Remove "parallel".');
}

/** In the maps `env` and `headers`, "file" is a name like any other. A body, objects and values hold no secrets. */
function isSecretFile(values: unknown, path: KeyPath): boolean {
  const depth = path[0] === 'env' || path[0] === 'headers' ? 3 : 2;
  return (
    path.length >= depth &&
    !['body', 'objects', 'values'].includes(String(path[0])) &&
    path.at(-1) === 'file' &&
    isSecretRef(valueAt(values, ...path.slice(0, -1)))
  );
}

function toStep(spec: StepSpec, uses: string, at: string, resolve: (path: string) => string): Step {
  const { nodes, when, with: values = {} } = spec;
  return {
    ...spec,
    at,
    uses,
    with: mapStrings(values, (text, path) => (isSecretFile(values, path) && !referenceIn(text) ? resolve(text) : text)),
    nodes: referenceIn(nodes)
      ? { named: nodes }
      : ((nodes as Role | undefined) ?? (actionNamed(uses).defaultNodes === 'seed' ? 'seed' : undefined)),
    when: when ? [when] : [],
    expect: Object.entries(spec.expect ?? {}).map(([subject, value]) => `${subject}: ${value}` as ConditionName),
  };
}

function readIncluded(reference: string, files: RunbookFiles, from: string, includedBy: string[], reject: Reject) {
  const chain = [...includedBy, from];
  if (chain.length > MAX_INCLUDE_DEPTH) {
    reject(['include'], `nests includes more than ${MAX_INCLUDE_DEPTH} deep`, 'Include it from further up.');
    return undefined;
  }
  try {
    const child = files.include(reference, from);
    if (!chain.includes(child.path)) return child;
    reject(['include'], `includes ${reference}, which leads back here`, 'A runbook cannot include itself.');
  } catch (thrown) {
    if (!(thrown instanceof Fault)) throw thrown;
    for (const { message, remedy } of thrown.findings) reject(['include'], `cannot include: ${message}`, remedy);
  }
  return undefined;
}

/** An included runbook's inputs are never resolved, so a value that does not fit would skip its steps in silence. */
function checkPassing(name: string, wanted: InputSpec, value: unknown, inputs: Runbook['inputs'], reject: Reject) {
  const refuse = (message: string, remedy: string) => reject(['with', name], message, remedy);
  const source = referenceIn(value);
  if (!source && (wanted.type === 'node' || wanted.type === 'nodes') && [value ?? []].flat().length) {
    const remedy = `Pass it an input of type ${wanted.type}, which is checked against the cluster.`;
    refuse(`names nodes in "${name}"`, remedy);
  }
  const given = source && Object.hasOwn(inputs, source) && inputs[source];
  if (!given) return;
  const widened = { node: ['nodes', 'member'], string: ['snapshot'] }[given.type as string] ?? [];
  const mayBeUnset = (spec: InputSpec) => !isRequired(spec) && spec.default === undefined;
  if (![given.type, ...widened, 'string'].includes(wanted.type))
    refuse(`passes a ${given.type} input as "${name}"`, `That needs an input of type ${wanted.type}.`);
  else if (mayBeUnset(given) && !mayBeUnset(wanted) && !Object.hasOwn(BUILT_IN_INPUTS, source))
    refuse(`passes "${source}", which may be unset, as "${name}"`, `Give "${source}" a default, or make it required.`);
}

/** Gives the function that makes a step of the child one of this runbook. `passed` are the references in its `with`. */
function inline(spec: StepSpec, child: Runbook, inputs: Runbook['inputs'], passed: Reference[], reject: Reject) {
  for (const key of (['nodes', 'parallel', 'expect', 'timeout', 'retry'] as const).filter((name) => spec[name])) {
    reject([key], `has "${key}", which an include cannot have`, 'Put it on the steps of the included runbook.');
  }
  const given = spec.with ?? {};
  const own = Object.keys(child.inputs).filter((name) => !Object.hasOwn(BUILT_IN_INPUTS, name));
  for (const name of Object.keys(given).filter((key) => !own.includes(key))) {
    reject(['with', name], `passes "${name}", which ${child.name} does not take from an include`, suggest(name, own));
  }

  const bound: Record<string, unknown> = {};
  for (const [name, input] of Object.entries(child.inputs)) {
    const value = own.includes(name) ? (given[name] ?? input.default) : `$inputs.${name}`;
    bound[name] = referenceIn(value) ? value : readInput(input, value);
    if (bound[name] === undefined && (value !== undefined || isRequired(input))) {
      reject(['with', name], `must pass "${name}" to ${child.name}`, `Give it ${expectedOf(input)}, under "with".`);
    } else if (own.includes(name)) checkPassing(name, input, bound[name], inputs, reject);
  }
  for (const { at } of passed.filter((one) => one.at.length > 1 || child.inputs[String(one.at[0])]?.type !== 'string'))
    reject(['with', ...at], `passes a value of the run as "${at[0]}"`, 'That needs an input of type string.');

  const referencesOf = ({ uses, with: values, references = [] }: Step) => {
    const all = references.map((one) => (isField(one) ? { ...one, step: `${spec.id}.${one.step}` } : one));
    mapStrings(values, (text, path) => {
      const one = passed.find(({ at }) => at.join() === referenceIn(text));
      if (!one) return;
      const reference = { ...one, at: path as Reference['at'] };
      const [message, remedy = ''] = misplaced(uses, reference) ?? [];
      if (message) reject(['with', ...one.at], `passes "${one.at[0]}" to a step that then ${message}`, remedy);
      all.push(reference);
    });
    return all.length ? { references: all } : {};
  };
  return (step: Step): Step => ({
    ...step,
    ...referencesOf(step),
    id: `${spec.id}.${step.id}`,
    with: substitute(step.with, bound),
    nodes: typeof step.nodes === 'object' ? { named: substitute(step.nodes.named, bound) } : step.nodes,
    when: [...(spec.when ? [spec.when] : []), ...step.when.map((value) => substitute(value, bound))],
  });
}
