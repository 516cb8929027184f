import { describe, expect, test } from 'vitest';
import { done, notYet, pollUntil } from '../../remote/poll.js';

describe('pollUntil', () => {
  test('gives the value of the first try that is done, and counts the pauses for a back-off', async () => {
    const seen: number[] = [];
    const result = await pollUntil(() => (seen.length < 3 ? notYet('no leader') : done('cp-1')), {
      deadline: Infinity,
      intervalMs: (pauses) => seen.push(pauses),
    });
    expect(result).toEqual({ done: true, value: 'cp-1' });
    expect(seen).toEqual([0, 1, 2]);
  });

  test('cuts a pause short at the deadline, and gives the reason of a last try', async () => {
    const deadline = Date.now() + 30;
    const result = await pollUntil(() => notYet(Date.now()), { deadline, intervalMs: 3_600_000 });
    expect(!result.done && result.reason).toBeGreaterThanOrEqual(deadline);
  });

  test('tries once if the deadline has passed', async () => {
    let tries = 0;
    expect(await pollUntil(() => notYet(++tries), { deadline: 0, intervalMs: 1 })).toEqual({ done: false, reason: 1 });
  });

  test('ends when it is aborted, or when a try throws', async () => {
    const options = { deadline: Infinity, intervalMs: 3_600_000 };
    const controller = new AbortController();
    const waiting = pollUntil(() => notYet(), { ...options, signal: controller.signal });
    controller.abort();
    await expect(waiting).rejects.toMatchObject({ name: 'AbortError' });
    await expect(pollUntil(() => Promise.reject(new Error('refused')), options)).rejects.toThrow('refused');
  });
});
