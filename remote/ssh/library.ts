import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import ssh2, { type AnyAuthMethod, type Client, type ClientChannel, type ServerHostKeyAlgorithm } from 'ssh2';
import type { Endpoint } from '../../core/cluster/network.js';
import { messageOf } from '../../core/finding.js';
import { faultOn, ForwardFailure } from '../host.js';
import { readOrEmpty } from '../system-files.js';
import { isTrusted, keyFingerprint, knownKeys, recordsOf } from './known-hosts.js';
import type { Hop } from './config.js';
import type { Channel, Connection } from './connection.js';
import { cannotJump, labelOf, loginRefused, unreachable, untrusted } from './faults.js';

/** Strongest first. */
const HOST_KEY_ALGORITHMS: ServerHostKeyAlgorithm[] = [
  'ssh-ed25519',
  'ecdsa-sha2-nistp256',
  'ecdsa-sha2-nistp384',
  'ecdsa-sha2-nistp521',
  'rsa-sha2-512',
  'rsa-sha2-256',
];
const ADMINISTRATIVELY_PROHIBITED = 1;
const [PING_MS, MAX_MISSES] = [3000, 4];

/** `reason` is SSH's reason code if the other side refused the channel, and missing if the connection broke. */
type OpenFailure = Error & { reason?: number };

/** A login by ssh2, which costs no process. */
export class LibraryConnection implements Connection {
  readonly closed: Promise<unknown>;

  private constructor(
    readonly hop: Hop,
    private readonly client: Client,
  ) {
    this.closed = new Promise((resolve) => {
      const close = () => resolve(undefined);
      client.on('error', close).on('end', close).on('close', close);
    });
  }

  static async open(hop: Hop, greeted: () => void, via?: LibraryConnection): Promise<LibraryConnection> {
    const sock = await via?.dial(hop, hop.timeoutMs).catch((thrown: unknown) => {
      throw thrown instanceof ForwardFailure
        ? cannotJump(via.hop, hop, thrown)
        : unreachable(via.hop, messageOf(thrown));
    });
    return new LibraryConnection(hop, await login(hop, greeted, sock, via?.hop));
  }

  exec(command: string): Promise<Channel | undefined> {
    return new Promise((resolve, reject) =>
      this.client.exec(command, (failure: OpenFailure | undefined, stream: ClientChannel) => {
        if (failure) return failure.reason ? resolve(undefined) : reject(failure);
        const exit = new Promise<number | undefined>((done) =>
          stream.on('close', (status?: number | null) => done(status ?? undefined)),
        );
        resolve({ stream, stderr: stream.stderr, exit, close: () => stream.close() });
      }),
    );
  }

  dial(to: Endpoint, timeoutMs: number): Promise<Duplex> {
    return new Promise((resolve, reject) => {
      let late = false;
      const timer = setTimeout(() => {
        late = true;
        reject(new ForwardFailure(to, 'no answer'));
      }, timeoutMs);
      this.client.forwardOut('127.0.0.1', 0, to.host, to.port, (failure: OpenFailure | undefined, stream) => {
        clearTimeout(timer);
        if (!failure) return late ? stream.destroy() : resolve(stream);
        if (!failure.reason) return reject(failure);
        const why = failure.message.replace(/^.*failure: /, '');
        reject(new ForwardFailure(to, why, failure.reason === ADMINISTRATIVELY_PROHIBITED));
      });
    });
  }

  end(): void {
    this.client.end();
  }
}

async function login(
  hop: Hop,
  greeted: () => void,
  tunnel: Duplex | undefined,
  from: Hop | undefined,
): Promise<Client> {
  const { host, port, user } = hop;
  const { text, name } = recordsOf(hop);
  const known = knownKeys(text, name);
  // Asking for a type of key that is not on record would look like a changed key.
  const isKnown = (algorithm: string) => known.some(({ type }) => type === algorithm.replace(/^rsa-.*/, 'ssh-rsa'));
  const serverHostKey = HOST_KEY_ALGORITHMS.toSorted((a, b) => Number(isKnown(b)) - Number(isKnown(a)));
  const authHandler = authMethods(hop);
  let rejected: Buffer | undefined;

  const client = new ssh2.Client();
  const sock = tunnel ?? connect({ host, port, noDelay: true });
  const cause = await new Promise<(NodeJS.ErrnoException & { level?: string }) | undefined>((resolve) => {
    client
      .on('ready', () => resolve(undefined))
      // A broken agent is reported as an error, and then the next method is tried.
      .on('error', (thrown) => thrown.level !== 'agent' && resolve(thrown))
      .on('close', () => resolve(new Error('it closed the connection')))
      .connect({
        sock,
        username: user,
        authHandler,
        algorithms: { serverHostKey },
        // Must not be async: ssh2 would take the promise for a yes.
        hostVerifier: (key: Buffer) => {
          rejected = isTrusted(known, key) ? undefined : key;
          return !rejected;
        },
        readyTimeout: hop.timeoutMs,
        keepaliveInterval: PING_MS,
        keepaliveCountMax: Infinity,
      });
    // Only now: ssh2 has paused the stream, so that listening takes nothing from it.
    sock.once('data', greeted);
  });
  if (!cause) {
    endWhenSilent(client, sock);
    return client;
  }

  if (rejected) throw untrusted(hop, known.length > 0, [`it offered ${keyFingerprint(rejected)}`], !from);
  if (cause.level === 'client-authentication') throw await loginRefused(hop, []);
  if (/too many authentication failures/i.test(cause.message)) throw await loginRefused(hop, [cause.message]);
  if (/no matching/i.test(cause.message)) {
    const remedy = "Install OpenSSH's client where the worker runs: it knows more algorithms.";
    throw faultOn(hop.node, 'ssh-login', `${labelOf(hop)}: ${cause.message}`, remedy);
  }
  throw unreachable(hop, cause.message || String(cause.code), from);
}

/**
 * As in OpenSSH, any byte from the other side is a sign of life. ssh2 itself counts only the answers to its pings, and
 * on a slow link those queue behind up to 2 MiB of a transfer.
 */
function endWhenSilent(client: Client, sock: Duplex): void {
  // Counted, not timed, so that a worker which was itself held up does not blame the link.
  let misses = 0;
  const timer = setInterval(() => {
    if (++misses <= MAX_MISSES) return;
    clearInterval(timer);
    client.emit('error', new Error('Keepalive timeout'));
    sock.destroy();
  }, PING_MS).unref();
  sock.on('close', () => clearInterval(timer));
  sock.on('data', () => {
    misses = 0;
    timer.refresh();
  });
}

function authMethods({ user: username, keys, usualKeys, agent }: Hop): AnyAuthMethod[] {
  const usable = (file: string): AnyAuthMethod[] => {
    const key = readOrEmpty(file);
    const parsed = ssh2.utils.parseKey(key);
    return parsed instanceof Error || !parsed.isPrivateKey() ? [] : [{ type: 'publickey', username, key }];
  };
  const byAgent: AnyAuthMethod[] = agent ? [{ type: 'agent', username, agent }] : [];
  return [...keys.flatMap(usable), ...byAgent, ...usualKeys.filter((file) => !keys.includes(file)).flatMap(usable)];
}
