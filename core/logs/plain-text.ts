import { parseJson } from '../expected-errors.js';

/** What chats, mail programs and web pages put in place of the characters that a program wrote. */
const TYPESET = /[\u00a0\u2002-\u200b\u2013\u2014\u2018-\u201e\u202f\u2060\ufeff]/g;
const ENTITY = /&(?:quot|#34|#39|gt|lt|amp|nbsp);/g;
const TYPED: [typeset: RegExp, typed: string][] = [
  [/[\u201c-\u201e]|quot|#34/, '"'],
  [/[\u2018-\u201b]|#39/, "'"],
  [/[\u2013\u2014]/, '--'],
  [/[\u200b\u2060\ufeff]/, ''],
  [/gt/, '>'],
  [/lt/, '<'],
  [/amp/, '&'],
];
const asTyped = (typeset: string) => TYPED.find(([shape]) => shape.test(typeset))?.[1] ?? ' ';

const QUOTE_MARKS = /^ {0,3}(?:> ?)+/gm;
// eslint-disable-next-line no-control-regex
const COLOUR = /(?:\x1b|\\u001b|\\x1b|#033|\^\[)\[[\d;]*[mK]/g;
/** journald and Docker. journald writes a message that has control characters as an array of bytes. */
const ENVELOPE = /^(?:.*?"MESSAGE" ?: ?|\{"log":)("(?:[^"\\\n]|\\.)*"|\[[\d, ]*\]).*/gm;

/** Whole lines as their program wrote them, without a chat's changes, JSON envelopes and colours. */
export function plainText(text: string): string {
  // Looking for a string is many times faster than a regular expression that finds nothing.
  const has = (...signs: string[]) => signs.some((sign) => text.includes(sign));
  text = text.replace(TYPESET, asTyped);
  if (has('&')) text = text.replace(ENTITY, asTyped);
  if (has('>')) text = text.replace(QUOTE_MARKS, '');
  if (has('"MESSAGE"', '{"log":')) text = text.replace(ENVELOPE, unwrap);
  if (has('\x1b', '\\u001b', '\\x1b', '#033', '^[')) text = text.replace(COLOUR, '');
  return has('\r') ? text.replace(/\r\n?/g, '\n') : text;
}

function unwrap(line: string, field: string): string {
  const message = parseJson(field);
  if (Array.isArray(message)) return new TextDecoder().decode(Uint8Array.from(message));
  return typeof message === 'string' ? message : line;
}
