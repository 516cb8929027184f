// What the lab's seeded incidents cover, which can be told without a lab.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { effectsOf } from '../../core/actions/index.js';
import { FAULTS } from '../faults/follow/mishaps.js';
import { RUNBOOKS } from '../faults/follow/runbooks.js';
import { chooseSeeds, drawn } from '../faults/follow/seeds.js';

const read = (path: string) => readFileSync(new URL(path, import.meta.url), 'utf8');

test('every shipped runbook has an entry, unless it says that it changes nothing, and none of its steps does', () => {
  const changing = readdirSync(new URL('../../runbooks', import.meta.url))
    .filter((file) => file.endsWith('.yaml'))
    .map((file) => parse(read(`../../runbooks/${file}`)))
    .filter(
      ({ summary, steps }) =>
        !summary.endsWith('Changes nothing.') || steps.some(({ uses }) => !uses || effectsOf(uses).includes('changes')),
    );
  expect(Object.keys(RUNBOOKS).sort()).toEqual(changing.map(({ name }) => name).sort());
});

test('the seeds of the table cover every runbook and every fault', () => {
  const incidents = chooseSeeds({}).map(drawn);
  expect(incidents.length).toBeGreaterThanOrEqual(25);
  expect(new Set(incidents.map(({ runbook }) => runbook))).toEqual(new Set(Object.keys(RUNBOOKS)));
  expect(new Set(incidents.flatMap(({ strikes }) => strikes.map(({ fault }) => fault)))).toEqual(new Set(FAULTS));
});

test("CI's sample is one of those seeds, and SEED repeats it", () => {
  const sample = (SEED: number) => chooseSeeds({ FAULT_SAMPLE: '1', SEED: String(SEED) });
  const samples = Array.from({ length: 20 }, (_, seed) => sample(seed));
  expect(samples).toEqual(samples.map((_, seed) => sample(seed)));
  for (const one of samples) expect(one).toEqual([expect.toBeOneOf(chooseSeeds({}))]);
  expect(new Set(samples.flat()).size).toBeGreaterThan(1);
});

test('a seed that names no runbook is refused', () => {
  for (const seed of ['7', 'undo', 'doctor:1']) expect(() => drawn(seed)).toThrow('A seed is as in undo:3');
});

test('the judge takes nothing from the product', () => {
  const imports = [...read('../faults/follow/judge.ts').matchAll(/ from '(.*)';/g)].map(([, path]) => path);
  expect(imports).toEqual(['node:timers/promises', '../../../dist/lab/index.js']);
});
