import { info, type Finding } from '../../core/finding.js';
import { clusterOf } from '../../core/runbook/plan.js';
import { describeStock } from '../../core/stock/stock.js';
import { lookAtServers } from '../cluster/observe.js';
import type { StepRequest } from '../steps/readiness.js';
import type { Context } from '../session.js';
import { takeStock } from '../snapshots/stock.js';

/** A whole bucket does not belong in a workflow's history. */
const MAX_ROWS = 100;

export async function listSnapshots(context: Context, { operation }: StepRequest): Promise<Finding[]> {
  const stock = await takeStock(context, await lookAtServers(context, clusterOf(operation)));
  const table = describeStock(stock, Date.now());
  const message =
    table.length > MAX_ROWS + 1 ? `the newest ${MAX_ROWS} of ${table.length - 1} snapshots` : 'the snapshots';
  const remedy = 'To restore one, give its name as the input "snapshot" of restore-snapshot.';
  return [...stock.unlisted, info('snapshots', message, remedy, { evidence: table.slice(0, MAX_ROWS + 1) })];
}
