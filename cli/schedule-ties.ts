import type { Client } from '@temporalio/client';
import { presentIdentities } from '../activities/runs/find-cluster.js';
import { Session } from '../activities/session.js';
import type { Cluster } from '../core/cluster/cluster-file.js';
import type { Identity } from '../core/cluster/identity.js';
import { brokenTie, commonIdentity, hostsOf, type Tie } from '../core/cluster/ties.js';
import { info, UsageFault, type Finding } from '../core/finding.js';
import { runRequest } from '../core/run/request.js';
import { openBindings } from '../worker/home.js';
import { scheduleId, unlessGone, type Known } from '../client/schedules.js';
import { unique } from '../core/text.js';

export function needsRebind(findings: Finding[]): UsageFault {
  const remedy =
    'If that is another cluster, give it a name of its own. To move the name and its schedules there, add --rebind.';
  return new UsageFault(findings.map((found) => ({ ...found, remedy })));
}

/** What a cluster's schedules are to be tied to. Throws if those in Temporal are another cluster's, unless they are to move. */
export async function tieFor(client: Client, known: Known[], cluster: Cluster, rebind = false) {
  const { name, schedules = [] } = cluster;
  const [hosts, identities] = [hostsOf(cluster), await identitiesFor(cluster)];
  const before = rebind ? [] : await tiesOf(client, known, cluster);
  const [broken] = before.flatMap((tie) => brokenTie(name, tie, hosts, identities) ?? []);
  if (broken) throw needsRebind([broken]);

  const identity = commonIdentity(identities) ?? before.find((tie) => tie.identity)?.identity;
  const tie: Tie = { hosts, identity: cluster.disposable ? undefined : identity };
  const findings: Finding[] = schedules.length && !cluster.disposable && !identity ? [hostsOnly(name)] : [];
  return { tie, findings };
}

/** A disposable cluster has no lasting identity, since it takes that of each snapshot that it restores. */
async function identitiesFor(cluster: Cluster): Promise<Identity[]> {
  if (cluster.disposable || !cluster.schedules?.length) return [];
  const session = new Session();
  return presentIdentities(session, cluster).finally(() => session.close());
}

async function tiesOf(client: Client, known: Known[], { name, schedules = [] }: Cluster): Promise<Tie[]> {
  // Temporal's list lags, so it may lack one that was just made.
  const ids = unique([
    ...known.filter(({ cluster }) => cluster === name).map(({ id }) => id),
    ...schedules.map((schedule) => scheduleId(name, schedule.name)),
  ]);
  const found = await Promise.all(ids.map((id) => unlessGone(client.schedule.getHandle(id).describe())));
  return found.flatMap((description) => {
    if (!description) return [];
    const tie = runRequest.safeParse(description.action.args?.[0]).data?.tiedTo;
    return tie ?? openBindings().recordOf(name)?.schedules ?? [];
  });
}

const hostsOnly = (name: string) =>
  info(
    'tied-to-hosts',
    `the servers of ${name} did not say which one cluster they are, so its schedules are tied to their addresses alone`,
    'Apply again from where the servers can be reached.',
  );
