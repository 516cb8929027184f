// Commands for a person to paste.
import { isError, type Finding } from '../finding.js';
import { splitList, splitPair, unique } from '../text.js';
import { RESUME } from './temporal.js';

export const quoted = (word: string) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** `target` is a cluster, or the run that is resumed. */
export function runCommand(
  runbook: string,
  target: string | { run: string; cluster?: string | undefined },
  inputs: Record<string, unknown>,
  verb = 'run',
): string {
  const where =
    typeof target === 'string' ? ['-c', target] : [target.run, ...(target.cluster ? ['-c', target.cluster] : [])];
  const sets = Object.entries(inputs).flatMap(([name, value]) => ['--set', `${name}=${String(value)}`]);
  return ['requorum', ...(runbook === RESUME ? [] : [verb]), runbook, ...where, ...sets].map(quoted).join(' ');
}

const LISTS = ['accept', 'fenced'];

/** The inputs, with those that the errors offer. */
export function withAnswers<Value>(
  given: Record<string, Value>,
  errors: Pick<Finding, 'inputs'>[],
): Record<string, Value | string> {
  const answered = new Map<string, Value | string>(Object.entries(given));
  for (const [name, value] of errors.flatMap(({ inputs = {} }) => Object.entries(inputs)))
    answered.set(name, LISTS.includes(name) ? unique(splitList([answered.get(name), value].join())).join() : value);
  return Object.fromEntries(answered);
}

/** Whether there are errors, and each offers the inputs that answer it. */
export const areChoices = (errors: Finding[]) => errors.length > 0 && errors.every(({ inputs }) => inputs);

/** The command that was typed, with the inputs that answer every error. Undefined if an error has to be mended. */
export function commandToGoOn(
  findings: Finding[],
  runbook: string,
  { cluster, set = [], flags = [] }: { cluster: string; set?: string[]; flags?: string[] },
  verb?: string,
): string | undefined {
  const errors = findings.filter(isError);
  if (!areChoices(errors)) return undefined;
  return [
    runCommand(runbook, cluster, withAnswers(Object.fromEntries(set.map(splitPair)), errors), verb),
    ...flags.map(quoted),
  ].join(' ');
}

export const TO_GO_ON = 'If you have read each error, and choose to go on';
