import { undelivered } from '../../client/notifications.js';
import { withRuns } from '../../client/runs.js';
import { clusterOfRun } from '../../client/targets.js';
import { openOperations } from '../../core/doctor/facts.js';
import { undefinedOn } from '../../core/expected-errors.js';
import { UsageFault } from '../../core/finding.js';
import { commandOf, describeNext } from '../../core/run/advice.js';
import { hasEnded } from '../../core/run/state.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';
import { printRun } from '../print-run.js';
import type { SteerOptions } from './steer.js';

/** Without a run's id, it takes the open run, or else the latest. */
export const status = (output: Output, given: string | undefined, { cluster }: SteerOptions) =>
  withRuns(output.note, [], async (runs) => {
    const id = await runs.choose(given, cluster).catch(async (thrown: unknown) => {
      const hasNoRun = thrown instanceof UsageFault && thrown.findings[0]?.code === 'no-run';
      if (!hasNoRun || !cluster || !(await showOthersOperation(output, cluster))) throw thrown;
    });
    if (!id) return EXIT.waiting;
    const { run, waitingFor } = await runs.status(id);
    // Another engineer may have begun an operation since.
    const isOver = hasEnded(run.state) && !run.unfinished;
    if (!given && cluster && isOver && (await showOthersOperation(output, cluster))) return EXIT.waiting;
    const findings = [...run.findings, ...(await undelivered(runs.client, run.id))];
    return printRun(runs, output, { ...run, findings }, { withSteps: true, waitingFor });
  });

/** A run on another Temporal shows only on the servers. Returns whether there is one. */
async function showOthersOperation(output: Output, reference: string): Promise<boolean> {
  // A run's status does not depend on the cluster file, so one that cannot be read is no error here.
  const cluster = undefinedOn([UsageFault], () => clusterOfRun(reference, true).cluster);
  if (!cluster) return false;
  const [{ reachServers }, { consult }, { directly }] = await Promise.all([
    import('../../activities/observe/observe.js'),
    import('../consult.js'),
    import('../direct.js'),
  ]);
  const found = await directly(output, async (context) => {
    const { servers } = await reachServers(context, cluster);
    return servers.some(({ seen }) => seen.claim) ? consult(context, cluster, reference) : undefined;
  });
  const open =
    found && openOperations(found.facts).find(({ claims }) => claims.some(({ state }) => state === 'unknown'));
  if (!open) return false;
  const { advice } = found;
  const { operation, run: id } = open.claims[0];
  const run = {
    id,
    operation,
    runbook: open.plan?.runbook ?? null,
    cluster: cluster.name,
    state: 'unknown',
    steps: [],
  };
  output.result({ ...run, findings: advice.findings, advice, next: commandOf(advice) }, () => {
    output.findings(advice.findings);
    output.say(['Its run is not on this Temporal, so its steps cannot be shown.', ...describeNext(advice)], 'bold');
  });
  return true;
}
