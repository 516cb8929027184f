// A cluster on an external datastore has no members to judge, and no runbook repairs it.
import { error, type Finding } from '../finding.js';
import { externalDatastore } from '../preflight/external-datastore.js';
import { isStopped, silentServers, type ClusterFacts } from './facts.js';
import { unexamined } from './members.js';
import { unitTrouble } from './units.js';

/** Undefined for any other cluster. Beside one such server, an etcd on another is not the cluster's data. */
export function onExternalDatastore(facts: ClusterFacts): Finding[] | undefined {
  const { servers } = facts;
  const isExternal = servers.some(({ database }) => database === 'external');
  // A single server with that setting by mistake is only a broken member of an etcd cluster.
  if (!isExternal || servers.some(({ database, endpoint }) => database === 'etcd' && !endpoint)) return undefined;
  return [
    ...silentServers(facts).map(({ problem }) => unexamined(problem)),
    ...servers.flatMap((server) => {
      const { name: node, unit, service } = server;
      const remedy = `Read "journalctl -u ${unit}" there. Start it only while the datastore has the cluster's data.`;
      return isStopped(server)
        ? error('service-stopped', `${unit} is ${service.state}`, remedy, { node })
        : unitTrouble(server);
    }),
    ...servers.toSorted((a, b) => +(b.database === 'etcd') - +(a.database === 'etcd')).flatMap(externalDatastore),
  ];
}
