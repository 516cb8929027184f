import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { reference } from '../../scripts/reference.js';
import { PAGES, read, ROOT } from './support/docs.js';

const firstCells = (text: string) => text.match(/^\|[^|]*/gm)?.join() ?? '';

const source = ['activities', 'cli', 'core', 'remote', 'snapshot', 'worker', 'workflows']
  .flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
      .filter((name) => name.endsWith('.ts'))
      .map((name) => readFileSync(join(ROOT, folder, name), 'utf8')),
  )
  .join('\n');

test('the reference is what "npm run schemas" writes', async () => {
  expect(read('docs/reference.md')).toBe(await reference((module: string) => import(join(ROOT, `${module}.ts`))));
});

test('every finding code in the source has a row', () => {
  const codes = [
    ...source.matchAll(/(?<!\.)\b(?:error|warning|info|grade|cure|refuse|unusable|fault)\)?\(\s*'([a-z][a-z0-9-]+)',/g),
  ].map(([, code]) => code);
  // A name in the reference is an action's or a key's, and explains no finding.
  const rows = PAGES.filter((page) => page !== 'docs/reference.md')
    .map((page) => firstCells(read(page)))
    .join();
  expect(codes.length).toBeGreaterThan(150);
  expect(codes.filter((code) => !rows.includes(`\`${code}\``))).toEqual([]);
});

test('every code in findings.md is in the source', () => {
  const codes = firstCells(read('docs/findings.md')).match(/(?<=`)[a-z][a-z0-9-]+(?=`)/g)!;
  expect(codes.filter((code) => !source.includes(`'${code}'`))).toEqual([]);
});

test('the README lists every page', () => {
  expect(PAGES.filter((page) => page !== 'README.md' && !read('README.md').includes(`](${page})`))).toEqual([]);
});

const anchorsOf = (text: string) =>
  [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title!
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each(PAGES)('the links in %s lead somewhere', (page) => {
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(read(target)).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
