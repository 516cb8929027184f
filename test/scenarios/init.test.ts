// On machine hosts: `init` from a server, and what real systemd makes of the units that we write and read.
import { appendFileSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { formatCommand, parseEnvironmentFile } from '../../core/host/unit-file.js';
import { LOADER, loaderInput } from '../../remote/scripts.js';
import { awkward, runs } from '../support/awkward.js';
import { databaseOn, exists, expectRestored, incident, lacksMachineLab, takeDown } from '../support/cluster.js';
import { finding } from '../support/operator.js';
import { lacks } from '../support/programs.js';
import { useLab } from '../support/suite.js';

const skip = lacksMachineLab('init --from-server, and the property test on real systemd');

describe.skipIf(skip)('init', () => {
  const world = useLab({ distro: 'k3s', kind: 'machine', servers: 2, agents: 1 });
  const entry = ({ name, address }) => ({ name, host: address });

  /** The nodes' addresses exist only inside the lab, so the way there is through its first server. */
  function access() {
    const { ssh, servers } = parse(readFileSync(world.lab.clusterFile, 'utf8'));
    const jump = `ops@${servers[0].host}:${servers[0].ssh.port}`;
    const keys = readFileSync(ssh.knownHostsFile, 'utf8').replace(/^\[[\d.]+\.(\d+)\]:\d+/gm, '192.0.2.$1');
    appendFileSync(ssh.knownHostsFile, keys);
    return {
      ssh: { ...ssh, jump, configFile: undefined },
      flags: ['--jump', jump, '--identity-file', ssh.identityFile, '--known-hosts-file', ssh.knownHostsFile],
    };
  }

  test('a healthy server lists its cluster; an agent, and a host whose key is unknown, are refused', async () => {
    const { lab, operator } = world;
    const { ssh, flags } = access();
    const [first, second] = lab.servers;

    const result = await operator.cli('init', '--from-server', `ops@${second.address}`, '--name', 'lab', ...flags);

    expect([result.code, result.stderr], result.text).toEqual([
      0,
      expect.stringMatching(/^Found 2 servers and 1 agent/),
    ]);
    expect(parse(result.stdout)).toEqual({
      name: 'lab',
      ssh,
      servers: [second, first].map(entry),
      agents: lab.agents.map(entry),
    });
    expect(result.text).not.toContain(lab.token);
    expect((await operator.cli('validate', operator.write('made.yaml', result.stdout))).code).toBe(0);

    const agent = await operator.cli('init', '--from-server', `ops@${lab.agents[0].address}`, ...flags, '--json');
    expect([agent.code, finding(agent, 'wrong-role')?.remedy], agent.text).toEqual([
      1,
      expect.stringContaining('Give a server'),
    ]);
    const strange = ['--known-hosts-file', operator.write('empty', ''), '--json'];
    const unknown = await operator.cli('init', '--from-server', `ops@${second.address}`, ...flags, ...strange);
    expect(unknown.json).toEqual({ findings: [expect.objectContaining({ code: 'host-key-unknown' })] });
  });

  test('with the cluster down, its database lists it, a damaged one still gives the servers, and the file restores it', async () => {
    const { lab, operator } = world;
    const { flags } = access();
    const [first, second] = lab.servers;
    const event = await incident(lab, first);
    await takeDown(lab.servers);
    await second.sh(`dd if=/dev/zero of=${databaseOn(second)} bs=4096 count=2 conv=notrunc`);
    const ask = ({ address }) => operator.cli('init', '--from-server', `ops@${address}`, ...flags, '--json');

    const [sound, damaged] = [await ask(first), await ask(second)];

    expect(parse(sound.json.file), sound.text).toMatchObject({
      servers: lab.servers.map(entry),
      agents: lab.agents.map(entry),
    });
    expect(finding(sound, 'nodes-uncertain').message).toContain('those in its etcd database');
    expect(parse(damaged.json.file).servers, damaged.text).toEqual([second, first].map(entry));
    expect([sound.code, damaged.code]).toEqual([0, 1]);
    expect(finding(damaged, 'nodes-uncertain').message).toContain('agents and some servers may be missing');
    const result = await operator.restore(operator.write('made.yaml', sound.json.file), { snapshot: 'latest' });
    expect(result.code, result.text).toBe(0);
    await expectRestored(lab, event);
  });

  test.skipIf(lacks('ansible-inventory', 'init --from-ansible'))(
    'an inventory gives a file with which the doctor sees every node, and real systemd shows an edit',
    async () => {
      const { lab, operator } = world;
      const { ssh } = access();
      const inventory = `[master]\n192.0.2.[11:12]\n[node]\n192.0.2.13\n[all:vars]\nansible_user=ops
ansible_ssh_private_key_file=${ssh.identityFile}\nk3s_token=${lab.token}
ansible_ssh_common_args='-o ProxyCommand="ssh -W %h:%p ${ssh.jump.replace(':', ' -p ')}" -o UserKnownHostsFile=${ssh.knownHostsFile}'`;
      const made = await operator.cli('init', '--from-ansible', operator.write('lab.ini', inventory));
      expect(made.text).not.toContain(lab.token);
      const edit = (script: string) => lab.servers[1].sh(`sed -i "${script}" /etc/systemd/system/k3s.service`);

      await edit('s/^    server /    server --debug /');
      const result = await operator.cli('doctor', '-c', operator.write('made.yaml', made.stdout), '--json');
      await edit('s/ --debug / /');

      expect(result.code, result.text).toBe(0);
      const edited = result.json.findings.filter(({ code }) => code === 'unit-edited');
      expect(edited).toMatchObject([{ node: '192.0.2.12', evidence: ['--debug differs'] }]);
      expect(result.json.findings.filter(({ code }) => /unreachable|unlisted|ssh/.test(code))).toEqual([]);
    },
  );

  test('any words that we write to ExecStart arrive as text, and we read a token from a file as systemd does', async () => {
    const [host] = world.lab.agents;
    await host.writeFile('/root/say.sh', `printf '%s\\0' "$K3S_TOKEN" "$@" >/root/said\n`);
    await fc.assert(
      fc.asyncProperty(
        fc.array(awkward, { size: 'medium', maxLength: 30 }),
        awkward,
        fc.constantFrom('dash', 'bash'),
        async (words, token, shell) => {
          // As the install script writes the file.
          await host.sh(
            `K3S_TOKEN=$(cat; echo .) LC_ALL=C.UTF-8 ${shell} -c export | sed -E 's/^(export|declare -x) //' >/root/say.env`,
            { input: token },
          );
          const command = formatCommand(['/bin/sh', '/root/say.sh', ...words]);
          await host.writeFile(
            '/etc/systemd/system/say.service',
            `[Unit]\nStartLimitIntervalSec=0\n[Service]\nType=oneshot\nEnvironmentFile=/root/say.env\nExecStart=${command}\n`,
          );
          await host.sh('rm -f /root/said; systemctl daemon-reload; systemctl start say');

          const { K3S_TOKEN = '' } = parseEnvironmentFile((await host.readFile('/root/say.env')).toString());
          expect((await host.readFile('/root/said')).toString().split('\0')).toEqual([K3S_TOKEN, ...words, '']);
        },
      ),
      runs(40),
    );
  });

  test('a mounted data directory of any name keeps the killall script from running', async () => {
    const [host] = world.lab.agents;
    await host.sh(`printf '#!/bin/sh\\ntouch /root/ran\\n' >/root/killall; chmod +x /root/killall`);
    const killall = async (data_dir: string) => {
      const vars = { data_dir, data_dir_variable: 'D', killall: '/root/killall', manifests: [], step_dir: '/root' };
      await host.sh(`rm -f /root/ran; ${LOADER}`, {
        input: loaderInput('killall', { ...vars, unit: 'none', fence_file: '/root/killall' }),
      });
      return exists(host, '/root/ran');
    };
    expect(await killall('/srv/no mount')).toBe(true);
    await fc.assert(
      fc.asyncProperty(
        awkward.filter((name) => !/[\n\r]/.test(name)),
        async (name) => {
          const input = `/srv/${name}/data`;
          await host.sh('d=$(cat); mkdir -p "$d" && mount -t tmpfs none "$d"', { input });
          expect(await killall(input)).toBe(false);
        },
      ),
      { ...runs(15), examples: [['a\\b\tc d']] },
    );
  });
});
