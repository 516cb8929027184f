// JSON with every integer exact. Node 20's own rounds those beyond 2^53, which Kubernetes keeps.
import type { Json } from '../json.js';

export const exactInteger = (digits: string) =>
  Number.isSafeInteger(Number(digits)) ? Number(digits) : BigInt(digits);

/** A word that the text lacks, to mark the integers that pass through it as strings. */
function markFor(text: string): string {
  for (;;) {
    const mark = `int${Math.random().toString(36).slice(2)}:`;
    if (!text.includes(mark)) return mark;
  }
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Throws a SyntaxError that quotes the text, which may have secrets. */
export function parseExact(text: string): Json {
  const rounded = JSON.parse(text) as Json;
  if (!/(?:^|[:,[])\s*-?\d{16}/.test(text)) return rounded;
  const mark = markFor(text);
  const marked = text.replace(STRING_OR_NUMBER, (token) => (/^-?\d{16,}$/.test(token) ? `"${mark}${token}"` : token));
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === 'string' && value.startsWith(mark) ? exactInteger(value.slice(mark.length)) : value,
  ) as Json;
}

/** As JSON.stringify, with bigints as plain integers. */
export function exactJson(value: unknown, indent?: number): string {
  let hasBigints = false;
  const write = (mark: string) =>
    JSON.stringify(
      value,
      (_, one: unknown) => {
        if (typeof one !== 'bigint') return one;
        hasBigints = true;
        return `${mark}${one}`;
      },
      indent,
    );
  const text = write('');
  if (!hasBigints) return text;
  const mark = markFor(text);
  return write(mark).replace(new RegExp(`"${mark}(-?\\d+)"`, 'g'), '$1');
}
