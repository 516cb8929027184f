// Unit files and environment files, read by the rules of systemd.syntax(7) and systemd.exec(5).
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** In order of precedence. */
export const unitDirs = (root: string) =>
  [
    'run/systemd/transient',
    'etc/systemd/system',
    'run/systemd/system',
    'usr/local/lib/systemd/system',
    'usr/lib/systemd/system',
  ].map((dir) => join(root, dir));

export const namesIn = (dir: string) => (existsSync(dir) ? readdirSync(dir) : []);

export class UnitFile {
  readonly fragment: string | undefined;
  readonly dropIns: string[] = [];
  private readonly settings = new Map<string, string[]>();

  constructor(
    root: string,
    readonly id: string,
  ) {
    this.fragment = unitDirs(root)
      .map((dir) => join(dir, id))
      .find(existsSync);
    if (!this.fragment) return;
    const dirs = unitDirs(root).map((dir) => join(dir, `${id}.d`));
    const names = [...new Set(dirs.flatMap(namesIn))].filter((name) => name.endsWith('.conf')).sort();
    this.dropIns = names.flatMap((name) => dirs.map((dir) => join(dir, name)).find(existsSync) ?? []);
    for (const path of [this.fragment, ...this.dropIns]) this.read(readFileSync(path, 'utf8'));
  }

  private read(text: string): void {
    const specifiers: Record<string, string> = { '%': '%', n: this.id, N: this.id.replace(/\.service$/, '') };
    let section = '';
    for (const line of text
      .replace(/^[ \t]*[#;].*\n?/gm, '')
      .replaceAll('\\\n', ' ')
      .split('\n')) {
      section = /^\s*\[(\w+)\]\s*$/.exec(line)?.[1] ?? section;
      const [, key, raw] = /^\s*(\w+)\s*=\s*(.*?)\s*$/.exec(line) ?? [];
      // systemd ignores a setting in the wrong section. Of those modelled here, only path tests belong in [Unit].
      if (!key || !section || /^(Condition|Assert)/.test(key) !== (section === 'Unit')) continue;
      const value = raw!.replace(/%(.)/g, (all, letter: string) => specifiers[letter] ?? all);
      this.settings.set(key, value ? [...this.list(key), value] : []);
    }
  }

  list(key: string): string[] {
    return this.settings.get(key) ?? [];
  }

  value(key: string): string | undefined {
    return this.list(key).at(-1);
  }

  get loadState(): string {
    if (!this.fragment) return 'not-found';
    return this.list('ExecStart').length === 1 ? 'loaded' : 'bad-setting';
  }

  /** Every plain path test must hold, and one of those that begin with `|`. */
  holds(key: 'ConditionPathExists' | 'AssertPathExists'): boolean {
    const passes = (test: string) => existsSync(test.replace(/^\|?!?/, '')) !== /^\|?!/.test(test);
    const triggers = this.list(key).filter((test) => test.startsWith('|'));
    return (
      this.list(key).every((test) => triggers.includes(test) || passes(test)) && (!triggers[0] || triggers.some(passes))
    );
  }

  /** Environment files are read at each start, and win over `Environment=`. Throws if a required one is missing. */
  environment(): Record<string, string> {
    const pairs = this.list('Environment')
      .flatMap(splitWords)
      .map((word) => word.split(/=(.*)/s, 2));
    for (const entry of this.list('EnvironmentFile')) {
      const path = entry.replace(/^-/, '');
      if (path === entry || existsSync(path)) pairs.push(...readEnvironmentFile(readFileSync(path, 'utf8')));
    }
    return Object.fromEntries(pairs) as Record<string, string>;
  }

  /** As `systemctl show` begins to print it: variables are not expanded, and words are not quoted. */
  get shownCommand(): string {
    const words = splitWords(this.value('ExecStart') ?? '');
    return `{ path=${words[0]} ; argv[]=${words.join(' ')} ; ignore_errors=no ; }`;
  }

  /** `$NAME` as a whole word becomes any number of words; `${NAME}` stays inside its word. */
  command(env: Record<string, string>): string[] {
    return splitWords(this.value('ExecStart')!).flatMap((word) =>
      /^\$\w+$/.test(word)
        ? splitWords(env[word.slice(1)] ?? '')
        : word.replace(/\$(?:\$|\{(\w+)\})/g, (_, name?: string) => (name ? (env[name] ?? '') : '$')),
    );
  }
}

function splitWords(text: string): string[] {
  const escapes: Record<string, string> = { n: '\n', t: '\t', s: ' ' };
  const unescape = (part: string) =>
    part.replace(/\\(?:x(\w\w)|(.))/g, (_, hex: string | undefined, letter: string) =>
      hex ? String.fromCharCode(parseInt(hex, 16)) : (escapes[letter] ?? letter),
    );
  const piece = /"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|((?:\\.|[^\s"'\\])+)/g;
  const words = text.match(new RegExp(`(?:${piece.source})+`, 'g')) ?? [];
  return words.map((word) => word.replace(piece, (_, a?: string, b?: string, c?: string) => unescape(a ?? b ?? c!)));
}

function readEnvironmentFile(text: string): string[][] {
  const assignments = text.matchAll(/^[ \t]*(\w+)[ \t]*=[ \t]*(?:'([^']*)'|"((?:\\.|[^"\\])*)"|(.*?))[ \t]*$/gm);
  return [...assignments].map(([, name, single, double, bare]) => [
    name!,
    single ?? double?.replace(/\\(["\\`$])/g, '$1') ?? bare!.replace(/\\(.)/g, '$1'),
  ]);
}
