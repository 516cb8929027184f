// Runs before each file. The files share a process and its modules, since importing took longer than most tests.
import { readFileSync } from 'node:fs';
import { afterAll, expect, vi } from 'vitest';

// A mock reaches only the modules that are loaded after it, and would stay in them for the next file.
const hasMocks = /\bvi\.(mock|doMock)\(/.test(readFileSync(expect.getState().testPath!, 'utf8'));
if (hasMocks) vi.resetModules();

const surroundings = () => ({ env: { ...process.env }, cwd: process.cwd(), exitCode: process.exitCode });
const before = surroundings();

afterAll(() => {
  if (hasMocks) vi.resetModules();
  vi.useRealTimers().unstubAllEnvs().unstubAllGlobals();
  expect(surroundings(), 'what this file leaves to the next').toEqual(before);
});
