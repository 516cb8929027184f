import { readFileSync } from 'node:fs';
import { ServiceError, type Client } from '@temporalio/client';
import { NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { readNamed } from '../activities/source-files.js';
import { createActivities } from '../activities/index.js';
import { Runner } from '../activities/runner.js';
import { webhookOf } from '../activities/runs/find-cluster.js';
import { Fault, ignore } from '../core/finding.js';
import { ATTRIBUTES_QUERY, TASK_QUEUE } from '../core/run/temporal.js';
import { packageFile } from '../remote/package-files.js';
import { findEtcd } from './etcd-programs.js';
import { FleetWatch, intervalOf } from './fleet-watch.js';
import { homePath, openBindings, openCatalog, type Folders } from './home.js';
import { logUnexpected } from './log.js';
import { workerLogger } from './temporal-logger.js';
import { serveMetrics } from './metrics.js';
import { Mirror, openArchive } from './mirror.js';
import { OutdatedRuns } from './outdated-runs.js';
import { ownScratch } from './scratch.js';
import { connect, workerOptions } from './temporal-client.js';
import { linkTo, type TemporalSettings } from './temporal-settings.js';

export interface WorkerOptions extends Folders {
  temporal: TemporalSettings;
  /** Whether runs may name files on this machine. */
  localFiles: boolean;
  /** Where Prometheus may ask, as [HOST:]PORT. */
  metrics?: string | undefined;
  /** How often the clusters are checked for the metrics, as a duration. */
  checkEvery?: string | undefined;
  /** Called once the worker polls. The worker stops when it resolves. */
  whileWorking(server: { client: Client; hasSearchAttributes: boolean }): Promise<unknown>;
}

export async function runWorker({ temporal, localFiles, ...options }: WorkerOptions): Promise<void> {
  const checkEveryMs = intervalOf(options.checkEvery);
  // The client goes first, since it can say what is wrong with the settings.
  const client = await connect(temporal);
  // By a query, since Temporal Cloud does not let a worker list the search attributes.
  const hasSearchAttributes = Boolean(await client.workflow.count(ATTRIBUTES_QUERY).catch(ignore(ServiceError)));
  const [catalog, archive] = [openCatalog(options), openArchive()];
  const bindings = openBindings();
  // Each cluster's servers are recorded now, so that a schedule notices a file that is edited before it next fires.
  for (const name of catalog.names('cluster')) {
    try {
      const file = catalog.pathOf('cluster', name);
      if (file !== bindings.fileOf(name)) bindings.yieldTo(readNamed(name, file), file);
      bindings.recordOf(name, file);
      // This records the webhook too, for the day when the file is broken.
      webhookOf({ catalog, bindings }, name, true);
    } catch (thrown) {
      // A broken cluster file is reported to the runs that use it.
      if (!(thrown instanceof Fault)) logUnexpected(`The servers of ${name} were not recorded`)(thrown);
    }
  }
  const mirror = new Mirror(client, archive);

  Runtime.install({ logger: workerLogger(), shutdownSignals: [] });
  const connection = await NativeConnection.connect(workerOptions(temporal));
  const scratch = ownScratch();
  const runner = new Runner({ catalog, scratch, localFiles });
  const workflowBundle = { code: readFileSync(packageFile('dist/workflow-bundle.js'), 'utf8') };
  const outdated = new OutdatedRuns(client, archive, workflowBundle);
  let stopMetrics, fleet;
  try {
    // Before this worker polls, or it would be given those runs' activities, with another release's input.
    await outdated.replaceAll();
    if (options.metrics) {
      fleet = new FleetWatch({ catalog, scratch, proofs: homePath('proofs') }, checkEveryMs);
      stopMetrics = await serveMetrics(options.metrics, { client, catalog, archive, mirror, fleet });
    }
    const worker = await Worker.create({
      connection,
      namespace: temporal.namespace,
      taskQueue: TASK_QUEUE,
      identity: outdated.identity,
      workflowBundle,
      activities: createActivities({
        catalog,
        bindings,
        archive,
        runner,
        findEtcd,
        hasSearchAttributes,
        linkTo: (id) => linkTo(temporal, id),
      }),
      // The default of 10 s would add that much to each recovery from a dead worker.
      stickyQueueScheduleToStartTimeout: '500ms',
      maxHeartbeatThrottleInterval: '1s',
      // Drills that wait for their turn must not keep a restore from its own.
      maxConcurrentActivityTaskExecutions: 1000,
      // A step's activities then all start with the workflow task that schedules them, also on seven servers.
      maxEagerActivityReservationsPerWorkflowTask: 7,
      // Host jobs go on without us, and the next worker reattaches.
      shutdownGraceTime: 0,
    });
    await worker.runUntil(() => {
      const working = options.whileWorking({ client, hasSearchAttributes });
      const timer = setInterval(() => {
        // A worker of another release may go on polling for a while, and begin more runs.
        void outdated.replaceAll();
        void mirror.catchUp();
      }, 60_000);
      return working.finally(() => clearInterval(timer));
    });
  } finally {
    stopMetrics?.();
    fleet?.stop();
    await runner.close();
    await client.connection.close();
    await connection.close();
  }
}
