import { advise } from '../activities/runs/advise.js';
import type { Context } from '../activities/session.js';
import type { Cluster } from '../core/cluster/cluster-file.js';

/** Asks the adviser from this machine. Only a cluster that is claimed has Temporal's client loaded and asked. */
export const consult = (context: Context, cluster: Cluster, label: string) =>
  advise(
    { ...context, stateOfRun: async (claim) => (await import('../client/known-runs.js')).stateIfKnown(claim) },
    cluster,
    label,
  );
