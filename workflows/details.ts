import { passes } from '../core/conditions/condition.js';
import { does } from '../core/effects.js';
import { errorsFirst, type Finding } from '../core/finding.js';
import type { Plan } from '../core/plan/plan.js';
import {
  AS_IT_WAS_LEFT,
  checkName,
  continuesOperation,
  describeFinding,
  describeMembers,
  describePlan,
  findingsToShow,
  FOUND_AFTERWARDS,
  goesOnAsItIs,
  resultName,
  stepLabel,
  undoCommand,
} from '../core/run/describe.js';
import { hasEnded, type CheckReport, type Phase, type RunState, type StepState } from '../core/run/state.js';
import { RESUME, TASK_QUEUE } from '../core/run/temporal.js';
import { groupBy, plain, toSecond, unique } from '../core/text.js';

// The UI renders HTML and Markdown, so only this file's own words stand outside a code block.

/** The panel does not wrap a code block, and shows this many characters in a window 1280 pixels wide. */
const WIDTH = 54;
/** The UI puts the whole text in a URL, so it must stay small. */
const MAX_LINES = 150;
const MAX_LINE_LENGTH = 700;

const HEADINGS: Record<Phase, string> = {
  planning: 'Planning: this run has changed nothing yet',
  'awaiting-approval': 'Waiting for your approval',
  running: 'Running',
  paused: 'Paused: waiting for you',
  blocked: 'Blocked: waiting for you',
  succeeded: 'Succeeded',
  refused: 'Refused: this run stopped no service',
  aborted: 'Aborted',
  failed: 'Failed',
};

/** The Markdown of the Temporal UI's "Current Details": the state, what to do, why, and then the record. */
export function details(run: RunState, plan: Plan | undefined): string {
  const { own, afterwards } = findingsToShow(run);
  const described = (findings: Finding[]) => errorsFirst(findings).flatMap((found) => ['', ...describeFinding(found)]);
  const steps = section('Steps, and what was checked after each', entriesOf(run.steps).flatMap(describeEntry));
  const [costs, wholePlan] = [
    section('What is lost', plan?.costs.map((cost) => `- ${cost}`) ?? []),
    section('Plan', plan ? describePlan({ ...plan, costs: [], findings: [] }).flatMap(stacked) : []),
  ];
  const messages = run.messages.map(
    ({ at, command, by, reason }) => `${toSecond(at)} ${command} by ${by}${reason ? `: ${reason}` : ''}`,
  );
  const standing = codeBlock([
    whereItStands(run),
    ...described(own),
    ...(afterwards.length ? ['', FOUND_AFTERWARDS, ...described(afterwards)] : []),
  ]);
  const kept = run.kept.map(({ node, path }) => `${node}:${path}`);
  return [
    `### ${HEADINGS[run.state]}`,
    ...advice(run),
    ...(run.state === 'awaiting-approval'
      ? [...costs, standing, ...wholePlan, ...steps]
      : [standing, ...steps, ...section('Old data is kept in', kept), ...costs, ...wholePlan]),
    ...section('Messages', messages),
    // Terminate gives a workflow no chance to change this text.
    ...((run.disrupted || (run.owed?.length && run.steps.some(does('changes')))) && !hasEnded(run.state)
      ? ['If the status above is **Terminated**, go on by starting the Workflow Type `resume`.']
      : []),
  ].join('\n\n');
}

function whereItStands({ runbook, cluster, steps }: RunState): string {
  const ids = unique(steps.map(({ id }) => id));
  const current = steps.find(({ state }) => state !== 'done' && state !== 'skipped');
  const where = current && `, step ${ids.indexOf(current.id) + 1} of ${ids.length}: ${current.id}`;
  return `${runbook}${cluster && ` on ${cluster}`}${where ?? ''}`;
}

/** Laid out as the UI's editor would: it reformats on losing focus, which moves the button from under the pointer. */
const data = (value: object) => ['```', ...JSON.stringify(value, null, 2).split('\n').map(harmless), '```'].join('\n');

/** The blanks are left for the person, since a name or a confirmation that can be pasted proves nothing. */
const BLANKS = { by: '', reason: '' };

const send = (update: string) => `**More Actions** → **Send an Update** → \`${update}\``;

function advice(run: RunState): string[] {
  const { state, disrupted, unfinished, pauseRequested, cluster, operation } = run;
  const abort = disrupted ? '`abort` ends the run, and stopped servers stay stopped.' : '`abort` ends the run.';
  const repair = run.advice?.recommended ?? run.advice?.afterwards;
  if (repair && !goesOnAsItIs(run)) {
    const { runbook, inputs, takeOver, loses } = repair;
    const replaces = runbook === RESUME && state === 'blocked' ? run.id : undefined;
    return [
      `${run.advice?.recommended ? 'Read the findings below. To go on' : 'Once you have dealt with each error below'}: **Workflows** → **Start Workflow**, with Task Queue \`${TASK_QUEUE}\`, Workflow Type \`${runbook}\` and this Data:`,
      data({ cluster, inputs, takeOver: takeOver || undefined, replaces }),
      ...section('What you lose', [loses]),
    ];
  }
  switch (state) {
    case 'awaiting-approval':
      return [
        `Read what is lost and the plan, below. To go ahead: ${send('approve')}. Fill in this Data with your name, why, and the name of the cluster:`,
        data({ ...BLANKS, confirm: '' }),
        abort,
      ];
    case 'blocked':
      return [
        `Fix the cause that is shown below, then ${send('resume')}. Fill in this Data:`,
        data(BLANKS),
        `Or: \`skip\` goes on without the step; ${abort}`,
      ];
    case 'paused':
      return [`To go on: ${send('resume')}. Fill in this Data:`, data(BLANKS), abort];
    case 'planning':
    case 'running':
      return [
        ...(pauseRequested ? ['It will pause before the next step.'] : []),
        'Press R to refresh. **Pending Activities** shows what a step is waiting for.',
      ];
    case 'refused':
      return [
        continuesOperation(run)
          ? `${AS_IT_WAS_LEFT} Fix the cause, and start this Workflow Type again.`
          : 'Fix the cause, and start a new run.',
      ];
    case 'aborted':
    case 'failed':
      if (!disrupted && !unfinished)
        return ['This run stopped no service.', ...(continuesOperation(run) ? [AS_IT_WAS_LEFT] : [])];
      if (!unfinished) return ['Its operation is closed, or another run has it, so there is nothing to `resume`.'];
      return [
        `${disrupted ? '**The cluster may be down.** ' : ''}To go on: **Workflows** → **Start Workflow**, with Task Queue \`${TASK_QUEUE}\`, Workflow Type \`resume\` and this Data:`,
        data({ cluster }),
        ...(undoCommand(run)
          ? ['To go back instead, start the Workflow Type `undo` with:', data({ cluster, inputs: { operation } })]
          : []),
      ];
    case 'succeeded':
      return [];
  }
}

type Entry = [StepState, ...StepState[]];

/** The nodes of a step share an entry where they share a state and a check, so that hundreds of agents stay short. */
const entriesOf = (steps: StepState[]): Entry[] => [
  ...groupBy(steps, ({ id, state, note, check, batch }) => JSON.stringify([id, state, note, check && batch])).values(),
];

function describeEntry(entry: Entry): string[] {
  const [{ state, note, check }] = entry;
  const nodes = entry.flatMap(({ node }) => node ?? []);
  const names = nodes.length > 4 ? `${nodes.slice(0, 3).join(', ')} and ${nodes.length - 3} more` : nodes.join(', ');
  const results = entry.flatMap((step) => step.check?.results ?? []);
  const below = [
    ...(note ? [note] : []),
    ...(check ? [describeMembers(check), ...describeResults({ ...check, results })] : []),
  ];
  return [
    `${(state === 'failed' ? 'FAILED' : state).padEnd(9)}${stepLabel({ ...entry[0], node: null })} ${names}`.trimEnd(),
    ...below.map((line) => `  ${line}`),
  ];
}

function describeResults(check: CheckReport): string[] {
  const { results } = check;
  const held = unique(results.filter(({ state }) => state === 'holds').map(({ condition }) => condition));
  const doubts = results.filter(
    ({ state, condition }) => state !== 'holds' && !(state === 'not-applicable' && held.includes(condition)),
  );
  // A condition that holds on one node and not on another is not proven.
  const proven = held.filter((name) => !doubts.some(({ condition }) => condition === name));
  return [
    ...(proven.length
      ? [`verified: ${unique(proven.map((name) => checkName(name, check).replace(':', ''))).join(', ')}`]
      : []),
    ...unique(
      doubts.map(
        (result) =>
          `${result.state.replace('-', ' ')}: ${resultName(result, check).replace(':', '')}${passes(result) ? '' : ` on ${result.node}`}`,
      ),
    ),
  ];
}

/** The terminal's columns are too wide here, so a row's last cell, and its checks, go below it. */
function stacked(line: string): string[] {
  const cells = line.trim().split(/ {2,}/);
  if (!line.startsWith(' ')) return [line];
  if (!/^ {2}\S/.test(line)) return [`    ${cells.join(' ')}`];
  if (cells.length === 1) return [line];
  const below = (cells.pop() ?? '').split(/ (?=\[.*\]$)/);
  return [`  ${cells.join(' ')}`, ...below.map((text) => `    ${text}`)];
}

const section = (title: string, lines: string[]) => (lines.length ? [`**${title}**`, codeBlock(lines)] : []);

/** Text that cannot close its code block, and that fits the panel. */
function codeBlock(lines: string[]): string {
  const shown = lines.slice(0, MAX_LINES + 1).flatMap((line) => wrap(harmless(line)));
  if (shown.length > MAX_LINES) shown.splice(MAX_LINES, Infinity, '... the rest is in the Queries "status" and "plan"');
  return ['```', ...shown, '```'].join('\n');
}

/** Without line breaks, controls, reordering marks or fences. */
const harmless = (line: string) =>
  plain(line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}...` : line).replace(/`{3,}/g, (run) =>
    "'".repeat(run.length),
  );

/** Breaks after a space, else after a slash, else anywhere. Evidence keeps its bar on every line. */
function wrap(line: string): string[] {
  const [lead = ''] = /^ {0,8}(\| )?/.exec(line) ?? [];
  const indent = lead.endsWith('| ') ? lead : `${lead}  `;
  const wrapped: string[] = [];
  let rest = [...line];
  while (rest.length > WIDTH) {
    const breaks = [rest.lastIndexOf(' ', WIDTH), rest.lastIndexOf('/', WIDTH - 1)];
    const at = (breaks.find((index) => index >= WIDTH / 3) ?? WIDTH - 1) + 1;
    wrapped.push(rest.slice(0, at).join('').trimEnd());
    rest = [...indent, ...rest.slice(at).join('').trimStart()];
  }
  return [...wrapped, rest.join('')];
}
