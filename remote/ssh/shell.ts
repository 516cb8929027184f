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
  private onPrompt: ((count: number) => void) | undefined;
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
      if (after.length) this.onPrompt?.((this.prompts += after.length));
    });
  }

  /** The end of what the script wrote to stderr or, if it never began, of what the login did. */
  get evidence(): string[] {
    return lines(this.stderr).slice(-3);
  }

  /** Waits until the loader or its script begins to print. If it does not, closes the channel and says why. */
  async start(silenceMs: number, password?: string) {
    let timer: NodeJS.Timeout | undefined;
    const givenUp = new Promise<'silent' | 'wrong'>((resolve) => {
      timer = setTimeout(resolve, silenceMs, 'silent');
      this.onPrompt = (count) =>
        count > 1 ? resolve('wrong') : password !== undefined && this.channel.stream.write(`${password}\n`);
    });
    const outcome = await Promise.race([givenUp, this.skipNoise()]).finally(() => clearTimeout(timer));
    this.onPrompt = undefined;
    if (outcome !== 'ready') this.channel.close();
    return outcome;
  }

  /** After a script, waits for the loader that takes its place. */
  async restart(silenceMs: number): Promise<Shell | undefined> {
    return (await this.start(silenceMs)) === 'ready' ? this : undefined;
  }

  private async skipNoise() {
    for (const output = this.outputUntil(START_OF_OUTPUT); ;) {
      const { done, value } = await output.next();
      if (done) return value ? 'ready' : this.channel.exit;
    }
  }

  /** The output before `mark`. Returns false if it ends without one. */
  async *outputUntil(mark: string, onOutput?: () => void): AsyncGenerator<Buffer, boolean> {
    let at: number;
    while ((at = this.unread.indexOf(mark)) < 0) {
      // The mark may begin in this chunk and end in the next.
      yield this.unread.subarray(0, -mark.length);
      const chunk = await this.next();
      if (!chunk) return false;
      onOutput?.();
      this.unread = Buffer.concat([this.unread.subarray(-mark.length), chunk]);
    }
    yield this.unread.subarray(0, at);
    this.unread = this.unread.subarray(at + mark.length);
    return true;
  }

  /** The rest of its input and output. */
  asStream(): Duplex {
    const { channel } = this;
    const stream = new Duplex({
      read: () => void this.next().then((chunk) => stream.push(chunk ?? null)),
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
    if (this.unread.length) stream.push(this.unread);
    return stream;
  }

  /** A stream that breaks only ends the output here, since the channel's exit status reports the break. */
  private async next(): Promise<Buffer | undefined> {
    return (await this.chunks.next().catch(() => undefined))?.value;
  }
}
