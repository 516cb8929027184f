import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { findingsPage } from '../../scripts/findings-page.js';
import { reference } from '../../scripts/reference.js';
import { PAGES, read, ROOT } from './support/docs.js';

const load = (module: string) => import(join(ROOT, `${module}.ts`));

test.each([
  ['docs/reference.md', reference],
  ['docs/findings.md', findingsPage],
])('%s is what "npm run schemas" writes', async (page, write) => {
  expect(read(page)).toBe(await write(load));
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
