import { error, type Finding } from '../finding.js';
import { etcdFolder } from '../host/layout.js';
import type { SeenNode } from '../host/observation.js';

const TOOLS: Record<string, string> = {
  PostgreSQL: 'pg_dump and pg_restore',
  'MySQL or MariaDB': 'mysqldump and mysql',
  etcd: '"etcdctl snapshot save" and "etcdutl snapshot restore --bump-revision"',
};

/** For a server that has a `datastore-endpoint`. */
export function externalDatastore({ name: node, database, dataDir, unit, endpoint }: SeenNode): Finding[] {
  if (!endpoint) return [];
  const details = { node, evidence: [`datastore-endpoint comes from ${endpoint.source}`] };
  const etcd = etcdFolder(dataDir);
  // An etcd database comes first: assignManagedDriver in https://github.com/k3s-io/k3s/blob/main/pkg/cluster/managed.go
  if (database === 'etcd') {
    const message = `it has a datastore-endpoint (${endpoint.kind}), which it ignores while it has an etcd database, and would use after a restore or a wipe`;
    const remedy = `If its data is the one in ${etcd}, remove the datastore-endpoint setting. If that folder is left from before a move to the external datastore, the server starts on old data: stop ${unit}, move the folder away, and start it.`;
    return [error('external-datastore', message, remedy, details)];
  }
  const message = `it keeps its data in an external datastore (${endpoint.kind}), which requorum cannot examine, back up or restore`;
  const remedy = [
    `Use ${TOOLS[endpoint.kind] ?? "that database's own tools"}, and keep ${dataDir}/server/token with each backup.`,
    `To restore: stop ${unit} on every server, restore the database${endpoint.kind === 'etcd' ? '' : ' (the table kine together with its sequence)'}, and only then start them, with the token of that time.`,
    'A server that starts on an empty database starts a new cluster.',
  ].join(' ');
  return [error('external-datastore', message, remedy, details)];
}
