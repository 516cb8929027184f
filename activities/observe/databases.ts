import { stat } from 'node:fs/promises';
import type { Databases, DatabaseState } from '../../core/etcd/survivors.js';
import { messageOf } from '../../core/finding.js';
import { databaseFile } from '../../core/host/layout.js';
import { alarmsOf, byName, viewOf, type ReachedNode } from '../../core/host/observation.js';
import { freshLogs, loggedDamage } from '../../core/logs/blocked.js';
import type { LiveKey } from '../../core/snapshots/objects.js';
import { MARKER_KEY, type EtcdMember } from '../../remote/etcd.js';
import { DamagedDatabase } from '../../snapshot/bbolt.js';
import { hashOfValue } from '../../snapshot/content.js';
import { readKeyspace } from '../../snapshot/keyspace.js';
import { withScratchFile } from '../scratch-file.js';
import type { Context } from '../session.js';
import { readLogs } from './logs.js';
import { askEtcd } from './observe.js';
import { walOf } from './wal.js';

export async function readKeys(member: EtcdMember, at: number, withValues: boolean, signal: AbortSignal) {
  const entries = new Map<string, LiveKey>();
  for await (const { key, value, revision } of member.everyKey(at, withValues)) {
    signal.throwIfAborted();
    entries.set(key, { revision, bytes: value.length, hash: withValues ? hashOfValue(value) : undefined });
  }
  return entries;
}

/** Lends a copy of a server's etcd database, on the worker's disk. */
export async function withDatabase<T>(
  context: Context,
  { node, install }: ReachedNode,
  use: (copy: string) => Promise<T>,
  file = databaseFile(install.dataDir),
): Promise<T> {
  context.progress(`reading the database of ${node.name}`);
  return withScratchFile(context, 'database', async (copy) => {
    await context.session.host(node).download(file, copy);
    return use(copy);
  });
}

/** What a server's database holds: as its etcd reports it, or as the file has it if etcd is silent. */
export async function databaseOf(context: Context, server: ReachedNode): Promise<DatabaseState> {
  const view = viewOf(server.seen);
  if (view?.members) {
    const alarms = alarmsOf(view).map(({ alarm }) => alarm);
    return { revision: view.revision, members: view.members, marker: view.marker ?? '', alarms, bytes: view.bytes };
  }
  // Only etcd itself reads the whole write-ahead log.
  const { texts } = await readLogs(context.session, server);
  const damage = loggedDamage(freshLogs(texts, true));
  if (damage) return { problem: damage, damaged: true };
  // A unit that keeps restarting may have written to it meanwhile.
  const first = await databaseIn(context, server);
  return 'problem' in first ? databaseIn(context, server) : first;
}

/** What a database file on a server holds: by default its own. */
async function databaseIn(context: Context, server: ReachedNode, file?: string): Promise<DatabaseState> {
  let marker = '';
  const extract = (key: string, value: Buffer, revision: number) => {
    if (key === MARKER_KEY) marker = value.toString();
    return { revision, bytes: value.length, hash: hashOfValue(value) };
  };
  const read = async (copy: string) => {
    const { revision, members, alarms, keys } = await readKeyspace(copy, { extract, digest: false });
    const { size: bytes } = await stat(copy);
    return { revision, members, alarms, keys, bytes, marker: keys.has(MARKER_KEY) ? marker : '' };
  };
  return withDatabase(context, server, read, file).catch(unreadable);
}

const unreadable = (thrown: unknown): DatabaseState => ({
  problem: messageOf(thrown),
  damaged: thrown instanceof DamagedDatabase,
});

export function databasesOf(context: Context, servers: ReachedNode[]): Promise<Databases> {
  const withData = servers.filter(({ seen }) => seen.runsEtcd && seen.database === 'etcd');
  return byName(withData, (server) => databaseOf(context, server));
}

async function withValues(context: Context, server: ReachedNode): Promise<DatabaseState> {
  const state = await databaseOf(context, server);
  if ('problem' in state || state.keys) return state;
  context.progress(`reading the keys of ${server.node.name}`);
  return askEtcd(context.session, server, (member) => readKeys(member, state.revision, true, context.signal)).then(
    (keys) => ({ ...state, keys }),
    // A member that is unwell may fail a long read, and still have a sound file.
    () => databaseIn(context, server),
  );
}

/** The database file lags behind the write-ahead log, so only that shows who has the last writes. */
async function withLog(context: Context, server: ReachedNode, keptIn: string | undefined): Promise<DatabaseState> {
  const state = await (keptIn ? databaseIn(context, server, `${keptIn}/member/snap/db`) : withValues(context, server));
  if ('problem' in state) return state;
  return walOf(context, server, keptIn).then(({ last }) => ({ ...state, lastEntry: last }), unreadable);
}

type KeptIn = Partial<Record<string, string>>;

/**
 * The databases among which a seed is chosen. Each comes with a hash of every value, so that a corrupt one shows.
 * `keptIn` has, by server, the folder of a database that has been moved aside. The others are read in place.
 */
export function comparableDatabases(context: Context, servers: ReachedNode[], keptIn?: KeptIn) {
  const members = servers.filter(({ seen }) => seen.runsEtcd);
  return byName(members, (server) => withLog(context, server, keptIn?.[server.node.name]));
}
