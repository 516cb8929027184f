import * as declared from '../../core/actions/list.js';
import { info } from '../../core/finding.js';
import { describeStorage } from '../../core/snapshots/storage.js';
import { reachServers } from '../observe/observe.js';
import { onWorker } from '../steps/activity.js';
import { readStorage } from '../snapshots/storage.js';

/** A whole bucket does not belong in a workflow's history. */
const MAX_ROWS = 100;

export const listSnapshots = onWorker(declared.listSnapshots, async ({ operation, ...context }) => {
  const storage = await readStorage(context, await reachServers(context, operation.cluster));
  const table = describeStorage(storage, Date.now());
  const message =
    table.length > MAX_ROWS + 1 ? `the newest ${MAX_ROWS} of ${table.length - 1} snapshots` : 'the snapshots';
  const remedy = 'To restore one, give its name as the input "snapshot" of restore-snapshot.';
  return [...storage.unlisted, info('snapshots', message, remedy, { evidence: table.slice(0, MAX_ROWS + 1) })];
});
