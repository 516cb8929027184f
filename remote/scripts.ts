import { readFileSync } from 'node:fs';
import { packageFile } from './package-files.js';

/** The name of a file in remote/scripts/. Its `# uses:` line names the libraries that it needs besides lib.sh. */
export type Script = string;

export type Vars = Record<string, string | number | boolean | string[]>;

const sources = new Map<Script, string>();

function sourceOf(name: Script): string {
  const source = sources.get(name) ?? readFileSync(packageFile(`remote/scripts/${name}.sh`), 'utf8');
  sources.set(name, source);
  return source;
}

/** Without comments, since a shell reads its input a byte at a time. */
export const scriptText = (name: Script) => sourceOf(name).replace(/^ *# .*\n/gm, '');

const librariesOf = (name: Script) => ['lib', ...(/^# uses: (.*)/m.exec(sourceOf(name))?.[1]?.split(' ') ?? [])];

export const LOADER = scriptText('loader').replace(/\n */g, ' ');

/** The loader prints this before a script starts; what precedes it is a login's noise. */
export const START_OF_OUTPUT = '\n--requorum--\n';

/** The loader's standard input. A list becomes its length, and one variable an item. */
export function loaderInput(script: Script, vars: Vars): string {
  const all = { ...vars, script: [...librariesOf(script), script].map(scriptText).join('\n') };
  const pairs = Object.entries<Vars[string]>(all).flatMap(([name, value]) =>
    Array.isArray(value)
      ? [[name, value.length], ...value.map((item, index) => [`${name}_${index}`, item])]
      : [[name, value]],
  );
  return (
    pairs
      .map(([name, value]) => `${name}=${String(value).replaceAll('\\', '\\\\').replaceAll('\n', '\\n')}\n`)
      .join('') + '\n'
  );
}
