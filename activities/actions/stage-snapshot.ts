import { rm } from 'node:fs/promises';
import * as declared from '../../core/actions/list.js';
import { findCopies, openCopy, readClusterIds } from '../../core/actions/stage-snapshot/proof.js';
import { datastoreOf } from '../../core/host/datastore.js';
import { databaseFile } from '../../core/host/layout.js';
import { required } from '../../core/plan/plan.js';
import { inspectSnapshot } from '../../snapshot/inspect.js';
import { seal } from '../../snapshot/seal.js';
import { withDatabase } from '../observe/databases.js';
import { lossesSince } from '../observe/live-keys.js';
import { observer } from '../observe/rounds.js';
import { proveToken } from '../observe/tokens.js';
import { copyOnWorker } from '../snapshots/copy-on-worker.js';
import { cachedSnapshot, fetchSnapshot } from '../snapshots/fetch-snapshot.js';
import { findSnapshot } from '../snapshots/find-snapshot.js';
import { identitiesOf } from '../snapshots/storage.js';
import { stage, stageMade } from '../steps/stage.js';
import { onHost } from '../steps/step.js';

const observers = [
  observer(findCopies, (context, { query, ...source }) => findSnapshot(context, source, query)),
  observer(openCopy, async (context, { copy, ...source }) => {
    const content = await fetchSnapshot(context, source, copy);
    const opened = await proveToken(context, source, copy.name, content);
    return { ...opened, content, ...(await lossesSince(context, source.servers, content)) };
  }),
  observer(readClusterIds, async ({ session }, servers) => (await identitiesOf(session, servers)).map(({ id }) => id)),
];

export const stageSnapshot = onHost(
  declared.stageSnapshot,
  async (step) => {
    const snapshot = required(step.operation.snapshot, 'snapshot');
    const { place, size, bytes, sha256, alarms } = snapshot;

    // Retention may have removed the seed's own copy since preflight, so a retry sends the worker's.
    // `size` is that of the stored file, and `bytes` that of the unpacked one.
    const isAsStored = size === bytes && !alarms?.length;
    const canUseSeedsFile =
      place.kind === 'server' && place.node === step.node.name && isAsStored && step.attempt === 1;
    await stage(step, snapshot, await copyOnWorker(step, snapshot), canUseSeedsFile ? place.path : undefined);
    // A rebuild may read its agent token from there.
    if (!step.operation.newServers) await rm(cachedSnapshot(step, sha256), { force: true });
  },
  { observers },
);

/** The server stays down, so it accepts no write that the restore of this snapshot would then lose. */
export const stageDatabase = onHost(declared.stageDatabase, (step) =>
  withDatabase(step, step, async (copy) => {
    // The seed's own file spares an upload only if etcd needs no change to it. SQLite's is written anew.
    const isAsOnSeed = datastoreOf(step.operation).hasMembers && !(await seal(copy)).hadAlarms;
    const content = await inspectSnapshot(copy, `the database of ${step.node.name}`, '');
    await stageMade(step, content, isAsOnSeed ? databaseFile(step.install.dataDir) : undefined);
  }),
);
