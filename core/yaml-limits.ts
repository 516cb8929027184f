// The `yaml` package's own limits cannot replace these. It finds deep nesting only by a stack overflow, after it has
// parsed the whole text. Its `maxAliasCount` counts the uses of an anchor, whatever their size, and names no line.
import { isAlias, isCollection, isNode, isPair, Lexer, Parser, type CST, type LineCounter } from 'yaml';

/** What any file that a person gives us may hold. A few lines of aliases can stand for gigabytes. */
export const LIMITS = { bytes: 2 ** 20, depth: 64, values: 100_000, aliases: 5000 };

/** Makes the error for a place in the text. */
export type Objection = (offset: number, cause: string, remedy: string) => Error;

const SMALLER = 'Make the file smaller or simpler.';
const TOO_DEEP = `it nests more than ${LIMITS.depth} levels deep`;
const TOO_MANY = `it has more than ${LIMITS.values} keys and values`;

/** Gives up as soon as the text is sure to be too large, or too deep for the parser's own recursion. */
export function* tokensWithinLimits(text: string, counter: LineCounter, object: Objection): Generator<CST.Token> {
  const parser = new Parser(counter.addNewLine);
  counter.addNewLine(0);
  let separators = 0;
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === 'error') return;
    }
    // The document and the innermost value are on the stack too.
    if (parser.stack.length > LIMITS.depth + 2) throw object(parser.offset, TOO_DEEP, SMALLER);
    if (/^[,:-]$/.test(lexeme) && ++separators > LIMITS.values) throw object(parser.offset, TOO_MANY, SMALLER);
  }
  yield* parser.end();
}

interface Size {
  depth: number;
  values: number;
  characters: number;
}

/** Measures a document as if its aliases were written out, in one pass. */
export function checkExpansion(root: unknown, object: Objection): void {
  /** Null until the anchor's value has ended. */
  const anchors = new Map<string, Size | null>();
  let aliases = 0;

  function measure(node: unknown): Size {
    if (!isNode(node)) return { depth: 0, values: 0, characters: 0 };
    const [start = 0, end = 0] = node.range ?? [];
    if (isAlias(node)) {
      const size = anchors.get(node.source);
      if (size === undefined) throw object(start, 'an alias has no anchor', 'Quote a value that begins with "*".');
      if (size === null) throw object(start, 'an alias is inside its own anchor', 'Move it out.');
      if (++aliases > LIMITS.aliases) throw object(start, `it has more than ${LIMITS.aliases} aliases`, SMALLER);
      return size;
    }
    if (node.anchor) anchors.set(node.anchor, null);
    const size = { depth: Number(isCollection(node)), values: 1, characters: isCollection(node) ? 0 : end - start };
    const children = isCollection(node) ? node.items.flatMap((one) => (isPair(one) ? [one.key, one.value] : one)) : [];
    for (const { depth, values, characters } of children.map(measure)) {
      size.depth = Math.max(size.depth, depth + 1);
      size.values += values;
      size.characters += characters;
    }
    if (size.depth > LIMITS.depth) throw object(start, TOO_DEEP, SMALLER);
    if (size.values > LIMITS.values) throw object(start, `${TOO_MANY}, counting what aliases stand for`, SMALLER);
    if (size.characters > LIMITS.bytes) throw object(start, 'its aliases stand for more than 1 MiB', SMALLER);
    if (node.anchor && !anchors.get(node.anchor)) anchors.set(node.anchor, size);
    return size;
  }
  measure(root);
}
