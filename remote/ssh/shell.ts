import { Duplex } from 'node:stream';
import { lines } from '../../core/text.js';
import { LOADER, START_OF_OUTPUT } from '../scripts.js';
import type { Channel } from './connection.js';
import { PROMPT } from './sudo.js';

// sudo turns %% into %, so a login that echoes the command line is not taken for the prompt.
const PREFIXES = { none: '', sudo: 'sudo -n ', password: `sudo -S -p ${PROMPT.replace('%', '%%')} ` };

export const shellCommand = (how: keyof typeof PREFIXES) => `${PREFIXES[how]}/bin/sh -c '${LOADER}'`;

/** The loader on a channel, told apart from what a login, its start-up files and sudo print around it. */
export class Shell {
  /** Called with the number of times that sudo has asked for the password. */
  onPrompt: (count: number) => void = () => undefined;
  onOutput: () => void = () => undefined;
  private stderr = '';
  private prompts = 0;
  private unread: Buffer = Buffer.alloc(0);
  private readonly chunks: AsyncIterator<Buffer, undefined>;

  constructor(readonly channel: Channel) {
    // A broken channel shows in its exit status.
    channel.stream.on('error', () => undefined);
    this.chunks = channel.stream.iterator({ destroyOnReturn: false }) as AsyncIterator<Buffer, undefined>;
    channel.stderr.setEncoding('utf8').on('data', (chunk: string) => {
      const [before = '', ...after] = (this.stderr + chunk).split(PROMPT);
      this.stderr = (before + after.join('')).split(START_OF_OUTPUT).at(-1)?.slice(-4000) ?? '';
      if (after.length) this.onPrompt((this.prompts += after.length));
    });
  }

  /** The end of what the script wrote to stderr or, if it never began, of what the login did. */
  get evidence(): string[] {
    return lines(this.stderr).slice(-3);
  }

  /** Drops the output up to the end of `mark`. False if there is none. */
  async skipPast(mark: string): Promise<boolean> {
    const output = this.outputUntil(mark);
    for (;;) {
      const { done, value } = await output.next();
      if (done) return value;
    }
  }

  /** The output before `mark`. Returns false if it ends without one. */
  async *outputUntil(mark: string): AsyncGenerator<Buffer, boolean> {
    let at: number;
    while ((at = this.unread.indexOf(mark)) < 0) {
      // The mark may begin in this chunk and end in the next.
      yield this.unread.subarray(0, -mark.length);
      const chunk = await this.next();
      if (!chunk) return false;
      this.onOutput();
      this.unread = Buffer.concat([this.unread.subarray(-mark.length), chunk]);
    }
    yield this.unread.subarray(0, at);
    this.unread = this.unread.subarray(at + mark.length);
    return true;
  }

  private async *output(): AsyncGenerator<Buffer, void> {
    if (this.unread.length) yield this.unread;
    for (let chunk; (chunk = await this.next());) yield chunk;
  }

  /** The rest of its input and output. */
  asStream(): Duplex {
    const [{ channel }, output] = [this, this.output()];
    return new Duplex({
      read() {
        void output.next().then(({ done, value }) => this.push(done ? null : value));
      },
      write: (chunk: Buffer, _encoding, done) => void channel.stream.write(chunk, done),
      final(done) {
        channel.stream.end();
        done();
      },
      destroy(cause, done) {
        channel.close();
        done(cause);
      },
    });
  }

  /** A stream that breaks only ends the output here, since the channel's exit status reports the break. */
  private async next(): Promise<Buffer | undefined> {
    return (await this.chunks.next().catch(() => undefined))?.value;
  }
}
