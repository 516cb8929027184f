import { splitPair } from '../text.js';

/** What `%h` and the like are in a system unit. */
const SPECIFIERS = { '%': '%', h: '/root', t: '/run', C: '/var/cache', E: '/etc', L: '/var/log', S: '/var/lib' };

/**
 * The settings of a systemd service that decide how its program runs, before variables are expanded. `texts` are the
 * unit file and then its drop-ins, in the order that systemd applies them.
 */
export function parseService(unit: string, texts: string[], hostname = '') {
  const specifiers: Record<string, string> = {
    ...SPECIFIERS,
    n: `${unit}.service`,
    N: unit,
    p: unit,
    H: hostname,
    l: hostname.replace(/\..*/s, ''),
  };
  const expand = (text: string) => text.replace(/%(.)/g, (all, letter: string) => specifiers[letter] ?? all);

  let execStart: string[] = [];
  let environment: Record<string, string> = {};
  let environmentFiles: string[] = [];
  for (const [key, value] of texts.flatMap(serviceEntries)) {
    if (key === 'ExecStart') execStart = splitWords(value.replace(/^[-+!]+/, '')).map(expand);
    if (key === 'EnvironmentFile')
      environmentFiles = value ? [...environmentFiles, expand(value.replace(/^-/, ''))] : [];
    if (key === 'Environment') {
      const pairs = splitWords(value).map((word) => splitPair(expand(word)));
      environment = value ? { ...environment, ...Object.fromEntries(pairs) } : {};
    }
  }
  return { execStart, environment, environmentFiles };
}

function serviceEntries(text: string): [string, string][] {
  const logicalLines = text
    .split(/\r?\n/)
    .filter((line) => !/^\s*[#;]/.test(line))
    .join('\n')
    .replace(/(?<!\\)((?:\\\\)*)\\(\n|$)/g, '$1 ')
    .split('\n');
  let section = '';
  return logicalLines.flatMap((line) => {
    section = /^\s*\[(.*)\]\s*$/.exec(line)?.[1] ?? section;
    const [key, value] = splitPair(line);
    return section === 'Service' && line.includes('=') ? [[key.trim(), value.trim()]] : [];
  });
}

const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\r', s: ' ', '\\': '\\', '"': '"', "'": "'" };
const PIECE = /"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|((?:\\.|[^\s"'\\])+)/gs;

/** Unlike a shell, systemd honours backslashes inside single quotes too. */
function splitWords(text: string): string[] {
  const words = text.match(new RegExp(`(?:${PIECE.source})+`, 'gs')) ?? [];
  return words.map((word) =>
    word
      .replace(PIECE, (_all, double?: string, single?: string, bare?: string) => double ?? single ?? bare ?? '')
      .replace(/\\(x[0-7][\da-fA-F]|.)/gs, (all, code: string) =>
        code.length > 1 ? String.fromCharCode(parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? all),
      ),
  );
}

/** A lone `$NAME` becomes several words; `${NAME}` stays within its word. */
export function expandVariables(words: string[], env: Record<string, string>): string[] {
  return words.flatMap((word) =>
    /^\$\w+$/.test(word)
      ? splitWords(env[word.slice(1)] ?? '')
      : word.replace(/\$\$|\$\{(\w+)\}/g, (_all, name?: string) => (name ? (env[name] ?? '') : '$')),
  );
}

const QUOTED = /[ \t]*(?:"((?:\\.|[^"\\])*)"|'([^']*)')/gs;
// The installer copies in what a shell's `export` prints, where an apostrophe makes several quoted pieces:
// https://github.com/k3s-io/k3s/blob/main/install.sh
const ASSIGNMENT = new RegExp(
  String.raw`^[ \t]*(?<name>[A-Za-z_]\w*)[ \t]*=(?<quoted>(?:${QUOTED.source})*)[ \t]*(?<bare>(?:\\.|[^\r\n\\])*)`,
  'gms',
);

export function parseEnvironmentFile(text: string): Record<string, string> {
  const unescape = (value: string, escape: RegExp) =>
    value.replace(escape, (_all, char?: string) => (!char || char === '\n' ? '' : char));
  const unquote = (_all: string, double = '', single = '') => unescape(double, /\\(["\\`$\n])/g) + single;
  return Object.fromEntries(
    [...text.matchAll(ASSIGNMENT)].map(({ groups: { name = '', quoted = '', bare = '' } = {} }) => [
      name,
      quoted.replace(QUOTED, unquote) + unescape(bare, /\\(.)|[ \t]+$/gs),
    ]),
  );
}

/** An `ExecStart` value that systemd reads back as exactly these words. */
export function formatCommand(words: string[]): string {
  const escapes: Record<string, string> = { '\n': '\\n', '\r': '\\r', '%': '%%', $: '$$', '"': '\\"', '\\': '\\\\' };
  const quote = (word: string) => `"${word.replace(/[\n\r%$"\\]/g, (char) => escapes[char] ?? char)}"`;
  return words.map((word) => (/^[\w/.:=,-]+$/.test(word) ? word : quote(word))).join(' ');
}
