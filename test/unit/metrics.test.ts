import { ServiceError } from '@temporalio/client';
import { expect, onTestFinished, test } from 'vitest';
import { listenOn } from '../../worker/loopback.js';
import { serveMetrics } from '../../worker/metrics.js';

const DRILL = {
  cluster: 'prod',
  runbook: 'drill',
  isDrill: true,
  state: 'succeeded',
  endedAt: '2026-01-01T00:00:00.500Z',
  dataAgeSeconds: 60,
};
const ARCHIVED = {
  'drill_last_success_timestamp_seconds{cluster="prod"}': 1767225600.5,
  'drill_failing{cluster="prod"}': 0,
  'drill_data_age_seconds{cluster="prod"}': 60,
  'recovery_time_seconds{cluster="prod",runbook="drill"}': 4.5,
};

async function samplesWith(list: (options: { query: string }) => object[]) {
  const { port, listeners } = await listenOn(['127.0.0.1'], undefined, (socket) => socket.destroy());
  for (const listener of listeners) listener.close();
  const sources = {
    client: { workflow: { list }, withDeadline: (_: number, call: () => unknown) => call() },
    catalog: { names: () => ['prod'] },
    archive: { entries: () => [DRILL], summaryOf: () => ({ recoverySeconds: 4.5 }) },
    mirror: { catchUp: () => Promise.resolve() },
  };
  onTestFinished(await serveMetrics(String(port), sources as never));
  const text = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  return Object.fromEntries([...text.matchAll(/^requorum_(\S+) (\S+)$/gm)].map(([, name, value]) => [name, +value]));
}

test('the samples come from the archive and from the open runs', async () => {
  const blocked = { memo: { cluster: 'prod', state: 'blocked' } };
  expect(await samplesWith(({ query }) => (query.includes('CloseTime') ? [] : [blocked]))).toEqual({
    ...ARCHIVED,
    temporal_up: 1,
    'runs_blocked{cluster="prod"}': 1,
    'runs_awaiting_approval{cluster="prod"}': 0,
    'notifications_failed{cluster="prod"}': 0,
  });
});

test('with Temporal down, what only it knows has no sample', async () => {
  const down = () => {
    throw new ServiceError('Failed to list workflows');
  };
  expect(await samplesWith(down)).toEqual({ ...ARCHIVED, temporal_up: 0 });
});
