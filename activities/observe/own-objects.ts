import type { ReachedNode } from '../../core/host/observation.js';
import { isSomeonesOwn } from '../../core/rebuild/own-objects.js';
import { KINDS } from '../../core/snapshots/kinds.js';
import { objectOf, type ObjectName } from '../../core/snapshots/objects.js';
import { lines } from '../../core/text.js';
import { kubectlList } from '../../remote/kubectl.js';
import type { Context } from '../session.js';
import { liveKeys } from './live-keys.js';

/** Whoever has used a cluster has left one of these. Each namespace has a ServiceAccount. */
const TELLING = KINDS.filter(({ kind }) =>
  /^(Namespace|ServiceAccount|ConfigMap|Secret|Pod|Deployment|StatefulSet|DaemonSet|CronJob|Job|Service|Ingress|PersistentVolume(Claim)?)$/.test(
    kind,
  ),
);

export async function ownObjectsOn(context: Context, server: ReachedNode): Promise<ObjectName[]> {
  const objects =
    server.seen.database === 'etcd'
      ? [...(await liveKeys(context, [server], false)).entries.keys()].map(objectOf)
      : await inSqlite(context, server);
  return objects.filter(isSomeonesOwn);
}

async function inSqlite({ session }: Context, { node, install, seen }: ReachedNode): Promise<ObjectName[]> {
  const host = session.host(node);
  if (seen.service.state !== 'active') {
    // A key's end cannot be told in the file, which spoils a Namespace's name. Deleted objects may count too.
    const folders = TELLING.filter(({ kind }) => kind !== 'Namespace').map(({ folder }) => folder);
    const keys = await host.run('sqlite-keys', { data_dir: install.dataDir, folders: folders.join('|') });
    return lines(keys).map(objectOf);
  }
  const kinds = TELLING.map(({ kind }) => kind.toLowerCase()).join();
  const template = '{range .items[*]}{.kind}/{.metadata.namespace}/{.metadata.name}{"\\n"}{end}';
  const listed = await kubectlList(host, install, ['get', kinds, '--all-namespaces', '-o', `jsonpath=${template}`]);
  return lines(listed)
    .map((line) => line.split('/'))
    .map(([kind = '', namespace = '', name = '']) => ({ kind, namespace, name }));
}
