import { follow } from '../follow.js';
import type { Output } from '../output.js';
import { withRuns } from '../../client/runs.js';

export const watch = (output: Output, id: string | undefined, options: { cluster?: string }) =>
  withRuns(output.note, [], async (runs) =>
    follow(runs, output, await runs.choose(id, options.cluster), { approval: 'leave' }),
  );
