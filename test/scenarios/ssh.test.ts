// These tests build on each other. They share their servers, and together take less time than one restore.
import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { Session } from '../../activities/session.js';
import { findingsOf } from '../../core/finding.js';
import { waitFor } from '../../dist/lab/index.js';
import { probePort, type Host } from '../../remote/host.js';
import { packageFile } from '../../remote/package-files.js';
import { OpenSsh, unusedPort, USER, type Sshd } from '../support/openssh.js';

const PASSPHRASE = `a "pass" $(phrase) %h`;
const openssh = new OpenSsh();
const [key, stranger, userCa, hostCa] = ['key', 'stranger', 'user_ca', 'host_ca'].map((name) => openssh.key(name));
const locked = openssh.key('locked', PASSPHRASE);
const pkcs8 = openssh.key('pkcs8', '', '-t', 'ecdsa', '-m', 'PKCS8');
const greeting = openssh.write('greeting', 'hello');
let [server, jump, strict, noisy] = [] as Sshd[];
let knownHostsFile: string;

/** Echoes, and hangs up after the byte 255. */
const echo = createServer((socket) =>
  socket
    .on('error', () => undefined)
    .on('data', (data) => (data.includes(255) ? socket.end(data) : socket.write(data))),
);
const local = (port: number) => ({ host: '127.0.0.1', port });
const echoAddress = () => local((echo.address() as AddressInfo).port);

beforeAll(async () => {
  const authorized = key.public + locked.public + pkcs8.public;
  const config = `TrustedUserCAKeys ${userCa.file}.pub`;
  server = await openssh.sshd('server', { authorized, config, hostAuthority: hostCa });
  jump = await openssh.sshd('jump', { authorized, config: `${config}\nMaxSessions 0` });
  strict = await openssh.sshd('strict', { authorized, config: 'DisableForwarding yes\nMaxSessions 2' });
  const banner = openssh.write('banner', 'Host key verification failed.\nAuthorised use only\n');
  const startUp = openssh.write('start-up', 'printf "Welcome"; echo "no tty" >&2; eval "$SSH_ORIGINAL_COMMAND"');
  noisy = await openssh.sshd('noisy', { authorized, config: `Banner ${banner}\nForceCommand sh ${startUp}` });
  knownHostsFile = openssh.write('known_hosts', [server, jump, strict, noisy].map((one) => one.knownHost).join(''));
  await once(echo.listen(0, '127.0.0.1'), 'listening');
});
beforeEach(() => {
  vi.stubEnv('HOME', openssh.dir).stubEnv('SSH_AUTH_SOCK', '').stubEnv('PASSPHRASE', PASSPHRASE);
});
afterEach(() => void vi.unstubAllEnvs());
afterAll(async () => {
  echo.close();
  await openssh.stop();
});

const nodeOf = (ssh: object, host = '127.0.0.1') => ({ name: 'cp-1', role: 'server' as const, host, ssh, paths: {} });
const settings = ({ port }: { port: number }, more = {}) => ({
  ...{ user: USER, port, identityFile: key.file, knownHostsFile, configFile: 'none' },
  ...more,
});

function hostWith(ssh: object, host?: string): Host {
  const session = new Session();
  onTestFinished(() => session.close());
  return session.host(nodeOf(ssh, host));
}

let configs = 0;
const configured = (text: string, more = {}) =>
  hostWith({ configFile: openssh.write(`config-${++configs}`, text), ...more }, 'cp-1');
const entry = (name: string, { port }: Sshd, ...more: string[]) =>
  [`Host ${name}`, 'HostName 127.0.0.1', `Port ${port}`, `User ${USER}`, ...more, ''].join('\n');
const usual = () => `Host *\nIdentityFile ${key.file}\nUserKnownHostsFile ${knownHostsFile}\n`;

const greet = (host: Host) => host.run('read-file', { path: greeting });
const problem = (host: Host) =>
  greet(host).then(
    () => expect.unreachable('it logged in'),
    (thrown) => findingsOf(thrown)[0]!,
  );
const count = ({ log }: Sshd, text: string | RegExp) => log().split(text).length - 1;

/** Everything of the ssh program's that is running for this file, with its arguments. */
const sshProcesses = () =>
  readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const [args, env] = ['cmdline', 'environ'].map((name) => readFileSync(`/proc/${pid}/${name}`, 'utf8'));
        return args.includes('ControlMaster=yes') && env.includes(`HOME=${openssh.dir}\0`) ? args : [];
      } catch {
        return [];
      }
    });

describe.each([
  ['the library', {}],
  ['the ssh program', { identityFile: locked.file, passphrase: { env: 'PASSPHRASE' } }],
])('by %s', (_, way) => {
  const to = (sshd: { port: number }, more = {}) => hostWith(settings(sshd, { ...way, ...more }));
  const through = (...jumps: { port: number }[]) => ({ jump: jumps.map(({ port }) => `127.0.0.1:${port}`).join() });

  test('files go both ways whole, past a banner and a noisy login, with no SFTP', async () => {
    const [host, bytes] = [to(noisy), randomBytes(5_000_000)];
    await host.upload(openssh.write('up', bytes), `${noisy.home}/file`);
    await host.download(`${noisy.home}/file`, `${openssh.dir}/down`);
    expect(readFileSync(`${openssh.dir}/down`).equals(bytes)).toBe(true);

    const [failure] = await host.upload(`${openssh.dir}/up`, noisy.home).catch(findingsOf);
    expect(failure).toMatchObject({ code: 'script-failed', evidence: [expect.stringContaining('Is a directory')] });
  });

  test('output that is cut short is an error, though the exit status is 0', async () => {
    const cutting = await openssh.sshd(`cutting-${++configs}`, {
      authorized: key.public + locked.public,
      config: 'ForceCommand eval "$SSH_ORIGINAL_COMMAND" | stdbuf -o0 head -c 100000',
    });
    const host = to(cutting, { knownHostsFile: openssh.write(`known-${configs}`, cutting.knownHost) });
    const large = openssh.write('large', randomBytes(1_000_000));
    const cut = [{ code: 'ssh-lost', message: expect.stringContaining('only a part of the output') }];

    expect(await greet(host)).toBe('hello');
    expect(await host.download(large, `${openssh.dir}/down`).catch(findingsOf)).toMatchObject(cut);
    expect(await host.run('read-file', { path: large }).catch(findingsOf)).toMatchObject(cut);
  });

  test('two jump hosts are passed in order, though one allows no session', async () => {
    const before = count(jump, `port ${noisy.port}`);
    expect(await greet(to(server, through(jump, noisy)))).toBe('hello');
    expect(count(jump, `port ${noisy.port}`)).toBeGreaterThan(before);
    expect(noisy.log()).toContain(`target 127.0.0.1 port ${server.port}`);
  });

  async function expectForwarding(host: Host) {
    const bytes = Buffer.concat([randomBytes(1_000_000).map((byte) => byte % 255), Buffer.of(255)]);
    const stream = await host.forward(echoAddress());
    stream.write(bytes);
    expect((await buffer(stream)).equals(bytes)).toBe(true);

    const ports = [echoAddress(), local(await unusedPort())];
    const probes = await Promise.all([...ports, ...ports, ...ports].map((port) => probePort(host, port, 5000)));
    expect(probes).toEqual(['open', 'refused', 'open', 'refused', 'open', 'refused']);
    const open = () => new Promise((resolve) => echo.getConnections((_, number) => resolve(number)));
    await waitFor('the probes to hang up', async () => (await open()) === 0);
  }

  test('a port is reached by forwarding, with no session', async () => {
    await expectForwarding(to(jump));
  });

  const RELAYS = ['python3', 'perl', 'bash'];
  const keepOnly = (kept?: string) => {
    for (const name of RELAYS) {
      const script =
        name === kept ? `echo ${name} | tee "$HOME/used"; PATH=/usr/bin:/bin exec ${name} "$@"` : 'exit 127';
      openssh.write(`strict/bin/${name}`, `#!/bin/sh\n${script}\n`, 0o755);
    }
  };

  test.each(RELAYS)('with forwarding off and two sessions, a port is reached by %s', async (name) => {
    keepOnly(name);
    await expectForwarding(to(strict));
    expect(readFileSync(`${strict.home}/used`, 'utf8').trim()).toBe(name);
  });

  test.each(['forwarding', ...RELAYS])('by %s, a port that never answers is unreachable', async (name) => {
    // A listener that accepts nothing drops new connections in silence once its queue is full.
    const script = `import socket, sys
s = socket.socket(); s.bind(("127.0.0.1", 0)); s.listen(0); c = socket.create_connection(s.getsockname())
print(s.getsockname()[1], flush=True); sys.stdin.read()`;
    const deaf = spawn('/usr/bin/python3', ['-c', script]);
    onTestFinished(() => void deaf.kill());
    const port = Number(String((await once(deaf.stdout, 'data'))[0]));
    keepOnly(name);
    const host = to(name === 'forwarding' ? server : strict);
    await expect(host.forward(local(port), 300)).rejects.toMatchObject({ kind: 'unreachable' });
  });

  test('a relay that a signal ends is a lost session, and says nothing of the port', async () => {
    openssh.write('strict/bin/python3', '#!/bin/sh\nkill -s TERM $PPID\n', 0o755);
    expect(await to(strict).forward(echoAddress()).catch(findingsOf)).toMatchObject([
      { code: 'ssh-lost', message: expect.stringContaining('the relay was ended by SIGTERM') },
    ]);
  });

  test('with forwarding off and nothing to relay with, it is prohibited', async () => {
    keepOnly();
    await expect(to(strict).forward(echoAddress())).rejects.toMatchObject({
      kind: 'prohibited',
      message: expect.stringContaining('no python3, perl or bash'),
    });
  });

  test('more scripts than sshd allows sessions take turns', async () => {
    const host = to(strict);
    expect(await Promise.all(Array.from({ length: 8 }, () => greet(host)))).toEqual(Array(8).fill('hello'));
  });

  test("one root shell runs script after script, and none sees another's variables", async () => {
    const host = to(server);
    const run = (script: string, vars = {}) =>
      host.run('kubectl', { env: [], body: '', seconds: 20, argv: ['sh', '-c', script], ...vars });
    const before = count(server, 'Starting session');
    expect(await host.run('read-file', { path: greeting, bytes: 2 })).toBe('he');
    expect(await greet(host)).toBe('hello');
    expect(await run('echo noise >&2; echo third')).toBe('third\n');
    expect(await run('echo why >&2; exit 3').catch(findingsOf)).toMatchObject([{ evidence: ['why'] }]);
    expect(count(server, 'Starting session') - before).toBe(1);
    expect(await greet(host)).toBe('hello');
  });

  test('the shells that are kept ready leave every script a session, whatever sshd allows', async () => {
    for (const host of [to(strict), to(server)]) {
      for (let round = 0; round < 3; round++) {
        expect(await greet(host)).toBe('hello');
        host.keepReady();
      }
      expect(await Promise.all(Array.from({ length: 12 }, () => greet(host)))).toEqual(Array(12).fill('hello'));
    }
  });

  test('a session that breaks is lost, not failed, and the next call logs in again', async () => {
    const host = to(server);
    const sudo = readFileSync(`${server.home}/bin/sudo`);
    const cut = 'p=$PPID; until grep -q ^sshd /proc/$p/comm; do p=$(cut -d" " -f4 /proc/$p/stat); done; kill -9 $p';
    openssh.write('server/bin/sudo', `#!/bin/sh\n${cut}\n`);
    const found = await problem(host).finally(() => openssh.write('server/bin/sudo', sudo));
    expect(found.code).toBe('ssh-lost');
    expect(await waitFor('a new login', () => greet(host))).toBe('hello');
  });

  // A host that shuts down may end the script, or sudo, while sshd can still report that.
  test.each(['HUP', 'KILL', 'TERM'])('a script or a shell that SIG%s ends is lost, not failed', async (name) => {
    const lost = { code: 'ssh-lost', message: expect.stringContaining(`was ended by SIG${name}`) };
    const kill = `kill -s ${name} $$`;
    const killed = to(server).run('kubectl', { env: [], body: '', seconds: 20, argv: ['sh', '-c', kill] });
    expect(await killed.catch(findingsOf)).toMatchObject([lost]);

    const sudo = readFileSync(`${server.home}/bin/sudo`);
    openssh.write('server/bin/sudo', `#!/bin/sh\nsh -c '${kill}'\nexit\n`);
    expect(await problem(to(server)).finally(() => openssh.write('server/bin/sudo', sudo))).toMatchObject(lost);
  });

  test('each failure names its hop and its cause', async () => {
    const dead = { port: await unusedPort() };
    const only = (...entries: string[]) => ({ knownHostsFile: openssh.write(`known-${++configs}`, entries.join('')) });
    const forged = ({ port }: Sshd) => `[127.0.0.1]:${port} ${stranger.public}`;
    const [atJump, atServer] = [`the jump host 127.0.0.1 port ${jump.port}`, `127.0.0.1 port ${server.port}`];
    const cases: [Host, string, RegExp | string][] = [
      [to(dead), 'unreachable', new RegExp(`reach 127.0.0.1 port ${dead.port}: .*refused`, 'i')],
      [to(server, through(dead)), 'unreachable', `reach the jump host 127.0.0.1 port ${dead.port}: `],
      [to(dead, through(jump)), 'unreachable', `port ${dead.port} from ${atJump}: Connection refused`],
      [
        to(server, through(strict)),
        'no-forwarding',
        `port ${strict.port} does not allow TCP forwarding to ${atServer}`,
      ],
      [to(server, { jump: `stranger@127.0.0.1:${jump.port}` }), 'ssh-login', `${atJump} did not accept any key`],
      [to(noisy, { user: 'stranger' }), 'ssh-login', 'did not accept any key for user stranger'],
      [to(server, { ...through(jump), ...only(server.knownHost) }), 'host-key-unknown', `key of ${atJump}`],
      [to(server, { ...through(jump), ...only(jump.knownHost) }), 'host-key-unknown', `key of ${atServer}`],
      [to(server, { ...through(jump), ...only(forged(jump), server.knownHost) }), 'host-key-mismatch', atJump],
      [to(jump, only(jump.knownHost, `@revoked ${jump.knownHost}`)), 'host-key-mismatch', `port ${jump.port}`],
    ];
    for (const [host, code, message] of cases) {
      const found = await problem(host);
      expect([found.code, found.node, found.message]).toEqual([code, 'cp-1', expect.stringMatching(message)]);
      if (code.startsWith('host-key')) expect(found.evidence[0]).toMatch(/^it offered SHA256:/);
    }
    expect((await problem(to(server, through(dead)))).remedy).toContain('do not name it in "fenced"');
  });
});

describe('keys', () => {
  const withKey = (more: object) => hostWith(settings(server, more));

  test('one in the agent, and the usual one in ~/.ssh', async () => {
    vi.stubEnv('SSH_AUTH_SOCK', await openssh.agent(key));
    expect(await greet(withKey({ identityFile: undefined }))).toBe('hello');
    vi.stubEnv('SSH_AUTH_SOCK', '');
    expect((await problem(withKey({ identityFile: undefined }))).code).toBe('ssh-login');
    openssh.write('.ssh/id_ed25519', readFileSync(key.file));
    onTestFinished(() => void openssh.write('.ssh/id_ed25519', ''));
    expect(await greet(withKey({ identityFile: undefined }))).toBe('hello');
    expect((await problem(withKey({ identityFile: stranger.file }))).code).toBe('ssh-login');
  });

  test('one in a format that only the ssh program reads, at an awkward path', async () => {
    const identityFile = openssh.write(`a "b" %h\\ $(c)/key`, readFileSync(pkcs8.file));
    const knownHostsFile = openssh.write(`a "b" %h\\ $(c)/known hosts`, server.knownHost);
    expect(await greet(withKey({ identityFile, knownHostsFile }))).toBe('hello');
  });

  test('a passphrase is in no argument, and a missing or wrong one is named', async () => {
    const passphrase = { file: openssh.write('passphrase', `${PASSPHRASE}\r\n`) };
    expect(await greet(withKey({ identityFile: locked.file, passphrase }))).toBe('hello');
    expect(sshProcesses().join()).toContain(locked.file);
    expect(sshProcesses().join()).not.toContain('phrase)');

    const missing = await problem(withKey({ identityFile: locked.file }));
    expect([missing.code, missing.evidence.at(-1)]).toEqual(['ssh-login', `${locked.file} has a passphrase`]);
    vi.stubEnv('PASSPHRASE', 'another');
    const wrong = await problem(withKey({ identityFile: locked.file, passphrase: { env: 'PASSPHRASE' } }));
    expect(wrong.evidence).toContain(`ssh.passphrase does not open ${locked.file}`);
  });

  test('the passphrase answers no other question', () => {
    const ask = (prompt: string) =>
      execFileSync(packageFile('remote/scripts/local-askpass.sh'), [prompt], { env: { REQUORUM_PASSPHRASE: 'x' } });
    expect(String(ask("Enter passphrase for key 'k': "))).toBe('x\n');
    expect(() => ask("ops@cp-1's password: ")).toThrow();
  });

  test('a certificate beside the key, elsewhere, or in the agent, with no failed login first', async () => {
    const failures = count(server, /Connection closed by authenticating|Disconnected from authenticating/);
    const signed = openssh.key('signed');
    const certificate = openssh.certify(userCa, signed, USER);
    expect(await greet(withKey({ identityFile: signed.file, jump: `127.0.0.1:${jump.port}` }))).toBe('hello');
    const agent = await openssh.agent(signed);
    const certificateFile = `${openssh.dir}/elsewhere`;
    renameSync(certificate, certificateFile);
    expect(await greet(withKey({ identityFile: signed.file, certificateFile }))).toBe('hello');
    vi.stubEnv('SSH_AUTH_SOCK', agent);
    expect(await greet(withKey({ identityFile: undefined }))).toBe('hello');

    expect(count(server, /Accepted publickey .*ED25519-CERT/)).toBe(3);
    expect(count(server, /Connection closed by authenticating|Disconnected from authenticating/)).toBe(failures);
  });

  test('an expired certificate is shown with its dates', async () => {
    const old = openssh.key('old');
    const certificate = openssh.certify(userCa, old, USER, '-V', '20200101:20200102');
    expect((await problem(withKey({ identityFile: old.file }))).evidence).toContain(
      `${certificate} is valid from 2020-01-01T00:00:00 to 2020-01-02T00:00:00, for ${USER}`,
    );
  });

  test('a key that others can read still works where the ssh program is tried first', async () => {
    const identityFile = openssh.write('exposed', readFileSync(key.file));
    chmodSync(identityFile, 0o644);
    const both = openssh.write('both', `${server.knownHost}@cert-authority * ${stranger.public}`);
    expect(await greet(withKey({ identityFile, knownHostsFile: both }))).toBe('hello');
  });

  test('without the ssh program a plain key works, and what needs the program says so', async () => {
    vi.stubEnv('PATH', openssh.dir).stubEnv('REQUORUM_SSH_CONFIG', '');
    expect(await greet(withKey({ configFile: undefined, jump: `127.0.0.1:${jump.port}` }))).toBe('hello');
    expect(await problem(withKey({ identityFile: stranger.file }))).toMatchObject({ code: 'ssh-login' });
    expect(await problem(withKey({ knownHostsFile: greeting }))).toMatchObject({ code: 'host-key-unknown' });
    expect(await problem(withKey({ passphrase: { env: 'PASSPHRASE' } }))).toMatchObject({
      code: 'no-ssh-program',
      message: expect.stringContaining('ssh.passphrase'),
    });
  });
});

describe('host keys', () => {
  const withRecords = (text: string) =>
    hostWith(settings(server, { knownHostsFile: openssh.write(`known-${++configs}`, text) }));

  test('hashed entries', async () => {
    const file = openssh.write('hashed', server.knownHost);
    execFileSync('ssh-keygen', ['-Hf', file], { stdio: 'ignore' });
    expect(readFileSync(file, 'utf8')).toMatch(/^\|1\|/);
    expect(await greet(withRecords(readFileSync(file, 'utf8')))).toBe('hello');
  });

  test('an authority vouches for its own certificates only, and only for its hosts', async () => {
    expect(await greet(withRecords(`@cert-authority [127.0.0.1]:* ${hostCa.public}`))).toBe('hello');
    for (const text of [`@cert-authority * ${stranger.public}`, `@cert-authority *.example.com ${hostCa.public}`])
      expect((await problem(withRecords(text))).code).toBe('host-key-unknown');
  });

  test.each(['', 'BindAddress 127.0.0.1'])('no configuration turns the check off, on any hop (%s)', async (more) => {
    const lax = `Host *\nStrictHostKeyChecking no\nNoHostAuthenticationForLocalhost yes\n${more}\nIdentityFile ${key.file}\n`;
    const route = entry('cp-1', server, 'ProxyJump gate') + entry('gate', jump) + lax;
    for (const [known, unknown] of [
      [server, 'the jump host gate'],
      [jump, 'cp-1'],
    ] as const) {
      const file = openssh.write(`known-${++configs}`, known.knownHost);
      const found = await problem(configured(`${route}UserKnownHostsFile ${file}\n`));
      expect([found.code, found.message]).toEqual([
        'host-key-unknown',
        expect.stringContaining(`key of ${unknown} at`),
      ]);
      expect(readFileSync(file, 'utf8')).toBe(known.knownHost);
    }
  });
});

describe('the SSH configuration', () => {
  test('gives the address, user, key, known hosts, key alias and jump host', async () => {
    const aliased = openssh.write('aliased', server.knownHost.replace(/^\S+/, 'first-server'));
    const own = ['ProxyJump gate', 'HostKeyAlias first-server', `UserKnownHostsFile ${aliased}`];
    const before = count(jump, `target 127.0.0.1 port ${server.port}`);
    expect(await greet(configured(entry('cp-1', server, ...own) + entry('gate', jump) + usual()))).toBe('hello');
    expect(count(jump, `target 127.0.0.1 port ${server.port}`)).toBe(before + 1);
  });

  test('a ProxyCommand is used, and what suits a terminal is not', async () => {
    const gate = openssh.write('gate-config', entry('gate', jump) + usual());
    const habits = ['RemoteCommand tmux', 'RequestTTY force', 'ControlMaster auto', 'ControlPersist 10m'];
    const proxy = `ProxyCommand ssh -F ${gate} -W %h:%p gate`;
    const taken = `LocalForward ${echoAddress().port} 127.0.0.1:${echoAddress().port}\nExitOnForwardFailure yes`;
    const before = count(jump, `target 127.0.0.1 port ${server.port}`);
    expect(await greet(configured(entry('cp-1', server, proxy, taken, ...habits) + usual()))).toBe('hello');
    expect(count(jump, `target 127.0.0.1 port ${server.port}`)).toBe(before + 1);
  });

  test('a ProxyCommand that fails is named, with its words', async () => {
    const proxy = `ProxyCommand sh -c 'echo the session has expired >&2'`;
    expect(await problem(configured(entry('cp-1', server, proxy) + usual()))).toMatchObject({
      code: 'unreachable',
      message: expect.stringMatching(/through its ProxyCommand: the session has expired$/),
    });
  });
});

test('the ssh program ends with its session, and with a worker that is killed', async () => {
  await waitFor('earlier logins to end', async () => sshProcesses().length === 0);
  const ssh = settings(server, { passphrase: { env: 'PASSPHRASE' }, jump: `127.0.0.1:${jump.port}` });
  const script = `import { Session } from ${JSON.stringify(packageFile('dist/activities/session.js'))};
    console.log(await new Session().host(${JSON.stringify(nodeOf(ssh))}).run('read-file', { path: '${greeting}' }));`;
  const temporary = `${openssh.dir}/server/bin`;
  const env = { ...process.env, TMPDIR: temporary };
  const worker = spawn(process.execPath, ['--input-type=module', '-e', script], { env });
  await once(worker.stdout, 'data');
  expect(sshProcesses()).not.toEqual([]);
  expect(readdirSync(temporary)).toHaveLength(3);

  worker.kill('SIGKILL');
  await waitFor('ssh to end', async () => sshProcesses().length === 0);
  expect(readdirSync(temporary)).toEqual(['sudo']);
});
