import { z } from 'zod';
import type { Cluster } from '../../cluster/cluster-file.js';
import { duration } from '../../fields.js';
import { Fault, info, type Finding } from '../../finding.js';
import type { Inputs } from '../../plan/plan.js';
import { observable } from '../../plan/rounds.js';
import {
  chooseCopies,
  parseSnapshotQuery,
  type Found,
  type SnapshotCopy,
  type SnapshotQuery,
} from '../../snapshots/copies.js';
import { namesOf } from '../../text.js';
import { action } from '../action.js';
import { ALONE } from '../snapshots.js';
import { gaveWay, requiredObjects } from './findings.js';

/** The copies, why there are none, or a server that an operation has claimed. */
export const findDrillCopies = observable<
  { cluster: Cluster; query: SnapshotQuery },
  { found: Found } | { findings: Finding[] } | { claimed: string }
>('copies to drill');

/** The choice is frozen, so that a worker that takes over drills the same copy. */
export interface DrillPlan {
  copy?: SnapshotCopy | undefined;
  /** The drill itself reports these, since one that finds no snapshot has failed, and has not been refused. */
  findings: Finding[];
  /** The inputs that every runbook takes, for the restore's preflight. */
  waivers?: Inputs;
}

export const drill = action({
  name: 'drill',
  summary: 'Restore a snapshot into a temporary database on the worker, and run the preflight checks of a real restore',
  inputs: z.strictObject({
    snapshot: z.string().min(1).optional().describe('Default: latest.'),
    maxAge: duration.optional().describe('An older snapshot fails the drill. Default: 25h.'),
    require: z.string().optional().describe('Objects that it must hold, as KIND/NAMESPACE/NAME with commas between.'),
  }),
  planned: z.custom<DrillPlan>(),
  effects: [...ALONE, 'drills'],
  timeout: '1h',

  *plan({ with: { snapshot = 'latest', require } }, { cluster, now, inputs: { seed, fenced, accept } }) {
    requiredObjects(require);
    const query = parseSnapshotQuery(snapshot, namesOf(cluster.nodes), now);
    const seen = yield* findDrillCopies({ cluster, query });
    if ('claimed' in seen) throw new Fault(gaveWay(seen.claimed));
    const chosen: DrillPlan = 'found' in seen ? choose(seen.found, query) : seen;
    return { planned: { ...chosen, waivers: { seed, fenced, accept } }, choices: { reads: chosen.copy } };
  },
});

const isOffHost = ({ place }: SnapshotCopy) => place.kind !== 'server';

/** Prefers a copy that would outlast the servers. One on a server never stands in for a damaged one in the bucket. */
function choose({ copies, byTime }: Found, query: SnapshotQuery): DrillPlan {
  const offHost = copies.find(isOffHost);
  if (offHost) return { copy: offHost, findings: [] };

  const [local] = copies;
  const { own = [], unlisted = [] } = byTime ?? {};
  const [older] = query.kind === 'newest' ? chooseCopies(query, own.filter(isOffHost)) : [];
  if (!local || !older) return { copy: local, findings: unlisted.filter(({ node }) => !node) };
  // If uploads have stopped, the age of the older one fails the drill.
  const message = `${local.name} is only on the servers, so the drill takes ${older.name} from the bucket`;
  const remedy = 'If it should have been uploaded, "save-snapshot" shows whether uploads work.';
  return { copy: older, findings: [info('newest-not-uploaded', message, remedy)] };
}
