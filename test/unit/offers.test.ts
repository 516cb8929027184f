// Wherever an approval is offered, so is what it costs.
import { expect, test } from 'vitest';
import { Output } from '../../cli/output.js';
import { printRun } from '../../cli/print-run.js';
import type { Runs } from '../../client/runs.js';
import { notificationOf } from '../../core/run/notification.js';
import { initialState, reduce } from '../../core/run/state.js';
import { planOf } from './support/plans.js';

const COST = 'Every change since Monday is lost.';
const plan = { ...planOf('{ version: 1, name: mine, steps: [{ id: approve, uses: approval }] }'), costs: [COST] };
const planned = reduce(initialState('id', 'mine', 'prod', ''), { type: 'planned', plan }, '');
const waiting = reduce(planned, { type: 'waiting', state: 'awaiting-approval' }, '');

test('status says what is lost before it offers the command', () => {
  const said: string[] = [];
  const output = Object.assign(new Output(), { say: (lines) => said.push(...[lines].flat()) });
  printRun({ link: () => undefined } as unknown as Runs, output, waiting, { withSteps: true });
  expect(said.join('\n')).toMatch(new RegExp(`What is lost:\n  - ${COST}\n.*requorum approve`, 's'));
});

test('so does the notification', () => {
  expect(notificationOf(waiting, '').text).toMatch(new RegExp(`What is lost: ${COST}\n.*requorum approve`, 's'));
});
