import type { HeldClaim } from '../../../core/host/claims.js';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { bulkhead } from 'cockatiel';
import type { ValuesOf } from '../../../core/actions/action.js';
import { findDrillCopies, type DrillPlan } from '../../../core/actions/drill/drill.js';
import * as verdicts from '../../../core/actions/drill/findings.js';
import * as declared from '../../../core/actions/list.js';
import { nextRevision } from '../../../core/etcd/revision.js';
import { ignoreCode } from '../../../core/expected-errors.js';
import { Fault, findingsOf, isError } from '../../../core/finding.js';
import { stateDir } from '../../../core/host/layout.js';
import type { ReachedCluster } from '../../../core/host/observation.js';
import { factsOf } from '../../../core/run/result.js';
import { describePlace, type SnapshotCopy } from '../../../core/snapshots/copies.js';
import { formatBytes, formatDuration, splitList } from '../../../core/text.js';
import { tryRun } from '../../../remote/host.js';
import { done, notYet, pollUntil } from '../../../remote/poll.js';
import { withScratchEtcd } from '../../../remote/scratch-etcd.js';
import type { SnapshotContent } from '../../../snapshot/inspect.js';
import { makeWhole } from '../../../snapshot/kine/prove.js';
import { kineDigest } from '../../../snapshot/kine/read.js';
import { servedKeys } from '../../../snapshot/kine/served.js';
import { writeStaged } from '../../../snapshot/kine/staged.js';
import { readKeys } from '../../observe/databases.js';
import { reachServers } from '../../observe/observe.js';
import { claimsNow } from '../../observe/observers.js';
import { observer } from '../../observe/rounds.js';
import type { Context } from '../../session.js';
import { fetchSnapshot } from '../../snapshots/fetch-snapshot.js';
import { findSnapshot } from '../../snapshots/find-snapshot.js';
import { findPoint } from '../../snapshots/recorded/find-point.js';
import { readStatus } from '../../snapshots/recorded/read-status.js';
import { identitiesOf } from '../../snapshots/storage.js';
import { onWorker, type Tools, type WorkerStep } from '../../steps/activity.js';
import { bucketOnlyOnHosts, proveOffHostToken } from './off-host.js';
import { Parts } from './parts.js';

interface Drill extends WorkerStep<ValuesOf<typeof declared.drill>, DrillPlan>, Tools {
  reached: ReachedCluster;
  copy: SnapshotCopy;
}

/** Runs two at a time, since a restore may need the worker too. One that waits holds no connection. */
function inTurns() {
  const turns = bulkhead(2, Infinity);
  return <T>({ progress, signal, session }: Context, work: () => Promise<T>): Promise<T> => {
    progress('waiting for other drills');
    return turns.execute(() => {
      signal.throwIfAborted();
      return work().finally(() => session.close());
    });
  };
}

/** Each drill runs an etcd, and needs three times its snapshot's size in disk space. */
const inTurn = inTurns();

const inTurnToPlan = inTurns();

const RANCHERS = 'rancher-provisioned';

const observers = [
  observer(findDrillCopies, (context, { cluster, query }) =>
    inTurnToPlan(context, async () => {
      const reached = await reachServers(context, cluster);
      const [claim] = (await claimsNow(context, reached.servers)).open;
      if (claim) return { claimed: claim.node };
      return findSnapshot(context, reached, query).then(
        ({ byTime, ...found }) => ({
          found: { ...found, byTime: byTime && { ...byTime, unlisted: context.session.scrub(byTime.unlisted) } },
        }),
        (thrown: unknown) => ({ findings: context.session.scrub(findingsOf(thrown)) }),
      );
    }),
  ),
];

/** It is one activity, since the next might run on a worker that has none of this one's files. */
export const drill = onWorker(
  declared.drill,
  async (outer, tools) => {
    const { copy, findings, waivers } = outer.planned;
    if (!copy) return { findings };
    return inTurn(outer, async () => {
      const reached = await reachServers(outer, outer.operation.cluster);
      const { stale } = await claimsNow(outer, reached.servers);
      await mkdir(outer.scratch, { recursive: true, mode: 0o700 });
      const over = new AbortController();
      const scratch = await mkdtemp(`${outer.scratch}/drill-`);
      const signal = AbortSignal.any([outer.signal, over.signal]);
      const context = { ...outer, ...tools, scratch, signal, reached, copy };
      const claimed = untilClaimed(context, stale).finally(() => over.abort());
      const parts = new Parts(context, findings, splitList(String(waivers?.accept ?? '')));
      let content: SnapshotContent | undefined;
      try {
        content = await prove(context, parts);
      } catch (thrown) {
        if (!over.signal.aborted) throw thrown;
      } finally {
        over.abort();
        await rm(scratch, { recursive: true, force: true });
      }
      // Whatever went wrong meanwhile may be that operation's doing.
      const node = (await claimed) ?? parts.findings.find(({ code }) => code === 'cluster-claimed')?.node;
      const result = { ...parts.result(), snapshot: factsOf(copy, content) };
      return node ? { ...result, findings: [verdicts.gaveWay(node)] } : result;
    });
  },
  { observers },
);

/** The first server to be claimed, or nothing once the drill is over. */
async function untilClaimed({ session, signal, reached }: Drill, stale: HeldClaim[]): Promise<string | undefined> {
  const findClaimed = async () => {
    for (const { node } of reached.servers.filter((one) => !stale.some((claim) => claim.node === one.node.name))) {
      const claim = await tryRun(session.host(node), 'list-files', { paths: [`${stateDir(node)}/claim`], depth: 0 });
      if (claim) return done(node.name);
    }
    return notYet();
  };
  return pollUntil(findClaimed, { intervalMs: 1000, signal }).then(({ value }) => value, ignoreCode('ABORT_ERR'));
}

async function prove(context: Drill, parts: Parts) {
  const { session, catalog, reached, copy, with: values, planned } = context;
  const content = await parts.run('fetch', async () => {
    const value = await fetchSnapshot(context, reached, copy);
    const ids = (await identitiesOf(session, reached.servers)).map(({ id }) => id);
    const { doubts = [] } = value;
    const place =
      copy.place.kind === 's3' ? await bucketOnlyOnHosts(session, reached, copy.place) : verdicts.onServersAlone(copy);
    return {
      value,
      findings: [
        ...verdicts.ofAnotherCluster(copy.name, value.clusterId, ids),
        ...doubts.filter((one) => !isError(one)),
      ],
      risks: [...doubts.filter(isError), ...place],
      detail: `${describePlace(copy.place)}: ${formatBytes(value.bytes)}, ${value.checksum === 'none' ? 'with no checksum, but it passes integrity_check' : 'with a checksum that matches'}`,
    };
  });
  await parts.run('age', () => {
    const now = Date.now();
    const risks = verdicts.ageProblems(copy, values, now);
    const age = formatDuration(now - Date.parse(copy.createdAt));
    return {
      risks,
      detail: risks.length ? '' : `it is ${age} old, within ${values.maxAge ?? verdicts.DEFAULT_MAX_AGE}`,
    };
  });
  if (content) {
    await parts.run('token', () => proveOffHostToken(session, reached, copy.name, content));
    const keys = await RESTORES[content.datastore](context, content, parts);
    if (keys && values.require)
      await parts.run('require', () => ({
        findings: verdicts.missingObjects(values.require, copy.name, keys),
        detail: `it served ${values.require}`,
      }));
  }
  if (reached.cluster.recording && (values.snapshot ?? 'latest') === 'latest') await proveRecording(context, parts);
  await parts.run('preflight', async () => {
    const runbook = catalog.readRunbook(catalog.pathOf('runbook', 'restore-snapshot'));
    // Who restores a cluster that Rancher provisioned is a choice for that day, and no fault of its snapshots.
    const accept = [...splitList(String(planned.waivers?.accept ?? '')), RANCHERS].join();
    // A form such as at:20m would mean another point by now.
    const snapshot = copy.place.kind === 'recording' ? describePlace(copy.place) : (values.snapshot ?? 'latest');
    const inputs = { ...planned.waivers, accept, snapshot };
    const request = { cluster: reached.cluster, runbook, inputs, operation: 'drill', owner: '' };
    const plan = await context.preflight(context, request);
    const findings = plan.findings.filter(({ code }) => code !== RANCHERS);
    return { findings, detail: `a restore of ${plan.operation.snapshot?.name} would not be refused` };
  });
  return content;
}

/** The newest point, with only what would outlast the servers. */
async function proveRecording(context: Drill, parts: Parts) {
  const { session, reached } = context;
  const [{ cluster }, offHost] = [reached, { cluster: reached.cluster, servers: [] }];
  const content = await parts.run('recording', async () => {
    const { findings = [] } = (await readStatus(context, cluster, cluster.name)) ?? {};
    const copy = await findPoint(context, offHost, { kind: 'revision', revision: undefined });
    const value = await fetchSnapshot(context, offHost, copy);
    const ids = (await identitiesOf(session, reached.servers)).map(({ id }) => id);
    await proveOffHostToken(session, reached, copy.name, value);
    return {
      value,
      findings: verdicts.ofAnotherCluster(copy.name, value.clusterId, ids),
      // Damage to older points is for `recording status` to report. This one has been built.
      risks: findings.filter(({ code }) => code !== 'recording-damaged'),
      detail: `the newest point of the recording, ${copy.name} of ${copy.createdAt}, was built`,
    };
  });
  if (content) await restoreEtcd(context, content, parts, ' (recording)');
}

/** Each gives the keys that the restored data has. */
const RESTORES = { etcd: restoreEtcd, sqlite: restoreSqlite };

async function restoreEtcd(context: Drill, content: SnapshotContent, parts: Parts, of = '') {
  const { signal, progress, scratch, findEtcd } = context;
  const programs = await parts.run(`find etcd${of}`, async () => {
    const value = await findEtcd(content.etcdVersion, progress);
    return {
      value,
      detail: `etcd ${value.version}, for a snapshot of etcd ${content.etcdVersion ?? 'of no known version'}`,
    };
  });
  if (!programs) return undefined;
  const [used, needed] = [programs.version, content.etcdVersion];
  const dataDir = `${await mkdtemp(`${scratch}/restore-`)}/etcd`;

  return parts.run(`restore${of}`, async () => {
    progress('restoring it into a temporary etcd');
    const served = await withScratchEtcd(programs, { ...content, dataDir }, signal, async (member, revision) => ({
      revision,
      entries: await readKeys(member, Math.min(revision, content.revision), false, signal),
    })).catch((thrown: unknown) => {
      if (!(thrown instanceof Fault)) throw thrown;
      const findings = thrown.findings.map((found) => verdicts.failedInOlderEtcd(found, used, needed));
      throw new Fault(findings, false, { cause: thrown });
    });
    return {
      value: [...served.entries.keys()],
      findings: [...verdicts.servedProblems(content, served), ...verdicts.servedByOlderEtcd(used, needed)],
      detail: `a temporary etcd serves the file's ${content.keys} keys at its revision ${content.revision}`,
    };
  });
}

/** The worker has no kine to start, so it proves the very file that a restore would give to kine. */
function restoreSqlite({ progress, scratch, copy }: Drill, content: SnapshotContent, parts: Parts) {
  return parts.run('restore', async () => {
    progress('writing the state.db that a restore would put in place');
    const file = `${scratch}/state.db`;
    await writeStaged(content.path, file, nextRevision(content.revision, Date.now()));
    await makeWhole(file, `the state.db that was made of ${copy.name}`);
    const served = await servedKeys(file);
    return {
      value: [...served.keys()],
      findings: verdicts.stagedProblems(content.digest, kineDigest(served)),
      detail: `the state.db that a restore would write passes integrity_check, and SQLite finds the file's ${content.keys} keys in it with the same values and revisions; kine was not started`,
    };
  });
}
