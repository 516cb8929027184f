import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as activities from '../../activities/actions/list.js';
import { ACTION_NAMES, ACTIONS } from '../../core/actions/index.js';
import { does } from '../../core/effects.js';
import { packageFile } from '../../remote/package-files.js';

test('no two actions share a name', () => {
  expect([...new Set(ACTION_NAMES)]).toEqual(ACTION_NAMES);
});

test('every action has one activity, but those that only check or ask for approval', () => {
  const performed = Object.values(activities).map(({ action }) => action.name);
  const declared = ACTIONS.filter((action) => !does('only-checks', 'asks-approval')(action)).map(({ name }) => name);
  expect(performed.toSorted()).toEqual(declared.toSorted());
});

const PRODUCT = ['activities', 'cli', 'client', 'core', 'remote', 'snapshot', 'worker', 'workflows'];
const MAY_NAME_ACTIONS = /^(core\/actions\/|activities\/actions\/|core\/planner\/migrate\.ts$)/;

const NAME = `['"\`](?:${ACTION_NAMES.join('|')})['"\`]`;
/** A step has its action's name in one of these. Runbooks and scripts share some names, but are not called so. */
const HOLDER = String.raw`[\w.?]*\b(?:action|uses|action\.name)\b`;
const COMPARISON = new RegExp(
  [
    String.raw`${HOLDER}\s*[!=]==?\s*${NAME}`,
    String.raw`${NAME}\s*[!=]==?\s*${HOLDER}`,
    String.raw`${NAME}[^[\]]*\]\)?\s*\.(?:includes|has)\(${HOLDER}`,
    String.raw`${HOLDER}\.includes\(${NAME}`,
    String.raw`switch \(${HOLDER}\)[^]*?case ${NAME}`,
    String.raw`\b(?:actionNamed|effectsOf)\(${NAME}`,
  ].join('|'),
  'g',
);

test.each([
  ["step.action === 'put-back'", true],
  ["'rejoin' !== uses", true],
  ["['wipe-db', 'rejoin'].includes(batch.action)", true],
  ["new Set(['drill']).has(uses)", true],
  ["switch (step.uses) {\n case 'killall':", true],
  ["actionNamed('cluster-reset')", true],
  ["runbook === 'drill'", false],
  ['step.uses === batch.action', false],
])('whether `%s` goes by the name of an action', (code, expected) => {
  expect(code.search(COMPARISON) >= 0).toBe(expected);
});

test("no code outside an action's own files goes by its name", () => {
  const files = PRODUCT.flatMap((folder) =>
    readdirSync(packageFile(folder), { recursive: true, encoding: 'utf8' }).map((name) => `${folder}/${name}`),
  ).filter((path) => path.endsWith('.ts') && !MAY_NAME_ACTIONS.test(path));
  const comparisons = files.flatMap((path) =>
    (readFileSync(packageFile(path), 'utf8').match(COMPARISON) ?? []).map((code) => `${path}: ${code}`),
  );
  expect(files).toContain('workflows/walk.ts');
  expect(comparisons).toEqual([]);
});
