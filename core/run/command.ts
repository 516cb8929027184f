// Commands for a person to paste.
import { isError, type Finding } from '../finding.js';
import { splitList, splitPair, unique } from '../text.js';
import { RESUME } from './temporal.js';

export const quoted = (word: string) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

export function runCommand(runbook: string, cluster: string, inputs: Record<string, unknown>, verb = 'run'): string {
  const sets = Object.entries(inputs).flatMap(([name, value]) => ['--set', `${name}=${String(value)}`]);
  return ['requorum', ...(runbook === RESUME ? [] : [verb]), runbook, '-c', cluster, ...sets].map(quoted).join(' ');
}

const LISTS = ['accept', 'fenced'];

/** The command that was typed, with the inputs that answer every error. Undefined if an error has to be mended. */
export function commandToGoOn(
  findings: Finding[],
  runbook: string,
  { cluster, set = [], flags = [] }: { cluster: string; set?: string[]; flags?: string[] },
  verb?: string,
): string | undefined {
  const errors = findings.filter(isError);
  if (!errors.length || errors.some(({ inputs }) => !inputs)) return undefined;
  const answered = new Map(set.map(splitPair));
  for (const [name, value] of errors.flatMap(({ inputs = {} }) => Object.entries(inputs)))
    answered.set(name, LISTS.includes(name) ? unique(splitList(`${answered.get(name) ?? ''},${value}`)).join() : value);
  return [runCommand(runbook, cluster, Object.fromEntries(answered), verb), ...flags.map(quoted)].join(' ');
}

export const TO_GO_ON = 'If you have read each error, and choose to go on';
