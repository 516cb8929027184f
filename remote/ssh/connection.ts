import type { Duplex, Readable } from 'node:stream';
import type { Endpoint } from '../../core/cluster/network.js';
import type { Hop } from './config.js';

/** A command that runs on the other side. */
export interface Channel {
  /** Its input and output. */
  stream: Duplex;
  stderr: Readable;
  /** Its exit status, once its output has ended. `busy` if sshd had no session to spare, and nothing if it is lost. */
  exit: Promise<number | 'busy' | undefined>;
  close(): void;
}

/** One login, by the ssh2 library or by the ssh program. */
export interface Connection {
  readonly hop: Hop;
  /** Undefined if sshd has no session to spare. */
  exec(command: string): Promise<Channel | undefined>;
  /** By TCP forwarding. Throws `ForwardFailure` if the other side cannot or will not connect. */
  dial(to: Endpoint, timeoutMs: number): Promise<Duplex>;
  readonly closed: Promise<unknown>;
  end(): void;
}
