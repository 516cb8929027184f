import { error, UsageFault } from '../../core/finding.js';
import { objection } from '../../core/run/state.js';
import { askApproval } from '../ask-approval.js';
import { follow } from '../follow.js';
import type { Output } from '../output.js';
import { printRun } from '../print-run.js';
import { whoAmI, withRuns } from '../../client/runs.js';

interface Options {
  cluster?: string;
  confirm?: string;
  yes?: boolean;
  detach?: boolean;
  by?: string;
  reason?: string;
}

export const approve = (output: Output, given: string | undefined, options: Options) =>
  withRuns(output.note, [], async (runs) => {
    const id = await runs.choose(given, options.cluster);
    const run = await runs.readyForAnswer(id);
    const { by = whoAmI(), confirm = run.cluster } = options;
    const why = objection(run, 'approve', { by, confirm });
    if (why) throw new UsageFault(error('not-now', why, `See "requorum status ${id}".`));

    await runs.provideFor(id);
    const answered = await askApproval(runs, output, run, {
      ...options,
      approval: options.yes || options.confirm ? 'give' : 'ask',
    });
    // One command is one approval: if it lapses, the person is asked again.
    return answered
      ? follow(runs, output, id, { ...options, approval: 'ask' })
      : printRun(runs, output, run, { withSteps: false });
  });
