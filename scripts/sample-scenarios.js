// Runs a few of the scenarios, chosen by SEED: sample-scenarios.js COUNT
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';

const seed = process.env.SEED ?? '1';
const vitest = ['node_modules/vitest/vitest.mjs'];
const tests = JSON.parse(execFileSync(process.execPath, [...vitest, 'list', '--project', 'scenarios', '--json']));

const isStory = (file) => readFileSync(file, 'utf8').includes('// These tests build on each other.');
const scenarioOf = ({ name, file }) => (isStory(file) ? basename(file) : name);
const rank = (scenario) => createHash('sha256').update(`${seed} ${scenario}`).digest('hex');
const all = [...new Set(tests.map(scenarioOf))].sort((a, b) => rank(a).localeCompare(rank(b)));
const isLong = ({ file }) => readFileSync(file, 'utf8').includes('// This takes as long as a whole sample.');
const long = new Set(tests.filter(isLong).map(scenarioOf));
const sample = long.has(all[0]) ? [all[0]] : all.filter((one) => !long.has(one)).slice(0, Number(process.argv[2]));
console.log(`With SEED=${seed}, only these of ${all.length} scenarios run:\n  ${sample.join('\n  ')}`);

const chosen = tests.filter((test) => sample.includes(scenarioOf(test)));
// A listing puts " > " after a group's name, and the filter a space.
const patterns = chosen.map(({ name }) => name.replaceAll(' > ', ' ').replace(/[^\w ]/g, '.'));
const filter = ['--testNamePattern', `^(${patterns.join('|')})$`, ...new Set(chosen.map(({ file }) => file))];
const args = [...vitest, 'run', '--project', 'scenarios', '--reporter=verbose', '--hideSkippedTests', ...filter];
process.exitCode = spawnSync(process.execPath, args, { stdio: 'inherit' }).status ?? 1;
