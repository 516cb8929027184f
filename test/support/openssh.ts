// Real OpenSSH keys, authorities, agents and servers, all in one temporary folder that is also the user's home.
import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { dirname } from 'node:path';
import { shellFile } from '../../dist/lab/files.js';
import { waitFor } from '../../dist/lab/index.js';
import { findPrograms } from '../../dist/lab/programs.js';

const isRoot = process.getuid!() === 0;
/** Under root, the servers run in a user namespace as this ordinary user. */
export const USER = isRoot ? 'ops' : userInfo().username;

export async function unusedPort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

export type Sshd = Awaited<ReturnType<OpenSsh['sshd']>>;

export class OpenSsh {
  readonly dir = mkdtempSync(`${tmpdir()}/requorum-ssh-`);
  private readonly children: ChildProcess[] = [];

  write(name: string, text: string | Buffer, mode = 0o600) {
    mkdirSync(dirname(`${this.dir}/${name}`), { recursive: true });
    writeFileSync(`${this.dir}/${name}`, text, { mode });
    return `${this.dir}/${name}`;
  }

  key(name: string, passphrase = '', ...options: string[]) {
    const file = `${this.dir}/${name}`;
    mkdirSync(dirname(file), { recursive: true });
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-a', '2', '-N', passphrase, '-f', file, ...options]);
    return { file, public: readFileSync(`${file}.pub`, 'utf8') };
  }

  /** Writes KEY-cert.pub. `-h` among the options makes it a host's. */
  certify(authority: { file: string }, key: { file: string }, principals: string, ...options: string[]) {
    const args = ['-q', '-s', authority.file, '-I', 'test', '-n', principals, ...options, `${key.file}.pub`];
    execFileSync('ssh-keygen', args);
    return `${key.file}-cert.pub`;
  }

  async agent(...keys: { file: string }[]) {
    const socket = `${this.dir}/agent-${this.children.length}`;
    this.children.push(spawn('ssh-agent', ['-D', '-a', socket], { stdio: 'ignore', detached: true }));
    const env = { PATH: process.env.PATH, SSH_AUTH_SOCK: socket };
    const add = async () => execFileSync('ssh-add', ['-q', ...keys.map(({ file }) => file)], { env, stdio: 'pipe' });
    await waitFor('the agent', add);
    return socket;
  }

  /** A server with no SFTP, whose sudo grants nothing. Programs in its `bin` come first. */
  async sshd(
    name: string,
    { authorized = '', config = '', hostAuthority = undefined as undefined | { file: string } },
  ) {
    const { sshd } = await findPrograms('openssh', () => undefined);
    const [port, hostKey, logFile] = [await unusedPort(), this.key(`${name}/host_key`), this.write(`${name}/log`, '')];
    const home = `${this.dir}/${name}`;
    this.write(`${name}/bin/sudo`, '#!/bin/sh\n[ "$1" = -n ] && shift && exec "$@"\n', 0o755);
    const file = this.write(
      `${name}/sshd_config`,
      `${config}
ListenAddress 127.0.0.1:${port}
HostKey ${hostKey.file}
${hostAuthority ? `HostCertificate ${this.certify(hostAuthority, hostKey, '127.0.0.1', '-h')}` : ''}
AuthorizedKeysFile ${this.write(`${name}/authorized_keys`, authorized)}
PidFile none
StrictModes no
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitUserRC no
LogLevel DEBUG1
SetEnv PATH=${home}/bin:/usr/bin:/bin HOME=${home}
`,
    );
    // Newer servers shut out an address after a few failed logins, and older ones lack the setting.
    const lenient = /persourcepenalties/i.test(readFileSync(sshd, 'latin1')) ? ['-oPerSourcePenalties=no'] : [];
    const passwd = this.write('passwd', `ops:x:1000:1000::${home}:/bin/sh\n${readFileSync('/etc/passwd', 'utf8')}`);
    const [program, ...args] = [
      ...(isRoot ? ['sh', shellFile('loopback/become-ops.sh'), passwd] : []),
      ...[sshd, '-D', '-E', logFile, '-f', file, ...lenient],
    ];
    this.children.push(spawn(program!, args, { stdio: 'ignore', detached: true }));
    const log = () => (existsSync(logFile) ? readFileSync(logFile, 'utf8') : '');
    await waitFor(`sshd ${name}`, async () => log().includes('Server listening'));
    return { port, log, home, knownHost: `[127.0.0.1]:${port} ${hostKey.public}` };
  }

  async stop() {
    const running = this.children.filter(({ exitCode, signalCode }) => exitCode === null && !signalCode);
    await Promise.all(running.map((child) => child.kill() && once(child, 'exit')));
    rmSync(this.dir, { recursive: true, force: true });
  }
}
