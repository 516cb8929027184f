import { expect, test } from 'vitest';
import { error } from '../../core/finding.js';
import { withCause } from '../../core/logs/blocked.js';
import { COMPONENTS } from '../../core/logs/components.js';
import { forDistro } from '../../core/logs/distros.js';
import { diagnoseLog, LogReader } from '../../core/logs/index.js';
import { REASONS } from '../../core/logs/reasons.js';
import { SIGNATURES } from '../../core/logs/signatures.js';

const REMEDIES = [
  ...SIGNATURES.flatMap(({ remedy, next }) => [remedy, next ?? '']),
  ...COMPONENTS.map(({ remedy }) => remedy),
  ...REASONS.flatMap(({ check, checkIn = {} }) => [check, ...Object.values(checkIn)]),
];

test.each([
  ['rke2', /k3s|on rke2/i],
  ['k3s', /rke2|on k3s/i],
] as const)('no remedy for %s names the other distribution, or leaves a gap', (distro, unwanted) => {
  const worded = REMEDIES.map((remedy) => forDistro(remedy, distro));
  expect(worded.filter((remedy) => unwanted.test(remedy) || / {2}| $/.test(remedy))).toEqual([]);
});

const FATAL = 'level=fatal msg="cannot perform cluster-reset while server URL is set"';
const journalOf = (program: string) => `Mar 01 10:00:00 cp-1 ${program}[812]: ${FATAL}`;

test.each([
  [journalOf('k3s'), 'the unit, or K3S_URL.'],
  [journalOf('rke2'), 'the unit, or RKE2_URL.'],
  [`${journalOf('k3s')}\n${journalOf('rke2')}`, 'RKE2_URL or K3S_URL'],
  [FATAL, 'RKE2_URL or K3S_URL'],
])('a pasted log is of the distribution that wrote it: %s', (log, words) => {
  expect(new LogReader().write(log).end().findings[0].remedy).toContain(words);
});

test("a server's log is of that server's distribution", () => {
  const blocked = withCause(error('step-failed', 'reset failed', 'Fix it.'), [{ prefix: '', text: FATAL }], 'k3s');
  for (const { remedy } of [blocked, diagnoseLog(FATAL, 'cp-1', 'k3s')[0]])
    expect(remedy).toContain('the unit, or K3S_URL.');
});
