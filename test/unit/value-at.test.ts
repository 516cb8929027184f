import { expect, test } from 'vitest';
import { valueAt } from '../../core/json.js';

test.each([
  [['list', 0, 'on'], false],
  [['none'], null],
  [['none', 'more'], undefined],
  [['text', 0], undefined],
  [['constructor'], undefined],
])('the value at %j is %s', (path, value) => {
  expect(valueAt({ list: [{ on: false }], none: null, text: 'abc' }, ...path)).toBe(value);
});
