import type { ClusterNode } from '../cluster/cluster-file.js';
import { DATASTORES } from './datastore.js';

/** A standard location on this node. */
export const hostPath = (node: ClusterNode, path: string) => (node.paths.root ?? '').replace(/\/+$/, '') + path;

/** The `paths.root` under which this unit file would be in one of systemd's standard folders. */
export const rootOfUnit = (file = '') =>
  /^(\/[^$%]+?)\/(?:etc|usr\/lib|usr\/local\/lib)\/systemd\/system\/[^/]+$/.exec(file)?.[1];

export const stateDir = (node: ClusterNode) => node.paths.stateDir ?? hostPath(node, '/var/lib/requorum');

export const dropInDir = (node: ClusterNode, unit: string) => hostPath(node, `/etc/systemd/system/${unit}.service.d`);

export const fenceFiles = (node: ClusterNode, unit: string) => ({
  file: hostPath(node, '/etc/requorum/fenced'),
  note: hostPath(node, '/etc/requorum/fenced.txt'),
  dropIn: `${dropInDir(node, unit)}/requorum-fence.conf`,
});

export const etcdFolder = (dataDir: string) => `${dataDir}/server/db/etcd`;

export const databaseFile = (dataDir: string, { file } = DATASTORES.etcd) => `${dataDir}/server/${file}`;

/** Outside the snapshot directory, where retention cannot reach it. */
export const stagedFile = (dataDir: string, operation: string) => `${dataDir}/server/requorum-staged/${operation}`;

/** Each is beside what it keeps, so that keeping is a rename even when `db` is a mount of its own. */
export const keptRoots = (dataDir: string) =>
  [`${dataDir}/server/db/requorum-kept`, `${dataDir}/server/requorum-kept`] as const;

export function keptFolders(dataDir: string, operation: string, step: string) {
  const [databases, credentials] = keptRoots(dataDir);
  return { database: `${databases}/${operation}/${step}`, credentials: `${credentials}/${operation}/${step}` };
}

/** The folder's name begins with `+`, so that it cannot clash with a step's. */
export const keptOverrides = (dataDir: string, operation: string) =>
  keptFolders(dataDir, operation, '+overrides').credentials;

/** Whether this is one of the drop-ins that hold a join address or token. */
export const isOverride = (path: string) => /-requorum-join\.(yaml|conf)$/.test(path);

/** Whether this is the drop-in that holds the settings of the servers from before a rebuild. */
export const isRecovered = (path: string) => path.endsWith('requorum-recovered.yaml');

/** It sorts after the user's own drop-ins, or one of their lists would replace ours. */
export function recoveredDropIn(configFile: string, dropIns: string[]): string {
  const name = 'requorum-recovered.yaml';
  const last = dropIns.findLast((path) => !isOverride(path) && !isRecovered(path))?.replace(/.*\//s, '') ?? '';
  return `${configFile}.d/${last < name ? name : `${last}-${name}`}`;
}

/** Where a rebuild notes the drop-in that it replaced, and that the unit was disabled. */
export const keptSettings = (dataDir: string, operation: string) =>
  keptFolders(dataDir, operation, '+settings').credentials;

/** An agent has no `server` folder. */
export const keptRootOnAgent = (node: ClusterNode) => `${stateDir(node)}/kept`;

export const keptOnAgent = (node: ClusterNode, operation: string) => `${keptRootOnAgent(node)}/${operation}`;

/** Of the operations that keep data, those that have a ledger of the objects that they wrote. */
export const withLedgers = (kept: { operation: string; paths: string[] }[]) =>
  kept.flatMap(({ operation, paths }) =>
    paths.some((path) => path.endsWith(`/${operation}/ledger`)) ? operation : [],
  );
