import { readFileSync } from 'node:fs';
import { packageFile } from './package-files.js';

/** Each script, with the libraries that it needs besides lib.sh. */
const SCRIPTS = {
  checksum: [],
  claim: [],
  'database-pages': [],
  idle: [],
  'kept-files': ['lib-keep'],
  'kept-sizes': [],
  killall: ['lib-killall'],
  kubectl: [],
  'list-files': [],
  logs: [],
  observe: [],
  operations: [],
  origins: [],
  override: ['lib-keep'],
  purge: [],
  'put-back': ['lib-keep'],
  'rancher-agent': [],
  'rancher-ask': [],
  'rancher-token': [],
  'read-file': [],
  relay: [],
  release: [],
  'remove-snapshots': [],
  reset: ['lib-killall', 'lib-keep', 'lib-credentials'],
  restart: [],
  'restart-pods': ['lib-killall'],
  'save-snapshot': [],
  shell: [],
  stage: [],
  start: [],
  stop: [],
  survey: [],
  verified: [],
  'wal-files': [],
  wipe: ['lib-keep', 'lib-credentials'],
  wrapper: [],
  'write-file': [],
};
export type Script = keyof typeof SCRIPTS;

export type Vars = Record<string, string | number | boolean | string[]>;

const texts = new Map<string, string>();

/** Without comments, since a shell reads its input a byte at a time. */
export function scriptText(name: string): string {
  if (!texts.has(name))
    texts.set(name, readFileSync(packageFile(`remote/scripts/${name}.sh`), 'utf8').replace(/^ *# .*\n/gm, ''));
  return texts.get(name)!;
}

export const LOADER = scriptText('loader').replace(/\n */g, ' ');

/** The loader prints this before a script starts; what precedes it is a login's noise. */
export const START_OF_OUTPUT = '\n--requorum--\n';

/** The loader's standard input. A list becomes its length, and one variable an item. */
export function loaderInput(script: Script, vars: Vars): string {
  const all = { ...vars, script: ['lib', ...SCRIPTS[script], script].map(scriptText).join('\n') };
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
