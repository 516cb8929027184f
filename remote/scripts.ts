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

/** Without comments, which would only have to be sent. */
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
  return pairs.map(([name, value]) => variable(String(name), String(value))).join('') + '\n';
}

/** A shell reads a line a byte at a time, so from about here on it is quicker to start dd. */
const LONG_LINE = 1500;

function variable(name: string, given: string): string {
  // No shell variable can hold a NUL, and the length has to be that of what the shell keeps.
  const value = given.replaceAll('\0', '');
  const fitsLine = value.length < LONG_LINE && !value.includes('\n');
  return fitsLine ? `${name}=${value}\n` : `${name} ${Buffer.byteLength(value)}\n${value}\n`;
}
