import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { release } from './host.js';
import { log } from './log.js';
import type { Settings } from './settings.js';
import { snapshotDir } from './snapshot.js';

/** `etcd-snapshot prune`, on this server's disk only. */
export function pruneSnapshots(s: Settings): void {
  const { minor, patch } = release;
  // Before v1.26.8 only names with the present node name count, so a renamed node's files stay for ever.
  const ownOnly = minor < 26 || (minor === 26 && patch < 8);
  const prefix = (s.text('name') || 'on-demand') + (ownOnly ? `-${s.nodeName}` : '');
  const timeOf = (name: string) => Number(/(\d+)(\.zip)?$/.exec(name)?.[1] ?? 0);
  const newestFirst = readdirSync(snapshotDir(s))
    .filter((name) => name.startsWith(prefix))
    .sort((a, b) => timeOf(b) - timeOf(a));
  const retention = Number(s.text('etcd-snapshot-retention') || 5);
  for (const name of retention < 1 ? [] : newestFirst.slice(retention)) {
    for (const folder of ['.', '../.metadata']) rmSync(join(snapshotDir(s), folder, name), { force: true });
    log('info', `Snapshot ${name} deleted.`);
  }
}
