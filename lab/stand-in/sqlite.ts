// K3s's default datastore, and the move from it to etcd.
import { existsSync, renameSync } from 'node:fs';
import { compiledFile } from '../files.js';
import { messageOf, waitFor } from '../wait.js';
import { EtcdClient, KINE } from './etcd-client.js';
import { programs } from './host.js';
import { log } from './log.js';
import { runComponent } from './pods.js';
import type { Settings } from './settings.js';

export const sqliteFile = (s: Settings) => s.server('db/state.db');

/** A stop kills it, so the newest writes stay in `state.db-wal`. */
export async function startKine(s: Settings) {
  log('info', 'Configuring sqlite3 database connection pooling');
  const stop = await runComponent(s, { name: 'kine', command: [programs.node, compiledFile('kine/main.js')] });
  const client = new EtcdClient(s, KINE);
  await waitFor('kine', () => client.status(), { timeoutMs: Infinity, everyMs: 100 });
  return { client, stop };
}

/** One put for each key, with no lease. It is tried only by the start that founds etcd. */
export async function migrateFromSqlite(s: Settings, etcd: EtcdClient): Promise<void> {
  if (!existsSync(sqliteFile(s))) return;
  log('info', 'Migrating content from sqlite to etcd');
  const { client, stop } = await startKine(s);
  try {
    const all = { key: Buffer.from('/registry/'), range_end: Buffer.from('/registry0') };
    const { kvs } = await client.call((kine, options) => kine.kv.range(all, options), 600_000);
    for (const { key, value } of kvs) {
      log('info', `Migrating etcd key ${key.toString()}`);
      await etcd.call((member, options) => member.kv.put({ key, value }, options), 60_000);
    }
  } catch (cause) {
    const reason = `failed to migrate content from sqlite to etcd: ${messageOf(cause)}`;
    throw new Error(`starting kubernetes: preparing server: start managed database: ${reason}`, { cause });
  }
  // The -wal and -shm files keep their names.
  renameSync(sqliteFile(s), `${sqliteFile(s)}.migrated`);
  client.close();
  await stop();
}
