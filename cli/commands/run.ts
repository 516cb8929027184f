import { commandToGoOn } from '../../core/run/command.js';
import { RESUME } from '../../core/run/temporal.js';
import { approvalFor } from '../ask-approval.js';
import { follow } from '../follow.js';
import type { Output } from '../output.js';
import { prepareRun } from '../../client/run-request.js';
import { withRuns } from '../../client/runs.js';
import { resume } from './resume.js';

export interface RunOptions {
  cluster: string;
  set?: string[];
  yes?: boolean;
  takeOver?: boolean;
  detach?: boolean;
  by?: string;
  reason?: string;
}

export async function run(output: Output, reference: string, options: RunOptions): Promise<number> {
  // `doctor` recommends `resume` by name, as if it were a runbook.
  if (reference === RESUME) return resume(output, undefined, options);
  const { type, request, variables } = prepareRun(reference, options);
  return withRuns(output.note, variables, async (runs) => {
    const id = await runs.start(type, request.cluster, { ...request, takeOver: options.takeOver });
    output.say([`Run ${id}`, runs.link(id) ?? []].flat());
    return follow(runs, output, id, {
      ...options,
      approval: approvalFor(options),
      again(findings) {
        const command = commandToGoOn(findings, reference, options);
        return command && options.takeOver ? `${command} --take-over` : command;
      },
    });
  });
}
