// Types the commands of the manual's pages into a terminal, as their reader would.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { expect } from 'vitest';
import { commandsOf } from '../unit/support/docs.js';

/** A test runs every command of these. */
export const FOLLOWED_PAGES = ['README.md', 'docs/getting-started.md', 'docs/on-call.md'];

/** The commands that `follow` leaves out, each with the file that does run it, and the words there that do so. */
export const RUN_ELSEWHERE: Record<string, [file: string, words: string]> = {
  'npm test': ['.ci/run', '\nnpm test\n'],
  'npm run demo': ['scripts/check-install.sh', '\nrequorum demo\n'],
  'requorum demo': ['scripts/check-install.sh', '\nrequorum demo\n'],
  'npm install --global "git+file://$PWD"': ['test/scenarios/installed-worker.test.ts', '`git+${CHECKOUT}`'],
  // Only machine hosts have their files at the standard paths, and those need root.
  'requorum init --from-server ops@cp-1.example.com --name prod > prod.yaml': [
    'test/scenarios/init.test.ts',
    "cli('init', '--from-server'",
  ],
  // It needs a browser.
  'requorum ui -c prod.yaml': ['test/support/pages.ts', "start('ui',"],
  // Each of these would need one more restore.
  'requorum resume -c prod.yaml --set fenced=cp-3': ['test/scenarios/undo.test.ts', "'--set', 'fenced=cp-3'"],
  'requorum pause -c prod.yaml': ['test/scenarios/blocked.test.ts', "cli('pause',"],
  'requorum skip -c prod.yaml': ['test/scenarios/blocked.test.ts', "cli('skip',"],
};

interface Reader {
  dir: string;
  env: Record<string, string | undefined>;
  write(name: string, content: string): string;
}

const BIN = new URL('../../bin/requorum.js', import.meta.url).pathname;

/** `script` gives the command a terminal, so that it asks for its approval. */
async function type(reader: Reader, command: string) {
  chmodSync(reader.write('requorum', `#!/bin/sh\nexec '${process.execPath}' '${BIN}' "$@"\n`), 0o755);
  const env = {
    ...reader.env,
    PATH: `${reader.dir}:${reader.env.PATH}`,
    SHELL: '/bin/sh',
    TERM: 'dumb',
    NO_COLOR: '1',
  };
  const child = spawn('script', ['--quiet', '--return', '--command', command, '/dev/null'], { cwd: reader.dir, env });
  let [text, answered] = ['', 0];
  child.stdout.on('data', (chunk) => {
    text += chunk;
    const name = /Type the cluster's name \((\w+)\)[^:]*: /.exec(text.slice(answered))?.[1];
    if (!name) return;
    answered = text.length;
    child.stdin.write(`${name}\n`);
  });
  const [code] = await once(child, 'close');
  return { code, text: text.replaceAll('\r', '') };
}

interface Around {
  before?: () => Promise<unknown>;
  /** @default 0 */
  exit?: number;
  after?: (printed: string) => unknown;
}

/** Runs the commands under one heading, in order. A key of `around` is a part of the commands that it is for. */
export async function follow(reader: Reader, section: string, around: Record<string, Around> = {}) {
  const commands = commandsOf(section.split('#')[0]!)
    .filter((one) => one.section === section && !RUN_ELSEWHERE[one.command])
    .map(({ command }) => command);
  expect(commands, section).not.toEqual([]);
  expect(Object.keys(around).filter((part) => !commands.some((command) => command.includes(part)))).toEqual([]);

  for (const command of commands) {
    const { before, exit = 0, after } = Object.entries(around).find(([part]) => command.includes(part))?.[1] ?? {};
    await before?.();
    const { code, text } = await type(reader, command);
    if (process.env.SHOW_COMMANDS) console.log(`$ ${command}\n${text}`);
    expect(code, `${command}\n${text}`).toBe(exit);
    await after?.(text);
  }
}
