import { describeMargin, etcdClustersOf, mainEtcdCluster, marginOf, votersOf } from '../etcd/clusters.js';
import { headline, isError, type Finding } from '../finding.js';
import { viewOf } from '../host/observation.js';
import type { Verdict } from '../run/advice.js';
import { inWords, plural } from '../text.js';
import type { ClusterFacts } from './facts.js';
import { sqliteServer } from './sqlite.js';

/** The sentence that a diagnosis ends with. It says "healthy" only if every node was seen, and is well. */
export function verdictOn({ servers, silent }: ClusterFacts, findings: Finding[]): Verdict {
  const etcdCluster = mainEtcdCluster(etcdClustersOf(servers));
  const voters = votersOf(etcdCluster?.members).length;
  const alone = viewOf(sqliteServer({ servers, silent }));
  const mayFail = etcdCluster ? marginOf(etcdCluster.servers.length, voters) : alone ? 0 : null;
  const unseen = silent.map(({ node }) => node.name);
  const verdict = (healthy: boolean | null, summary: string) => ({ healthy, mayFail, unseen, summary });

  const cause = findings.find(isError);
  if (cause && !servers.length) return verdict(null, `No server could be examined. ${headline(cause)}.`);
  const isExternal = servers.some(({ name, database }) => name === cause?.node && database === 'external');
  if (isExternal && cause?.code === 'external-datastore')
    return verdict(null, 'The servers are up. Whether the cluster is healthy is unknown: its datastore is external.');
  if (cause) return verdict(false, `The cluster is not healthy: ${headline(cause)}.`);
  const margin = alone
    ? 'Its data is in SQLite, on its one server.'
    : `etcd has ${plural(voters, 'voter')}, and ${describeMargin(mayFail ?? 0)}.`;
  if (unseen.length) return verdict(null, `The cluster serves, but ${inWords(unseen, 6)} could not be seen. ${margin}`);
  const doubt = findings.find(({ code }) =>
    ['not-checked', 'agent-down', 'no-redundancy', 'rancher-paused'].includes(code),
  );
  if (!doubt) return verdict(true, `The cluster is healthy. ${margin}`);
  return verdict(doubt.code === 'not-checked' ? null : false, `The cluster serves, but ${headline(doubt)}. ${margin}`);
}
