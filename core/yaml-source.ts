import * as yaml from 'yaml';
import type { z } from 'zod';
import { typingMistake } from './encoding.js';
import { error, messageOf, UsageFault, type Finding } from './finding.js';
import { suggest } from './text.js';
import { checkExpansion, tokensWithinLimits, type Objection } from './yaml-limits.js';
import { convertRefused, type KeyPath } from './yaml-values.js';

export interface SourceFile {
  path: string;
  text: string;
}

export const invalid = (position: string, message: string, remedy: string): Finding =>
  error('invalid-file', `${position}: ${message}`, remedy);

/** The parser's own messages for these do not name the cause. */
const PASTING_MISTAKES: [RegExp, cause: string, remedy: string][] = [
  [/^(?: |- )*([\w-]+:|-)?\u00a0/m, 'the line has a no-break space', 'Type ordinary spaces in its place.'],
  [/^```/m, 'the line is a Markdown code fence', 'Remove it.'],
];

/** Beyond this many, more problems are of no help, and are slow to word. */
export const MAX_PROBLEMS = 100;

const startOf = (node: unknown) => (yaml.isNode(node) ? (node.range?.[0] ?? 0) : 0);

/** A user's YAML file, which can say on which line a key stands. */
export class YamlSource {
  readonly value: unknown;
  private readonly root: unknown;
  private readonly counter = new yaml.LineCounter();
  /** Each map's pairs by key, with those that it merges in. */
  private readonly pairs = new Map<unknown, Map<string, yaml.Pair>>();
  private readonly aliased = new Map<unknown, unknown>();

  constructor(private readonly file: SourceFile) {
    const text = file.text.replace(/\r(?!\n)/g, '\n');
    const object: Objection = (offset, cause, remedy) => new UsageFault(invalid(this.position(offset), cause, remedy));
    const notYaml = (offset: number, cause: string, remedy = 'Correct the YAML there.') =>
      object(offset, `not valid YAML: ${cause}`, remedy);
    // Logged warnings quote the file, which may hold a secret. The library's test for repeated keys is quadratic.
    const composer = new yaml.Composer({ logLevel: 'error', merge: true, uniqueKeys: false });
    const [document, second] = [...composer.compose(tokensWithinLimits(text, this.counter, object), true)].filter(
      ({ contents, errors }) => errors.length || (contents && (!yaml.isScalar(contents) || contents.value !== null)),
    );
    this.value = null;
    if (!document) return;

    for (const [pattern, cause, remedy] of PASTING_MISTAKES) {
      const offset = text.search(pattern);
      if (offset >= 0) throw notYaml(offset, cause, remedy);
    }
    const [first] = document.errors;
    if (first?.code === 'TAB_AS_INDENT') throw notYaml(first.pos[0], first.message, 'Indent with spaces.');
    // What follows a colon or a quote in the parser's message is text from the file.
    if (first) throw notYaml(first.pos[0], first.message.replace(/(: | "\S+").*/s, ''));
    // The parser would drop the tag, and read `!env HOST` as the text HOST.
    const tag = document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
    if (tag) throw notYaml(tag.pos[0], 'a value has a !tag', 'Write the value itself; quote it if it begins with "!".');
    checkExpansion(document.contents, object);
    this.index(document, object);
    if (second) throw notYaml(second.range[0], 'a second YAML document begins here', 'Give each a file of its own.');
    this.root = document.contents;
    try {
      this.value = document.toJS({ maxAliasCount: -1 });
    } catch (thrown) {
      throw notYaml(Math.max(0, text.indexOf('<<')), messageOf(thrown));
    }
  }

  /** `file:line` of the deepest key of `path` that the file has. */
  at(path: KeyPath): string {
    return this.position(this.find(path).offset);
  }

  /** A number as it was typed, such as `0644` or `1.10`, if that is not how it would be printed. */
  spelling(path: KeyPath): string | undefined {
    const { node } = this.find(path);
    const isNumber = yaml.isScalar(node) && typeof node.value === 'number';
    return isNumber && node.source !== String(node.value) ? node.source : undefined;
  }

  /** Where a map's values end up as text, a mode of `0644` or a version of `1.10` must arrive as it was typed. */
  keepSpelling(path: KeyPath, map: unknown, isText: (key: string) => boolean = () => true): void {
    if (!map || typeof map !== 'object') return;
    for (const key of Object.keys(map).filter(isText)) {
      const typed = this.spelling([...path, key]);
      if (typed) Object.assign(map, { [key]: typed });
    }
  }

  /** Records each map's pairs. It also refuses a repeated key, and a value that an editor has spoilt. */
  private index(document: yaml.Document, object: Objection): void {
    const anchors = new Map<string, unknown>();
    const target = (node: unknown) => (yaml.isAlias(node) ? anchors.get(node.source) : node);
    yaml.visit(document, (_, node, path) => {
      if (yaml.isAlias(node)) this.aliased.set(node, target(node));
      else if (yaml.isNode(node) && node.anchor) anchors.set(node.anchor, node);

      if (yaml.isMap(node)) {
        const [own, merged] = [new Map<string, yaml.Pair>(), [] as unknown[]];
        for (const pair of node.items) {
          if (!yaml.isScalar(pair.key)) continue;
          const key = String(pair.key.value);
          if (typeof pair.key.value === 'symbol')
            merged.push(...(yaml.isSeq(pair.value) ? pair.value.items : [pair.value]));
          else if (!own.has(key)) own.set(key, pair);
          else throw object(startOf(pair.key), 'not valid YAML: keys must be unique', 'Keep one of the two.');
        }
        const inherited = merged.toReversed().flatMap((one) => [...(this.pairs.get(target(one)) ?? [])]);
        this.pairs.set(node, new Map([...inherited, ...own]));
      }
      if (yaml.isScalar(node) && typeof node.value === 'string') {
        const parent = path.at(-1);
        const isProse = yaml.isPair(parent) && /^(summary|description)$/.test(String(parent.key));
        const mistake = typingMistake(node.value, node.type === 'PLAIN' && !isProse);
        if (mistake) throw object(startOf(node), `a value ${mistake[0]}`, mistake[1]);
      }
    });
  }

  private find(path: KeyPath): { offset: number; node?: unknown } {
    let node = this.root;
    let offset = startOf(node);
    for (const key of path) {
      const pair = this.pairs.get(node)?.get(String(key));
      const anchor = yaml.isSeq(node) ? node.items[Number(key)] : pair?.key;
      if (!yaml.isNode(anchor)) return { offset };
      offset = anchor.range?.[0] ?? offset;
      node = pair ? pair.value : anchor;
      node = this.aliased.get(node) ?? node;
    }
    return { offset, node };
  }

  /** Checks the whole file, and reports all of its problems together. */
  parse<T>(schema: z.ZodType<T>): T {
    const result = parseAsMeant(schema, this.value);
    if (result.success) return result.data;
    throw new UsageFault(this.explain(result.error.issues).slice(0, MAX_PROBLEMS));
  }

  explain(issues: readonly z.core.$ZodIssue[], base: KeyPath = []): Finding[] {
    return issues.slice(0, MAX_PROBLEMS).flatMap((issue) => {
      const path = [...base, ...issue.path];
      if (issue.code === 'unrecognized_keys' && issue.message.startsWith(KNOWN_KEYS)) {
        const known = issue.message.slice(KNOWN_KEYS.length).split(' ').filter(Boolean);
        return issue.keys
          .slice(0, MAX_PROBLEMS)
          .map((key) => invalid(this.at([...path, key]), `unknown key "${key}"`, suggest(key, known)));
      }
      if (issue.code === 'invalid_union' && issue.message === NO_FORM_FITS) {
        const rightType = issue.errors.find((form) => !form.some((i) => i.code === 'invalid_type' && !i.path.length));
        const asText = issue.errors.find((form) => form[0]?.message === NOT_TEXT);
        const form = rightType ?? asText;
        if (form) return this.explain(form, path);
      }
      if (issue.code === 'invalid_key') return this.explain(issue.issues, path);
      const subject = path.length ? path.map(String).join('.') : 'the file';
      return invalid(this.at(path), `${subject}: ${issue.message}`, 'Correct it and try again.');
    });
  }

  private position(offset: number) {
    return `${this.file.path}:${Math.max(1, this.counter.linePos(offset).line)}`;
  }
}

/** Where the schema wants a number or a boolean, text that spells one is converted in `value` itself. */
export function parseAsMeant<T>(schema: z.ZodType<T>, value: unknown) {
  const first = schema.safeParse(value);
  if (first.success) return first;
  convertRefused(value, first.error.issues);
  return schema.safeParse(value, { error: plainMessage });
}

const NO_FORM_FITS = 'has none of the forms that are allowed here';
const NOT_TEXT = 'must be text; put it in quotes';
const KNOWN_KEYS = 'takes only: ';

/** Wording for zod's issues. For an unknown key it carries the known ones to {@link YamlSource.explain}. */
export const plainMessage: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === 'unrecognized_keys') return KNOWN_KEYS + Object.keys((issue.inst as z.ZodObject).shape).join(' ');
  if (issue.code === 'invalid_union') return NO_FORM_FITS;
  if (issue.code === 'invalid_type' && issue.input === undefined) return 'is required';
  if (issue.code === 'invalid_type' && issue.input === null) return 'is empty';
  if (issue.code === 'invalid_type' && issue.expected === 'string' && typeof issue.input !== 'object') {
    return NOT_TEXT;
  }
  if (issue.code === 'invalid_type' && issue.expected === 'boolean') return 'must be true or false';
  if (issue.code === 'invalid_type' && issue.expected === 'number') return 'must be a number';
  if (issue.code === 'invalid_type' && issue.expected === 'array') return 'must be a list, with "- " before each item';
  if (issue.code === 'invalid_type' && /^(object|record)$/.test(issue.expected)) return 'must be a map of "key: value"';
  return undefined;
};
