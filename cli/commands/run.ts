// The two commands that start a run.
import assert from 'node:assert';
import { isPath } from '../../activities/catalog.js';
import { prepareRun } from '../../client/run-request.js';
import { UsageFault, type Finding } from '../../core/finding.js';
import { commandToGoOn } from '../../core/run/command.js';
import type { ResumeRequest } from '../../core/run/request.js';
import { hasEnded, objection, type RunState } from '../../core/run/state.js';
import { RESUME } from '../../core/run/temporal.js';
import { RESUME_INPUTS, resolveInputs } from '../../core/runbook/inputs.js';
import { namesOf } from '../../core/text.js';
import { sharedTemporal } from '../../worker/temporal-settings.js';
import { follow, type FollowOptions } from '../follow.js';
import { moveName } from '../move-name.js';
import type { Output } from '../output.js';
import { whoAmI, withRuns, type Runs } from '../../client/runs.js';
import { clusterOfRun, loadRunbook, parseSets, registerRunbook } from '../../client/targets.js';
import { variablesFor } from '../../client/variables.js';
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
  await moveName(output, reference, options.cluster);
  const { type, request, variables } = prepareRun(reference, options);
  return withRuns(output.note, variables, async (runs) => {
    const id = await runs.start(type, { ...request, takeOver: options.takeOver });
    output.say([`Run ${id}`, runs.link(id) ?? []].flat());
    const typed = { ...options, flags: options.takeOver ? ['--take-over'] : [] };
    const again = (findings: Finding[]) => commandToGoOn(findings, reference, typed);
    return follow(runs, output, id, { ...options, approval: approvalFor(options), again });
  });
}

/** An open run is told to go on. Otherwise a new run continues the operation from the hosts' receipts. */
export async function resume(output: Output, given: string | undefined, options: RunOptions): Promise<number> {
  const { by = whoAmI(), reason, takeOver } = options;
  const inputs = parseSets(options.set ?? [], undefined, true);
  const named = options.cluster ? clusterOfRun(options.cluster) : undefined;

  if (options.runbook) offerRunbook(options.runbook);

  return withRuns(output.note, [], async (runs) => {
    const run = await formerRun(runs, given, options.cluster);
    const following = { ...options, approval: approvalFor(options) };
    const isOpen = run && !hasEnded(run.state);
    await (run ? runs.provideFor(run.id, named?.cluster) : runs.reconnect(variablesFor(named?.cluster)));

    if (isOpen && !takeOver && !options.set) {
      if (objection(run, 'resume', { by })) output.note(`Run ${run.id} is ${run.state}, and needs no resume.`);
      else await runs.send(run.id, 'resume', { by, reason });
      return follow(runs, output, run.id, following);
    }

    const found = named ?? (run && clusterOfRun(run.cluster, true));
    assert(found, 'with no cluster named, formerRun gives a run or throws');
    const { cluster, name, servers } = found;
    if (cluster) resolveInputs(RESUME_INPUTS, inputs, namesOf(cluster.nodes));
    // An open run cannot change its plan, as to leave out a fenced node, so a new run takes its place.
    const request: ResumeRequest = { cluster: name, servers, inputs, by, reason, takeOver };
    if (isOpen) request.replaces = run.id;
    if (given || isOpen) request.operation = run?.operation ?? given;
    const id = await runs.start(RESUME, request);
    output.say([`Run ${id}`, runs.link(id) ?? []].flat());
    const flags = [given ?? [], takeOver ? '--take-over' : [], options.runbook ? ['--runbook', options.runbook] : []];
    const typed = { cluster: options.cluster ?? name, set: options.set, flags: flags.flat() };
    return follow(runs, output, id, { ...following, again: (findings) => commandToGoOn(findings, RESUME, typed) });
  });
}

/** Makes the runbook known to the worker, which compares the servers' plan with it. */
function offerRunbook(reference: string): void {
  const runbook = loadRunbook(reference);
  if (!isPath(reference)) return;
  if (sharedTemporal()) {
    const message = `the workers of a shared Temporal cannot read ${reference}`;
    throw UsageFault.of('runbook-not-shared', message, "Put it in the workers' --runbooks folder.");
  }
  registerRunbook(runbook, reference);
}

/** Undefined if this Temporal has none, which only matters when no cluster is named either. */
async function formerRun(runs: Runs, given?: string, cluster?: string): Promise<RunState | undefined> {
  try {
    return await runs.readyForAnswer(await runs.choose(given, cluster));
  } catch (thrown) {
    if (cluster && thrown instanceof UsageFault && thrown.findings[0]?.code === 'no-run') return undefined;
    throw thrown;
  }
}
