import assert from 'node:assert';
import { does } from '../core/effects.js';
import { UsageFault } from '../core/finding.js';
import type { ResumeRequest } from '../core/run/request.js';
import { hasEnded, objection, type RunState } from '../core/run/state.js';
import { RESUME } from '../core/run/temporal.js';
import { RESUME_INPUTS, resolveInputs } from '../core/runbook/inputs.js';
import { namesOf } from '../core/text.js';
import { whoAmI, type Runs } from './runs.js';
import { clusterOfRun, parseSets } from './targets.js';
import { variablesFor } from './variables.js';

interface ResumeChoices extends Pick<ResumeRequest, 'by' | 'reason' | 'takeOver'> {
  cluster?: string | undefined;
  /** As typed after `--set`. */
  set?: string[] | undefined;
}

/**
 * Checks what needs no Temporal, and gives the function that goes on. That tells an open run to go on. Otherwise a new run
 * continues the operation from the hosts' receipts, and `startedOn` is its cluster.
 */
export function prepareResume(given: string | undefined, options: ResumeChoices) {
  const { by = whoAmI(), reason, takeOver } = options;
  const inputs = parseSets(options.set ?? [], undefined, true);
  const named = options.cluster ? clusterOfRun(options.cluster) : undefined;

  return async (runs: Runs, note: (line: string) => void): Promise<{ id: string; startedOn?: string }> => {
    const run = await formerRun(runs, given, options.cluster);
    const isOpen = run && !hasEnded(run.state);
    await (run ? runs.provideFor(run.id, named?.cluster) : runs.reconnect(variablesFor(named?.cluster)));

    if (isOpen && !takeOver && !options.set) {
      if (objection(run, 'resume', { by })) note(`Run ${run.id} is ${run.state}, and needs no resume.`);
      else await runs.send(run.id, 'resume', { by, reason });
      return { id: run.id };
    }

    const found = named ?? (run && clusterOfRun(run.cluster, true));
    assert(found, 'with no cluster named, formerRun gives a run or throws');
    const { cluster, name, servers } = found;
    if (cluster) resolveInputs(RESUME_INPUTS, inputs, namesOf(cluster.nodes));
    // An open run cannot change its plan, as to leave out a fenced node, so a new run takes its place.
    const request: ResumeRequest = { cluster: name, servers, inputs, by, reason, takeOver };
    if (isOpen) request.replaces = run.id;
    if (given || isOpen) request.operation = run?.operation ?? given;
    // A run that changes no host has left nothing on the servers, so the worker finds what it owes by its id.
    const isMeant = given ?? (run?.unfinished && !takeOver && !options.set);
    if (isMeant && !isOpen && run?.owed?.length && !run.steps.some(does('changes'))) request.operation = run.id;
    return { id: await runs.start(RESUME, request), startedOn: name };
  };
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
