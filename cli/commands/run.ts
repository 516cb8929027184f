// The two commands that start a run.
import { isPath } from '../../activities/catalog.js';
import { prepareResume } from '../../client/resume.js';
import { prepareRun } from '../../client/run-request.js';
import type { Finding } from '../../core/finding.js';
import { commandToGoOn } from '../../core/run/command.js';
import { RESUME } from '../../core/run/temporal.js';
import { follow, type FollowOptions } from '../follow.js';
import { moveName } from '../move-name.js';
import type { Output } from '../output.js';
import { withRuns } from '../../client/runs.js';
import { loadRunbook, registerRunbook, requireEmbeddedWorker } from '../../client/targets.js';
import type { SteerOptions } from './steer.js';

interface RunOptions extends SteerOptions {
  takeOver?: boolean;
  /** The operation's runbook, where it is not one that this machine knows. */
  runbook?: string;
  set?: string[];
}

const approvalFor = ({ yes, detach }: RunOptions): FollowOptions['approval'] =>
  yes ? 'give' : detach ? 'leave' : 'ask';

export async function run(
  output: Output,
  reference: string,
  options: RunOptions & { cluster: string },
): Promise<number> {
  // `doctor` recommends `resume` by name, as if it were a runbook.
  if (reference === RESUME) return resume(output, undefined, options);
  if (options.runbook) offerRunbook(options.runbook);
  await moveName(output, reference, options.cluster);
  const { type, request, variables } = prepareRun(reference, options);
  return withRuns(output.note, variables, async (runs) => {
    const id = await runs.start(type, { ...request, takeOver: options.takeOver });
    output.say([`Run ${id}`, runs.link(id) ?? []].flat());
    const flags = [options.takeOver ? '--take-over' : [], options.runbook ? ['--runbook', options.runbook] : []];
    const typed = { ...options, flags: flags.flat() };
    const again = (findings: Finding[]) => commandToGoOn(findings, reference, typed);
    return follow(runs, output, id, { ...options, approval: approvalFor(options), again });
  });
}

export async function resume(output: Output, given: string | undefined, options: RunOptions): Promise<number> {
  const { takeOver, runbook, set } = options;
  const goOn = prepareResume(given, options);
  if (runbook) offerRunbook(runbook);

  return withRuns(output.note, [], async (runs) => {
    const following = { ...options, approval: approvalFor(options) };
    const { id, startedOn } = await goOn(runs, output.note);
    if (!startedOn) return follow(runs, output, id, following);
    output.say([`Run ${id}`, runs.link(id) ?? []].flat());
    const flags = [given ?? [], takeOver ? '--take-over' : [], runbook ? ['--runbook', runbook] : []];
    const typed = { cluster: options.cluster ?? startedOn, set, flags: flags.flat() };
    return follow(runs, output, id, { ...following, again: (findings) => commandToGoOn(findings, RESUME, typed) });
  });
}

/** Makes the runbook known to the worker, which compares the servers' plan with it. */
function offerRunbook(reference: string): void {
  const runbook = loadRunbook(reference);
  if (!isPath(reference)) return;
  requireEmbeddedWorker(runbook, reference);
  registerRunbook(runbook, reference);
}
