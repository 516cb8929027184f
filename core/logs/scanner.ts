import { Block, type Line } from './block.js';
import { hostReasonIn } from './chain.js';
import { GRAVITY, isFatal, isNoise, isOfAnotherUnit } from './log-line.js';
import { oldestFirst } from './newest-first.js';
import { phraseFinder } from './phrases.js';
import { plainText } from './plain-text.js';
import { MARKS, patternsOf, type Mark, type Pattern, type Signature } from './signature.js';
import { SIGNATURES } from './signatures.js';
import { joinWrapped } from './wrapped-lines.js';

export interface Match {
  first: Line;
  last: Line;
  phrase: string;
  /** Where the phrase is in the last line. Go puts the inner errors of a chain after the outer ones. */
  column: number;
  /** Each line adds 1 / `Pattern.times`, and the match makes a finding once this reaches 1. */
  weight: number;
}

type Clue = { phrase: string } & ({ mark: Mark } | { signature: Signature; pattern: Pattern });

const findClues = phraseFinder<Clue>([
  ...(Object.keys(MARKS) as Mark[]).flatMap((mark) => MARKS[mark].map((phrase) => ({ phrase, mark }))),
  ...SIGNATURES.flatMap((signature) =>
    patternsOf(signature).flatMap((pattern) => pattern.phrases.map((phrase) => ({ phrase, signature, pattern }))),
  ),
]);

const AMBIGUOUS = SIGNATURES.filter(({ near }) => near);
const CLEARABLE = new Set(SIGNATURES.filter((signature) => patternsOf(signature).some(({ clears }) => clears)));
/** So many subjects of such a signature are remembered. */
const SUBJECTS = 20;

/** The size of a block. A line that is longer is read in overlapping pieces. */
const PIECE = 65_536;
const OVERLAP = 1024;
/** So many of the last blocks are kept, to be read line by line. */
const KEPT = 3;
/** How far from its phrase a pattern looks, which bounds what a regular expression can cost. */
const REACH = 1500;
/** The prompt, closing tag, or Markdown fence and greeting that may follow the last line of a pasted log. */
const TRAILER = /(?:^|\n)(?:[\s>`~]|\^C|<\/\w+>|lines \d.*)*(?:(?<=```\s+)[\p{L}\s,.!?']+)?$/u;

/** "failed to read WAL: cannot allocate memory" is no damage: the host's own error at the end of a line is its cause. */
function hasInnerCause({ trust, addsReason, code }: Signature, rest: string): boolean {
  const reason = trust === 'cause' && !addsReason ? hostReasonIn(rest) : undefined;
  return !!reason && reason.code !== code;
}

const asWritten = (pasted: string) => joinWrapped(plainText(pasted));

/** Keeps the last line of each sort and the end of the log, so its memory does not grow with the log. */
export class Scanner {
  readonly matches = new Map<Signature, Match>();
  readonly marks = new Map<Mark, Line>();
  /** Lines that are neither noise nor in any signature. */
  readonly unknown = new Map<'fatal' | 'error', Line>();
  lastLine: Line | undefined;
  private readonly bySubject = new Map<Signature, Map<string, Match>>();
  private blocks: Block[] = [];
  private pending = '';

  write(text: string): this {
    this.pending += text;
    // Blocks are cut by the text alone, so the size of the chunks makes no difference.
    while (this.pending.length >= PIECE) {
      const whole = this.pending.lastIndexOf('\n', PIECE - 1) + 1;
      this.scan(asWritten(this.pending.slice(0, whole || PIECE)));
      this.pending = this.pending.slice(whole || PIECE - OVERLAP);
    }
    return this;
  }

  end(): this {
    const rest = asWritten(this.pending);
    // Only a log that fits in one block is ever whole in memory.
    this.scan(this.blocks.length ? rest : oldestFirst(rest));
    this.pending = '';
    return this;
  }

  /** The last lines of the log, and whether a signature accounts for each. */
  tail(): (Line & { isKnown: boolean })[] {
    return this.blocks
      .flatMap((block) => block.lines().map((line) => ({ ...line, isKnown: block.known.has(line.at) })))
      .filter(({ at }) => at <= (this.lastLine?.at ?? 0));
  }

  private scan(lines: string): void {
    const block = new Block(lines, this.blocks.at(-1));
    this.blocks = [...this.blocks, block].slice(-KEPT);
    this.findKnown(block);
    this.findUnknown(block);
    const text = block.text.trimEnd();
    const end = text.length - (TRAILER.exec(text.slice(-100))?.[0].length ?? 0);
    if (end > 0) this.lastLine = block.lineAt(end - 1);
  }

  private findUnknown(block: Block): void {
    for (const gravity of ['fatal', 'error'] as const) {
      let line: Line | undefined;
      for (const { index } of [...block.text.matchAll(GRAVITY[gravity])].reverse()) {
        if (line && block.offset + index >= line.at) continue;
        line = block.lineAt(index);
        if (block.known.has(line.at) || line.state === 'stopping' || isNoise(line.text)) continue;
        this.unknown.set(gravity, line);
        break;
      }
    }
  }

  /** Notes the marks and matches in a block. */
  private findKnown(block: Block): void {
    const tried = new Set<Clue>();
    let line: Line | undefined;
    findClues(block.text, (clue, index) => {
      const at = block.offset + index;
      if (!line || at >= line.at + line.text.length) {
        line = block.lineAt(index);
        tried.clear();
      }
      if (tried.has(clue)) return;
      tried.add(clue);
      if ('mark' in clue) return this.mark(clue.mark, line, block);
      const { signature, pattern, phrase } = clue;
      const column = at - line.at;
      // Connections and leases fail in every orderly stop.
      if ((line.state === 'stopping' && signature.trust !== 'cause') || !this.fits(pattern, line, column)) return;
      if (isOfAnotherUnit(line.text) || hasInnerCause(signature, line.text.slice(column + phrase.length))) return;
      const { near } = signature;
      const meant = near && this.since(near.mark, line) <= REACH ? near.instead : signature;
      const match = { first: line, last: line, phrase, column, weight: 1 / (pattern.times ?? 1) };
      if (CLEARABLE.has(meant)) this.countBySubject(meant, match, pattern);
      else this.count(meant, match);
      // Too few of them make no finding, and must not hide an error.
      if (!pattern.times) block.known.add(line.at);
    });
  }

  private mark(mark: Mark, line: Line, block: Block): void {
    // RKE2 exits with an error in an orderly stop too.
    if (mark === 'exited' && line.state === 'stopping') return;
    this.marks.set(mark, line);
    block.note(mark, line);
    for (const signature of AMBIGUOUS) {
      const match = this.matches.get(signature);
      if (!match || signature.near?.mark !== mark || line.at - match.first.at > REACH) continue;
      this.matches.delete(signature);
      this.matches.set(signature.near.instead, match);
    }
  }

  private since(mark: Mark, { at }: Line): number {
    return at - (this.marks.get(mark)?.at ?? -Infinity);
  }

  private fits(pattern: Pattern, line: Line, column: number): boolean {
    if (pattern.after && this.since(pattern.after[0], line) > pattern.after[1]) return false;
    if (pattern.notAfter && this.since(pattern.notAfter[0], line) <= pattern.notAfter[1]) return false;
    if (pattern.atStart && line.state === 'started') return false;
    const near = line.text.slice(Math.max(0, column - REACH), column + REACH);
    return (pattern.with?.test(near) ?? true) && !pattern.unless?.test(near) && (!pattern.fatal || isFatal(line.text));
  }

  /** One command's success says nothing of another's failure. */
  private countBySubject(signature: Signature, match: Match, { clears }: Pattern): void {
    const subject = signature.subject?.exec(match.last.text.slice(0, REACH))?.[1] ?? '';
    const open = new Map([...(this.bySubject.get(signature) ?? [])].slice(-SUBJECTS));
    open.delete(subject);
    if (!clears) open.set(subject, match);
    this.bySubject.set(signature, open);
    const latest = [...open.values()].at(-1);
    if (latest) this.matches.set(signature, latest);
    else this.matches.delete(signature);
  }

  private count(signature: Signature, match: Match): void {
    const before = this.matches.get(signature);
    if (before?.last === match.last && before.weight >= match.weight) return;
    const goesOn = before && !signature.endedBy.some((mark) => (this.marks.get(mark)?.at ?? -1) > before.last.at);
    this.matches.set(
      signature,
      goesOn ? { ...match, first: before.first, weight: before.weight + match.weight } : match,
    );
  }
}
