// A repair is planned before it is recommended, by the very code that would refuse it.
import type { Cluster } from '../cluster/cluster-file.js';
import type { ClusterFacts, Repair } from '../doctor/facts.js';
import { claimOf } from '../doctor/open-operation.js';
import { does } from '../effects.js';
import { isError, type Finding } from '../finding.js';
import { seedOf, serversOf } from '../plan/plan.js';
import { observable, orFindings, together, type Planning } from '../plan/rounds.js';
import { planRun } from '../planner/planner.js';
import { observeServers, reopen } from '../planner/reopen.js';
import { answeringFenced, joinPath } from '../preflight/reachability.js';
import { inputsOf } from '../run/request.js';
import { RESUME } from '../run/temporal.js';
import type { Runbook } from '../runbook/parse.js';

/** The one that `requorum run NAME` would take. */
export const readRunbook = observable<string, Runbook>('runbook');

/** The errors that would refuse this repair now, or block it. */
export function* refusalsOf(repair: Repair, cluster: Cluster, facts: ClusterFacts): Planning<Finding[]> {
  const { findings } = yield* orFindings(
    repair.runbook === RESUME ? tryResume(repair, cluster, facts) : tryRun(repair, cluster, facts),
  );
  return findings.filter(isError);
}

function* tryRun({ runbook: name, inputs, takeOver }: Repair, cluster: Cluster, { at }: ClusterFacts) {
  const [runbook, typed] = [yield* readRunbook(name), inputsOf({ cluster: cluster.name, inputs, takeOver })];
  return yield* planRun({ cluster, runbook, inputs: typed, operation: 'OPERATION', owner: '' }, at);
}

/** A resume repeats no preflight, so this adds what its steps would find out only by waiting. */
function* tryResume({ inputs, takeOver }: Repair, cluster: Cluster, { open, servers }: ClusterFacts) {
  const claim = open && claimOf(open);
  const request = { cluster: cluster.name, inputs, takeOver, operation: claim?.operation, replaces: claim?.run };
  const { operation, batches } = (yield* reopen(cluster, request, '')).plan;
  const answering = cluster.nodes.filter(({ name }) => servers.some((server) => server.name === name));
  const { reached } = yield* observeServers({ servers: answering });
  const reachedOf = ({ nodeName }: { nodeName: string }) => reached.filter(({ seen }) => seen.nodeName === nodeName);
  const joining = serversOf(operation).filter(({ name }) =>
    batches.some((batch) => does('adds-member')(batch) && batch.nodes.includes(name)),
  );
  const findings = yield* together([
    answeringFenced(serversOf(operation).flatMap(reachedOf), operation.fenced),
    ...reachedOf(seedOf(operation)).flatMap((seed) => joining.flatMap(reachedOf).map((peer) => joinPath(peer, seed))),
  ]);
  return { findings };
}
