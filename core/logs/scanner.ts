import { GRAVITY, isNoise, plainText, type Gravity } from './log-line.js';
import { phraseFinder } from './phrases.js';
import { MARKS, type Mark, type Pattern, type Signature } from './signature.js';
import { SIGNATURES } from './signatures.js';

export interface Line {
  text: string;
  /** Where it begins, in characters from the start of the log. */
  at: number;
  /** Where the service last began to start, before it. */
  start: number;
}

export interface Match {
  first: Line;
  last: Line;
  phrase: string;
  /** Each line adds 1 / `Pattern.times`, and the match makes a finding once this reaches 1. */
  weight: number;
}

type Clue = { phrase: string } & ({ mark: Mark } | { signature: Signature; pattern: Pattern });

const findClues = phraseFinder<Clue>([
  ...(Object.keys(MARKS) as Mark[]).flatMap((mark) => MARKS[mark].map((phrase) => ({ phrase, mark }))),
  ...SIGNATURES.flatMap((signature) =>
    signature.patterns
      .map((one): Pattern => (typeof one === 'string' ? { phrases: [one] } : one))
      .flatMap((pattern) => pattern.phrases.map((phrase) => ({ phrase, signature, pattern }))),
  ),
]);

/** A line that is longer is read in overlapping pieces. */
const PIECE = 32_768;
const OVERLAP = 1024;
/** How far from its phrase a pattern looks, which bounds what a regular expression can cost. */
const REACH = 1500;
/** The prompt, Markdown fence or closing tag that may follow the last line of a pasted log. */
const TRAILER = /(?:^|\n)(?:[\s>`~]|\^C|<\/\w+>)*$/;

/** Keeps the last line of each sort, so its memory does not grow with the log. */
export class Scanner {
  readonly matches = new Map<Signature, Match>();
  readonly marks = new Map<Mark, Line>();
  /** Lines that are neither noise nor in any signature. */
  readonly unknown = new Map<Gravity, Line>();
  lastLine: Line | undefined;
  /** Where the matching lines of the current block begin. */
  private readonly known = new Set<number>();
  private pending = '';
  private offset = 0;
  private starts: number[] = [];

  write(text: string): void {
    for (let from = 0; from < text.length; from += PIECE) {
      const piece = this.pending + text.slice(from, from + PIECE);
      const whole = piece.lastIndexOf('\n') + 1;
      const isEndless = !whole && piece.length > PIECE;
      this.pending = piece.slice(isEndless ? -OVERLAP : whole);
      this.scan(isEndless ? piece : piece.slice(0, whole));
    }
  }

  end(): void {
    this.scan(this.pending);
    this.pending = '';
  }

  private scan(raw: string): void {
    const block = plainText(raw);
    this.findKnown(block);
    for (const gravity of Object.keys(GRAVITY) as Gravity[]) {
      let line: Line | undefined;
      for (const { index } of [...block.matchAll(GRAVITY[gravity])].reverse()) {
        if (line && this.offset + index >= line.at) continue;
        line = this.lineAt(block, index);
        if (this.known.has(line.at) || isNoise(line.text, gravity)) continue;
        this.unknown.set(gravity, line);
        break;
      }
    }
    const text = block.trimEnd();
    const end = text.length - (TRAILER.exec(text.slice(-100))?.[0].length ?? 0);
    if (end > 0) this.lastLine = this.lineAt(block, end - 1);
    this.offset += block.length;
  }

  private lineAt(block: string, index: number): Line {
    const [from, to] = [block.lastIndexOf('\n', index) + 1, block.indexOf('\n', index)];
    const at = this.offset + from;
    return {
      text: block.slice(from, to < 0 ? undefined : to),
      at,
      start: this.starts.findLast((one) => one <= at) ?? 0,
    };
  }

  /** Notes the marks and matches in a block of whole lines. */
  private findKnown(block: string): void {
    this.known.clear();
    const tried = new Set<Clue>();
    let line: Line | undefined;
    this.starts = this.starts.slice(-1);
    findClues(block, (clue, index) => {
      const at = this.offset + index;
      if (!line || at >= line.at + line.text.length) {
        line = this.lineAt(block, index);
        tried.clear();
      }
      if (tried.has(clue)) return;
      tried.add(clue);
      if ('mark' in clue) this.mark(clue.mark, line);
      else if (this.fits(clue.signature, clue.pattern, line, at - line.at)) {
        this.count(clue.signature, line, clue.phrase, 1 / (clue.pattern.times ?? 1));
        // Too few of them make no finding, and must not hide an error.
        if (!clue.pattern.times) this.known.add(line.at);
      }
    });
  }

  private mark(mark: Mark, line: Line): void {
    this.marks.set(mark, line);
    if (mark === 'starting') this.starts.push(line.at);
    for (const [signature, { first }] of this.matches) {
      if (signature.notNear !== mark || line.at - first.at > REACH) continue;
      this.matches.delete(signature);
      this.known.delete(first.at);
    }
  }

  private fits({ notNear }: Signature, pattern: Pattern, { text, at }: Line, column: number): boolean {
    const since = (mark: Mark) => at - (this.marks.get(mark)?.at ?? -Infinity);
    if ((notNear && since(notNear) <= REACH) || (pattern.after && since(pattern.after[0]) > pattern.after[1]))
      return false;
    const near = text.slice(Math.max(0, column - REACH), column + REACH);
    return (pattern.with?.test(near) ?? true) && !pattern.unless?.test(near);
  }

  private count(signature: Signature, line: Line, phrase: string, weight: number): void {
    const before = this.matches.get(signature);
    if (before?.last === line && before.weight >= weight) return;
    const goesOn = before && !signature.endedBy.some((mark) => (this.marks.get(mark)?.at ?? -1) > before.last.at);
    this.matches.set(signature, {
      first: goesOn ? before.first : line,
      last: line,
      phrase,
      weight: weight + (goesOn ? before.weight : 0),
    });
  }
}
