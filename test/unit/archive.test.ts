import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import type { Client } from '@temporalio/client';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { Archive } from '../../activities/runs/archive.js';
import { stateIfKnown } from '../../client/known-runs.js';
import { error } from '../../core/finding.js';
import { recordOf } from '../../core/report/record.js';
import { initialState, type RunState } from '../../core/run/state.js';
import { Mirror, openArchive } from '../../worker/mirror.js';

let folder: string;
beforeEach(() => void (folder = mkdtempSync(`${tmpdir()}/requorum-unit-`)));
afterEach(() => rmSync(folder, { recursive: true }));

function ended(id: string, daysAgo: number, change: Partial<RunState> = {}): RunState {
  const at = new Date(Date.now() - daysAgo * 86_400_000).toISOString();
  return { ...initialState(id, 'drill', 'prod', at), state: 'succeeded', endedAt: at, operation: id, ...change };
}

/** A worker starts, beside a Temporal that forgets nothing. Gives the runs that it fetched. */
async function startWorker(runs: RunState[]) {
  const fetched = new Set<string>();
  const client = {
    withDeadline: (_, call) => call(),
    workflow: {
      list: ({ query }) =>
        runs
          .filter(({ endedAt }) => endedAt! > /CloseTime > '(.*)'/.exec(query)![1]!)
          .map(({ id }) => ({ workflowId: id, runId: id })),
      getHandle: (id: string) => ({
        query: async (name) => (name === 'status' ? (fetched.add(id), runs.find((run) => run.id === id)) : null),
      }),
    },
  };
  await new Mirror(client as unknown as Client, new Archive(folder)).catchUp();
  return [...fetched];
}

test("with one's own service stopped, one's own run is known, so that no take-over is advised", async () => {
  vi.stubEnv('REQUORUM_HOME', folder).stubEnv('TEMPORAL_ADDRESS', undefined);
  onTestFinished(() => void vi.unstubAllEnvs());
  const standing = (owner: string) => stateIfKnown({ operation: 'op', owner, holder: '', run: 'run' });

  openArchive().noteOpen('mine');
  expect([await standing('mine'), await standing('theirs')]).toEqual(['waiting', 'unknown']);

  openArchive().add('mine', recordOf(ended('mine', 0), null));
  expect(await standing('mine')).toBe('ended');
  expect(readdirSync(`${folder}/reports`)).toEqual(['mine.json']);
});

const left = () => new Archive(folder).entries().map(({ id }) => id);

test('old runs go, and are not fetched again by the next worker', async () => {
  const runs = [ended('new', 1), ended('last-year', 399), ended('old', 401), ended('older', 900)];
  expect(await startWorker(runs)).toHaveLength(4);
  expect(left()).toEqual(['new', 'last-year']);
  expect(await startWorker([...runs, ended('today', 0)])).toEqual(['today']);
});

test('what the metrics, an auditor or an open operation need stays, however old', async () => {
  const drilled = (createdAt: string) => ({ steps: [{ action: 'drill' }], snapshot: { createdAt } }) as RunState;
  const failed = (code: string) => ({ state: 'failed' as const, findings: [error(code, '', '')] });
  const restore = { runbook: 'restore-snapshot', disrupted: true };
  const rehearsal = { runbook: 'rehearse', disrupted: true, schedule: 'weekly' };
  const staying = [
    ended('stood-aside', 500, failed('gave-way')),
    ended('last-verdict', 501, failed('snapshot-corrupt')),
    ended('last-success', 502, drilled('2001')),
    ended('newest-snapshot', 503, drilled('2002')),
    ended('other-cluster', 504, { cluster: 'edge' }),
    ended('restore', 505, restore),
    ended('earlier-restore', 506, restore),
    ended('resumed', 507, { ...rehearsal, operation: 'one' }),
    ended('aborted', 508, { ...rehearsal, state: 'aborted' }),
    ended('began-it', 509, { ...rehearsal, operation: 'one', state: 'aborted', unfinished: true }),
    ended('still-open', 510, { ...rehearsal, state: 'aborted', unfinished: true }),
  ];
  const going = [ended('a', 600), ended('b', 601, failed('snapshot-corrupt')), ended('c', 602, rehearsal)];
  await startWorker([...staying, ...going]);
  expect(left()).toEqual(staying.map(({ id }) => id));
});

test('a file that is damaged, or of a later release, is never deleted', async () => {
  writeFileSync(`${folder}/damaged.json`, '{');
  writeFileSync(`${folder}/later.json`, JSON.stringify({ ...recordOf(ended('later', 900), null), version: 2 }));
  await startWorker([ended('new', 1), ended('old', 800)]);
  expect(readdirSync(folder).filter((name) => name.endsWith('.json'))).toEqual([
    'damaged.json',
    'later.json',
    'new.json',
  ]);
});
