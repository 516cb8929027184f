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

test('a notification that asks for no approval has no costs, and one with none says so', () => {
  expect(notificationOf(planned, '').costs).toBeNull();
  expect(notificationOf({ ...waiting, costs: [] }, '').text).toContain('Its plan names no loss.');
});

test('the notification that asks for an approval says what is lost', () => {
  expect(notificationOf(waiting, '').costs).toEqual([COST]);
  expect(notificationOf(waiting, '').text).toMatch(new RegExp(`What is lost: ${COST}\n.*requorum approve`, 's'));
});
