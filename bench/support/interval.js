// 95% intervals from few rounds.
import { target } from './common.js';

/** Student's t, for 1 to 10 degrees of freedom. Above that, the formula is within 0.01. */
const T = [12.71, 4.3, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23];
const tFor = (degrees) => T[Math.max(1, Math.floor(degrees + 1e-9)) - 1] ?? 1.96 + 2.6 / degrees;

const sum = (values) => values.reduce((a, b) => a + b, 0);
const mean = (values) => sum(values) / values.length;

/** A function of the means of independent samples, with its interval by the delta method and Welch's degrees of freedom. */
export function estimate(of, ...samples) {
  if (samples.some(({ length }) => length < 2)) throw new Error('An interval needs two rounds or more');
  const means = samples.map(mean);
  const value = of(...means);
  const variances = samples.map((sample, at) => {
    const slope = (of(...means.with(at, means[at] + 1e-6)) - value) / 1e-6;
    return (slope ** 2 * sum(sample.map((one) => (one - means[at]) ** 2))) / (sample.length - 1) / sample.length;
  });
  const degrees = sum(variances) ** 2 / sum(variances.map((one, at) => one ** 2 / (samples[at].length - 1)));
  const margin = sum(variances) && tFor(degrees) * Math.sqrt(sum(variances));
  return { value, low: value - margin, high: value + margin };
}

export const meanOf = (sample) => estimate((one) => one, sample);

export const ratioOf = (sample, other) => estimate((one, another) => one / another, sample, other);

export const shown = ({ value, low, high }, unit, digits = 2) =>
  `${value.toFixed(digits)} ${unit} (${Math.max(0, low).toFixed(digits)} to ${high.toFixed(digits)})`;

/** A target holds only if its whole interval does. */
export function atMost(what, found, limit, unit, digits = 2) {
  const isOpen = found.low <= limit && found.high > limit;
  target(`${what}: ${shown(found, unit, digits)}, at most ${limit}`, found.high <= limit, isOpen ? 'UNSURE' : 'MISSED');
}
