// An `ExecStart` such as `/bin/sh -c 'exec k3s server >>/var/log/k3s.log 2>&1'`. Nothing is run to find out what it does.
import { posix } from 'node:path';

const VARIABLE = /\$(?:[A-Za-z_]\w*(?!\w)|\{[A-Za-z_]\w*\})/;
const PIECE = new RegExp(
  [
    String.raw`'(?<single>[^']*)'`,
    String.raw`"(?<double>(?:\\.|${VARIABLE.source}|[^"\\$\x60])*)"`,
    String.raw`\\(?<escaped>[^\n])`,
    String.raw`(?<variable>${VARIABLE.source})`,
    String.raw`[\w/.:=,@%+-]`,
  ].join('|'),
  'gs',
);
const WORD = `(?:${PIECE.source.replace(/\(\?<\w+>/g, '(?:')})+`;
/** One command, whose output may go to a file. */
const COMMAND = new RegExp(
  String.raw`^\s*(?:exec[ \t]+)?(?<words>${WORD}(?:[ \t]+${WORD})*?)(?:[ \t]+[12&]?>(?:&[12]|>?[ \t]*${WORD}))*\s*$`,
  's',
);

/**
 * The words of the command that a shell would run. Undefined if it is no shell, or if only running it could tell: with
 * several commands, a pattern, a command's output, or a variable that the unit does not set.
 */
export function commandInShell([shell = '', option = '', script = '', ...rest]: string[], env: Record<string, string>) {
  if (!/^(sh|bash|dash)$/.test(posix.basename(shell)) || !/^-[eux]*c[eux]*$/.test(option) || rest.length)
    return undefined;
  const text = COMMAND.exec(script)?.groups?.words;
  if (!text) return undefined;

  let isKnown = true;
  const valueOf = (variable: string) => {
    const name = variable.replace(/\W/g, '');
    isKnown &&= Object.hasOwn(env, name);
    return isKnown ? (env[name] ?? '') : '';
  };
  const inQuotes = (inner: string) =>
    inner.replace(new RegExp(String.raw`\\["\\$\x60\n]|${VARIABLE.source}`, 'g'), (found) =>
      found.startsWith('$') ? valueOf(found) : found.slice(1).replace('\n', ''),
    );
  const words = [...text.matchAll(new RegExp(WORD, 'gs'))].flatMap(([word]) => {
    // Undefined until a word has begun: an empty variable makes none, but empty quotes do.
    const fields: (string | undefined)[] = [undefined];
    const append = (more: string) => fields.push((fields.pop() ?? '') + more);
    for (const { 0: plain, groups: { single, double, escaped, variable } = {} } of word.matchAll(PIECE)) {
      if (!variable) append(single ?? escaped ?? (double === undefined ? plain : inQuotes(double)));
      for (const [at, part] of (variable ? valueOf(variable).split(/[ \t\n]+/) : []).entries()) {
        isKnown &&= !/[*?[]/.test(part);
        if (at) fields.push(undefined);
        if (part) append(part);
      }
    }
    return fields.filter((field) => field !== undefined);
  });
  // An assignment in front would set a variable that a copy of the command lacks.
  return isKnown && !words[0]?.includes('=') ? words : undefined;
}
