// What the pages ask and do, by the same code as the commands.
import { mkdtemp, rm } from 'node:fs/promises';
import { isPath } from '../../activities/catalog.js';
import { readCluster } from '../../activities/source-files.js';
import { liveKeys } from '../../activities/observe/live-keys.js';
import { reachServers } from '../../activities/observe/observe.js';
import { preflight } from '../../activities/runs/preflight.js';
import type { Context } from '../../activities/session.js';
import { readFirstSound } from '../../activities/snapshots/fetch-snapshot.js';
import { findSnapshot } from '../../activities/snapshots/find-snapshot.js';
import { readHistory } from '../../activities/snapshots/recorded/read-history.js';
import { readStatus } from '../../activities/snapshots/recorded/read-status.js';
import { readStorage } from '../../activities/snapshots/storage.js';
import { readFleet } from '../../client/fleet.js';
import { archivedRecord, noRun, recentRuns, reportOn, runsBefore } from '../../client/history.js';
import { runningTemporal } from '../../client/known-runs.js';
import { prepareResume } from '../../client/resume.js';
import { prepareRun } from '../../client/run-request.js';
import { whoAmI, withRuns, type Runs } from '../../client/runs.js';
import { asNamed, knownClusters, loadCluster, loadRunbook } from '../../client/targets.js';
import type { Cluster } from '../../core/cluster/cluster-file.js';
import { MEMBER_HEAD, memberRows } from '../../core/doctor/describe.js';
import { claimOf } from '../../core/doctor/open-operation.js';
import { Fault, findingsOf, ignore, isError, UsageFault, warning } from '../../core/finding.js';
import { recordOf } from '../../core/report/record.js';
import { hasEnded } from '../../core/run/state.js';
import { RESUME } from '../../core/run/temporal.js';
import { parseSnapshotQuery } from '../../core/snapshots/copies.js';
import { namesOf } from '../../core/text.js';
import type { Examined } from '../../core/ui/cluster-page.js';
import { asTyped, type Start } from '../../core/ui/forms.js';
import type { Recorded } from '../../core/ui/recording-points.js';
import { namespacesIn } from '../../core/ui/restore-page.js';
import { approvalsOf, type RunView } from '../../core/ui/run-page.js';
import type { Folders } from '../../worker/home.js';
import { ownScratch } from '../../worker/scratch.js';
import { sharedTemporal } from '../../worker/temporal-settings.js';
import { consult } from '../consult.js';
import { inSession } from '../direct.js';

type Reason = string | undefined;

export class Backend {
  readonly isShared = sharedTemporal() !== undefined;
  private readonly scratch = ownScratch();

  constructor(
    private readonly folders: Folders,
    private readonly note: (line: string) => void,
  ) {}

  names = () => namesOf(knownClusters(this.folders));

  fleet = (signal: AbortSignal) => readFleet(knownClusters(this.folders), { signal });

  examine = (name: string, signal: AbortSignal) =>
    this.onHosts(name, signal, async (context, cluster): Promise<Examined> => {
      const { facts, advice } = await consult(context, cluster, this.find(name).reference);
      return { head: MEMBER_HEAD, rows: memberRows(facts), advice, holder: facts.open && claimOf(facts.open).run };
    });

  snapshots = (name: string, signal: AbortSignal) =>
    this.onHosts(name, signal, async (context, cluster) => readStorage(context, await reachServers(context, cluster)));

  /** Undefined for a cluster that has no recording. */
  recorded = (name: string, signal: AbortSignal) =>
    this.onHosts(name, signal, async (context, cluster): Promise<Recorded | undefined> => {
      const status = await readStatus(context, cluster, this.find(name).reference);
      if (!status?.to) return status ? { ...status, changes: [] } : undefined;
      const { changes, findings } = await readHistory(context, { cluster, servers: [] }, { wants: () => true }).catch(
        (thrown: unknown) => ({ changes: [], findings: findingsOf(thrown) }),
      );
      return { ...status, changes, findings: [...status.findings, ...context.session.scrub(findings.filter(isError))] };
    });

  namespaces = (name: string, snapshot: string, signal: AbortSignal) =>
    this.onHosts(name, signal, async (context, cluster) => {
      const reached = await reachServers(context, cluster);
      const query = parseSnapshotQuery(snapshot, namesOf(cluster.nodes), Date.now());
      const { copies, findings } = await findSnapshot(context, reached, query);
      const live = await liveKeys(context, reached.servers, false).catch(ignore(Fault));
      const doubt = live ? live.caveat : 'the cluster could not be read, so what is gone from it is not known';
      if (doubt) findings.push(warning('not-checked', doubt, 'Objects can be brought back only while it serves.'));
      const { content, passedOver } = await readFirstSound(context, reached, copies);
      findings.push(...passedOver.flat(), ...(content?.doubts ?? []));
      if (!content) throw new Fault(findings);
      return { namespaces: namespacesIn(content.entries, live?.entries), findings: context.session.scrub(findings) };
    });

  plan = ({ runbook, cluster: name, inputs }: Start, signal: AbortSignal) =>
    this.onHosts(name, signal, (context, cluster) =>
      preflight(context, { cluster, runbook: loadRunbook(runbook), inputs, operation: 'OPERATION', owner: '' }),
    );

  /** With `isAsleep`, only those that have ended. */
  runs = (name: string) =>
    this.ifAwake(async (runs) => ({
      runs: await recentRuns(runs, { cluster: this.find(name).runsAs }),
      isAsleep: !runs,
    }));

  /** Undefined if only a Temporal that is not running could know it. */
  run = (id: string) =>
    this.ifAwake(async (runs): Promise<RunView | undefined> => {
      const { run, waitingFor = [] } = (await runs?.status(id).catch(ignore(UsageFault))) ?? {};
      if (!runs || !run) {
        const record = await archivedRecord(id, runs);
        if (!record && runs) throw noRun(id, LISTED);
        return record && { record, earlier: await runsBefore(record.run, runs), waitingFor };
      }
      const plan = await runs.plan(run.id);
      return {
        record: recordOf(run, plan),
        // Each look into a shared Temporal's archive is a workflow, and an open run's page asks again and again.
        earlier: hasEnded(run.state) || !this.isShared ? await runsBefore(run, runs) : [],
        plan: run.state === 'awaiting-approval' ? (plan ?? undefined) : undefined,
        asked: run.state === 'refused' ? await askedOf(runs, run.id) : undefined,
        waitingFor,
        link: runs.link(run.id),
      };
    });

  report = (id: string) =>
    this.ifAwake(async (runs) => {
      const report = await reportOn(id, runs);
      if (!report) throw noRun(id, LISTED);
      return report;
    });

  // Only the rest changes anything.

  wake = () => withRuns(this.note, [], () => Promise.resolve());

  /** Gives the run's id. */
  async start({ runbook, cluster: name, inputs, takeOver, run }: Start, reason: Reason): Promise<string> {
    const set = Object.entries(inputs).map((pair) => pair.join('='));
    const options = { cluster: this.find(name).reference, set: set.length ? set : undefined, reason, takeOver };
    if (runbook === RESUME) return this.resume(run, options);
    const { type, request, variables } = prepareRun(runbook, options);
    // A snapshot that was picked from the list is never a file of that name in this process's folder.
    return withRuns(this.note, variables, (runs) => runs.start(type, { ...request, inputs, takeOver }));
  }

  async resume(...given: Parameters<typeof prepareResume>): Promise<string> {
    const goOn = prepareResume(...given);
    return (await withRuns(this.note, [], (runs) => goOn(runs, this.note))).id;
  }

  approve = (id: string, confirm: string, approvals: string, reason: Reason) =>
    withRuns(this.note, [], async (runs) => {
      const run = await runs.readyForAnswer(id);
      if (confirm !== run.cluster)
        throw UsageFault.of('not-now', `"${confirm}" is not the cluster's name`, `To approve, type ${run.cluster}.`);
      if (run.state !== 'awaiting-approval' || approvals !== approvalsOf(run))
        throw UsageFault.of('not-now', 'the run has moved on since that page showed it', 'Look at the run again.');
      await runs.provideFor(id);
      await runs.send(id, 'approve', { by: whoAmI(), reason, confirm });
    });

  abort = (id: string, reason: Reason) =>
    withRuns(this.note, [], (runs) => runs.send(id, 'abort', { by: whoAmI(), reason }));

  /** `reference` is what `-c` would be given, and `runsAs` the name that its runs then have. */
  private find(name: string): { reference: string; runsAs: string; cluster?: Cluster | undefined } {
    if (!name || isPath(name))
      throw UsageFault.of('unknown-cluster', `no cluster is named "${name}"`, 'Choose one from the fleet.');
    const inFolder = (this.folders.clusters ? knownClusters(this.folders) : []).map((known) => {
      const reference = asNamed(known.file);
      const own = known.cluster && isPath(reference) ? readCluster(reference).cluster : known.cluster;
      return { name: known.name, reference, runsAs: own?.name ?? known.name, cluster: own };
    });
    const found = inFolder.find((one) => one.name === name) ?? inFolder.find((one) => one.runsAs === name);
    return found ?? { reference: name, runsAs: name };
  }

  /** Copies of snapshots hold every Secret, so they last no longer than their request. */
  private async onHosts<T>(
    name: string,
    signal: AbortSignal,
    work: (context: Context, cluster: Cluster) => Promise<T>,
  ) {
    const { reference, cluster = loadCluster(reference) } = this.find(name);
    const scratch = await mkdtemp(`${this.scratch}/page-`);
    return inSession({ scratch, signal, progress: () => undefined }, (context) =>
      work(context, cluster).catch((thrown: unknown) => {
        throw thrown instanceof Fault ? new Fault(context.session.scrub(thrown.findings)) : thrown;
      }),
    ).finally(() => rm(scratch, { recursive: true, force: true }));
  }

  /** Looking starts no embedded service, since that would let its open runs go on. */
  private ifAwake<T>(use: (runs: Runs | undefined) => Promise<T>): Promise<T> {
    return runningTemporal() ? withRuns(this.note, [], use) : use(undefined);
  }
}

const LISTED = "A cluster's page lists its runs.";

/** Undefined for a runbook that was given by its path, which a page cannot give. */
async function askedOf(runs: Runs, id: string): Promise<Start | undefined> {
  const { type, input } = await runs.request(id);
  if (!input || input.file) return undefined;
  const [inputs, run] = [asTyped(input.inputs ?? {}), input.replaces ?? input.operation];
  return { runbook: type, cluster: input.cluster, inputs, takeOver: input.takeOver, run };
}
