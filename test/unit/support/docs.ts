import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));

export const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');

export const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

/** Every fenced block of a language, with its page and line. */
export const blocksOf = (language: string) =>
  PAGES.flatMap((page) =>
    [...read(page).matchAll(new RegExp(`^( *)\`\`\`${language}\n(.*?)^\\1\`\`\``, 'gms'))].map((found) => ({
      page,
      at: `${page}:${found.input.slice(0, found.index).split('\n').length}`,
      text: found[2]!,
    })),
  );

export const anchorOf = (title: string) =>
  title
    .toLowerCase()
    .replace(/[^\w -]/g, '')
    .replaceAll(' ', '-');

/** The shell commands of a page, each with the link to the heading that it stands under. */
export function commandsOf(page: string) {
  let section = page;
  return [...read(page).matchAll(/^ *```(\w*)\n(.*?)^ *```|^#+ ([^\n]*)/gms)].flatMap(([, language, block, title]) => {
    if (title) section = `${page}#${anchorOf(title)}`;
    if (language !== 'sh') return [];
    const lines = block!.replaceAll('\\\n', '').trim().split('\n');
    return lines
      .map((line) => ({ section, command: line.replace(/(^| +)# .*/, '').trim() }))
      .filter((one) => one.command);
  });
}
