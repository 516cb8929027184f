import { expect, test } from 'vitest';
import { meanOf, ratioOf } from '../../bench/support/interval.js';

test("a mean's interval is Student's", () => {
  expect(meanOf([1, 2, 3])).toEqual({ value: 2, low: expect.closeTo(-0.48, 2), high: expect.closeTo(4.48, 2) });
  expect(meanOf([5, 5])).toEqual({ value: 5, low: 5, high: 5 });
});

test("a ratio's interval holds the true ratio in about 95 of 100 trials of three rounds", () => {
  let state = 1;
  const uniform = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
  const noise = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  const rounds = (mean: number) => [0, 1, 2].map(() => mean + noise() / 2);
  const trials = Array.from({ length: 4000 }, () => ratioOf(rounds(11), rounds(10)));
  const share = trials.filter(({ low, high }) => low <= 1.1 && 1.1 <= high).length / trials.length;
  expect(share).toBeGreaterThan(0.945);
  expect(share).toBeLessThan(0.985);
});
