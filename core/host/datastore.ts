import type { DatastoreName } from '../snapshots/content.js';
import type { Settings } from './settings.js';

export type { DatastoreName };

export interface Datastore {
  label: string;
  /** The database file, under the data directory's `server`. */
  file: string;
  /** The endings of the files beside it that hold its last writes, and so are read with it. */
  logs: string[];
  /** K3s and RKE2 start with the database that they have if this exists. */
  mark: string;
  /** Whether several servers can hold it. Without members there is no quorum, reset, HashKV, alarm or quota. */
  hasMembers: boolean;
  /** For how many copies of the database a start needs room. */
  copies: number;
  /** Whether RKE2 and K3s save its snapshots, upload them and keep records of them. Otherwise the worker saves them. */
  savesItself: boolean;
}

/** The datastores that requorum restores. remote/etcd.ts and remote/kine.ts talk to them. */
export const DATASTORES: Record<DatastoreName, Datastore> = {
  etcd: {
    label: 'etcd',
    file: 'db/etcd/member/snap/db',
    logs: [],
    mark: 'db/etcd/member/wal',
    hasMembers: true,
    // It is defragmented into a new file.
    copies: 2,
    savesItself: true,
  },
  sqlite: {
    label: 'SQLite',
    file: 'db/state.db',
    logs: ['-wal'],
    mark: 'db/state.db',
    hasMembers: false,
    // kine vacuums it, by way of a temporary file and the log.
    copies: 3,
    savesItself: false,
  },
};

/** The datastore of an operation or a snapshot. Those of earlier releases name none, and are of etcd. */
export const datastoreNameOf = ({ datastore }: { datastore?: DatastoreName | undefined }) => datastore ?? 'etcd';

export const datastoreOf = (named: { datastore?: DatastoreName | undefined }) => DATASTORES[datastoreNameOf(named)];

/** Whether the server has a database that requorum can read. */
export const hasDatabase = ({ database }: { database: string }) => Object.hasOwn(DATASTORES, database);

/** The datastore of a cluster. A server on SQLite beside one with etcd has only fallen back to it. */
export function datastoreNameOn(servers: { database: string }[]): DatastoreName {
  const has = (name: DatastoreName) => servers.some(({ database }) => database === name);
  return has('sqlite') && !has('etcd') ? 'sqlite' : 'etcd';
}

export const datastoreOn = (...servers: { database: string }[]) => DATASTORES[datastoreNameOn(servers)];

/** Whether the server has a database that no other server can share. */
export const standsAlone = (server: { database: string }) => !datastoreOn(server).hasMembers;

/** The setting, and its place, with which a K3s that has no etcd database founds or joins an etcd cluster. */
export function settingForEtcd(settings: Settings): string | undefined {
  const key = settings.enabled('cluster-init') ? 'cluster-init' : settings.get('server') && 'server';
  return key ? `"${key}" in ${settings.sourceOf(key)}` : undefined;
}
