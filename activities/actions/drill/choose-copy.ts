import { gaveWay, requiredObjects } from '../../../core/actions/drill/findings.js';
import { Fault, findingsOf, info, type Finding } from '../../../core/finding.js';
import type { Inputs } from '../../../core/runbook/inputs.js';
import { chooseCopies, parseSnapshotQuery, type SnapshotCopy } from '../../../core/snapshots/copies.js';
import { findSnapshot } from '../../snapshots/find-snapshot.js';
import { reachServers, type ReachedCluster } from '../../observe/observe.js';
import type { Preparer } from '../../preflight/prepare-steps.js';
import type { Context } from '../../session.js';
import { inTurns } from './turns.js';

/** The choice is frozen, so that a worker that takes over drills the same copy. */
export interface DrillPlan {
  copy?: SnapshotCopy | undefined;
  /** They are the drill's to report: with no snapshot it has failed, and has not been refused. */
  findings: Finding[];
  /** The inputs that every runbook takes, for the restore's preflight. */
  waivers?: Inputs;
}

const inTurn = inTurns();

export const planDrill: Preparer<'drill'> = (context, ...rest) => inTurn(context, () => plan(context, ...rest));

const plan: Preparer<'drill'> = async (context, { cluster, inputs }, { snapshot = 'latest', require }) => {
  requiredObjects(require);
  const query = parseSnapshotQuery(
    snapshot,
    cluster.nodes.map(({ name }) => name),
  );
  const reachedCluster = await reachServers(context, cluster);
  const claimed = reachedCluster.servers.find(({ seen }) => seen.claim);
  if (claimed) throw new Fault(gaveWay(claimed.node.name));

  const { copy, findings }: DrillPlan = await choose(context, reachedCluster, query).catch((thrown: unknown) => ({
    findings: findingsOf(thrown),
  }));
  const waivers = { seed: inputs.seed, fenced: inputs.fenced, accept: inputs.accept };
  return { prepared: { copy, waivers, findings: context.session.scrub(findings) } satisfies DrillPlan, reads: copy };
};

const isOffHost = ({ place }: SnapshotCopy) => place.kind !== 'server';

/** What a disaster would leave. A copy on a server never stands in for one in the bucket that is damaged. */
async function choose(
  context: Context,
  { cluster, servers }: ReachedCluster,
  query: ReturnType<typeof parseSnapshotQuery>,
): Promise<DrillPlan> {
  const { copies, byTime } = await findSnapshot(context, cluster, servers, query);
  const offHost = copies.find(isOffHost);
  if (offHost) return { copy: offHost, findings: [] };

  const [local] = copies as [SnapshotCopy];
  const { own = [], unlisted = [] } = byTime ?? {};
  const [older] = query.kind === 'newest' ? chooseCopies(query, own.filter(isOffHost)) : [];
  if (!older) return { copy: local, findings: unlisted.filter(({ node }) => !node) };
  // If uploads have stopped, the age of the older one fails the drill.
  const message = `${local.name} is only on the servers, so the drill takes ${older.name} from the bucket`;
  const remedy = 'If it should have been uploaded, "save-snapshot" shows whether uploads work.';
  return { copy: older, findings: [info('newest-not-uploaded', message, remedy)] };
}
