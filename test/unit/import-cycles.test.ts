import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { Linter } from 'eslint';
import { expect, onTestFinished, test } from 'vitest';
import { noCycles } from '../../scripts/no-cycles.js';
import { writeFiles } from './support/files.js';

/** What the rule says of the first file. */
function lint(files: Record<string, string>) {
  const root = mkdtempSync(`${tmpdir()}/requorum-cycles-`);
  onTestFinished(() => rmSync(root, { recursive: true }));
  writeFiles(root, files);
  const [[name, text]] = Object.entries(files);
  const config = {
    files: ['**/*.ts'],
    plugins: { own: { rules: { cycles: noCycles(root, ['core']) } } },
    rules: { 'own/cycles': 2 },
  };
  return new Linter({ cwd: root }).verify(text, config, `${root}/${name}`).map(({ message }) => message);
}

test('files that import each other are named, even where one only takes a type', () => {
  expect(lint({ 'core/a/x.ts': "import './y.js';", 'core/a/y.ts': "import type { X } from './x.js';" })).toEqual([
    'This import closes a circle: core/a/y.ts → core/a/x.ts → core/a/y.ts',
  ]);
});

test('so are folders, though their files form no circle', () => {
  const files = { 'core/a/x.ts': "import '../b/x.js';", 'core/b/x.ts': '', 'core/a/y.ts': '' };
  expect(lint(files)).toEqual([]);
  expect(lint({ ...files, 'core/b/y.ts': "import '../a/y.js';" })).toEqual([
    'This import closes a circle: core/b → core/a → core/b',
  ]);
});
