import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Server } from 'node:net';
import { isGrpcServiceError } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { Fault } from '../core/finding.js';
import { ATTRIBUTES_QUERY, SEARCH_ATTRIBUTES } from '../core/run/temporal.js';
import { packageFile } from '../remote/package-files.js';
import { done, notYet, pollUntil } from '../remote/poll.js';
import { homeFolder } from './home.js';
import type { PrivateNetwork } from './private-network.js';
import { identify } from './processes.js';
import { INNER_PORTS } from './relay-ports.js';
import { keyPath } from './service-access.js';
import { saveRecord, type ServiceRecord } from './service-record.js';
import { probe } from './temporal-client.js';
import { databasePath, databaseRemedy } from './temporal-database.js';
import type { TemporalSettings } from './temporal-settings.js';

const TUNING = [
  'frontend.enableServerVersionCheck=false',
  'history.transferProcessorMaxPollRPS=1000',
  'system.enableActivityEagerExecution=true',
];

/** Starts the server in a network of its own, with the relay beside it, and records both. The relay serves `listener`. */
export async function spawnTemporal(program: string, network: PrivateNetwork, listener: Server, record: ServiceRecord) {
  const args = [
    ...[...network.flags, '/bin/sh', packageFile('remote/scripts/local-private-network.sh'), network.ip],
    ...[process.execPath, packageFile('dist/worker/relay.js'), keyPath()],
    ...[program, 'server', 'start-dev', '--log-level', 'error', '--db-filename', databasePath()],
    ...['--ip', '127.0.0.1', '--port', String(INNER_PORTS.grpc), '--ui-port', String(INNER_PORTS.ui)],
    ...Object.values(SEARCH_ATTRIBUTES).flatMap((name) => ['--search-attribute', `${name}=Keyword`]),
    ...TUNING.flatMap((setting) => ['--dynamic-config-value', setting]),
  ];
  // It has no use for the worker's secrets, and a Ctrl-C must reach it only after the worker has stopped.
  const env = { HOME: homeFolder('temporal'), TEMPORAL_VERSION_CHECK_DISABLED: '1' };
  const server = spawn(network.unshare, args, { env, stdio: ['ignore', 'ignore', 'inherit', 'ipc'], detached: true });
  server.once('message', (pid) => {
    record.relay = identify(Number(pid));
    saveRecord(record);
    server.send('listen', listener, () => listener.close());
  });
  // Without its relay, nothing can reach it.
  server.once('disconnect', () => server.kill('SIGKILL'));
  await once(server, 'spawn');
  record.temporal = server.pid === undefined ? undefined : identify(server.pid);
  saveRecord(record);
  return server;
}

const RETENTION = '90 days';

/** Waits until the server takes requests, and lengthens its retention from the default of one day. */
export async function prepareTemporal(settings: TemporalSettings, isRunning: () => boolean): Promise<void> {
  const { namespace } = settings;
  const prepare = async () => {
    if (!isRunning()) return done(false);
    try {
      await probe(settings, 5000, async (service) => {
        await service.countWorkflowExecutions({ namespace, query: ATTRIBUTES_QUERY });
        await service.updateNamespace({ namespace, config: { workflowExecutionRetentionTtl: msToTs(RETENTION) } });
      });
      return done(true);
    } catch (thrown) {
      if (!isGrpcServiceError(thrown)) throw thrown;
      return notYet(thrown.details);
    }
  };
  const result = await pollUntil(prepare, { deadline: Date.now() + 60_000, intervalMs: 100 });
  if (result.done && result.value) return;
  throw Fault.of(
    'no-temporal',
    'the embedded Temporal server did not start',
    `Its own messages, above or in service.log, say why. ${databaseRemedy()}`,
    { evidence: result.done ? [] : [result.reason] },
  );
}
