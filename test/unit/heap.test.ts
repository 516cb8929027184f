import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

/** The young generation's MB after a thread has started, and many objects have survived. */
function youngAfterWork(first: string) {
  const program = `
    const { keepHeapSmall } = await import('${new URL('../../dist/worker/heap.js', import.meta.url)}');
    ${first};
    const thread = new worker_threads.Worker('', { eval: true, execArgv: [] });
    await events.once(thread, 'exit');
    globalThis.kept = Array.from({ length: 5e5 }, (_, at) => ({ at }));
    console.log(v8.getHeapSpaceStatistics().find((one) => one.space_name === 'new_space').space_size / 1e6);`;
  const { stdout, stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', program], { encoding: 'utf8' });
  expect(stderr).toBe('');
  return Number(stdout);
}

test("this Node's V8 knows the worker's flags, and its young generation stays small", () => {
  expect(youngAfterWork('')).toBeGreaterThan(12);
  expect(youngAfterWork('keepHeapSmall()')).toBeLessThan(9);
});
