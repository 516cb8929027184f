import { does } from '../effects.js';
import { passes } from '../conditions/condition.js';
import { headline } from '../finding.js';
import { objectFields } from '../object-list.js';
import { resultName, stepLabel } from '../run/describe.js';
import { figuresOf, isDrill, outageOf } from '../run/figures.js';
import type { RunState } from '../run/state.js';
import { RESUME } from '../run/temporal.js';
import { unique } from '../text.js';
import type { RunRecord } from './record.js';

export type Report = ReturnType<typeof reportOf>;

/** `earlier` are the runs of the same operation that this one continues. */
export function reportOf({ run, plan }: RunRecord, earlier: RunState[]) {
  const { id, operation, runbook, cluster, state, startedAt, endedAt, findings, kept } = run;
  const runs = [...earlier, run];
  const first = earlier[0] ?? run;
  const messages = runs.flatMap((one) => one.messages);
  // A step that an earlier run did is reported as that run recorded it.
  const steps = runs.flatMap((one, index) =>
    one.steps.filter((step) => (one === run || step.startedAt) && !(index && step.note === 'checked before')),
  );
  return {
    version: 1,
    id,
    operation,
    runbook,
    cluster,
    state,
    startedAt,
    endedAt,
    summary: plan?.summary ?? null,
    inputs: plan?.inputs ?? {},
    startedBy: first.schedule ? `schedule ${first.schedule}` : (first.by ?? null),
    reason: first.reason ?? null,
    continues: earlier.map((one) => one.id),
    /** Whether its operation began in a run of which there is no record here. */
    beganElsewhere: first.resumes ?? first.runbook === RESUME,
    approvals: messages
      .filter(({ command }) => command === 'approve')
      .map(({ by, reason, at }) => ({ by, reason: reason ?? null, at })),
    snapshot: runs.findLast(({ snapshot }) => snapshot)?.snapshot ?? null,
    ...figuresOf(run, earlier),
    outage: outageOf(runs),
    costs: plan?.costs ?? [],
    ...objectFields(run.objectGroups),
    steps,
    notChecked: notChecked(run),
    findings,
    messages,
    kept,
    blocks: runs.flatMap((one) => one.blocks ?? []),
  };
}

const DRILL_PARTS = ['fetch', 'age', 'token', 'restore', 'preflight'];

function notChecked(run: RunState): string[] {
  const { steps, findings } = run;
  const parts = steps.flatMap((step) => step.parts ?? []).map(({ name }) => name);
  return unique([
    ...findings.filter(({ code }) => code === 'not-checked' || code === 'unproven').map(headline),
    ...steps.filter(({ state }) => state === 'pending').map(({ id }) => `Step ${id} was not reached.`),
    ...steps
      .filter(({ state, startedAt }) => state === 'skipped' && startedAt)
      .map((step) => `Step ${stepLabel(step)} was skipped: ${step.note}`),
    ...steps.flatMap((step) =>
      (step.check?.results ?? [])
        .filter(
          (result) =>
            result.state === 'unknown' ||
            (passes(result) && result.state !== 'holds' && result.condition !== 'data: marked'),
        )
        .map((result) => `"${resultName(result, step.check)}" on ${result.node}, after ${step.id}: ${result.detail}`),
    ),
    ...(isDrill(run)
      ? [
          ...DRILL_PARTS.filter((name) => !parts.includes(name)).map(
            (name) => `The drill ended before this part: ${name}.`,
          ),
          'A drill does not show that the servers restart and rejoin, nor how long that takes. A rehearsal does.',
        ]
      : []),
    ...(steps.some(does('resets', 'drills', 'changes-objects'))
      ? ['Workloads, and the data in their volumes, are not checked. A snapshot does not hold that data.']
      : []),
  ]);
}
