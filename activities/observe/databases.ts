import { stat } from 'node:fs/promises';
import type { DatabaseState } from '../../core/etcd/survivors.js';
import { messageOf } from '../../core/finding.js';
import { databaseFile } from '../../core/host/layout.js';
import { alarmsOf, viewOf, type ReachedNode } from '../../core/host/observation.js';
import { freshLogs } from '../../core/logs/blocked.js';
import { diagnoseLog } from '../../core/logs/index.js';
import { MARKER_KEY } from '../../remote/etcd.js';
import { DamagedDatabase } from '../../snapshot/bbolt.js';
import { hashOfValue } from '../../snapshot/content.js';
import { readKeyspace } from '../../snapshot/keyspace.js';
import { withScratchFile } from '../scratch-file.js';
import type { Context } from '../session.js';
import { readLogs } from './logs.js';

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
  const logs = freshLogs(await readLogs(context.session, server), true).flatMap(({ text }) => diagnoseLog(text));
  const damage = logs.find(({ code }) => code === 'database-damaged');
  if (damage) return { problem: damage.evidence[0] ?? damage.message, damaged: true };
  // A unit that keeps restarting may have written to it meanwhile.
  const first = await databaseIn(context, server);
  return 'problem' in first ? databaseIn(context, server) : first;
}

/** What a database file on a server holds: by default its own. */
export async function databaseIn(context: Context, server: ReachedNode, file?: string): Promise<DatabaseState> {
  let marker = '';
  const extract = (key: string, value: Buffer, revision: number) => {
    if (key === MARKER_KEY) marker = value.toString();
    return { revision, bytes: value.length, hash: hashOfValue(value) };
  };
  try {
    const read = async (copy: string) => {
      const { revision, members, alarms, keys } = await readKeyspace(copy, { extract, digest: false });
      const { size: bytes } = await stat(copy);
      return { revision, members, alarms, keys, bytes, marker: keys.has(MARKER_KEY) ? marker : '' };
    };
    return await withDatabase(context, server, read, file);
  } catch (thrown) {
    return unreadable(thrown);
  }
}

export const unreadable = (thrown: unknown): DatabaseState => ({
  problem: messageOf(thrown),
  damaged: thrown instanceof DamagedDatabase,
});

export async function databasesOf(context: Context, servers: ReachedNode[]): Promise<Record<string, DatabaseState>> {
  const entries = servers
    .filter(({ seen }) => seen.runsEtcd && seen.database === 'etcd')
    .map(async (server) => [server.node.name, await databaseOf(context, server)] as const);
  return Object.fromEntries(await Promise.all(entries));
}
