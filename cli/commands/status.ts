import { undelivered } from '../../client/notifications.js';
import type { Output } from '../output.js';
import { printRun } from '../print-run.js';
import { withRuns } from '../../client/runs.js';

export const status = (output: Output, id: string | undefined, options: { cluster?: string }) =>
  withRuns(output.note, [], async (runs) => {
    const { run, waitingFor } = await runs.status(await runs.choose(id, options.cluster));
    const findings = [...run.findings, ...(await undelivered(runs.client, run.id))];
    return printRun(runs, output, { ...run, findings }, { withSteps: true, waitingFor });
  });
