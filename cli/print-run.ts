import type { Finding } from '../core/finding.js';
import { describeCounts, objectFields } from '../core/object-list.js';
import { commandOf, describeNext } from '../core/run/advice.js';
import { quoted, TO_GO_ON } from '../core/run/command.js';
import {
  AS_IT_WAS_LEFT,
  continuesOperation,
  describeCosts,
  describeMessages,
  describeSteps,
  findingsToShow,
  FOUND_AFTERWARDS,
  goesOnAsItIs,
  nextCommand,
  undoCommand,
} from '../core/run/describe.js';
import { hasEnded, type RunState } from '../core/run/state.js';
import { formatDuration } from '../core/text.js';
import { exitCodeOf } from './exit-codes.js';
import type { Output } from './output.js';
import type { Runs } from '../client/runs.js';

export interface PrintOptions {
  withSteps?: boolean;
  waitingFor?: string[];
  /** The command that starts the run again with an answer to each error, if each has one. */
  again?: ((findings: Finding[]) => string | undefined) | undefined;
}

/** Above this a run's JSON has only counts, and its report has the list. */
const MAX_OBJECTS = 1000;

/** Prints where a run stands, and returns the exit code for it. */
export function printRun(
  runs: Runs,
  output: Output,
  run: RunState,
  { withSteps, waitingFor = [], again }: PrintOptions = {},
): number {
  const [next, undo, { advice }] = [nextCommand(run), undoCommand(run), run];
  const choice = hasEnded(run.state) && !run.unfinished ? again?.(run.findings) : undefined;
  const url = runs.link(run.id);
  const { objectGroups, ...rest } = run;
  const shown = { ...rest, ...objectFields(objectGroups, MAX_OBJECTS) };
  output.result({ ...shown, waitingFor, next: choice ?? next ?? null, undo: undo ?? null, url: url ?? null }, () => {
    if (withSteps)
      output.say([`${run.runbook} on ${run.cluster}, run ${run.id}`, ...(url ? [url] : []), '', ...describeSteps(run)]);
    if (withSteps && run.messages.length) output.say(['', ...describeMessages(run)]);
    if (withSteps && run.state === 'awaiting-approval') output.say(describeCosts(run.costs));
    output.say(['', ...waitingFor]);
    // Beside a plan, the findings have just been shown.
    const { own, afterwards } = findingsToShow(run);
    const toDo = run.findings.filter(({ code }) => code === 'left-to-do');
    const hasSucceeded = run.state === 'succeeded';
    if (withSteps || run.state !== 'awaiting-approval') output.findings(own.filter((found) => !toDo.includes(found)));
    if (objectGroups)
      output.say(`Objects: ${describeCounts(objectGroups)}. For the list: requorum report ${quoted(run.id)}`);
    if (hasEnded(run.state) && run.kept.length)
      output.say([
        'The old data was moved aside, and is kept in:',
        ...run.kept.map(({ node, path }) => `  ${node}:${path}`),
      ]);
    if (toDo.length && (withSteps || hasSucceeded)) {
      output.say(['', 'What is left for you to do:'], 'bold');
      output.findings(toDo);
    }
    output.say(verdict(run), hasSucceeded ? 'green' : hasEnded(run.state) || run.state === 'blocked' ? 'red' : 'bold');
    if (afterwards.length) {
      output.say(['', FOUND_AFTERWARDS], 'bold');
      output.findings(afterwards);
    }
    if (advice && hasEnded(run.state) && !run.unfinished)
      output.say(`${withSteps ? `At ${advice.at}: ` : ''}${advice.verdict.summary}`);
    if (advice && commandOf(advice)) output.say(describeNext(advice), 'bold');
    else if (next) output.say(`Next: ${next}`, 'bold');
    if (choice) output.say(`${TO_GO_ON}: ${choice}`, 'bold');
    if (undo) output.say(`Or undo it: ${undo}`);
  });
  return exitCodeOf(run);
}

function verdict(run: RunState): string {
  const { id, state, startedAt, endedAt, disrupted, steps } = run;
  const earlier = continuesOperation(run) ? ` ${AS_IT_WAS_LEFT}` : '';
  const failed = steps.find((step) => step.state === 'failed');
  if (state === 'succeeded')
    return `Succeeded in ${formatDuration(Date.parse(endedAt ?? startedAt) - Date.parse(startedAt))}.`;
  if (state === 'refused') return `Refused. This run stopped no service, and changed no data.${earlier}`;
  if (state === 'blocked')
    return `Blocked at step ${failed?.id}. ${goesOnAsItIs(run) ? 'Fix the cause, then resume.' : 'It cannot go on as it was planned.'}`;
  if (hasEnded(state))
    return `The run ${state === 'failed' ? 'failed' : 'was aborted'}.${disrupted ? '' : ` It stopped no service.${earlier}`}`;
  return `Run ${id} is ${state}.`;
}
