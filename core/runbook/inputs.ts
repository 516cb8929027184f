import { error, UsageFault, type Finding } from '../finding.js';
import type { Inputs } from '../plan/plan.js';
import { DURATION, splitList, suggest } from '../text.js';
import { asBoolean, asNumber } from '../yaml-values.js';
import { REFERENCE, type InputSpec } from './schema.js';

/** A resumed run takes only these, since all else is frozen in the Plan. */
export const RESUME_INPUTS: Record<string, InputSpec> = {
  fenced: { type: 'nodes', required: false, description: 'Nodes that are switched off, and will stay off.' },
  accept: {
    type: 'string',
    required: false,
    description: 'Codes of errors whose risk you accept, separated by commas.',
  },
};

/** Every runbook takes these. */
export const BUILT_IN_INPUTS: Record<string, InputSpec> = {
  seed: {
    type: 'node',
    required: false,
    description: 'The etcd server from which the cluster is rebuilt. Default: chosen for you.',
  },
  ...RESUME_INPUTS,
};

export const isRequired = (spec: InputSpec) => spec.required ?? spec.default === undefined;

const asText = (value: unknown) =>
  typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean' ? String(value) : undefined;
const isTextList = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((v) => typeof v === 'string');
const matching = (pattern: RegExp) => (value: unknown) =>
  pattern.test(asText(value) ?? '') ? asText(value) : undefined;

/** Each reads a value as typed after `--set`, or as JSON from the Temporal UI. */
const READERS: Record<InputSpec['type'], [expected: string, (value: unknown) => Inputs[string]]> = {
  string: ['text', (value) => (isTextList(value) ? value.join() : asText(value))],
  number: ['a number', (value) => asNumber(asText(value) ?? '')],
  boolean: ['true or false', (value) => asBoolean(asText(value) ?? '')],
  duration: ['a duration such as 90s or 1h30m', matching(DURATION)],
  snapshot: ['a name, a path, an s3:// URL, latest, before:<time>, at:<time> or revision:<n>', matching(/^.*\S.*$/)],
  node: ["a node's name", matching(/^\S+$/)],
  member: ["a server's name, or an etcd member's name or id", matching(/^\S+$/)],
  nodes: [
    'names of nodes',
    (value) => (isTextList(value) ? value : typeof value === 'string' ? splitList(value) : undefined),
  ],
};

export const readInput = (spec: InputSpec, value: unknown) => READERS[spec.type][1](value);

export const expectedOf = (spec: InputSpec) => READERS[spec.type][0];

export function resolveInputs(
  specs: Record<string, InputSpec>,
  given: Record<string, unknown>,
  nodes: string[],
): Inputs {
  const problems: Finding[] = [];
  const reject = (message: string, remedy: string) => problems.push(error('invalid-input', message, remedy));
  for (const name of Object.keys(given).filter((key) => !Object.hasOwn(specs, key))) {
    reject(`the runbook has no input "${name}"`, suggest(name, Object.keys(specs)));
  }

  const inputs: Inputs = {};
  for (const [name, spec] of Object.entries(specs)) {
    const typed = (Object.hasOwn(given, name) ? given[name] : undefined) ?? spec.default;
    const value = readInput(spec, typed);
    const remedy = `Give it ${expectedOf(spec)}, as in --set ${name}=VALUE.`;
    if (value !== undefined) inputs[name] = value;
    else if (typed !== undefined) reject(`input "${name}" cannot be ${JSON.stringify(typed)}`, remedy);
    else if (isRequired(spec)) reject(`input "${name}" is required`, remedy);

    const named = spec.type === 'node' || spec.type === 'nodes' ? [value ?? []].flat().map(String) : [];
    for (const node of named.filter((one) => !nodes.includes(one))) {
      reject(`input "${name}" names ${node}, which is not in the cluster file`, suggest(node, nodes));
    }
  }
  if (problems.length) throw new UsageFault(problems);
  return inputs;
}

export const referenceIn = (value: unknown) => (typeof value === 'string' ? REFERENCE.exec(value)?.[1] : undefined);

/** Rebuilds a value with each string passed through `replace`. Keys left without a value are dropped. */
export function mapStrings(
  value: unknown,
  replace: (text: string, path: PropertyKey[]) => unknown,
  path: PropertyKey[] = [],
): unknown {
  if (typeof value === 'string') return replace(value, path);
  if (Array.isArray(value)) return value.map((item, index) => mapStrings(item, replace, [...path, index]));
  if (!value || typeof value !== 'object') return value;
  const entries = Object.entries(value).map(([key, item]) => [key, mapStrings(item, replace, [...path, key])]);
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}

/** Replaces whole `$inputs.x` values. Nothing is ever pasted into text. */
export const substitute = (value: unknown, inputs: Record<string, unknown>) =>
  mapStrings(value, (text) => {
    const name = referenceIn(text);
    return name ? inputs[name] : text;
  });
