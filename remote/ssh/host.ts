import { randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { Readable, type Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import type { ClusterNode } from '../../core/cluster/cluster-file.js';
import type { Endpoint } from '../../core/cluster/network.js';
import { error, Fault, messageOf } from '../../core/finding.js';
import { diskFull } from '../../core/host/disk-full.js';
import { ForwardFailure, type Destination, type Host } from '../host.js';
import { done, notYet, pollUntil } from '../poll.js';
import { LOADER, loaderInput, type Script, type Vars } from '../scripts.js';
import type { Connection } from './connection.js';
import { IdleShells } from './idle-shells.js';
import type { Credentials } from './login.js';
import { Shell, shellCommand } from './shell.js';
import { noSudo, SudoPassword } from './sudo.js';

/** How long a script or a transfer may show no sign of life. */
const SILENCE_MS = 60_000;
const NO_RELAY = 127;
/** By a shell's exit status. A host that shuts down sends these, and sshd may outlive the script long enough to tell. */
const SIGNALS: Partial<Record<number, string>> = { 129: 'SIGHUP', 137: 'SIGKILL', 143: 'SIGTERM' };

type Reader<T> = (output: Readable) => Promise<T>;

interface Password {
  value: string;
  refuse(): Fault;
}

/** One SSH connection, opened on first use and again after it is lost. */
export class SshHost implements Host {
  private current: Promise<Connection> | undefined;
  private readonly sudoPassword: SudoPassword | undefined;
  /** Logins on which sshd forbids forwarding. They are not asked again, since sshd logs each refusal. */
  private readonly relayed = new WeakSet<Connection>();
  private readonly idle = new IdleShells();
  isShortOfSessions = false;

  constructor(
    private readonly node: ClusterNode,
    private readonly credentials: Credentials,
  ) {
    const { sudoPassword } = node.ssh;
    this.sudoPassword = sudoPassword && new SudoPassword(node.name, sudoPassword, (ref) => credentials.secret(ref));
  }

  run(script: Script, vars: Vars, { timeoutMs = SILENCE_MS } = {}): Promise<string> {
    return this.exec(script, vars, undefined, text, timeoutMs);
  }

  // Transfers go through sudo like everything else; SFTP could not read root's files.
  async upload(local: string, remote: string, replaces = ''): Promise<void> {
    const { size: bytes } = await stat(local);
    await this.exec('write-file', { path: remote, bytes, replaces }, local, text, SILENCE_MS);
  }

  async download(remote: string, local: string, bytes?: number): Promise<void> {
    const save = (output: Readable) => pipeline(output, createWriteStream(local, { mode: 0o600 }));
    await this.exec('read-file', { path: remote, bytes: bytes ?? '' }, undefined, save, SILENCE_MS);
  }

  async forward(to: Destination, timeoutMs = 5000): Promise<Duplex> {
    if ('socket' in to) return this.relaySocket(to, timeoutMs);
    const login = await this.login();
    if (this.relayed.has(login)) return this.relay(login, to, timeoutMs);
    return login.dial(to, timeoutMs).catch(async (thrown: unknown) => {
      if (!(thrown instanceof ForwardFailure)) throw this.lost(thrown);
      if (thrown.kind !== 'prohibited') throw thrown;
      // PermitOpen may allow other addresses, so a relay takes over only once it has worked.
      const stream = await this.relay(login, to, timeoutMs);
      this.relayed.add(login);
      this.economise();
      return stream;
    });
  }

  /** A script will follow, though perhaps not soon, so a shell is kept waiting for it. */
  keepReady(): void {
    // PAM counts a prompt that is cut off as a wrong password.
    if (this.idle.refresh() || !this.keepsShells || this.sudoPassword) return;
    // If this fails, the next script opens its own shell and reports the fault.
    this.current
      ?.then((login) => this.idle.refresh() || this.idle.add(login, this.becomeRoot(login, SILENCE_MS)))
      .catch(() => undefined);
  }

  close(): void {
    this.idle.drop();
    // A login that failed has been reported to its caller, and has nothing to end.
    void this.current?.then((login) => login.end()).catch(() => undefined);
    this.current = undefined;
  }

  private login(): Promise<Connection> {
    if (!this.current) {
      const forget = () => {
        if (this.current === attempt) this.current = undefined;
      };
      // SSH is slow to load, and a command on a local file does without it.
      const attempt: Promise<Connection> = import('./login.js').then(({ logIn }) => logIn(this.node, this.credentials));
      this.current = attempt;
      attempt.then(({ closed }) => closed.then(forget), forget);
      attempt.catch(() => this.credentials.config.forget());
    }
    return this.current;
  }

  private async exec<T>(script: Script, vars: Vars, file: string | undefined, read: Reader<T>, silenceMs: number) {
    const login = await this.login();
    const shell = await this.rootShell(login, silenceMs);
    const { channel } = shell;
    const goesOn = !file && this.keepsShells;
    let giveUp: (cause: unknown) => void;
    const failed = new Promise<never>((_, reject) => (giveUp = reject));
    const silence = setTimeout(() => giveUp(this.silent(script, silenceMs)), silenceMs);

    // It is random, so that no file holds it.
    const endMark = randomUUID();
    let isWhole = false;

    async function* input() {
      yield Buffer.from(
        loaderInput(script, { ...vars, end_mark: endMark, has_input: !!file, next_loader: goesOn ? LOADER : '' }),
      );
      for await (const chunk of file ? createReadStream(file, { highWaterMark: 2 ** 20 }) : []) {
        silence.refresh();
        yield chunk as Buffer;
      }
    }
    async function* output() {
      isWhole = yield* shell.outputUntil(endMark, () => silence.refresh());
    }

    const source = Readable.from(input(), { objectMode: false }).on('error', (thrown) => giveUp(thrown));
    source.pipe(channel.stream, { end: !!file });
    const printed = Readable.from(output(), { objectMode: false });
    const ended = read(printed).then(async (result) => [isWhole ? 'whole' : await channel.exit, result] as const);
    const [status, result] = await Promise.race([ended, failed]).finally(() => {
      clearTimeout(silence);
      source.destroy();
      printed.destroy();
      if (goesOn && isWhole && this.keepsShells && this.current) this.idle.add(login, shell.restart(SILENCE_MS));
      else channel.close();
    });
    if (status === 'whole') return result;
    if (status === 0) throw this.lost(`only a part of the output of ${script} arrived`);
    this.requireOwnExit(script, status);
    const details = { node: this.node.name, evidence: shell.evidence };
    const remedy = 'Fix that on the host, then try again.';
    const exited = error('script-failed', `${script} exited with status ${status}`, remedy, details);
    throw new Fault(diskFull(this.node.name, shell.evidence) ?? exited, true);
  }

  /** Connects by a program on the host. That needs no root. */
  private async relay(login: Connection, to: Endpoint, timeoutMs: number): Promise<Duplex> {
    const shell = await this.shell(login, 'none', SILENCE_MS);
    shell.channel.stream.write(loaderInput('relay', { host: to.host, port: to.port, seconds: timeoutMs / 1000 }));
    return this.relaying(
      shell,
      to,
      timeoutMs,
      'sshd does not allow TCP forwarding, and there is no python3, perl or bash',
    );
  }

  /** sshd would connect as the user who has logged in. */
  private async relaySocket(to: { socket: string }, timeoutMs: number): Promise<Duplex> {
    const shell = await this.rootShell(await this.login(), SILENCE_MS);
    shell.channel.stream.write(loaderInput('relay-socket', to));
    return this.relaying(shell, to, timeoutMs, 'there is no python3, perl or socat to connect with');
  }

  private async relaying(shell: Shell, to: Destination, timeoutMs: number, noProgram: string): Promise<Duplex> {
    const outcome = await shell.start(timeoutMs + SILENCE_MS);
    if (outcome === 'ready') return shell.asStream();
    if (outcome === 'silent') throw this.silent('the shell', timeoutMs + SILENCE_MS);
    this.requireOwnExit('the relay', outcome);
    if (outcome !== NO_RELAY) throw new ForwardFailure(to, shell.evidence.at(-1)?.replace(/^.*: /, '') ?? 'no answer');
    throw new ForwardFailure(to, noProgram, true);
  }

  private async rootShell(login: Connection, silenceMs: number): Promise<Shell> {
    return (await this.idle.take(login)) ?? this.becomeRoot(login, silenceMs);
  }

  /** Agents run too few scripts to gain from that, and there may be a thousand. */
  private get keepsShells() {
    return this.node.role === 'server' && !this.isShortOfSessions;
  }

  private economise(): void {
    this.isShortOfSessions = true;
    this.idle.drop();
  }

  private becomeRoot(login: Connection, silenceMs: number): Promise<Shell> {
    if (login.hop.user === 'root') return this.shell(login, 'none', silenceMs);
    if (!this.sudoPassword) return this.shell(login, 'sudo', silenceMs);
    return this.sudoPassword.use(login.hop.user, (value, refuse) => this.shell(login, { value, refuse }, silenceMs));
  }

  /** A loader that is ready for its input. Waits for a turn where sshd allows only a few sessions at once. */
  private async shell(login: Connection, sudo: 'none' | 'sudo' | Password, silenceMs: number): Promise<Shell> {
    const options = { deadline: Date.now() + silenceMs, intervalMs: () => 50 + Math.random() * 100 };
    const opened = await pollUntil(() => this.tryShell(login, sudo, silenceMs), options);
    if (opened.done) return opened.value;
    throw this.lost(`sshd had no session to spare for ${silenceMs / 1000} s (MaxSessions)`);
  }

  private async tryShell(login: Connection, sudo: 'none' | 'sudo' | Password, silenceMs: number) {
    const password = typeof sudo === 'object' ? sudo : undefined;
    const command = shellCommand(typeof sudo === 'object' ? 'password' : sudo);
    const channel = await login.exec(command).catch((thrown: unknown) => {
      throw this.lost(thrown);
    });
    const shell = channel && new Shell(channel);
    const outcome = await shell?.start(silenceMs, password?.value);
    if (!shell || outcome === 'busy') {
      this.economise();
      return notYet();
    }
    if (outcome === 'ready') return done(shell);
    if (outcome === 'silent') throw this.silent('the shell', silenceMs);
    if (outcome !== 'wrong') this.requireOwnExit('the shell', outcome);
    // With passwd_tries=1, sudo does not ask again.
    if (password && (outcome === 'wrong' || /incorrect password/.test(shell.evidence.join()))) throw password.refuse();
    throw noSudo(this.node.name, login.hop.user, password !== undefined, shell.evidence);
  }

  /** An end that it did not choose says nothing of the host. It may still be running, or may have finished. */
  private requireOwnExit(what: string, status: number | string | undefined): void {
    if (typeof status !== 'number') throw this.lost(`${what} left no exit status`);
    if (SIGNALS[status]) throw this.lost(`${what} was ended by ${SIGNALS[status]}`);
  }

  private silent(what: string, ms: number) {
    return this.lost(`${what} gave no sign of life for ${ms / 1000} s`);
  }

  private lost(cause: unknown) {
    const remedy = 'Check that the host is up and that SSH reaches it, then try again.';
    const message = `the SSH session broke: ${messageOf(cause)}`;
    return new Fault(error('ssh-lost', message, remedy, { node: this.node.name }), true);
  }
}
