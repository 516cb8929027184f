import pMap from 'p-map';
import { inChunks } from '../../core/chunks.js';
import { findingsOf, info, warning, type Finding } from '../../core/finding.js';
import { datastoreOn } from '../../core/host/datastore.js';
import type { DistroName } from '../../core/host/distro.js';
import { nodeNameOf, type ReachedCluster } from '../../core/host/observation.js';
import type { KubeObject } from '../../core/kubernetes/objects.js';
import * as records from '../../core/snapshots/records.js';
import { namesOf, plural } from '../../core/text.js';
import { kubectlList } from '../../remote/kubectl.js';
import { apiOf, type Api } from '../kubernetes/api.js';
import type { Context } from '../session.js';
import { s3Settings } from './bucket.js';
import { listCopies, snapshotFolders } from './list-copies.js';

const FILES = 'etcdsnapshotfiles.k3s.cattle.io';

/** Deletes Kubernetes's records of files that are gone, whoever deleted those. So it also finishes an earlier try. */
export async function pruneRecords(context: Context, reached: ReachedCluster): Promise<Finding[]> {
  if (!datastoreOn(...reached.servers.map(({ seen }) => seen)).savesItself) return [];
  const serving = reached.servers.filter(({ seen }) => seen.runsApi && seen.service.state === 'active');
  const [first] = serving;
  if (!first) return [notPruned([])];
  return prune(context, reached, apiOf(context.session, serving), first.install.distro).catch((thrown: unknown) => {
    const findings = context.session.scrub(findingsOf(thrown));
    return [notPruned(findings.flatMap(({ evidence, message }) => (evidence.length ? evidence : message)))];
  });
}

function notPruned(evidence: string[]): Finding {
  const message = "Kubernetes's records of snapshots were not pruned, since no API server did it";
  return warning('not-pruned', message, 'The next run prunes them.', { evidence });
}

async function prune(context: Context, reached: ReachedCluster, api: Api, distro: DistroName): Promise<Finding[]> {
  const name = `${distro}-etcd-snapshots`;
  const configMap = { resource: 'configmap', name, namespace: 'kube-system' };

  context.progress("pruning Kubernetes's records");
  // Records are read before files are listed, or the record of a snapshot that is saved meanwhile would look stale.
  const { data = {} } = (await api.get<KubeObject & { data?: Record<string, string> }>(configMap)) ?? {};
  const items = await api.list<KubeObject & records.SnapshotFileObject>(FILES);
  // Only the names leave the server, since there may be a thousand Nodes.
  const nodes = await api.run(['get', 'nodes', '-o', 'jsonpath={.items[*].metadata.name}'], '', kubectlList);
  const storage = await storageOf(context, reached, nodes.split(' '));
  const stale = (all: records.SnapshotRecord[]) =>
    all.filter((record) => records.isStale(record, storage)).map(({ id }) => id);
  const [entries, objects] = [stale(records.configMapRecords(data)), stale(records.objectRecords(items))];

  for (const some of inChunks(entries, 500))
    await api.patch(configMap, { data: Object.fromEntries(some.map((id) => [id, null])) });
  // kubectl sends ten requests at once, and then five a second.
  const remove = (names: string[]) => api.run(['delete', FILES, '--ignore-not-found', '--wait=false', '--', ...names]);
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
