// What a seed stands for. It is a runbook and a number, as in `undo:3`, so that a new runbook changes no other seed.
import { createHash } from 'node:crypto';
import { FAULTS, type FaultName } from './mishaps.js';
import { RUNBOOKS, SHAPES } from './runbooks.js';

const ENTRIES = { ...RUNBOOKS, ...SHAPES };

/** The same words always give the same number, from 0 up to 1. */
const chance = (...words: unknown[]) => createHash('sha256').update(words.join(' ')).digest().readUInt32BE() / 2 ** 32;

export const oneOf = <T>(items: readonly T[], fraction: number) => items[Math.floor(fraction * items.length)];

export interface Strike {
  fault: FaultName;
  /** How far through the steps that are left. */
  when: number;
  /** Which of the hosts that can be struck. */
  whom: number;
  /** Whether it prefers a host that the step works on. */
  isAimed: boolean;
  /** Chooses between the two forms of a cut connection, and of a partition. */
  isSevere: boolean;
}

export function drawn(seed: string) {
  const [, name = '', runbook = ''] = /^((?:[\w-]+\/)?([\w-]+)):\d+$/.exec(seed) ?? [];
  if (!Object.hasOwn(ENTRIES, name))
    throw new Error(`A seed is as in undo:3, not "${seed}". Its runbook is one of ${Object.keys(ENTRIES).join(', ')}`);
  const entry = ENTRIES[name];
  const strikes = Array.from({ length: chance(seed, 'count') < 0.5 ? 1 : 2 }, (_, n): Strike => ({
    fault: oneOf(entry.faults ?? FAULTS, chance(seed, n, 'fault')),
    when: chance(seed, n, 'when'),
    whom: chance(seed, n, 'whom'),
    isAimed: chance(seed, n, 'aim') < 0.5,
    isSevere: chance(seed, n, 'form') < 0.5,
  }));
  const distro = oneOf(['k3s', 'rke2'] as const, chance(seed, 'distro'));
  return { runbook, entry, strikes, distro, pick: <T>(items: T[]) => oneOf(items, chance(seed, 'target')) };
}

const named = (list: 'seeds' | 'quick') =>
  Object.entries(ENTRIES).flatMap(([runbook, entry]) => (entry[list] ?? []).map((number) => `${runbook}:${number}`));

/** Those of FOLLOW_SEEDS; with FAULT_SAMPLE, as many of the quick ones as SEED draws; or else all in the table. */
export function chooseSeeds({ FOLLOW_SEEDS: given, FAULT_SAMPLE: sample, SEED }: Record<string, string | undefined>) {
  if (given) return given.split(',');
  if (!sample) return named('seeds');
  if (!/^[1-9]\d*$/.test(sample)) throw new Error(`FAULT_SAMPLE must be a count, not "${sample}"`);
  const draw = SEED || Math.random();
  return named('quick')
    .toSorted((a, b) => chance(draw, a) - chance(draw, b))
    .slice(0, Number(sample));
}
