import { expect, test } from 'vitest';
import { explain } from '../../cli/commands/explain.js';
import type { Output } from '../../cli/output.js';
import { FINDING_CODES } from '../../core/finding-codes.js';

function ask(code?: string) {
  let answer;
  explain({ result: (json, lines) => void (answer = { json, lines }) } as Output, code);
  return answer;
}

test('with no code, it lists every code with its meaning', () => {
  const codes = Object.values(FINDING_CODES).flatMap((section) => Object.keys(section));
  expect(ask().json.codes.map(({ code }) => code)).toEqual(codes);
  expect(ask().lines.map((line) => /^(\S+) +\S/.exec(line)![1])).toEqual(codes);
});

test('it offers --set accept only for a code that can be accepted', () => {
  expect(ask('disk-space').json.codes).toMatchObject([{ severities: ['error', 'warning'], acceptable: true }]);
  expect(ask('disk-space').lines.join()).toContain('--set accept=disk-space');
  expect(ask('token-mismatch').lines.join()).not.toContain('--set accept');
});

test('an unknown code gets the nearest one, and never a list of hundreds', () => {
  const remedyFor = (code: string) => {
    try {
      ask(code);
    } catch (thrown) {
      return thrown.findings[0].remedy;
    }
  };
  expect(remedyFor('qourum-lost')).toBe('Did you mean "quorum-lost"?');
  expect(remedyFor('constructor')).toBe('To list them all: requorum explain');
});
