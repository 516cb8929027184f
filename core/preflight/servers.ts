import type { HeldClaim } from '../host/claims.js';
import { error, warning, type Finding } from '../finding.js';
import { datastoreOn } from '../host/datastore.js';
import type { SurveyedServer } from '../host/surveyed-server.js';
import { formatBytes, unique } from '../text.js';
import { notAlone } from './sqlite.js';

/** Problems that rule out resetting or wiping these servers. */
export function unfitServers(servers: SurveyedServer[], isOnlyOne = servers.length === 1): Finding[] {
  return [
    ...servers.flatMap((server) => (server.database === 'sqlite' && !isOnlyOne ? notAlone(server, servers) : [])),
    ...servers.flatMap((server) => [datastore(server), rancher(server), mountedData(server)].flat()),
    ...drift(servers),
  ];
}

function datastore({ name: node, database, dataDir, hasDatastoreEndpoint }: SurveyedServer): Finding[] {
  if (database === 'etcd' && hasDatastoreEndpoint) {
    const message =
      'it has a datastore-endpoint, which it ignores while it has an etcd database, and would use after a restore or a wipe';
    const remedy = `Its data is in ${dataDir}/server/db/etcd. Remove the datastore-endpoint setting, then run again.`;
    return [error('external-datastore', message, remedy, { node })];
  }
  if (database !== 'external') return [];
  const remedy = "requorum restores embedded etcd only. Restore that database with the database's own tools.";
  return [
    error('external-datastore', 'it keeps its data in an external datastore (datastore-endpoint)', remedy, { node }),
  ];
}

function rancher({ name: node, distro, rancherFiles: evidence }: SurveyedServer): Finding[] {
  if (!evidence.length) return [];
  // Rancher would undo or fight a restore that is made behind its back.
  const remedy = [
    'Restore it through Rancher.',
    '(1) In the management cluster, choose a snapshot: kubectl get etcdsnapshots.rke.cattle.io -n fleet-default -l rke.cattle.io/cluster-name=CLUSTER',
    `(2) kubectl patch clusters.provisioning.cattle.io CLUSTER -n fleet-default --type=merge -p '{"spec":{"rkeConfig":{"etcdSnapshotRestore":{"name":"SNAPSHOT","generation":N,"restoreRKEConfig":"none"}}}}' with N one above the present generation, or 1.`,
    '(3) Wait until that Cluster has Updated and Ready True again.',
    'The same is under Cluster Management, CLUSTER, Snapshots, Restore.',
    `If every etcd node is lost (Rancher 2.7.5 or later): first copy the snapshot off the nodes, delete all etcd machines, add one node with all roles, and put the file in its /var/lib/rancher/${distro}/server/db/snapshots/. Then do (2) with the file's name, and add the other nodes.`,
  ].join(' ');
  return [error('rancher-provisioned', 'Rancher provisioned this node', remedy, { node, evidence })];
}

function mountedData({ name: node, mounts, dataDir, runsEtcd, linksSqlite }: SurveyedServer): Finding[] {
  const stuck = (path: string, what: string, remedy: string) =>
    error('data-is-mount', `${dataDir}/${path} is ${what}, so it cannot be moved aside`, remedy, { node });
  const moved = ['server/tls', 'server/cred', ...(runsEtcd ? ['server/db/etcd', 'server/db/state.db'] : [])];
  return [
    ...mounts
      .filter((mount) => moved.includes(mount))
      .map((mount) => stuck(mount, 'a mount point', 'Mount that disk one level higher, then run again.')),
    ...(linksSqlite ? [stuck('server/db/state.db', 'a symbolic link', 'Link the folder server/db in its place.')] : []),
  ];
}

function drift(servers: SurveyedServer[]): Finding[] {
  const keys = unique(servers.flatMap(({ critical }) => Object.keys(critical)));
  return keys.flatMap((key) => {
    const setting = servers.filter(({ critical }) => key in critical);
    if (unique(setting.map(({ critical }) => critical[key])).length < 2) return [];
    return error(
      'settings-differ',
      `the servers disagree on ${key}, so a wiped server could not rejoin`,
      `Give ${key} the same value on every server, then run again.`,
      { evidence: setting.map(({ name, critical }) => `${name}: ${critical[key]}`) },
    );
  });
}

const WAL_AND_SLACK = 256 * 2 ** 20;

/** The seed also holds the staged file. */
export function tooLittleDisk(
  servers: SurveyedServer[],
  seed: string,
  snapshotBytes: number,
  { copies } = datastoreOn(...servers),
): Finding[] {
  return servers
    .filter(({ runsEtcd }) => runsEtcd)
    .flatMap(({ name: node, freeBytes, dataDir }) => {
      const needed = snapshotBytes * (node === seed ? copies + 1 : copies) + WAL_AND_SLACK;
      if (freeBytes === undefined)
        return warning('not-checked', `free space under ${dataDir} was not checked`, 'Check it with df.', { node });
      if (freeBytes >= needed) return [];
      const message = `${dataDir} has ${formatBytes(freeBytes)} free, and this needs about ${formatBytes(needed)}`;
      const remedy = 'Free some space there. The old database is kept, so the run frees none.';
      return error('disk-space', message, remedy, { node });
    });
}

/** `allowed` are the operations whose claims the caller may take. */
export function claimedByOthers(claims: HeldClaim[], ...allowed: string[]): Finding[] {
  const rival = claims.find(({ operation }) => !allowed.includes(operation));
  if (!rival) return [];
  const message = `operation ${rival.operation} holds this cluster: ${rival.holder}`;
  return [error('cluster-claimed', message, 'That has to end first. Ask who runs it.', { node: rival.node })];
}
