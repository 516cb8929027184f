import type { Holding, Holdings } from '../../core/diagnosis/survivors.js';
import type { Context } from '../session.js';
import { holdingIn, holdingOf, unreadable } from './databases.js';
import { readKeys } from './live-keys.js';
import { askEtcd, type Sighting } from './observe.js';
import { walOf } from './wal.js';

// The databases among which a seed is chosen. Each comes with a hash of every value, so that a corrupt one shows.

async function withValues(context: Context, server: Sighting): Promise<Holding> {
  const holding = await holdingOf(context, server);
  if ('problem' in holding || holding.keys) return holding;
  context.progress(`reading the keys of ${server.node.name}`);
  return askEtcd(context.session, server, (member) => readKeys(member, holding.revision, true, context.signal)).then(
    (keys) => ({ ...holding, keys }),
    // A member that is unwell may fail a long read, and still have a sound file.
    () => holdingIn(context, server),
  );
}

/** The database file lags behind the write-ahead log, so only that shows who has the last writes. */
async function withLog(context: Context, server: Sighting, keptIn: string | undefined): Promise<Holding> {
  const holding = await (keptIn ? holdingIn(context, server, `${keptIn}/member/snap/db`) : withValues(context, server));
  if ('problem' in holding) return holding;
  return walOf(context, server, keptIn).then(({ last }) => ({ ...holding, lastEntry: last }), unreadable);
}

async function byServer(context: Context, servers: Sighting[], keptIn?: (server: string) => string | undefined) {
  const entries = servers
    .filter(({ seen }) => seen.runsEtcd)
    .map(async (one) => [one.node.name, await withLog(context, one, keptIn?.(one.node.name))] as const);
  return Object.fromEntries(await Promise.all(entries)) as Holdings;
}

/** What the servers hold now. */
export const comparableHoldings = (context: Context, servers: Sighting[]) =>
  byServer(
    context,
    servers.filter(({ seen }) => seen.database === 'etcd'),
  );

/** What they held as these `members`: in the folder where an operation has kept that, or else in place. */
export const oldHoldings = (
  context: Context,
  servers: Sighting[],
  members: Record<string, string | null>,
  keptIn: (server: string) => string | undefined,
) =>
  byServer(
    context,
    servers.filter(({ node }) => members[node.name] !== null),
    keptIn,
  );
