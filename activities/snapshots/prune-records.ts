import pMap from 'p-map';
import { inChunks } from '../../core/chunks.js';
import { info, warning, type Finding } from '../../core/finding.js';
import { datastoreOn } from '../../core/host/datastore.js';
import { nodeNameOf, type ReachedCluster, type ReachedNode } from '../../core/host/observation.js';
import * as records from '../../core/snapshots/records.js';
import { namesOf, plural } from '../../core/text.js';
import { kubectl, kubectlList } from '../../remote/kubectl.js';
import { onFirstServer } from '../first-server.js';
import type { Context } from '../session.js';
import { s3Settings } from './bucket.js';
import { listCopies, snapshotFolders } from './list-copies.js';

const FILES = 'etcdsnapshotfiles.k3s.cattle.io';

/** Deletes Kubernetes's records of files that are gone, whoever deleted those. So it also finishes an earlier try. */
export async function pruneRecords(context: Context, reached: ReachedCluster): Promise<Finding[]> {
  if (!datastoreOn(...reached.servers.map(({ seen }) => seen)).savesItself) return [];
  const serving = reached.servers.filter(({ seen }) => seen.runsApi && seen.service.state === 'active');
  const tried = await onFirstServer(context.session, serving, (server) => pruneVia(context, reached, server));
  if ('result' in tried) return tried.result;
  const message = "Kubernetes's records of snapshots were not pruned, since no API server did it";
  return [warning('not-pruned', message, 'The next run prunes them.', tried)];
}

async function pruneVia(context: Context, reached: ReachedCluster, { node, install }: ReachedNode): Promise<Finding[]> {
  const ask = (...args: string[]) => kubectl(context.session.host(node), install, args);
  const list = (...args: string[]) => kubectlList(context.session.host(node), install, ['get', ...args]);
  const name = `${install.distro}-etcd-snapshots`;
  const configMap = ['configmap', name, '-n', 'kube-system'];

  context.progress("pruning Kubernetes's records");
  // Records are read before files are listed, or the record of a snapshot that is saved meanwhile would look stale.
  const stored = await ask('get', ...configMap, '--ignore-not-found', '-o', 'json');
  const { data = {} } = JSON.parse(stored || '{}') as { data?: Record<string, string> };
  const hasObjects = await ask('get', 'customresourcedefinition', FILES, '--ignore-not-found', '-o', 'name');
  const listed = hasObjects ? await list(FILES, '-o', 'json') : '{}';
  const { items = [] } = JSON.parse(listed) as { items?: records.SnapshotFileObject[] };
  const nodes = await list('nodes', '-o', 'jsonpath={.items[*].metadata.name}');
  const storage = await storageOf(context, reached, nodes.split(' '));
  const stale = (all: records.SnapshotRecord[]) =>
    all.filter((record) => records.isStale(record, storage)).map(({ id }) => id);
  const [entries, objects] = [stale(records.configMapRecords(data)), stale(records.objectRecords(items))];

  for (const some of inChunks(entries, 500)) {
    const patch = JSON.stringify({ data: Object.fromEntries(some.map((id) => [id, null])) });
    await ask('patch', ...configMap, '--type=merge', '-p', patch);
  }
  // kubectl sends ten requests at once, and then five a second.
  const remove = (names: string[]) => ask('delete', FILES, '--ignore-not-found', '--wait=false', '--', ...names);
  await pMap(inChunks(objects, 10), remove, { concurrency: 3 });

  for (const id of entries) delete data[id];
  const message = `deleted ${plural(entries.length, 'key')} of the ConfigMap and ${plural(objects.length, 'ETCDSnapshotFile')}`;
  return [
    ...(entries.length + objects.length ? [info('records-pruned', message, 'Nothing.')] : []),
    ...records.nearlyFull(name, data),
  ];
}

/** A Node that the cluster file lacks is given no folders, so that its records do not count as stale. */
async function storageOf(context: Context, reached: ReachedCluster, nodes: string[]): Promise<records.Storage> {
  const { cluster, servers, silent } = reached;
  // A silent server puts only its own records in doubt, and it is given no folders below.
  const { snapshots, unlisted } = await listCopies(context, { cluster, servers, silent: [] });
  const { bucket, folder } = await s3Settings(context.session, cluster, servers);
  const namesIn = (kind: string) => new Set(namesOf(snapshots.filter(({ place }) => place.kind === kind)));
  const folders = servers.flatMap((server) => {
    const listed = unlisted.length ? [] : snapshotFolders(server);
    return [server.seen.nodeName, nodeNameOf(server.seen)].map((name) => [name, listed] as const);
  });
  return {
    folders: new Map([...nodes.map((name): [string, string[]] => [name, []]), ...folders]),
    knowsAllNodes: !silent.length && !unlisted.length,
    bucket: bucket && !unlisted.length ? `s3://${[bucket, folder].filter(Boolean).join('/')}` : undefined,
    onServers: namesIn('server'),
    inBucket: namesIn('s3'),
  };
}
