import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { reference } from '../../scripts/reference.js';
import { FOLLOWED_PAGES, RUN_ELSEWHERE } from '../support/manual.js';
import { anchorOf, commandsOf, PAGES, read, ROOT } from './support/docs.js';

// Whichever test first imports the actions pays for compiling most of the product.
test('the reference is what "npm run schemas" writes', async () => {
  expect(read('docs/reference.md')).toBe(await reference((module: string) => import(join(ROOT, `${module}.ts`))));
}, 60_000);

const MANUAL = PAGES.filter((page) => page.startsWith('docs/'));

test('the manual has at most 14 pages and 28,000 words', () => {
  expect(MANUAL.length).toBeLessThanOrEqual(14);
  expect(MANUAL.map(read).join('').match(/\S+/g)!.length).toBeLessThanOrEqual(28_000);
});

test('the README lists every page', () => {
  expect(MANUAL.filter((page) => !read('README.md').includes(`](${page})`))).toEqual([]);
});

function leadsSomewhere(path: string, anchor: string | undefined) {
  if (!existsSync(join(ROOT, path))) return false;
  if (!anchor) return true;
  const prose = read(path).replace(/^ *```.*?^ *```/gms, '');
  return [...prose.matchAll(/^#+ (.*)/gm)].some(([, title]) => anchorOf(title!) === anchor);
}

test.each([...PAGES, 'CHANGELOG.md', 'CONTRIBUTING.md', 'SECURITY.md'])('the links in %s lead somewhere', (page) => {
  const links = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)];
  const broken = links.filter(([, path, anchor]) => !leadsSomewhere(path ? join(dirname(page), path) : page, anchor));
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('the pages that the source, the examples and the tests name are there', () => {
  const { include } = JSON.parse(read('tsconfig.json')) as { include: string[] };
  const files = [...include, 'bench', 'examples', 'runbooks', 'scripts', 'test'].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
      .filter((name) => /\.(ts|js|sh|yaml|service)$/.test(name))
      .map((name) => `${folder}/${name}`),
  );
  const named = files.flatMap((file) =>
    [...read(file).matchAll(/(?:\bdocs\/|\]\()([\w-]+\.md)(?:#([\w-]+))?/g)].map(([, page, anchor]) => ({
      file,
      page: `docs/${page}`,
      anchor,
    })),
  );
  expect(named.length).toBeGreaterThan(10);
  expect(named.filter(({ page, anchor }) => !leadsSomewhere(page, anchor))).toEqual([]);
});

const followed = FOLLOWED_PAGES.flatMap(commandsOf);

test('a scenario types every command of the README and the first two pages', () => {
  const scenarios = ['practice', 'incidents'].map((name) => read(`test/scenarios/manual-${name}.test.ts`)).join();
  const typed = followed.filter(({ section }) => scenarios.includes(`'${section}'`)).map(({ command }) => command);
  expect(followed.filter(({ command }) => !RUN_ELSEWHERE[command] && !typed.includes(command))).toEqual([]);
});

test.each(FOLLOWED_PAGES)('%s has no command outside the blocks that are followed', (page) => {
  expect(read(page).match(/`requorum [^`]*`|^ *```(bash|shell|console)/gm)).toBeNull();
});

test.each(Object.entries(RUN_ELSEWHERE))(
  '"%s" is in those pages, and another test runs it',
  (command, [file, words]) => {
    expect(followed.map((one) => one.command)).toContain(command);
    expect(read(file)).toContain(words);
  },
);
