import type { Databases, DatabaseState } from '../../core/etcd/survivors.js';
import type { ReachedNode } from '../../core/host/observation.js';
import type { Context } from '../session.js';
import { databaseIn, databaseOf, unreadable } from './databases.js';
import { readKeys } from './live-keys.js';
import { askEtcd } from './observe.js';
import { walOf } from './wal.js';

// The databases among which a seed is chosen. Each comes with a hash of every value, so that a corrupt one shows.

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

/** `keptIn` has, by server, the folder of a database that has been moved aside. The others are read in place. */
export async function comparableDatabases(
  context: Context,
  servers: ReachedNode[],
  keptIn: Partial<Record<string, string>> = {},
): Promise<Databases> {
  const entries = servers
    .filter(({ seen }) => seen.runsEtcd)
    .map(async (one) => [one.node.name, await withLog(context, one, keptIn[one.node.name])] as const);
  return Object.fromEntries(await Promise.all(entries));
}
