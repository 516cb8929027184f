import assert from 'node:assert';
import { randomBytes } from 'node:crypto';
import { stat } from 'node:fs/promises';
import { error, Fault, messageOf } from '../../core/finding.js';
import { nodeNameOf, type ReachedNode } from '../../core/host/observation.js';
import { snapshotCopy, type SnapshotCopy } from '../../core/snapshots/copies.js';
import { formatBytes } from '../../core/text.js';
import { Kine } from '../../remote/kine.js';
import { inspectSnapshot } from '../../snapshot/inspect.js';
import { askEtcd } from '../observe/observe.js';
import { withScratchFile } from '../scratch-file.js';
import type { Context } from '../session.js';
import { copyKine, HISTORY } from './copy-kine.js';
import { keepFetched } from './fetch-snapshot.js';

export interface Saving {
  /** The first part of the file's name. */
  name: string;
  timeoutMs: number;
  /** Whether it is taken for what has just been deleted. */
  forDeletions?: boolean;
}

/** K3s writes on meanwhile, and must not find its disk full. */
const SPARE_BYTES = 256 * 2 ** 20;

/** K3s saves no snapshot of SQLite, so the worker makes one, and puts it where one of etcd would be. */
export const saveSqlite = (context: Context, server: ReachedNode, saving: Saving): Promise<SnapshotCopy> =>
  withScratchFile(context, 'copy', async (file) => {
    const { session, progress } = context;
    const { node, install, seen } = server;
    const signal = AbortSignal.any([context.signal, AbortSignal.timeout(saving.timeoutMs)]);
    progress(`${node.name}: copying the database`);
    await askEtcd(session, server, (kine) => {
      assert(kine instanceof Kine);
      return copyKine({ progress, signal }, kine.log, file, saving.forDeletions ? HISTORY.deletions : HISTORY.recent);
    }).catch((thrown: unknown) => {
      context.signal.throwIfAborted();
      if (thrown instanceof Error && thrown.cause instanceof Fault) throw thrown.cause;
      const message = `its database could not be copied: ${session.redactor.scrub(messageOf(thrown))}`;
      const remedy = `Try again. If it fails again, read "journalctl -u ${install.unit}" there.`;
      throw new Fault(error('save-failed', message, remedy, { node: node.name }), true, { cause: thrown });
    });

    const name = `${saving.name}-${nodeNameOf(seen)}-${Math.floor(Date.now() / 1000)}`;
    const path = `${install.snapshotDir}/${name}`;
    progress(`verifying ${name}`);
    const content = await inspectSnapshot(file, name, '');

    const [host, { size }] = [session.host(node), await stat(file)];
    // Every try has another time in its name, so the parts go by the series, in which no name has a plus.
    const parts = `${install.snapshotDir}/${saving.name}+`;
    const free = Number(await host.run('snapshot-room', { folder: install.snapshotDir, parts })) * 1024;
    if (free < size + SPARE_BYTES) {
      const message = `${install.snapshotDir} has ${formatBytes(free)} free, too little for a copy of ${formatBytes(size)} and ${formatBytes(SPARE_BYTES)} to spare`;
      const remedy = 'Free some space there, as with prune-snapshots, or point "etcd-snapshot-dir" at another disk.';
      throw Fault.of('save-failed', message, remedy, { node: node.name });
    }
    progress(`sending ${name} to ${node.name}`);
    const part = `${parts}${randomBytes(4).toString('hex')}.part`;
    await host.upload(file, part);
    await host.run('place-snapshot', { part, path, sha256: content.sha256 }, { timeoutMs: saving.timeoutMs });

    const copy = snapshotCopy({ kind: 'server', node: node.name, path }, size, new Date());
    await keepFetched(context, copy, content);
    return copy;
  });
