import { does } from '../core/effects.js';
import { quoted } from '../core/run/command.js';
import { hasEnded, waitsForPerson } from '../core/run/state.js';
import { askApproval, type ApprovalOptions } from './ask-approval.js';
import type { Output } from './output.js';
import { printRun, type PrintOptions } from './print-run.js';
import { Progress } from './progress.js';
import { exitOnInterrupt } from './signals.js';
import type { Runs } from '../client/runs.js';

export interface FollowOptions extends ApprovalOptions, Pick<PrintOptions, 'again'> {
  /** Return as soon as the run needs nothing from this command. */
  detach?: boolean | undefined;
}

const POLL_MS = 500;

/** Shows a run until it ends or waits for a person, and returns the exit code. */
export async function follow(runs: Runs, output: Output, id: string, options: FollowOptions): Promise<number> {
  const progress = new Progress(output);
  const onInterrupt = () => {
    progress.clear();
    output.note(`The run goes on. To see it: requorum watch ${quoted(id)}`);
  };
  const onWait = ({ message }: Error) => {
    progress.clear();
    output.note(`Waiting: ${message}.`);
  };
  if (exitOnInterrupt()) process.prependListener('SIGINT', onInterrupt);
  try {
    const last = await runs.until(id, { intervalMs: POLL_MS, onWait }, async ({ run, waitingFor }) => {
      progress.show(run, waitingFor);
      if (run.state === 'awaiting-approval' && (await askApproval(runs, output, run, options))) return false;

      const approvalAhead =
        run.state === 'planning' ||
        run.steps.filter(does('asks-approval')).some(({ state }) => state !== 'done' && state !== 'skipped');
      const canLeave = !!options.detach && !(options.approval === 'give' && approvalAhead);
      return hasEnded(run.state) || waitsForPerson(run.state) || canLeave;
    });
    progress.clear();
    return printRun(runs, output, last, { again: options.again });
  } finally {
    process.off('SIGINT', onInterrupt);
  }
}
