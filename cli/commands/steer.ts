import type { RunState } from '../../core/run/state.js';
import { EXIT } from '../exit-codes.js';
import { follow } from '../follow.js';
import type { Output } from '../output.js';
import { printRun } from '../print-run.js';
import { whoAmI, withRuns, type Runs } from '../../client/runs.js';

export interface SteerOptions {
  cluster?: string;
  detach?: boolean;
  by?: string;
  reason?: string;
}

export const steer = (
  output: Output,
  command: 'pause' | 'skip' | 'abort',
  given: string | undefined,
  options: SteerOptions,
) =>
  withRuns(output.note, [], async (runs) => {
    const id = await runs.choose(given, options.cluster);
    if (command === 'skip') await runs.provideFor((await runs.readyForAnswer(id)).id);
    await runs.send(id, command, { by: options.by ?? whoAmI(), reason: options.reason });
    if (command === 'skip') return follow(runs, output, id, { ...options, approval: 'ask' });

    const run = command === 'abort' ? await untilAborted(runs, output, id) : (await runs.status(id)).run;
    if (run.state === 'running') output.say('It will pause once the current step has been checked.');
    printRun(runs, output, run, { withSteps: false });
    return EXIT.done;
  });

/** An abort waits for a script that is still running, so this says what it is waiting for. */
function untilAborted(runs: Runs, output: Output, id: string): Promise<RunState> {
  const told = new Set<string>();
  return runs.untilEnded(id, (line) => {
    if (!told.has(line)) output.note(line);
    told.add(line);
  });
}
