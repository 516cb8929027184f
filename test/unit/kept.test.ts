import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { listKept, purgeKept } from '../../activities/observe/kept.js';
import { purge } from '../../cli/commands/kept.js';
import type { Output } from '../../cli/output.js';
import { journalOf } from './support/nodes.js';

vi.mock('../../activities/observe/kept.js', () => ({ listKept: vi.fn(), purgeKept: vi.fn() }));
vi.mock('../../cli/direct.js', () => ({ directly: (_, work) => work({}) }));
vi.mock('../../client/targets.js', () => ({ loadCluster: () => ({ name: 'prod' }) }));

const { isTTY } = process.stdin;
beforeEach(() => void (process.stdin.isTTY = false));
afterEach(() => void (process.stdin.isTTY = isTTY));

const pathsOf = (id: string) => (id.endsWith('-objects') ? [`/state/operations/${id}/ledger`] : []);

/** The operations ran in the order given. */
async function purged(operations: string[], reference: string | undefined, yes: boolean) {
  const journal = journalOf(
    operations.map((id) => `${id} step ${pathsOf(id).length ? 'restore-objects' : 'stop-service'}`),
  );
  vi.mocked(listKept).mockResolvedValue({
    kept: operations
      .toSorted()
      .map((operation) => ({ operation, node: 'cp-1', state: '', bytes: 1, paths: pathsOf(operation), runs: [] })),
    ...{ open: [], findings: [], servers: [{ seen: { name: 'cp-1', journal } }] },
  } as never);
  vi.mocked(purgeKept).mockClear();
  let json;
  const output = { say: () => undefined, result: (document) => (json = document) } as unknown as Output;
  const code = await purge(output, reference, { cluster: 'my prod.yaml', yes });
  const deleted = vi.mocked(purgeKept).mock.calls.flatMap(([, , doomed]) => doomed.map(({ operation }) => operation));
  return { code, deleted, json };
}

test.each([undefined, '2'])('with no terminal and no --yes, a purge of %s deletes nothing', async (reference) => {
  const { code, deleted, json } = await purged(['1', '2'], reference, false);
  expect([code, deleted]).toEqual([4, []]);
  expect(json.findings[0].remedy).toContain(`requorum kept purge${reference ? ' 2' : ''} -c 'my prod.yaml' --yes`);
});

test.each([
  [
    ['1', '2', '3'],
    ['1', '2'],
  ],
  [['1'], []],
  [
    ['1', '2', '3-objects', '4-objects'],
    ['1', '3-objects'],
  ],
  [['1-objects', '2'], []],
  // Its engineer's clock was behind.
  [['1', '3', '2'], ['1']],
])('of %j, a bare purge deletes %j, and spares the way back', async (operations, expected) => {
  expect(await purged(operations, undefined, true)).toMatchObject({ code: 0, deleted: expected });
});

test('the newest goes when it is named', async () => {
  expect(await purged(['1', '2'], '2', true)).toMatchObject({ code: 0, deleted: ['2'] });
});
