// One of two SSH clients. Only OpenSSH's `ssh` honours ProxyCommand, certificates and hardware keys.
import { spawn, type ChildProcessWithoutNullStreams as Child } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { createInterface } from 'node:readline';
import { Duplex, PassThrough } from 'node:stream';
import { formatEndpoint, type Endpoint } from '../../core/cluster/network.js';
import { NO_CONFIG } from '../../core/cluster/ssh-settings.js';
import { ignoreCode } from '../../core/expected-errors.js';
import type { Fault } from '../../core/finding.js';
import { faultOn, ForwardFailure } from '../host.js';
import { packageFile } from '../package-files.js';
import { isPlainName, type Hop } from './config.js';
import type { Channel, Connection } from './connection.js';
import { cannotJump, loginRefused, unreachable, untrusted } from './faults.js';

/** Beyond the time to connect: a proxy may be slow to start, and a hardware key waits for a touch. */
const LOGIN_MS = 20_000;
const SSH_FAILED = 255;

/** These come before the user's configuration, and so win. */
const ALWAYS = [
  'StrictHostKeyChecking=yes',
  'NoHostAuthenticationForLocalhost=no',
  'VerifyHostKeyDNS=no',
  'UpdateHostKeys=no',
  'CheckHostIP=no',
  'GlobalKnownHostsFile=/dev/null',
  'FingerprintHash=sha256',
  'AddKeysToAgent=no',
  'PasswordAuthentication=no',
  'KbdInteractiveAuthentication=no',
  'NumberOfPasswordPrompts=1',
  'ForwardAgent=no',
  'ForwardX11=no',
  'ClearAllForwardings=yes',
  'Tunnel=no',
  'RemoteCommand=none',
  'RequestTTY=no',
  'PermitLocalCommand=no',
  'ControlMaster=yes',
  'ControlPersist=no',
  'ServerAliveInterval=3',
  'ServerAliveCountMax=4',
  'ConnectionAttempts=1',
  'LogLevel=DEBUG1',
];

/** Without a ProxyCommand that fails, a client that its master turns away would log in for itself. */
const CLIENT = ['-F', '/dev/null', '-o', 'ProxyCommand=false', '-T'];
const THROUGH_JUMP = `ProxyCommand=ssh ${CLIENT.join(' ')} -S "$REQUORUM_JUMP" -W "[%h]:%p" jump`;

const withoutTokens = (path: string) => path.replaceAll('%', '%%');
const quoted = (path: string) => `"${withoutTokens(path).replace(/["\\]/g, '\\$&')}"`;

/** A login by OpenSSH's own client: one master process, and a short-lived client of it for each channel. */
export class ProgramConnection implements Connection {
  readonly closed: Promise<unknown>;
  private isOpen = true;
  /** Only the master's log says why a forward failed. Each event is named for the address. */
  private readonly refusals = new EventEmitter().setMaxListeners(0);
  private readonly log: string[] = [];
  private readonly loggedIn: Promise<boolean>;

  private constructor(
    readonly hop: Hop,
    private readonly socket: string,
    private readonly master: Child,
    greeted: () => void,
  ) {
    master.stdout.resume();
    master.stdin.on('error', () => undefined);
    this.closed = exitOf(master).then(() => (this.isOpen = false));
    this.loggedIn = new Promise((resolve) => {
      void this.closed.then(() => resolve(false));
      const addresses = new Map<string, string>();
      let dialled = '';
      createInterface(master.stderr).on('line', (line) => {
        if (line.startsWith('debug1: Remote protocol version')) greeted();
        if (line.startsWith('debug1: Entering interactive session') && existsSync(socket)) resolve(true);
        if (this.log.push(line) > 200) this.log.shift();
        dialled = /^debug1: channel_connect_stdio_fwd:? (\S+)/.exec(line)?.[1] ?? dialled;
        const [, channel = '', event, detail] = /^(?:debug1: )?channel (\d+): (new|open failed:) (.*)/.exec(line) ?? [];
        if (event === 'open failed:') this.refusals.emit(`to ${addresses.get(channel)}`, detail);
        if (event !== 'new') return;
        addresses.set(channel, dialled);
        dialled = '';
      });
    });
  }

  static async open(
    hop: Hop,
    greeted: () => void,
    via?: ProgramConnection,
    passphrase?: string,
  ): Promise<ProgramConnection> {
    if (!isPlainName(hop.user)) {
      const message = `the user name ${JSON.stringify(hop.user)} cannot safely be given to the ssh program`;
      throw faultOn(hop.node, 'ssh-config', message, 'Log in as another user.');
    }
    const folder = await mkdtemp(`${tmpdir()}/requorum-`);
    const socket = withoutTokens(`${folder}/ssh`);
    const hardwareKeys = hop.usualKeys.map((file) => `${file}_sk`);
    const options = [
      ...ALWAYS,
      `BatchMode=${passphrase ? 'no' : 'yes'}`,
      `ConnectTimeout=${hop.timeoutMs / 1000}`,
      `UserKnownHostsFile=${hop.knownHostsFiles.map(quoted).join(' ')}`,
      ...present([...hop.keys, ...hop.usualKeys, ...hardwareKeys]).map((file) => `IdentityFile=${quoted(file)}`),
      ...present(hop.certificates).map((file) => `CertificateFile=${quoted(file)}`),
      // Naming none would bring back the default keys, which the cluster file may have ruled out.
      'IdentityFile=none',
      ...(hop.onlyNamedKeys ? ['IdentitiesOnly=yes'] : []),
      ...(via ? [THROUGH_JUMP] : []),
    ];
    const args = ['-N', '-S', socket, '-l', hop.user, '-p', `${hop.port}`, ...options.flatMap((one) => ['-o', one])];
    if (hop.configFile) args.unshift('-F', hop.configFile === NO_CONFIG ? '/dev/null' : hop.configFile);
    const env: NodeJS.ProcessEnv = { ...process.env, REQUORUM_JUMP: via?.socket };
    // ssh runs a ProxyCommand with this shell, which for a service account may be nologin.
    if (via || /(nologin|false)$/.test(env.SHELL ?? '')) env.SHELL = '/bin/sh';
    if (passphrase) {
      env.REQUORUM_PASSPHRASE = passphrase;
      env.SSH_ASKPASS = packageFile('remote/scripts/local-askpass.sh');
      env.SSH_ASKPASS_REQUIRE = 'force';
      // Before OpenSSH 8.4, SSH_ASKPASS is used only if DISPLAY is set.
      env.DISPLAY ??= 'none';
    }
    // A session of its own has no terminal on which to ask anything.
    const master = spawn('/bin/sh', [packageFile('remote/scripts/local-ssh.sh'), folder, ...args, '--', hop.alias], {
      env,
      detached: true,
    });
    const connection = new ProgramConnection(hop, socket, master, greeted);
    const timer = setTimeout(() => connection.end(), hop.timeoutMs + LOGIN_MS);
    const refusal = via && once(via.refusals, eventFor(hop));
    if (await connection.loggedIn.finally(() => clearTimeout(timer))) return connection;
    if (refusal && connection.log.some((line) => line.startsWith('Stdio forwarding request failed')))
      throw cannotJump(via.hop, hop, await via.whyRefused(hop, refusal));
    throw await connection.explain(via?.hop, passphrase);
  }

  exec(command: string): Promise<Channel> {
    const child = this.client('-e', 'none', '--', 'master', command);
    let said = '';
    child.stderr.on('data', (chunk: Buffer) => (said ||= chunk.toString()));
    const exit = exitOf(child).then((status) =>
      status !== SSH_FAILED ? status : said.includes('Session open refused by peer') ? 'busy' : undefined,
    );
    const stream = streamOf(child);
    return Promise.resolve({ stream, stderr: child.stderr, exit, close: () => stream.destroy() });
  }

  async dial(to: Endpoint, timeoutMs: number): Promise<Duplex> {
    const child = this.client('-v', '-W', formatEndpoint(to), 'master');
    const stream = streamOf(child);
    const done = new AbortController();
    // `once` rejects with an AbortError when the dial ends with no refusal.
    const refusal = once(this.refusals, eventFor(to), done).catch(ignoreCode('ABORT_ERR'));
    let timer: NodeJS.Timeout | undefined;
    try {
      return await new Promise<Duplex>((resolve, reject) => {
        let wasRefused = false;
        createInterface(child.stderr).on('line', (line) => {
          // The clock starts once the program has, or a busy worker would take a live host for a silent one.
          timer ??= setTimeout(() => reject(new ForwardFailure(to, 'no answer')), timeoutMs);
          if (line.includes('master session id')) resolve(stream);
          wasRefused ||= line.startsWith('Stdio forwarding request failed');
        });
        void exitOf(child).then(async () =>
          reject(wasRefused && this.isOpen ? await this.whyRefused(to, refusal) : new Error('ssh has ended')),
        );
      });
    } catch (thrown) {
      stream.destroy();
      throw thrown;
    } finally {
      clearTimeout(timer);
      done.abort();
    }
  }

  end(): void {
    this.master.stdin.end();
  }

  private client(...args: string[]): Child {
    return spawn('ssh', [...CLIENT, '-S', this.socket, ...args]);
  }

  /** The master's log may lag behind its client's exit. If it gives no reason, "prohibited" makes the host try a relay. */
  private async whyRefused(to: Endpoint, refusal: Promise<unknown[] | undefined>): Promise<ForwardFailure> {
    const late = new Promise<[]>((resolve) => setTimeout(resolve, 1000, []).unref());
    const [why = 'administratively prohibited'] = ((await Promise.race([refusal, late])) ?? []) as string[];
    return new ForwardFailure(to, why.replace(/^connect failed: /, ''), why.includes('prohibited'));
  }

  private async explain(from: Hop | undefined, passphrase: string | undefined): Promise<Fault> {
    const { hop, log } = this;
    const matching = (pattern: RegExp) => log.flatMap((line) => pattern.exec(line)?.[0] ?? []);
    const said = log.filter((line) => line.trim() && !/^(debug\d: |OpenSSH_)/.test(line));
    // A banner comes earlier, and may say anything.
    const last = said.slice(-2).join('\n');
    if (/^Host key verification failed/m.test(last)) {
      const offered = matching(/(?<=^debug1: Server host (key|certificate): \S+ )SHA256:[^\s,]+/);
      const evidence = [
        ...offered.map((key) => `it offered ${key}`),
        ...matching(/^Certificate invalid.*|.* revoked.*/),
      ];
      const isOnRecord = matching(/HAS CHANGED|REVOKED HOST KEY|revoked by file/).length > 0;
      return untrusted(hop, isOnRecord, evidence, !from && !hop.usesProxyCommand);
    }
    if (/Permission denied \(|Too many authentication failures|Unable to negotiate/.test(last)) {
      const reasons = /^(Load key|sign_and_send_pubkey|Unable to negotiate) .*|Permission denied \(.*|Too many auth.*/;
      return loginRefused(hop, matching(reasons), passphrase);
    }
    const why = said.filter((line) => !/UNKNOWN port|^kex_exchange_identification/.test(line)).slice(-2);
    const silence = this.master.signalCode || /timed out/.test(last) ? 'no answer' : 'it closed the connection';
    return unreachable(hop, why.join('; ').replace(/^ssh: (connect to host \S+ port \d+: )?/, '') || silence, from);
  }
}

const eventFor = ({ host, port }: Endpoint) => `to ${host}:${port}`;

const present = (files: string[]) => files.filter((file) => existsSync(file));

const exitOf = (child: Child) =>
  new Promise<number | undefined>((resolve) =>
    child.on('error', () => resolve(undefined)).on('close', (status) => resolve(status ?? undefined)),
  );

function streamOf(child: Child): Duplex {
  // A command may end without reading all of its input, and its output must still be read.
  const writable = new PassThrough();
  writable.pipe(child.stdin.on('error', () => writable.resume()));
  const readable = child.stdout.pipe(new PassThrough());
  return Duplex.from({ readable, writable })
    .on('error', () => undefined)
    .on('close', () => {
      child.kill();
      child.stdout.destroy();
    });
}
