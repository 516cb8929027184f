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
  recoverySeconds: 4.5,
};
const ARCHIVED = {
  'drill_last_success_timestamp_seconds{cluster="prod"}': 1767225600.5,
  'drill_failing{cluster="prod"}': 0,
  'drill_data_age_seconds{cluster="prod"}': 60,
  'drill_duration_seconds{cluster="prod"}': 4.5,
};
const healthOf = (state: string) =>
  Object.fromEntries(
    ['serving', 'degraded', 'down', 'unknown'].map((one) => [
      `health{cluster="prod",state="${one}"}`,
      +(one === state),
    ]),
  );
const UNCHECKED = { ...healthOf('unknown'), 'restorable{cluster="prod"}': 0, 'restorable_unknown{cluster="prod"}': 1 };

async function samplesWith(list: (options: { query: string }) => object[], state?: object) {
  const { port, listeners } = await listenOn(['127.0.0.1'], undefined, (socket) => socket.destroy());
  for (const listener of listeners) listener.close();
  const sources = {
    client: { workflow: { list }, withDeadline: (_: number, call: () => unknown) => call() },
    catalog: { names: () => ['prod'] },
    archive: { entries: () => [DRILL], summaryOf: () => ({ recoverySeconds: 4.5 }) },
    fleet: { stateOf: () => state },
    mirror: { catchUp: () => Promise.resolve() },
  };
  onTestFinished(await serveMetrics(String(port), sources as never));
  const text = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  return Object.fromEntries([...text.matchAll(/^requorum_(\S+) (\S+)$/gm)].map(([, name, value]) => [name, +value]));
}

test('the samples come from the archive and from the open runs', async () => {
  const blocked = { workflowId: 'one', memo: { cluster: 'prod', state: 'blocked' } };
  expect(await samplesWith(({ query }) => (query.includes('CloseTime') ? [] : [blocked]))).toEqual({
    ...ARCHIVED,
    ...UNCHECKED,
    temporal_up: 1,
    'runs_open{cluster="prod"}': 1,
    'runs_blocked{cluster="prod"}': 1,
    'runs_awaiting_approval{cluster="prod"}': 0,
    'notifications_failed{cluster="prod"}': 0,
  });
});

test('with Temporal down, what only it knows has no sample', async () => {
  const down = () => {
    throw new ServiceError('Failed to list workflows');
  };
  expect(await samplesWith(down)).toEqual({ ...ARCHIVED, ...UNCHECKED, temporal_up: 0 });
});

test("a snapshot that the servers took by themselves counts, and a copy's age only if it is restorable", async () => {
  const ago = (seconds: number) => new Date(Date.now() - seconds * 1000).toISOString();
  const seen = { health: { state: 'serving' }, copy: { createdAt: ago(7200) }, newestSnapshotAt: ago(600) };
  const state = { ...seen, restorable: true, findings: [], openRuns: [{ id: 'elsewhere' }] };
  expect(await samplesWith(() => [], state)).toMatchObject({
    ...healthOf('serving'),
    'restorable{cluster="prod"}': 1,
    'restorable_unknown{cluster="prod"}': 0,
    'data_age_seconds{cluster="prod"}': expect.closeTo(7200, -2),
    'data_stale{cluster="prod"}': 0,
    'snapshot_age_seconds{cluster="prod"}': expect.closeTo(600, -2),
    'runs_open{cluster="prod"}': 1,
  });
  const corrupt = await samplesWith(() => [], { ...state, restorable: false });
  expect(corrupt).toMatchObject({ 'restorable{cluster="prod"}': 0, 'restorable_unknown{cluster="prod"}': 0 });
  expect(Object.keys(corrupt)).not.toContain('data_age_seconds{cluster="prod"}');
});
