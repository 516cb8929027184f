// The commands that show or steer a run which has been started.
import { whoAmI, withRuns, type Runs } from '../../client/runs.js';
import { UsageFault } from '../../core/finding.js';
import { quoted } from '../../core/run/command.js';
import { objection } from '../../core/run/state.js';
import { askApproval } from '../ask-approval.js';
import { follow } from '../follow.js';
import type { Output } from '../output.js';
import { printRun } from '../print-run.js';

export interface SteerOptions {
  cluster?: string;
  confirm?: string;
  yes?: boolean;
  detach?: boolean;
  by?: string;
  reason?: string;
}

/** Makes a command whose argument is a run. Without the argument, it takes the open run, or else the latest. */
const onRun =
  (act: (runs: Runs, output: Output, id: string, options: SteerOptions) => Promise<number | void>) =>
  (output: Output, given: string | undefined, options: SteerOptions) =>
    withRuns(output.note, [], async (runs) => act(runs, output, await runs.choose(given, options.cluster), options));

export const watch = onRun((runs, output, id) => follow(runs, output, id, { approval: 'leave' }));

export const approve = onRun(async (runs, output, id, options) => {
  const run = await runs.readyForAnswer(id);
  const { by = whoAmI(), confirm = run.cluster } = options;
  const why = objection(run, 'approve', { by, confirm });
  if (why) throw UsageFault.of('not-now', why, `See "requorum status ${quoted(id)}".`);

  await runs.provideFor(id);
  const approval = options.yes || options.confirm ? 'give' : 'ask';
  if (!(await askApproval(runs, output, run, { ...options, approval }))) return printRun(runs, output, run);
  // One command is one approval: if it lapses, the person is asked again.
  return follow(runs, output, id, { ...options, approval: 'ask' });
});

export const pause = onRun(async (runs, output, id, { by = whoAmI(), reason }) => {
  await runs.send(id, 'pause', { by, reason });
  const { run } = await runs.status(id);
  if (run.state === 'running') output.say('It will pause once the current step has been checked.');
  printRun(runs, output, run);
});

export const skip = onRun(async (runs, output, id, options) => {
  await runs.provideFor((await runs.readyForAnswer(id)).id);
  await runs.send(id, 'skip', { by: options.by ?? whoAmI(), reason: options.reason });
  return follow(runs, output, id, { ...options, approval: 'ask' });
});

export const abort = onRun(async (runs, output, id, { by = whoAmI(), reason }) => {
  await runs.send(id, 'abort', { by, reason });
  // An abort waits for a script that is still running, so this says what it is waiting for.
  printRun(runs, output, await runs.untilEnded(id, output.note));
});
