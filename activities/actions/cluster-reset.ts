import { setTimeout as sleep } from 'node:timers/promises';
import type { ValuesOf } from '../../core/actions/action.js';
import * as declared from '../../core/actions/list.js';
import type { Token } from '../../core/cluster/token.js';
import { ignoreCode } from '../../core/expected-errors.js';
import { datastoreNameOf, type DatastoreName } from '../../core/host/datastore.js';
import { entriesOf } from '../../core/host/journal.js';
import { stagedFile } from '../../core/host/layout.js';
import { alarmsOf, viewOf } from '../../core/host/observation.js';
import { RESET_MESSAGE, resetCommand } from '../../core/host/commands.js';
import { notYet, pollUntil } from '../../remote/poll.js';
import { askEtcd, observe } from '../observe/observe.js';
import { operationToken } from '../observe/tokens.js';
import { walOf } from '../observe/wal.js';
import { probeAndEvaluate } from '../steps/evaluate.js';
import { ensureJoinSettings } from '../steps/join-address.js';
import { onHost, type Step } from '../steps/step.js';
import { keptVars, serviceVars } from '../steps/vars.js';

type Reset = (step: Step<ValuesOf<typeof declared.clusterReset>>, token: Token) => Promise<void>;

export const clusterReset = onHost(declared.clusterReset, async (step) => {
  // The reset may replace the CA, and with it the hash in the token.
  const token = { ...(await operationToken(step, step)), caHash: '' };
  const resets: Record<DatastoreName, Reset> = { etcd: resetEtcd, sqlite: resetSqlite };
  await resets[datastoreNameOf(step.operation)](step, token);
});

/** K3s has no command for this. With no token at its start, it would make up new authorities. */
const resetSqlite: Reset = async (step, token) => {
  const { operation, batch } = step;
  const { dataDir } = await ensureJoinSettings(step, { token, server: '', losesStoredToken: true });
  await step.change('reset-sqlite', {
    ...serviceVars(step),
    ...keptVars(step),
    staged: stagedFile(dataDir, operation.id),
    restored_by: `${operation.id}/${batch.step}`,
  });
};

const resetEtcd: Reset = async (step, token) => {
  const { operation, seen, with: inputs } = step;
  // At its first start the seed would wait for the server that it once joined, and take the CA and keys of whatever
  // answers there in place of the restored ones (Bootstrap in K3s's pkg/cluster/bootstrap.go).
  const install = await ensureJoinSettings(step, { token, server: '' });

  const restorePath = inputs.from === 'staged' ? stagedFile(install.dataDir, operation.id) : undefined;
  const vars = {
    ...serviceVars(step),
    ...keptVars(step),
    ...resetCommand(install, token, restorePath, operation.snapshot?.bytes ?? operation.databaseBytes),
    ...(restorePath ? {} : await lastWrites(step)),
    from: inputs.from,
    // The name of its etcd member before this reset. `seen` has it as it is now, and `node` as it was at planning.
    member: (followsReset(step) ? seen.member : step.node.member) ?? '',
    holds_snapshot_data: !!restorePath && (await holdsSnapshotData(step)),
    success_phrase: RESET_MESSAGE,
  };
  const over = new AbortController();
  await Promise.all([
    step.change('reset', vars).finally(() => over.abort()),
    // A staged snapshot has no alarms.
    restorePath ?? clearAlarmsUntil(step, over.signal).catch(ignoreCode('ABORT_ERR')),
  ]);
};

/**
 * A reset discards the entries that its log does not mark as committed. etcd saves that mark only with its next write,
 * so they may have been acknowledged. They are committed first, as a new leader would do.
 */
async function lastWrites(step: Step) {
  const { commit, file } = await walOf(step, step);
  return {
    wal: commit ? file.path : '',
    wal_bytes: file.bytes,
    wal_sha256: file.sha256,
    wal_end: commit?.at ?? 0,
    wal_record: commit?.record.toString('base64') ?? '',
  };
}

/**
 * A reset's own write waits for ever behind another member's alarm. Editing the database does not help, since the
 * write-ahead log raises it again.
 */
async function clearAlarmsUntil({ session, node }: Step, signal: AbortSignal): Promise<void> {
  const clearAlarms = async () => {
    for (const seed of (await observe(session, [node])).reached) {
      // The reset's etcd may end at any moment, so no failure matters.
      for (const alarm of alarmsOf(viewOf(seed.seen)))
        await Promise.allSettled([askEtcd(session, seed, (member) => member.disarm(alarm))]);
    }
    return notYet();
  };
  await sleep(2000, undefined, { signal });
  await pollUntil(clearAlarms, { intervalMs: 2000, signal });
}

/** The plan knows the member's name only up to the operation's first reset. The journal has a step's other changes as `STEP+suffix`. */
const followsReset = ({ operation, batch, seen }: Step) =>
  entriesOf([seen], operation.id).some(
    ({ action, step }) => action === batch.action && step.split('+')[0] !== batch.step,
  );

/** A person may have restored the snapshot by hand. */
async function holdsSnapshotData(step: Step): Promise<boolean> {
  const { node, seen } = step;
  if (seen.member === null || seen.member === node.member) return false;
  const expectations = [{ condition: 'data: snapshot' as const, nodes: [seen.name] }];
  const observed = { nodes: [seen], reached: [step], silent: [] };
  const [result] = await probeAndEvaluate(step, observed, expectations);
  return result?.state === 'holds';
}
