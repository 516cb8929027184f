import type { Duplex } from 'node:stream';
import { formatEndpoint, type Endpoint } from '../core/cluster/network.js';
import type { ErrorCode } from '../core/finding-codes.js';
import { Fault, ignore } from '../core/finding.js';
import type { Script, Vars } from './scripts.js';

export type Destination = Endpoint | { socket: string };

/** A machine on which scripts run as root. Every failure is a `Fault` that names the node. */
export interface Host {
  /** Returns the script's output. A script that exits with an error, or whose output is cut short, throws. */
  run(script: Script, vars: Vars, options?: { timeoutMs?: number }): Promise<string>;
  /** It leaves the whole file or none. Files whose path begins with `replaces` are deleted first. */
  upload(local: string, remote: string, replaces?: string): Promise<void>;
  /** The whole file, or its first `bytes`. */
  download(remote: string, local: string, bytes?: number): Promise<void>;
  /**
   * Connects to an address from that machine, or as root to a unix socket there. Throws `ForwardFailure` if that machine
   * cannot. The stream is no socket, and ending it may end both directions.
   */
  forward(to: Destination, timeoutMs?: number): Promise<Duplex>;
  /** Whether sshd allows so few sessions that a stream which stays open might keep a script waiting. */
  readonly isShortOfSessions: boolean;
}

/** A failure that trying again will not mend. */
export const faultOn = (node: string, code: ErrorCode, message: string, remedy: string, evidence?: string[]) =>
  Fault.of(code, message, remedy, { node, evidence });

export class ForwardFailure extends Error {
  readonly kind: 'refused' | 'prohibited' | 'unreachable';

  constructor(
    to: Destination,
    readonly why: string,
    isProhibited = false,
  ) {
    super(`${'socket' in to ? to.socket : formatEndpoint(to)}: ${why}`);
    this.kind = isProhibited ? 'prohibited' : /refused/i.test(why) ? 'refused' : 'unreachable';
  }
}

/** For output that the caller can do without. */
export const tryRun = (host: Host, ...call: Parameters<Host['run']>) => host.run(...call).catch(ignore(Fault));

export async function probePort(host: Host, to: Endpoint, timeoutMs: number): Promise<'open' | ForwardFailure['kind']> {
  try {
    (await host.forward(to, timeoutMs)).destroy();
    return 'open';
  } catch (thrown) {
    if (thrown instanceof ForwardFailure) return thrown.kind;
    throw thrown;
  }
}
