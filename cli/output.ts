import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createInterface } from 'node:readline/promises';
import { ignoreCode } from '../core/expected-errors.js';
import { messageOf, UsageFault, type Finding } from '../core/finding.js';
import { describeFinding } from '../core/run/describe.js';
import { unwritable } from '../remote/system-files.js';

const COLOURS = { red: 31, green: 32, yellow: 33, dim: 2, bold: 1 };
export type Colour = keyof typeof COLOURS;

/** Text from a host must not be able to drive the terminal. */
const printable = (text: string) => text.replace(/[^\P{Cc}\n]/gu, ' ');

/** Everything that a command prints. With `--json`, stdout carries one document and all else goes to stderr. */
export class Output {
  readonly stream: NodeJS.WriteStream;

  constructor(readonly json = false) {
    this.stream = json ? process.stderr : process.stdout;
  }

  get isLive(): boolean {
    return this.stream.isTTY && process.env.TERM !== 'dumb';
  }

  paint(text: string, colour?: Colour, stream = this.stream): string {
    return colour && stream.isTTY && !process.env.NO_COLOR
      ? `\x1b[${COLOURS[colour]}m${printable(text)}\x1b[0m`
      : printable(text);
  }

  say(lines: string | string[], colour?: Colour, stream = this.stream): void {
    for (const line of [lines].flat()) stream.write(`${this.paint(line, colour, stream)}\n`);
  }

  /** A remark about how the command goes about its work. */
  readonly note = (line: string) => this.say(line, 'dim', process.stderr);

  findings(findings: Finding[], stream = this.stream): void {
    for (const found of findings) {
      const [headline = '', ...rest] = describeFinding(found);
      this.say(headline, ({ error: 'red', warning: 'yellow', info: undefined } as const)[found.severity], stream);
      this.say(rest, undefined, stream);
    }
  }

  /** Undefined after Ctrl-C or Ctrl-D. */
  async ask(question: string): Promise<string | undefined> {
    const terminal = createInterface({ input: process.stdin, output: this.stream });
    const closed = once(terminal, 'close').then(() => undefined);
    const answered = terminal.question(question).catch(ignoreCode('ABORT_ERR'));
    const answer = await Promise.race([answered, closed]);
    terminal.close();
    if (answer === undefined) this.say('');
    return answer?.trim();
  }

  /** The command's result: the document with `--json`, else the lines for people, or whatever their function prints. */
  result(document: unknown, forPeople: string | string[] | (() => void)): void {
    if (this.json) process.stdout.write(`${JSON.stringify(document, null, 2)}\n`);
    else if (typeof forPeople === 'function') forPeople();
    else this.say(forPeople);
  }
}

/** Writes a file that a command was asked for. */
export const saveAs = (path: string, text: string, mode?: number) =>
  writeFile(path, text, { mode }).catch((thrown: unknown) => {
    throw new UsageFault(unwritable(path, messageOf(thrown)));
  });
