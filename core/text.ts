import distance from 'damerau-levenshtein';

const UNITS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };

export const DURATION = /^(\d+[dhms])+$/;

/** Milliseconds in text that matches {@link DURATION}, such as `1h30m`. */
export const parseDuration = (text: string) =>
  [...text.matchAll(/(\d+)([dhms])/g)].reduce(
    (total, [, count, unit]) => total + Number(count) * UNITS[unit as keyof typeof UNITS],
    0,
  );

/** The two largest units, such as `3d 4h`. */
export function formatDuration(ms: number): string {
  const counts = Object.entries(UNITS).map(([unit, size]) => {
    const count = Math.floor(Math.max(ms, 0) / size);
    ms -= count * size;
    return count ? `${count}${unit}` : '';
  });
  const first = counts.findIndex(Boolean);
  const largest = counts.slice(first, first + 2);
  return largest.join(' ').trim() || '0s';
}

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return power ? `${(bytes / 1024 ** power).toFixed(1)} ${'KMGT'[power - 1]}iB` : `${bytes} B`;
}

export const plural = (count: number, noun: string) => `${count} ${noun}${count === 1 ? '' : 's'}`;

export const lines = (text = '') => text.split(/\r?\n/).filter((line) => line.trim());

export const unique = <T>(items: Iterable<T>) => [...new Set(items)];

export const namesOf = (items: readonly { name: string }[]) => items.map(({ name }) => name);

/** A sentence that offers the nearest of `known`, or lists them. Two swapped letters count as one edit. */
export function suggest(typed: string, known: readonly string[]): string {
  const [nearest] = known
    // The work grows with the square of the length, and no longer name is near enough to 80 characters.
    .filter((name) => name.length <= 120)
    .map((name) => ({ name, edits: distance(typed.toLowerCase().slice(0, 80), name.toLowerCase()).steps }))
    .filter(({ name, edits }) => edits <= Math.max(1, name.length / 3))
    .sort((a, b) => a.edits - b.edits);
  if (nearest) return `Did you mean "${nearest.name}"?`;
  return known.length ? `Choose from: ${known.join(', ')}.` : 'There are none to choose from.';
}

/** `a, b and c`, or beyond the limit `a, b and 7 more`. */
export function inWords(items: string[], limit = Infinity): string {
  const shown = items.length > limit ? [...items.slice(0, limit - 1), `${items.length - limit + 1} more`] : items;
  return [shown.slice(0, -1).join(', '), shown.at(-1)].filter(Boolean).join(' and ');
}

/** The first lines, and one that counts the rest. */
export const firstOf = (lines: string[], limit = 50) =>
  lines.length > limit ? [...lines.slice(0, limit), `and ${lines.length - limit} more`] : lines;

/** In the order of first appearance. Node 20 lacks Map.groupBy. */
export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, [T, ...T[]]> {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return groups;
}

export function columns(rows: string[][]): string[] {
  const width = (column: number) => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0);
  const widths = rows[0]?.map((_, column) => width(column)) ?? [];
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

export function splitPair(text: string): [string, string] {
  const at = text.indexOf('=');
  return at < 0 ? [text, ''] : [text.slice(0, at), text.slice(at + 1)];
}

export const splitList = (text: string) =>
  text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);

export const took = (ms: number) => (ms < 59_950 ? `${(ms / 1000).toFixed(1)}s` : formatDuration(ms));

/** An ISO time in UTC, without its fraction of a second. */
export const toSecond = (time: string) => `${time.slice(0, 19)}Z`;

export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** Replaces control characters, line breaks and the characters that reorder text with spaces. */
export const plain = (text: string) => text.replace(/[\p{C}\u2028\u2029]/gu, ' ');

/** JSON lets these stand. YAML 1.1 refuses them or takes them for line breaks, and a terminal obeys some. */
export const escapeControls = (text: string) =>
  text.replace(
    /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
