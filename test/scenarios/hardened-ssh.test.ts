// These tests build on each other.
import { readFileSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { expectRestored, incident, lacksMachineLab, out } from '../support/cluster.js';
import { OpenSsh, USER, type Sshd } from '../support/openssh.js';
import { errorCodes, finding } from '../support/operator.js';
import { formsOf, watchProcesses } from '../support/secrets.js';
import { useLab } from '../support/suite.js';

const PASSWORD = `it's a $(sudo) "pass\\word" 7391`;
const PASSPHRASE = 'key phrase 5208';

describe.skipIf(lacksMachineLab('the restore through a jump host, with real sudo'))('hardened machine hosts', () => {
  const world = useLab({ distro: 'rke2', kind: 'machine', agents: 1 });
  let openssh: OpenSsh;
  let bastion: Sshd;
  let ssh: object;

  beforeAll(async () => {
    const { lab } = world;
    openssh = new OpenSsh();
    const [userCa, hostCa, key] = [openssh.key('user_ca'), openssh.key('host_ca'), openssh.key('key', PASSPHRASE)];
    openssh.certify(userCa, key, `ops,${USER}`);
    bastion = await openssh.sshd('bastion', { config: `TrustedUserCAKeys ${userCa.file}.pub`, hostAuthority: hostCa });

    for (const host of [...lab.servers, ...lab.agents]) {
      await host.writeFile('/etc/ssh/user_ca.pub', userCa.public);
      await host.writeFile(
        '/etc/ssh/sshd_config.d/00-hardened.conf',
        'TrustedUserCAKeys /etc/ssh/user_ca.pub\nAuthorizedKeysFile none\nDisableForwarding yes\nMaxSessions 2\nBanner /etc/issue\n',
      );
      await host.sh('chpasswd', { input: `ops:${PASSWORD}\n` });
      await host.setSudo(false);
      await host.sh(`sed -i /^Subsystem/d /etc/ssh/sshd_config; chsh -s /bin/bash ops
        echo 'echo Welcome; printf %s "$BASH_EXECUTION_STRING" >&2' >/home/ops/.bashrc; systemctl reload ssh`);
    }
    // One remembers no password between commands, and one has only bash to relay with.
    await lab.servers[1].sh("echo 'Defaults timestamp_timeout=0' >/etc/sudoers.d/forget");
    await lab.servers[2].sh('rm /usr/bin/perl');

    const { servers, agents } = parse(readFileSync(lab.clusterFile, 'utf8'));
    const entries = [...servers, ...agents].map(
      ({ name, host, ssh }) => `Host ${name}\nHostName ${host}\nPort ${ssh.port}\nUser ops\nProxyJump bastion\n`,
    );
    const known = `${readFileSync(`${lab.dir}/known_hosts`, 'utf8')}@cert-authority [127.0.0.1]:* ${hostCa.public}`;
    const config = `${entries.join('')}Host bastion\nHostName 127.0.0.1\nPort ${bastion.port}\nUser ${USER}
Host *\nIdentityFile ${key.file}\nUserKnownHostsFile ${openssh.write('known_hosts', known)}\n`;
    ssh = { configFile: openssh.write('config', config), passphrase: { file: openssh.write('phrase', PASSPHRASE) } };
    world.operator.env.HOME = openssh.dir;
    world.operator.env.REQUORUM_CACHE ??= `${process.env.XDG_CACHE_HOME ?? `${process.env.HOME}/.cache`}/requorum`;
  });
  afterAll(() => openssh?.stop());

  const clusterFile = (more = {}) =>
    world.operator.write(
      'hardened.yaml',
      stringify({ name: 'lab', ssh: { ...ssh, ...more }, servers: ['cp-1', 'cp-2', 'cp-3'], agents: ['worker-1'] }),
    );
  const withPassword = () => clusterFile({ sudoPassword: { env: 'SUDO_PASSWORD' } });
  const plan = (file: string) =>
    world.operator.cli('plan', 'restore-snapshot', '-c', file, '--set', 'snapshot=latest', '--json');
  const journal = (index: number) => out(world.lab.servers[index], 'journalctl --sync; journalctl -o cat');

  test('without the sudo password, the refusal asks for it', async () => {
    const result = await plan(clusterFile());
    expect([result.code, errorCodes(result)]).toEqual([4, ['no-sudo', 'no-sudo', 'no-sudo']]);
    expect(result.json.findings.find(({ node }) => node === 'cp-1').remedy).toContain('ssh.sudoPassword');
  });

  test('a wrong password is tried once on each host', async () => {
    world.operator.env.SUDO_PASSWORD = 'not the password';
    const result = await plan(withPassword());
    expect([result.code, errorCodes(result)]).toEqual([4, ['sudo-password', 'sudo-password', 'sudo-password']]);
    expect((await journal(0)).match(/pam_unix\(sudo:auth\): authentication failure/g)).toHaveLength(1);
  });

  test('a restore succeeds through a jump host, with a certificate, a sudo password and no forwarding', async () => {
    const { lab, operator } = world;
    const event = await incident(lab, lab.servers[0]);
    // The background worker starts with the wrong password, and must get the right one.
    await operator.cli('runs');
    operator.env.SUDO_PASSWORD = PASSWORD;
    // Machine hosts cannot write to the lab's folder, so only the process table is watched.
    writeFileSync(`${lab.dir}/arguments`, '');
    const stopWatching = await watchProcesses({ ...lab, servers: [] });

    const result = await operator.restore(withPassword(), { snapshot: 'latest', seed: 'cp-2' });

    const processes = stopWatching();
    expect(result.code, result.text).toBe(0);
    await expectRestored(lab, event);
    const journals = await Promise.all([0, 1, 2].map(journal));
    for (const text of journals) {
      expect(text).toMatch(/Accepted publickey for ops .* ED25519-CERT/);
      expect(text).toMatch(/refused local port forward/);
      expect(text).toMatch(/ops : .*COMMAND=\/bin\/sh/);
    }
    for (const { host, ssh } of parse(readFileSync(lab.clusterFile, 'utf8')).servers)
      expect(bastion.log()).toContain(`target ${host} port ${ssh.port}`);
    expect(bastion.log()).toMatch(/Accepted publickey .* ED25519-CERT/);

    const history = await operator.temporal().workflow.getHandle(result.json.id).fetchHistory();
    const payloads = history.events!.flatMap((one) => one.activityTaskCompletedEventAttributes?.result?.payloads ?? []);
    const places = {
      'sudo\0-S': processes,
      SUDO_PASSWORD: payloads.map(({ data }) => Buffer.from(data ?? []).toString()).join(),
      'wipe-db': operator.transcript + readFileSync(`${operator.home}/service.log`, 'utf8'),
      'COMMAND=': journals.join(),
    };
    for (const [landmark, text] of Object.entries(places))
      expect([landmark, 'word" 7391', 'word\\" 7391', PASSPHRASE].filter((one) => text.includes(one))).toEqual([
        landmark,
      ]);
  });

  test("the token stays out of sudo's input and output log, unless the cluster file allows it there", async () => {
    const host = world.lab.servers[0];
    await host.sh("echo 'Defaults log_input, log_output, !compress_io' >/etc/sudoers.d/record");
    const input = formsOf(world.lab.token).join('\n');
    const logged = async () => (await host.sh('grep -rlF -f - /var/log/sudo-io || [ $? = 1 ]', { input })).stdout;

    const result = await plan(withPassword());
    expect([result.code, finding(result, 'sudo-logs-secrets').node]).toEqual([4, 'cp-1']);
    expect(await logged()).toBe('');

    const allowed = await plan(clusterFile({ sudoPassword: { env: 'SUDO_PASSWORD' }, allowSudoLog: true }));
    expect(allowed.code, allowed.text).toBe(0);
    expect(await logged()).not.toBe('');
    await host.sh('rm /etc/sudoers.d/record');
  });

  test('a user who may not use sudo, or only at a terminal, is told so', async () => {
    const [first, second] = world.lab.servers;
    await first.sh('rm /etc/sudoers.d/ops');
    await second.sh("echo 'Defaults requiretty' >/etc/sudoers.d/terminal");
    const found = (await plan(withPassword())).json.findings.filter(({ code }) => code === 'no-sudo');
    expect(found.map(({ node, evidence, remedy }) => [node, evidence.join(), remedy])).toEqual([
      ['cp-1', expect.stringContaining('not in the sudoers file'), expect.stringContaining('ALL=(ALL) ALL')],
      ['cp-2', expect.stringContaining('must have a tty'), expect.stringContaining('!requiretty')],
    ]);
  });

  test('a server with no forwarding and nothing to relay with refuses the run', async () => {
    await world.lab.servers[2].sh('chsh -s /bin/sh ops; rm /usr/bin/bash');
    const result = await plan(withPassword());
    expect([result.code, finding(result, 'no-forwarding').node]).toEqual([4, 'cp-3']);
  });
});
