import { once } from 'node:events';
import assert from 'node:assert';
import { ServiceError, type Client } from '@temporalio/client';
import { Fault, ignore } from '../core/finding.js';
import { done, notYet, pollUntil } from '../remote/poll.js';
import { homePath, openCatalog, rememberFolders, type Folders } from './home.js';
import { listenOn } from './loopback.js';
import { missingSecrets } from './missing-secrets.js';
import { privateNetwork } from './private-network.js';
import { end } from './processes.js';
import { scheduleSecrets } from './schedule-secrets.js';
import { embeddedSettings, embeddedUi, ensureKey, requireOwnHome, writeProfile } from './service-access.js';
import { idleMs, markUsed, saveRecord, takeLock, type Ports, type ServiceRecord } from './service-record.js';
import { keepProgram, programForDatabase } from './temporal-database.js';
import { prepareTemporal, spawnTemporal } from './temporal-server.js';
import { serveTemporalUi } from './temporal-ui.js';
import { runWorker, type WorkerOptions } from './worker.js';

export interface ServeOptions extends Folders, Pick<WorkerOptions, 'metrics' | 'checkEvery'> {
  /** It ends itself after this long with no run, schedule or caller. Zero means never. */
  idleLimitMs: number;
  until: Promise<unknown>;
  say: (line: string) => void;
}

/** The embedded service: a Temporal server that only its owner can reach, and a worker, under one lock. */
export async function serve({ idleLimitMs, until, say, ...folders }: ServeOptions): Promise<void> {
  requireOwnHome();
  for (const [name, value] of Object.entries(scheduleSecrets())) process.env[name] ||= value;
  const record = takeLock();
  if (!record)
    throw Fault.of(
      'already-serving',
      `a service is already running in ${homePath()}`,
      'Use it, or end it with "requorum serve --stop".',
    );
  if (!record.automatic) rememberFolders(folders);
  for (const note of await missingSecrets(openCatalog(folders))) say(note);
  // Two servers on one database would corrupt it.
  for (const former of record.former ?? []) await end(former, 15_000);

  const network = privateNetwork();
  const program = await programForDatabase(say);
  await ensureKey();
  const grpc = await listenOn(['127.0.0.1'], record.ports?.grpc, (early) => early.destroy());
  const [listener] = grpc.listeners;
  assert(listener, 'listenOn gives a listener for each address');
  const ui = await serveTemporalUi(grpc.port, record.ports?.ui);
  const ports = (record.ports = { grpc: grpc.port, ui: ui.port });
  writeProfile(ports);
  const server = await spawnTemporal(program, network, listener, record);
  const exited = once(server, 'exit');

  const stopping = new AbortController();
  try {
    const temporal = embeddedSettings(ports);
    await prepareTemporal(temporal, () => server.exitCode === null && !server.signalCode);
    await keepProgram(program, say);
    // Without its server the worker cannot even shut down. The next command starts both again.
    void exited.then(() => {
      if (stopping.signal.aborted) return;
      say('The Temporal server has ended, so the service ends too.');
      process.exit(1);
    });
    await runWorker({
      ...folders,
      temporal,
      localFiles: true,
      async whileWorking({ client }) {
        saveRecord({ ...record, ready: true });
        say(`Serving on ${temporal.connection.address}. ${whereUiIs(ports, record.automatic)}`);
        await (idleLimitMs ? Promise.race([until, untilIdle(client, record, idleLimitMs, stopping.signal)]) : until);
        saveRecord({ ...record, ready: false });
      },
    });
  } finally {
    stopping.abort();
    ui.close();
    for (const own of [record.temporal, record.relay]) if (own) await end(own, 3000);
  }
}

/** The link is a secret, so it stays out of service.log and systemd's journal. */
function whereUiIs(ports: Ports, isAutomatic: boolean): string {
  const isLogged = isAutomatic || (process.env.JOURNAL_STREAM && !process.stdout.isTTY);
  if (isLogged) return '"requorum status" prints a link to the Temporal UI.';
  const { ui, uiQuery } = embeddedUi(ports);
  return `The Temporal UI is at ${ui}/${uiQuery}`;
}

async function untilIdle(client: Client, record: ServiceRecord, limitMs: number, signal: AbortSignal) {
  const isBusy = async () => {
    const { count } = await client.workflow.count("ExecutionStatus = 'Running'");
    return count > 0 || !(await client.schedule.list()[Symbol.asyncIterator]().next()).done;
  };
  const isIdle = async () => {
    // While Temporal does not answer, it is unknown whether there is work.
    const mayBeBusy = (await isBusy().catch(ignore(ServiceError))) ?? true;
    if (mayBeBusy) markUsed(record);
    return idleMs(record) < limitMs ? notYet() : done();
  };
  await pollUntil(isIdle, { intervalMs: Math.min(limitMs / 4, 30_000), signal });
}
