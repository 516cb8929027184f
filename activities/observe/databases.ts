import { rm, stat } from 'node:fs/promises';
import type { Database, Databases, DatabaseState } from '../../core/etcd/survivors.js';
import type { FindingCode } from '../../core/finding-codes.js';
import { Fault, messageOf, onFault } from '../../core/finding.js';
import { datastoreNameOf, DATASTORES, datastoreOn } from '../../core/host/datastore.js';
import { databaseFile } from '../../core/host/layout.js';
import { alarmsOf, byName, viewOf, type ReachedNode } from '../../core/host/observation.js';
import { freshLogs, loggedDamage } from '../../core/logs/blocked.js';
import type { Comparison } from '../../core/preflight/observables.js';
import type { LiveKey } from '../../core/snapshots/objects.js';
import { MARKER_KEY, type EtcdMember } from '../../remote/etcd.js';
import { DamagedDatabase } from '../../snapshot/bbolt.js';
import { openWithToken } from '../../snapshot/bootstrap.js';
import { BOOTSTRAP } from '../../snapshot/content.js';
import { readKeyspace } from '../../snapshot/keyspace.js';
import { makeWhole } from '../../snapshot/kine/prove.js';
import { hashOfValue } from '../../snapshot/sha256.js';
import { withScratchFile } from '../scratch-file.js';
import type { Context } from '../session.js';
import { readLogs } from './logs.js';
import { askEtcd } from './observe.js';
import { clusterFileToken, tokensOn } from './tokens.js';
import { remainsOf, walOf } from './wal.js';

export async function readKeys(member: EtcdMember, at: number, withValues: boolean, signal: AbortSignal) {
  const entries = new Map<string, LiveKey>();
  for await (const { key, value, revision } of member.everyKey(at, withValues)) {
    signal.throwIfAborted();
    entries.set(key, { revision, bytes: value.length, hash: withValues ? hashOfValue(value) : undefined });
  }
  return entries;
}

/** Lends a copy of a server's stopped database, on the worker's disk. */
export async function withDatabase<T>(
  context: Context,
  { node, install }: ReachedNode,
  use: (copy: string) => Promise<T>,
  file?: string,
  datastore = datastoreOn(install),
): Promise<T> {
  context.progress(`reading the database of ${node.name}`);
  return withScratchFile(context, 'database', async (copy) => {
    const host = context.session.host(node);
    const [path, { logs }] = [file ?? databaseFile(install.dataDir, datastore), datastore];
    try {
      await host.download(path, copy);
      for (const ending of logs)
        if (!(await host.run('absent', { paths: [path + ending] }))) await host.download(path + ending, copy + ending);
      await makeWhole(copy, `the database of ${node.name}`);
      return await use(copy);
    } finally {
      for (const ending of logs) await rm(copy + ending, { force: true });
    }
  });
}

/** Only etcd itself reads the whole write-ahead log. */
const damageLoggedOn = async ({ session }: Context, server: ReachedNode) =>
  loggedDamage(freshLogs((await readLogs(session, server)).texts, true));

/** What a server's database holds: as its etcd reports it, or as the file has it if etcd is silent. */
export async function databaseOf(context: Context, server: ReachedNode): Promise<DatabaseState> {
  const view = viewOf(server.seen);
  if (view?.members) {
    const alarms = alarmsOf(view).map(({ alarm }) => alarm);
    return { revision: view.revision, members: view.members, marker: view.marker ?? '', alarms, bytes: view.bytes };
  }
  const damage = await damageLoggedOn(context, server);
  if (damage) return { problem: damage.problem, damaged: true };
  const read = await readFileOn(context, server, undefined);
  return 'problem' in read ? read : read.database;
}

/** A database file on a server: its own, or one that is `keptIn` a folder. */
async function readFileOn(
  context: Context,
  server: ReachedNode,
  keptIn: string | undefined,
  checks = false,
  datastore = DATASTORES.etcd,
) {
  const read = async (copy: string) => {
    const values = new Map<string, string>();
    const extract = (key: string, value: Buffer, revision: number) => {
      if (key === MARKER_KEY || key.startsWith(BOOTSTRAP)) values.set(key, value.toString());
      return { revision, bytes: value.length, hash: hashOfValue(value) };
    };
    const { revision, members, alarms, keys, applied } = await readKeyspace(copy, { extract, digest: false, checks });
    const { size: bytes } = await stat(copy);
    const live = new Map([...values].filter(([key, value]) => value && keys.has(key)));
    const database: Database = { revision, members, alarms, keys, bytes, marker: live.get(MARKER_KEY) ?? '' };
    live.delete(MARKER_KEY);
    return {
      database,
      applied,
      bootstrap: new Map([...live].map(([key, value]) => [key.slice(BOOTSTRAP.length), value])),
    };
  };
  const file = keptIn && keptIn + datastore.file.replace(/^db(\/etcd)?/, '');
  const attempt = () => withDatabase(context, server, read, file, datastore);
  // A unit that keeps restarting may have written to it meanwhile.
  return attempt().catch(attempt).catch(unreadable);
}

const UNSOUND: FindingCode[] = ['snapshot-corrupt', 'snapshot-incomplete', 'snapshot-wrong-log'];

const unreadable = (thrown: unknown) => ({
  problem: messageOf(thrown),
  damaged:
    thrown instanceof DamagedDatabase ||
    (thrown instanceof Fault && thrown.findings.some(({ code }) => UNSOUND.includes(code))),
});

/** Its log is read with the file. */
async function sqliteOf(context: Context, server: ReachedNode, { keptIn }: Comparison): Promise<DatabaseState> {
  const read = await readFileOn(context, server, keptIn?.[server.node.name], false, DATASTORES.sqlite);
  return 'problem' in read ? read : read.database;
}

export function databasesOf(context: Context, servers: ReachedNode[]): Promise<Databases> {
  const withData = servers.filter(({ seen }) => seen.runsEtcd && seen.database === 'etcd');
  return byName(withData, (server) => databaseOf(context, server));
}

/** Undefined if etcd does not give them. A member that is unwell may fail a long read, and still have a sound file. */
async function servedValues(context: Context, server: ReachedNode) {
  const database = await databaseOf(context, server);
  if ('problem' in database) return undefined;
  context.progress(`reading the keys of ${server.node.name}`);
  return askEtcd(context.session, server, (member) => readKeys(member, database.revision, true, context.signal)).then(
    (keys) => ({ database: { ...database, keys }, applied: undefined }),
    () => undefined,
  );
}

/** The database file lags behind the write-ahead log, so only that shows who has the last writes. */
async function withLog(context: Context, server: ReachedNode, query: Comparison): Promise<DatabaseState> {
  const { name } = server.node;
  const keptIn = query.keptIn?.[name];
  const withoutLog = (problem: string) => fileAlone(context, server, query, problem);
  if (query.damagedLogs?.includes(name)) return withoutLog('its write-ahead log is damaged');
  const isServed = !keptIn && viewOf(server.seen)?.members;
  const damage = keptIn || isServed ? undefined : await damageLoggedOn(context, server);
  if (damage) return damage.isInLog ? withoutLog(damage.problem) : { problem: damage.problem, damaged: true };

  const read = (isServed && (await servedValues(context, server))) || (await readFileOn(context, server, keptIn));
  if ('problem' in read) return read;
  const log = await walOf(context, server, keptIn).catch(unreadable);
  if ('problem' in log) return log.damaged ? withoutLog(log.problem) : log;
  // etcd would take new entries for ones that it has applied already, and drop them.
  if (read.applied && read.applied.index > log.last.index)
    return withoutLog(`its write-ahead log ends at index ${log.last.index}, before its database file`);
  return { ...read.database, lastEntry: log.last };
}

/** For a member whose log has this `problem`. The disk that damaged one file may have damaged the other. */
async function fileAlone(context: Context, server: ReachedNode, query: Comparison, problem: string) {
  const keptIn = query.keptIn?.[server.node.name];
  const unfit = (why: string, damaged: boolean): DatabaseState => ({
    problem: `${problem}, and its database file ${damaged ? 'is damaged too' : 'could not be verified'}: ${why}`,
    damaged,
  });
  const read = await readFileOn(context, server, keptIn, true);
  if ('problem' in read) return unfit(read.problem, read.damaged);
  const { database, applied, bootstrap } = read;
  if (database.alarms?.includes('CORRUPT')) return unfit('it has a CORRUPT alarm', true);
  if (!bootstrap.size) return unfit('it has no bootstrap data', true);

  const given = await clusterFileToken(context.session, query).catch(onFault([]));
  const tokens = [...[server, ...query.servers].flatMap(tokensOn), ...given];
  const token = tokens.find((one) => openWithToken(bootstrap, one));
  // The key is named after its token, so a value that the same token does not open has been changed.
  if (!token)
    return tokens.some(({ fingerprint }) => bootstrap.has(fingerprint))
      ? unfit('its bootstrap data does not decrypt', true)
      : unfit('no token opens its bootstrap data. Give the right one as "token" in the cluster file', false);

  const remains = await remainsOf(context, server, keptIn, applied.index).catch((thrown: unknown) => ({
    problem: messageOf(thrown),
  }));
  const fileOnly = { token: { fingerprint: token.fingerprint, location: token.location }, remains };
  return { problem, damaged: true, file: { ...database, lastEntry: applied, fileOnly } };
}

/** The databases among which a seed is chosen. Each comes with a hash of every value, so that a corrupt one shows. */
export function comparableDatabases(context: Context, query: Comparison): Promise<Databases> {
  const members = query.servers.filter(({ seen }) => seen.runsEtcd);
  const read = { etcd: withLog, sqlite: sqliteOf }[datastoreNameOf(query)];
  return byName(members, (server) => read(context, server, query));
}
