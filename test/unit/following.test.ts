import { expect, test } from 'vitest';
import { Runs } from '../../client/runs.js';
import { error, Fault } from '../../core/finding.js';

function runsThatAnswer() {
  const seen = { reconnects: 0 };
  const runs = Object.assign(Object.create(Runs.prototype), {
    status: async () => ({ run: { state: 'awaiting-approval' }, waitingFor: [] }),
    reconnect: async () => void seen.reconnects++,
  });
  return { runs, seen };
}

test('a command rides out a Temporal that dies while it fetches the plan or sends the approval', async () => {
  const { runs, seen } = runsThatAnswer();
  const ask = () => seen.reconnects > 0 || Promise.reject(new Fault(error('no-worker', 'no answer', 'Wait.'), true));
  expect(await runs.until('run', { intervalMs: 1 }, ask)).toEqual({ state: 'awaiting-approval' });
  expect(seen.reconnects).toBe(1);
});

test('it does not ride out a refusal', async () => {
  const { runs, seen } = runsThatAnswer();
  const ask = () => Promise.reject(Fault.of('not-now', 'it is running', 'Wait.'));
  await expect(runs.until('run', { intervalMs: 1 }, ask)).rejects.toThrow('it is running');
  expect(seen.reconnects).toBe(0);
});
