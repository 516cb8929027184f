// The forms that start a run, and how they are read back.
import { isError, type Finding } from '../finding.js';
import { markup, type Html } from '../report/html.js';
import type { Advice } from '../run/advice.js';
import { areChoices, withAnswers } from '../run/command.js';

/** A run to plan or to start. */
export interface Start {
  runbook: string;
  cluster: string;
  inputs: Record<string, string>;
  takeOver?: boolean | undefined;
  /** For a resume: the run or the operation that it continues. */
  run?: string | undefined;
}

/** As they would be typed after `--set`. */
export const asTyped = (inputs: object) =>
  Object.fromEntries(
    Object.entries(inputs).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]])),
  );

export const fieldsOf = ({ runbook, cluster, inputs, takeOver, run }: Start): Record<string, string> => ({
  runbook,
  cluster,
  ...(run && { run }),
  ...(takeOver && { takeOver: 'true' }),
  ...Object.fromEntries(Object.entries(inputs).map(([name, value]) => [`set.${name}`, value])),
});

/** Several fields of one name make a list. Each `choose` is the answer to one error. */
export function startIn(form: URLSearchParams): Start {
  const names = [...form.keys()].filter((key) => key.startsWith('set.'));
  const given = Object.fromEntries(names.map((key) => [key.slice('set.'.length), form.getAll(key).join()]));
  const chosen = form.getAll('choose').map((one) => ({ inputs: Object.fromEntries(new URLSearchParams(one)) }));
  return {
    runbook: form.get('runbook') ?? '',
    cluster: form.get('cluster') ?? '',
    inputs: withAnswers(given, chosen),
    takeOver: form.has('takeOver') || undefined,
    run: form.get('run') ?? undefined,
  };
}

export const hidden = (fields: Record<string, string>) =>
  Object.entries(fields).map(([name, value]) => markup`<input type="hidden" name="${name}" value="${value}">`);

export const REASON = markup`<label>Why, for the record <input type="text" name="reason" autocomplete="off"></label>`;

export const postForm = (path: string, fields: Record<string, string>, content: Html) =>
  markup`<form method="post" action="${path}">${hidden(fields)}${content}</form>`;

export const startForm = (start: Start, content: Html) => postForm('/start', fieldsOf(start), content);

/** Where this page has not started the embedded service, since that lets its open runs go on. */
export const wakeForm = (backTo: { cluster: string } | { run: string }) =>
  postForm(
    '/wake',
    backTo,
    markup`<p>The embedded Temporal is not running, so only runs that have ended are known. Any open run goes on once it starts.</p><button>Start Temporal</button>`,
  );

const STATEMENTS: Record<string, (value: string) => string> = {
  fenced: (nodes) => `Switched off, and will stay off: ${nodes}.`,
  accept: (codes) => `I have read the error, and accept it: ${codes}.`,
  seed: (node) => `Rebuild the cluster from ${node}.`,
};

const statement = (inputs: Record<string, string>) =>
  Object.entries(inputs)
    .map(([name, value]) => STATEMENTS[name]?.(value) ?? `Set ${name} to ${value}.`)
    .join(' ');

/** A box for each way on that a refusal offers, none of them ticked. Undefined if an error has to be mended instead. */
export function choices(findings: Finding[]): Html | undefined {
  const errors = findings.filter(isError);
  if (!areChoices(errors)) return undefined;
  const offers = new Map(errors.map(({ inputs = {} }) => [String(new URLSearchParams(inputs)), statement(inputs)]));
  const boxes = [...offers].map(
    ([value, words]) => markup`<label><input type="checkbox" name="choose" value="${value}" required>${words}</label>`,
  );
  return markup`<fieldset><legend>Fix each error, or choose to go on</legend>${boxes}</fieldset>`;
}

/** The repair that loses least. What it takes on the operator's word has to be ticked. */
export function repairForm({ recommended, afterwards }: Advice, cluster: string, run?: string): Html | undefined {
  const repair = recommended ?? afterwards;
  if (!repair) return undefined;
  const { runbook, takeOver, command, loses } = repair;
  const inputs = asTyped(repair.inputs);
  const words = [
    !recommended && afterwards?.once === 'mended' && 'I have fixed each error.',
    ...['fenced', 'accept'].map((name) => inputs[name] && statement({ [name]: inputs[name] })),
    takeOver && "Take the operation over. The other person's run can then change nothing more.",
  ];
  const boxes = words.map((one) => one && markup`<label><input type="checkbox" required>${one}</label>`);
  return startForm(
    { runbook, cluster, inputs, takeOver, run },
    markup`<p>The repair that loses least: <code>${command}</code></p><p>What you lose: ${loses}</p>${boxes}<button>Start ${runbook}</button>`,
  );
}
