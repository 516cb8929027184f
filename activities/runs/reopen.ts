import type { Cluster } from '../../core/cluster/cluster-file.js';
import { does } from '../../core/effects.js';
import { undefinedOn } from '../../core/expected-errors.js';
import { error, Fault } from '../../core/finding.js';
import { stateDir } from '../../core/host/layout.js';
import { serversOf, type Plan } from '../../core/plan/plan.js';
import { contentOf } from '../../core/plan/plan-copies.js';
import { beganHere, readOwnRunbooks } from '../../core/planner/adopt.js';
import * as planning from '../../core/planner/reopen.js';
import { parsePlan } from '../../core/planner/stored-plan.js';
import { runCommand } from '../../core/run/command.js';
import type { ResumeRequest } from '../../core/run/request.js';
import { lines, unique } from '../../core/text.js';
import { tryRun } from '../../remote/host.js';
import { observe } from '../observe/observe.js';
import { COMMON_OBSERVERS } from '../observe/observers.js';
import { hasTemporal, originalPlan } from '../observe/other-runs.js';
import { inRounds, observer } from '../observe/rounds.js';
import type { Context, Session } from '../session.js';

export const RESUME_OBSERVERS = [
  observer(planning.observeServers, ({ session, progress }, { servers, operation }) => {
    progress('reading from the servers which steps are done');
    return observe(session, servers, operation);
  }),
  observer(beganHere, async (_, { frozen, entries, cluster }) => {
    if (!hasTemporal()) return undefined;
    const { id, owner } = frozen.operation;
    for (const run of unique(entries.flatMap((entry) => (entry.id === id ? entry.runs.slice(0, 1) : [])))) {
      const original = await originalPlan(run, owner);
      if (original?.operation.id !== id) continue;
      const sent = parsePlan(JSON.stringify(original), { node: 'Temporal', file: run, operation: id });
      if (contentOf(sent) !== contentOf(frozen)) throw new Fault(notAsStarted(id, cluster));
      // A server of another cluster may have been given a true copy.
      return original.operation.cluster.name === cluster;
    }
    return false;
  }),
  observer(readOwnRunbooks, ({ catalog, localFiles }, name) => {
    // A runbook that cannot be read vouches for no step.
    const runbooks = catalog.names('runbook').flatMap((file) => {
      const runbook = undefinedOn([Fault], () => catalog.readRunbook(catalog.pathOf('runbook', file)));
      return runbook?.name === name ? runbook : [];
    });
    return Promise.resolve({ runbooks, localFiles });
  }),
];

/** Reads an operation back from the hosts. Changes nothing. */
export async function reopen(context: Context, cluster: Cluster, request: ResumeRequest, owner: string) {
  const { session } = context;
  // The session knows hosts by name. Here those are the cluster file's, and before and afterwards the Plan's.
  session.reset();
  const found = await inRounds(context, [...COMMON_OBSERVERS, ...RESUME_OBSERVERS], () =>
    planning.reopen(cluster, request, owner),
  );
  session.reset();
  const stoppedAt = found.disrupted ? await firstStopOf(session, found.plan) : undefined;
  return { ...found, stoppedAt, plan: { ...found.plan, findings: session.scrub(found.plan.findings) } };
}

/** The servers give ages and not times, so their clocks need not agree with the worker's. */
async function firstStopOf(session: Session, { operation, batches }: Plan): Promise<string | undefined> {
  const stop = batches.find((batch) => does('stops')(batch) && !batch.skip);
  const asked = serversOf(operation)
    .filter(({ name }) => stop?.nodes.includes(name))
    .map(async (node) => {
      const receipt = `${stateDir(node)}/operations/${operation.id}/${stop?.step}/begun`;
      const now = Date.now();
      const ages = await tryRun(session.host(node), 'ages', { paths: [receipt, `${receipt}-first`] });
      // They are whole seconds, and the outage is given as an upper bound.
      return lines(ages ?? '').map((age) => now - (Number(age) + 1) * 1000);
    });
  const times = (await Promise.all(asked)).flat().filter(Number.isFinite);
  return times.length ? new Date(Math.min(...times)).toISOString() : undefined;
}

const notAsStarted = (operation: string, cluster: string) =>
  error(
    'plan-differs',
    `the servers' plan of operation ${operation} is not the one that this Temporal gave them`,
    `Find out who has changed it. To end the operation and leave the data as it is: ${runCommand('undo', cluster, { onlyFree: true })}`,
  );
