import { does } from '../effects.js';
import { isError } from '../finding.js';
import type { RunState, StepState } from './state.js';

export const secondsBetween = (from: string, to: string) => Math.round((Date.parse(to) - Date.parse(from)) / 100) / 10;

export const isDrill = ({ runbook, steps }: RunState) => runbook === 'drill' || steps.some(does('drills'));

const firstStop = ({ steps }: RunState) => steps.filter(does('stops')).find(({ startedAt }) => startedAt);

/** From all of an operation's runs, in order. Only one that stops every server has an outage. */
export function outageOf(runs: RunState[]) {
  const steps = runs.flatMap((one) => one.steps);
  const from = runs.flatMap((one) => one.stoppedAt ?? firstStop(one)?.startedAt ?? [])[0];
  if (!from || !steps.some(does('resets', 'undoes'))) return null;
  const restart = steps.findIndex((step) => does('starts')(step) && step.state === 'done');
  const after = restart < 0 ? [] : steps.slice(restart);
  const firstEnd = (holds: (check: NonNullable<StepState['check']>) => boolean) =>
    after.find(({ state, check }) => state === 'done' && check && holds(check))?.endedAt ?? null;
  return {
    /** When the first server was told to stop. */
    from,
    /** When etcd was first seen to have a leader again. */
    etcdBack: firstEnd(({ members }) => members.some(({ state }) => state === 'leader')),
    /** When an API server was first proven to take a write again. It may have served sooner. */
    until: firstEnd(({ results }) =>
      results.some(({ condition, state }) => condition === 'api: serving' && state === 'holds'),
    ),
  };
}

export function figuresOf(run: RunState, earlier: RunState[] = []) {
  const runs = [...earlier, run];
  const outage = outageOf(runs);
  const timed = run.steps
    .flatMap(({ parts = [] }) => parts)
    .filter(({ name, state }) => ['fetch', 'restore'].includes(name) && state === 'done');
  const snapshot = run.snapshot ?? earlier.find((one) => one.snapshot)?.snapshot;
  const moment = outage?.from ?? (isDrill(run) ? run.startedAt : undefined);
  const drilled =
    timed.length === 2 && run.state === 'succeeded'
      ? timed.reduce((sum, part) => sum + secondsBetween(part.startedAt, part.endedAt), 0)
      : null;
  // A run that resumes another knows when the outage began only if the servers have told it.
  const first = runs.find((one) => one.stoppedAt ?? firstStop(one));
  const knowsStart = !first || !!first.stoppedAt || !firstStop(first)?.note;
  return {
    isDrill: isDrill(run),
    /** RPO: how old the snapshot was when the cluster stopped, or when the drill began. */
    dataAgeSeconds: snapshot && moment && knowsStart ? secondsBetween(snapshot.createdAt, moment) : null,
    /** RTO: the outage. For a drill that passed, how long it took to fetch the snapshot and serve it, which is no RTO. */
    recoverySeconds:
      outage?.until && knowsStart
        ? secondsBetween(outage.from, outage.until)
        : drilled && Math.round(drilled * 10) / 10,
  };
}

export const verdictOf = (run: RunState, earlier: RunState[] = []) => ({
  ...figuresOf(run, earlier),
  /** The code of its first error. */
  cause: run.findings.find(isError)?.code ?? null,
});

/** One line of `runs`. It is also a run's memo, but for what Temporal knows by itself. */
export type RunSummary = ReturnType<typeof summaryOf>;

export function summaryOf(run: RunState, earlier: RunState[] = []) {
  const { id, runbook, cluster, state, startedAt } = run;
  return { id, runbook, cluster, state, startedAt, ...verdictOf(run, earlier) };
}
