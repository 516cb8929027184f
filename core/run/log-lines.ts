import { headline, isError } from '../finding.js';
import { inWords, plain, took } from '../text.js';
import { hasEnded, type RunEvent, type RunState } from './state.js';

/** What a worker's log says of an event: who did what, each batch's start and end, and each change of state. */
export function logLines(before: RunState, run: RunState, event: RunEvent): string[] {
  return [...ofEvent(before, run, event), ...(run.state === before.state ? [] : [ofState(run)])].map((line) =>
    plain(`${run.id}: ${line}`),
  );
}

function ofEvent(before: RunState, run: RunState, event: RunEvent): string[] {
  if (event.type === 'started') {
    const by = run.schedule ? `schedule ${run.schedule}` : (run.by ?? 'someone who gave no name');
    return [`${run.runbook} on ${run.cluster}, started by ${by}`];
  }
  if (event.type === 'message') return [`${event.command}, by ${event.message.by}`];
  if (event.type !== 'step' || event.state === 'checking') return [];
  const changed = run.steps.filter(
    (step, index) => step.batch === event.batch && step.state !== before.steps[index]?.state,
  );
  const [first] = changed;
  if (!first) return [];
  const nodes = changed.flatMap(({ node }) => node ?? []);
  const { id, state, startedAt, endedAt } = first;
  const after = state !== 'running' && startedAt && endedAt && took(Date.parse(endedAt) - Date.parse(startedAt));
  return [`step ${id}${nodes.length ? ` on ${inWords(nodes, 6)}` : ''}: ${state}${after ? ` after ${after}` : ''}`];
}

function ofState({ state, findings }: RunState): string {
  const cause = (state === 'blocked' || hasEnded(state)) && findings.find(isError);
  return cause ? `${state}: [${cause.code}] ${headline(cause)}` : state;
}
