// `$run.NAME` and `$steps.ID.FIELD`: finding them in a runbook, and putting values in their places.
import { actionNamed } from '../actions/index.js';
import { warning, type Finding } from '../finding.js';
import { describeReference, isField, RUN_VALUES, type Reference } from '../plan/late-values.js';
import type { Inputs, Plan } from '../plan/plan.js';
import { suggest } from '../text.js';
import type { KeyPath } from '../yaml-values.js';
import { mapStrings, referenceIn, substitute } from './inputs.js';
import { FIELD_REFERENCE, RUN_REFERENCE, type InputSpec, type Role } from './schema.js';

export type Reject = (path: KeyPath, message: string, remedy: string) => void;

export type RunValues = NonNullable<Plan['run']>;

/** Stands for a run that has not been started. */
export const ANY_RUN: RunValues = { cluster: 'cluster', id: 'run', startedAt: '2026-01-01T00:00:00.000Z' };

export const isSamePlace = (a: KeyPath, b: KeyPath) => a.length === b.length && a.every((key, at) => key === b[at]);

/** Gives the values with `valueOf`'s answer in each place for which it has one. An answer is never looked into. */
export const fill = (values: unknown, references: Reference[], valueOf: (reference: Reference) => unknown) =>
  mapStrings(values, (text, path) => {
    const reference = references.find(({ at }) => isSamePlace(at, path));
    return (reference && valueOf(reference)) ?? text;
  });

/** A step's values as a Plan has them, and the references that are left for the run to fill. */
export function frozenValues(step: { with: unknown; references?: Reference[] }, inputs: Inputs, run = ANY_RUN) {
  const frozen = (one: Reference) => (isField(one) || one.run === 'deadline' ? undefined : run[one.run]);
  const left = step.references?.filter((one) => frozen(one) === undefined);
  return {
    with: fill(substitute(step.with, inputs), step.references ?? [], frozen),
    references: left?.length ? left : undefined,
  };
}

interface EarlierStep {
  id: string;
  uses: string;
  nodes: Role | { named: unknown } | undefined;
}

interface Scope {
  earlier: EarlierStep[];
  /** The ids of the file's own steps from this one on. */
  later: string[];
  inputs: Record<string, InputSpec>;
}

/** The references among a step's values. `reject` takes paths from the step. */
export function findReferences(values: unknown, scope: Scope, reject: Reject): Reference[] {
  const found: Reference[] = [];
  mapStrings(values, (text, path) => {
    const at = path as Reference['at'];
    const run = RUN_VALUES.find((name) => name === RUN_REFERENCE.exec(text)?.[1]);
    if (run) found.push({ at, run });
    const name = FIELD_REFERENCE.exec(text)?.[1];
    if (!name) return;
    // An included step's id has dots too, but no step's id begins with another's.
    const source = scope.earlier.find(({ id }) => name.startsWith(`${id}.`));
    const problem = source ? givesNoResult(source, scope) : notEarlier(name, scope);
    if (problem) reject(['with', ...path], `uses ${text}, but ${problem[0]}`, problem[1]);
    else if (source) found.push({ at, step: source.id, field: name.slice(source.id.length + 1) });
  });
  return found;
}

function notEarlier(name: string, { earlier, later }: Scope): [string, string] {
  const [id = ''] = name.split('.');
  if (later.includes(id)) return [`step "${id}" has not run by then`, 'Use a step that comes before this one.'];
  const sources = earlier.filter(({ uses }) => actionNamed(uses).dataAt).map((step) => step.id);
  const remedy = sources.length ? suggest(id, sources) : 'Put an http or shell step with that id before this one.';
  return ['no earlier step has that id', remedy];
}

function givesNoResult({ id, uses, nodes = 'seed' }: EarlierStep, { inputs }: Scope): [string, string] | undefined {
  if (!actionNamed(uses).dataAt) return [`step "${id}" (${uses}) has no result`, 'Only http and shell steps have one.'];
  const isOne = typeof nodes === 'string' ? nodes === 'seed' : inputs[referenceIn(nodes.named) ?? '']?.type !== 'nodes';
  if (isOne) return undefined;
  return [`step "${id}" may run on several nodes, each with a result`, 'Run it on the seed, or on one input "node".'];
}

/** Why a reference cannot stand there, if it cannot. A value from a run must never choose a URL, a script or a secret. */
export function misplaced(uses: string, reference: Reference): [message: string, remedy: string] | undefined {
  const action = actionNamed(uses);
  const { at } = reference;
  const what = `has ${describeReference(reference)} in ${at.join('.')}`;
  if (action.dataAt)
    return action.dataAt(at)
      ? undefined
      : [`${what}, which does not take data`, 'It fits as one value of env, headers or path, and anywhere in body.'];
  if (isField(reference)) return [`${what}, but ${uses} takes no step's result`, 'Only http and shell steps do.'];
  const namesSecret = ['env', 'file'].includes(String(at.at(-1))) && !['objects', 'values'].includes(String(at[0]));
  return namesSecret && at.length > 1 ? [`${what}, which names a secret`, 'Write that name itself.'] : undefined;
}

const WORD = /\$(?:\{\{? ?)?[A-Za-z_](?:[\w.-]*\w)?/;
const OUR_WORD = /\$\{?(?:run|steps)\.[\w.-]*\w/;

/** A `$word` that stays text, though it looks like a variable. A script has its own, so only ours count there. */
export function unknownVariable(text: string, at: string, isScript: boolean, inputs: string[]): Finding[] {
  const [word] = (isScript ? OUR_WORD : WORD).exec(text) ?? [];
  if (!word) return [];
  const known = [...inputs.map((name) => `$inputs.${name}`), ...RUN_VALUES.map((name) => `$run.${name}`)];
  const meant = known.find((one) => one.toLowerCase().endsWith(`.${word.replace(/^\W+/, '').toLowerCase()}`));
  const remedy = isScript
    ? 'Pass it through "env", and use that variable in the script.'
    : known.includes(word) || FIELD_REFERENCE.test(word)
      ? "A variable has to be the whole of a step's value."
      : meant
        ? `Did you mean ${meant}?`
        : `The variables are $inputs.NAME, $steps.ID.FIELD and $run.${RUN_VALUES.join('|')}. A secret is { env: NAME }.`;
  return [warning('not-a-variable', `${at}: ${word} is no variable here, and is taken as text`, remedy)];
}

export const isVariable = (text: string) =>
  !!referenceIn(text) || RUN_REFERENCE.test(text) || FIELD_REFERENCE.test(text);
