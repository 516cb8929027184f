// A copy that a restore would refuse is not counted on anywhere else.
import { copyFileSync, existsSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { pruneSnapshots } from '../../activities/actions/prune-snapshots.js';
import { checkBackup } from '../../activities/fleet/backup.js';
import { Proofs } from '../../activities/fleet/proofs.js';
import { Session } from '../../activities/session.js';
import { find } from '../../cli/commands/snapshots-find.js';
import { Output } from '../../cli/output.js';
import { whyUnusable } from '../../core/actions/prune-snapshots.js';
import { snapshotCopy } from '../../core/snapshots/copies.js';
import { folderWith } from './support/files.js';
import { KineFile } from './support/kine.js';
import { bootstrap } from './support/stored-objects.js';

// A bucket is the folder of its name.
const inBucket = (bucket: string, key: string) => snapshotCopy({ kind: 's3', bucket, key }, 1, new Date());
const s3 = {
  stamp: async () => 'unchanged',
  origin: async () => undefined,
  find: async (bucket, key) => (existsSync(`${bucket}/${key}`) ? inBucket(bucket, key) : undefined),
  download: async (bucket, key, to) => copyFileSync(`${bucket}/${key}`, to),
};
vi.mock('../../activities/snapshots/bucket.js', () => ({ withBucket: async (_session, _source, use) => use(s3) }));
vi.mock('../../activities/actions/drill/off-host.js', async (original) => ({
  ...(await original()),
  bucketOnlyOnHosts: async () => [],
}));

const NAME = `daily-cp-1-${Math.floor(Date.now() / 1000)}`;

function backup(isDamaged: boolean) {
  const kine = new KineFile().write(...bootstrap('hunter2', [])).checkpoint();
  const files = kine.write('/a', 'one').write('/registry/configmaps/shop/last', 'two').files();
  const log = files['state.db-wal'];
  if (isDamaged) log[log.length - 5000] ^= 0xff;
  const folder = folderWith({ [NAME]: files['state.db'], [`${NAME}-wal`]: log, token: 'hunter2' });
  const [session, signal] = [new Session(), new AbortController().signal];
  return {
    folder,
    copy: inBucket(folder, NAME),
    context: { session, signal, scratch: folderWith(), progress: () => undefined },
    reached: { cluster: { name: 'prod', nodes: [], token: { file: `${folder}/token` } }, servers: [], silent: [] },
  };
}

test.each([
  [false, true, undefined],
  [true, false, 'snapshot-log-damaged'],
])('with damage in the log %s, the fleet says restorable %s, also from its proof', async (isDamaged, wanted, code) => {
  const { folder, copy, context, reached } = backup(isDamaged);
  for (const look of ['first', 'second']) {
    const subject = { label: 'prod', reached, proofs: new Proofs(`${folder}/proofs`), snapshots: [copy], unlisted: [] };
    const { restorable, findings } = await checkBackup(context, subject);
    expect([restorable, findings[0]?.code], look).toEqual([wanted, code]);
  }
});

test('pruning does not take a copy with a damaged log for the usable one that stays', async () => {
  const { observe } = pruneSnapshots.observers.find(({ question }) => question === whyUnusable.question);
  const ask = ({ context, reached, copy }) => observe(context, { reached, copy });
  expect([await ask(backup(false)), await ask(backup(true))]).toEqual([undefined, expect.stringMatching(/is damaged/)]);
});

test('a search does not say that an object is in no snapshot, if it may be behind the damage', async () => {
  vi.stubEnv('REQUORUM_HOME', folderWith());
  onTestFinished(() => void vi.unstubAllEnvs());
  const said: string[] = [];
  const output = Object.assign(new Output(), { say: (lines) => said.push(...[lines].flat()) });
  await find(output, 'configmap/shop/last', [`${backup(true).folder}/${NAME}`], {});
  expect(said.at(-1)).toMatch(/it is not known whether/);
});
