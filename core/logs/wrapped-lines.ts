import { isCut } from './log-line.js';
import { patternsOf } from './signature.js';
import { SIGNATURES } from './signatures.js';

/** How an entry of journald, logrus, klog, zap, capnslog or a pod's log begins. */
const ENTRY =
  /^[\s`]*(?:\S{3,5} [ \d]\d \d\d:\d\d|\d{4}[-/]\d\d[-/]\d\d[T ]|time="|[A-Z]{4}\[|[IWEF]\d{4} |\{"level"|panic: |Error: )/;
/** Other lines that continue nothing: fences, prompts, systemd's own lines and Go's stack traces. */
const APART = /^\s*(?:$|```|~~~|[$#+] |\.\.\.|-- |\^C|<\/|\S+@\S+[$#] |\S+\.service: |goroutine \d|\[signal )|^\t/;
const NARROWEST = 40;
const WIDEST = 400;

const WORDS = new Set(
  SIGNATURES.flatMap(patternsOf).flatMap(({ phrases }) => phrases.join(' ').toLowerCase().split(/\W+/)),
);

/** A journal in which every line has its prefix needs no closer look, and most large logs are such. */
const hasFragment = (text: string) => /\n(?!\w{3} [ \d]\d \d\d:|$)/.test(text);

const longest = (all: string[]) => Math.max(0, ...all.map(({ length }) => length));

/** Joins the pieces of entries that a terminal or a mail program has wrapped. */
export function joinWrapped(text: string): string {
  if (!hasFragment(text)) return text;
  const all = text.split('\n');
  const starts = all.filter((line) => ENTRY.test(line));
  // A single word may be longer than the width, since some programs never break one.
  const width = longest(starts.filter((line) => line.includes(' '))) || longest(starts);
  if (width < NARROWEST || width > WIDEST) return text;

  const entries: string[][] = [];
  for (const line of all) {
    const pieces = entries.at(-1);
    if (pieces && continues(pieces, line, width)) pieces.push(line);
    else entries.push([line]);
  }
  if (entries.length === all.length) return text;
  // A terminal breaks at one column, and a paste may lose a space there. Other programs break between words.
  const isByColumn = entries.every((pieces) => pieces.slice(0, -1).every(({ length }) => length >= width - 1));
  return entries.map((pieces) => join(pieces, isByColumn ? width : Infinity)).join('\n');
}

function continues(pieces: string[], line: string, width: number): boolean {
  const [first = '', last = ''] = [pieces[0], pieces.at(-1)];
  // A break straight after the journal's prefix leaves a piece that begins like an entry.
  if (last.trimEnd().endsWith(']:') && pieces.length === 1 && !line.includes(']:') && line.trim()) return true;
  if (ENTRY.test(line) || APART.test(line) || !ENTRY.test(first) || isCut(last)) return false;
  const [word = ''] = line.trimStart().split(' ', 1);
  const quotes = pieces.join('').replace(/\\./g, '').split('"').length - 1;
  if (quotes % 2) return true;
  if (last.length + 1 + word.length < width) return false;
  const isClosed = (first.includes('{"') ? /\}\s*$/ : /"\s*$/).test(last);
  return !isClosed || /^\s*\w+=/.test(line);
}

function join([first = '', ...rest]: string[], column: number): string {
  const indent = first.slice(0, first.length - first.trimStart().length);
  let [entry, last] = [first, first];
  for (const line of rest) {
    const piece = line.startsWith(indent) ? line.slice(indent.length) : line;
    entry += lostSpace(last, piece, column) ? ` ${piece}` : piece;
    last = line;
  }
  return entry;
}

/** One break alone does not show how it was made, so the words of the known phrases decide first. */
function lostSpace(before: string, after: string, column: number): boolean {
  if (before.endsWith(' ') || after.startsWith(' ')) return false;
  const [left, right] = [/\w*$/.exec(before.slice(-40)), /^\w*/.exec(after)].map((word) => word?.[0].toLowerCase());
  if (left && right && WORDS.has(left + right)) return false;
  if (left && right && WORDS.has(left) && WORDS.has(right)) return true;
  if (/[:,]$/.test(before) && right && /^[a-z]/.test(after) && WORDS.has(right)) return true;
  return before.length < column;
}
