import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { readCluster } from '../../activities/source-files.js';
import { init, type InitOptions } from '../../cli/commands/init.js';
import { rootOfUnit } from '../../core/host/layout.js';
import { draftFromNeighbours } from '../../core/init/neighbours.js';
import { UsageFault } from '../../core/finding.js';
import { packageFile } from '../../remote/package-files.js';
import { lacks } from '../support/programs.js';
import { folderWith, told, type Files } from './support/files.js';

async function run(options: InitOptions) {
  let printed;
  await init({ result: (document) => (printed = document) } as never, options);
  expect(JSON.stringify(printed)).not.toContain('hunter2');
  expect(readCluster(`${folderWith({ 'c.yaml': printed.file })}/c.yaml`).findings).toEqual([]);
  const notes = printed.findings.flatMap(({ evidence }) => evidence);
  return { ...printed, cluster: parse(printed.file), notes };
}
const fixture = (name: string) => packageFile(`test/fixtures/inventories/${name}`);
const from = (text: string, others: Files = {}) =>
  run({ fromAnsible: `${folderWith({ prod: text, ...others })}/prod` });

/** From the JSON that `ansible-inventory --list` prints for these groups and variables, which needs no Ansible. */
function listed(groups: Record<string, string[]>, hostvars: object = {}, options: InitOptions = {}) {
  const entries = Object.entries(groups).map(([name, hosts]) => [name, { hosts }]);
  const listing = { _meta: { hostvars }, all: { children: Object.keys(groups) }, ...Object.fromEntries(entries) };
  return run({ fromAnsible: `${folderWith({ 'prod.json': JSON.stringify(listing) })}/prod.json`, ...options });
}
const withVariables = (variables: object) => listed({ server: ['a'] }, { a: variables });

afterEach(() => void vi.unstubAllEnvs());

async function refused(result: Promise<unknown>) {
  const thrown = await result.catch((fault) => fault);
  expect(thrown).toBeInstanceOf(UsageFault);
  expect(JSON.stringify(thrown.findings)).not.toContain('hunter2');
  return told(thrown.findings).join();
}

describe.skipIf(lacks('ansible-inventory', 'init --from-ansible'))(
  'with ansible-inventory',
  { timeout: 60_000 },
  () => {
    test('k3s-io: YAML with no "all", in its own order, after a schema comment', async () => {
      const { file, cluster, findings } = await run({ fromAnsible: fixture('k3s-io.yml') });
      expect([cluster, findings]).toEqual([
        {
          name: 'k3s-io',
          ssh: { user: 'admin', port: 22 },
          servers: ['192.0.2.12', '192.0.2.11'],
          agents: ['192.0.2.21'],
        },
        [],
      ]);
      const schema = new URL(/^# yaml-language-server: \$schema=(\S+)\n/.exec(file)![1]);
      expect(JSON.parse(readFileSync(schema, 'utf8')).required).toEqual(['name', 'servers']);
    });

    test('techno-tim: a folder with hosts.ini, and the user in group_vars', async () => {
      vi.stubEnv('ANSIBLE_INVENTORY_EXPORT', 'true');
      const { cluster, notes } = await run({ fromAnsible: fixture('techno-tim') });
      expect(cluster).toEqual({
        name: 'techno-tim',
        ssh: { user: 'deploy' },
        agents: ['192.0.2.21'],
        servers: ['192.0.2.11', { host: '192.0.2.12', ssh: { port: 2222 } }],
      });
      expect(notes).toEqual(['192.0.2.5']);
    });

    test('lablabs: aliases, and an address in host_vars', async () => {
      expect((await run({ fromAnsible: fixture('lablabs/hosts'), name: 'prod', user: 'ops' })).cluster).toEqual({
        ...{ name: 'prod', ssh: { user: 'ops' } },
        servers: [{ name: 'master-01', host: '192.0.2.11' }],
        agents: [{ name: 'worker-01', host: '2001:db8::21' }],
      });
    });

    test('rancherfederal: nested under "all", with a password and no host key checks, neither of which is copied', async () => {
      const { file, cluster, notes } = await run({ fromAnsible: fixture('rancherfederal.yml') });
      expect(cluster.servers).toEqual([{ name: 'cp-1', host: '192.0.2.11', ssh: { identityFile: '~/.ssh/cluster' } }]);
      expect(cluster.agents).toEqual(
        ['08', '09', '10'].map((n) => ({ host: `worker-${n}.example.com`, ssh: { jump: 'admin@198.51.100.5:2200' } })),
      );
      expect(file).not.toMatch(/Strict|VAULT/);
      expect(notes).toEqual([
        'cp-1, worker-08.example.com and 2 more: ansible_become_pass, a secret',
        'worker-08.example.com, worker-09.example.com and worker-10.example.com: an option that turns host key checks off, in ansible_ssh_common_args',
      ]);
    });

    test('a composite, with nested and empty groups', async () => {
      const { cluster, notes } = await run({ fromAnsible: fixture('composite.ini'), name: 'prod' });
      expect(cluster).toEqual({
        name: 'prod',
        servers: [
          { name: 'cp-1', host: '192.0.2.11', ssh: { user: 'ops' } },
          { name: 'cp-2', host: '192.0.2.12', ssh: { user: 'admin' } },
        ],
        agents: ['192.0.2.21', '192.0.2.22'].map((host) => ({
          host,
          ssh: { user: 'ops', jump: 'admin@198.51.100.5' },
        })),
      });
      expect(notes).toEqual(['localhost']);
    });

    test('an encrypted file is read with its password, and refused without', async () => {
      const folder = folderWith({
        prod: '[server]\na ansible_user="{{ vault_user }}" ansible_password="{{ vault_password }}"',
        'group_vars/all.yml': 'vault_user: ops\nvault_password: hunter2',
        password: 'hunter2',
      });
      execFileSync('ansible-vault', [
        'encrypt',
        `--vault-password-file=${folder}/password`,
        `${folder}/group_vars/all.yml`,
      ]);
      const options = { fromAnsible: `${folder}/prod` };
      expect(await refused(run(options))).toMatch(/it has no password \| Set ANSIBLE_VAULT_PASSWORD_FILE/);

      vi.stubEnv('ANSIBLE_VAULT_PASSWORD_FILE', `${folder}/password`);
      const { cluster, notes } = await run(options);
      expect([cluster.ssh, notes]).toEqual([{ user: 'ops' }, ['a: ansible_password, a secret']]);
    });

    test('a dynamic inventory is run, whatever its name has in it', async () => {
      const name = '-a b,$(c);d';
      const listing = { server: ['a'], _meta: { hostvars: { a: { ansible_host: '192.0.2.11', token: 'hunter2' } } } };
      const path = `${folderWith({ [name]: `#!/bin/sh\necho '${JSON.stringify(listing)}'` })}/${name}`;
      chmodSync(path, 0o755);
      expect((await run({ fromAnsible: path })).cluster.servers).toEqual([{ name: 'a', host: '192.0.2.11' }]);
    });

    test('a file that cannot be parsed is refused without its text, also beside one that can', async () => {
      const folder = folderWith({ good: '[server]\na', bad: '[server]\nb ansible_password = hunter2' });
      expect(await refused(run({ fromAnsible: folder }))).toMatch(
        /mistake at line 2 of bad \| .* ansible-inventory --graph/,
      );
    });

    test.each(['01', '1.10'])(
      'the host %s, which YAML takes for a number, is refused with that cause',
      async (host) => {
        expect(await refused(from(`server:\n  hosts:\n    ${host}:`))).toMatch(
          /reads as a number or a boolean \| Put it in quotes/,
        );
      },
    );

    test('"hosts" as one bare range, roles by variable, and a jump host in quotes', async () => {
      const { cluster, notes } = await from(`
gate: { hosts: 198.51.100.5 }
site:
  vars: { ansible_ssh_common_args: '-o ProxyJump="admin@198.51.100.5"' }
  children:
    red: { hosts: "192.0.2.[1:2]", vars: { rke2_type: server } }
    blue: { hosts: 192.0.2.9, vars: { rke2_type: agent } }`);
      expect([cluster, notes]).toEqual([
        {
          name: 'prod',
          ssh: { jump: 'admin@198.51.100.5' },
          servers: ['192.0.2.1', '192.0.2.2'],
          agents: ['192.0.2.9'],
        },
        ['198.51.100.5'],
      ]);
    });

    test('an entry that Ansible skips is not passed over in silence', async () => {
      const { findings } = await from('server:\n  hosts:\n    a:\nagent:\n  host:\n    b:');
      expect(findings).toMatchObject([{ code: 'hosts-left-out', severity: 'warning' }]);
    });
  },
);

test('without ansible-inventory, the message says what to install', async () => {
  vi.stubEnv('PATH', folderWith());
  await expect(from('[server]\na')).rejects.toMatchObject({
    findings: [{ code: 'program-missing', remedy: expect.stringContaining('Install ansible-core') }],
  });
});

describe('groups', () => {
  const others = { proxy: ['p'], registry: ['r'], vault: ['v'], db_masters: ['d'], web_servers: ['w'] };

  test.each([
    ['cp', 'worker'],
    ['leaders', 'k3s-workers'],
    ['servers', 'k3s_workers'],
    ['k3s-master', 'node'],
    ['k3s_control_plane', 'agent'],
    ['RKE2_CONTROLLERS', 'RKE2_WORKERS'],
    ['prod_controlplane', 'prod_workers'],
  ])('[%s] and [%s]', async (servers, agents) => {
    const { cluster } = await listed({ ...others, [servers]: ['a'], [agents]: ['a', 'b'] });
    expect(cluster).toMatchObject({ servers: ['a'], agents: ['b'] });
  });

  test.each([
    ['server_group', 'agent_group'],
    ['group_name_master', 'unused'],
    ['rke2_servers_group_name', 'rke2_agents_group_name'],
  ])('%s renames them', async (servers, agents) => {
    const { cluster } = await listed(
      { master: ['x'], red: ['a'], blue: ['b'] },
      { a: { [servers]: 'red', [agents]: 'blue' } },
    );
    expect([cluster.servers, cluster.agents]).toEqual([['a'], agents === 'unused' ? undefined : ['b']]);
  });

  test('rke2_type gives a role too', async () => {
    expect(
      (await listed({ ungrouped: ['a', 'b'] }, { a: { rke2_type: 'server' }, b: { rke2_type: 'agent' } })).cluster,
    ).toMatchObject({
      servers: ['a'],
      agents: ['b'],
    });
  });

  test.each([true, 'True', 'yes'])("k3s_control_node: %j marks the servers among a cluster's hosts", async (mark) => {
    const marks = { a: { k3s_control_node: mark }, b: { k3s_control_node: 'false' } };
    const { cluster, notes } = await listed({ k3s_cluster: ['a', 'b', 'c'], proxy: ['p'] }, marks);
    expect([cluster.servers, cluster.agents, notes]).toEqual([['a'], ['b', 'c'], ['p']]);
  });

  test('servers that are marked in separate groups may be two clusters', async () => {
    const marks = { a: { k3s_control_node: true }, c: { k3s_control_node: true } };
    expect(await refused(listed({ prod: ['a', 'b'], test: ['c'] }, marks))).toMatch(/no one group, .*: a and c \|/);
  });

  test.each([
    [{ 'kube-master': ['a'], etcd: ['a', 'b'], 'kube-node': ['b', 'c'] }],
    [{ k3s_etcd: ['a'], masters: ['a', 'b'], workers: ['c'] }],
    [{ etcd: ['a', 'b'], servers: ['a', 'b', 'c'], workers: ['c'] }],
  ])('every etcd host and every control plane is a server in %j', async (groups) => {
    expect((await listed(groups)).cluster).toMatchObject({ servers: ['a', 'b'], agents: ['c'] });
  });

  test('etcd hosts apart from the control planes are asked about', async () => {
    const groups = { kube_control_plane: ['a'], etcd: ['b'] };
    expect(await refused(listed(groups))).toMatch(/kube_control_plane, etcd \| .*--server-group/);
    expect((await listed(groups, {}, { serverGroup: 'etcd,kube_control_plane' })).cluster.servers).toEqual(['b', 'a']);
  });

  test('two clusters are not merged, and naming the servers ends the guessing', async () => {
    const groups = { prod_controlplane: ['a'], test_controlplane: ['b'], test_workers: ['c'] };
    expect(await refused(listed(groups))).toMatch(/prod_controlplane, test_controlplane \| .*--server-group/);
    expect((await listed(groups, {}, { serverGroup: 'prod_controlplane' })).cluster).toEqual({
      name: 'prod',
      servers: ['a'],
    });
    expect(
      (await listed(groups, {}, { serverGroup: 'test_controlplane', agentGroup: 'test_workers' })).cluster.agents,
    ).toEqual(['c']);
    expect(await refused(listed(groups, {}, { serverGroup: 'prod_controlpane' }))).toContain(
      'Did you mean "prod_controlplane"?',
    );
  });

  test('a host named "no" stays text for readers of YAML 1.1', async () => {
    expect(parse((await listed({ server: ['no'] })).file, { version: '1.1' }).servers).toEqual(['no']);
  });
});

describe('variables', () => {
  test('beat the flags', async () => {
    const { cluster } = await listed({ server: ['a', 'b'] }, { a: { ansible_user: 'own' } }, { user: 'flag' });
    expect(cluster.servers.map(({ ssh }) => ssh.user)).toEqual(['own', 'flag']);
  });

  test('USER@HOST gives the user, unless ansible_user does', async () => {
    const variables = { b: { ansible_host: 'admin@192.0.2.2' }, 'ops@c': { ansible_user: 'own' } };
    const { cluster } = await listed({ server: ['ops@192.0.2.1', 'b', 'ops@c'] }, variables, { user: 'flag' });
    expect(cluster.servers).toEqual([
      { host: '192.0.2.1', ssh: { user: 'ops' } },
      { name: 'b', host: '192.0.2.2', ssh: { user: 'admin' } },
      { host: 'c', ssh: { user: 'own' } },
    ]);
  });

  test('may refer to others', async () => {
    const { cluster } = await withVariables({
      domain: { __ansible_unsafe: 'example.com' },
      ansible_host: '{{ inventory_hostname }}.{{domain}}',
      ansible_private_key_file: "{{ lookup('env', 'HOME') }}/key",
    });
    expect(cluster).toEqual({
      name: 'prod',
      ssh: { identityFile: '~/key' },
      servers: [{ name: 'a', host: 'a.example.com' }],
    });
  });

  const encrypted = { __ansible_vault: '$ANSIBLE_VAULT;1.1;AES256\n00' };
  test.each([
    '{{ missing }}',
    '{{ token | lower }}',
    '{% if x %}ops{% endif %}',
    '{{ ansible_user }}',
    '{{ encrypted }}',
    encrypted,
    { __ansible_unsafe: '{{ token }}' },
  ])('are named and not copied where they stay a template or encrypted: %j', async (value) => {
    const { cluster, notes } = await withVariables({ ansible_user: value, encrypted, token: 'hunter2' });
    expect([cluster.ssh, notes]).toEqual([undefined, [expect.stringMatching(/^a: ansible_user, a template or/)]]);
  });

  test.each([
    ['-o ProxyJump=j -oUserKnownHostsFile=/k -o ControlMaster=auto', { jump: 'j', knownHostsFile: '/k' }, []],
    ['-o ProxyCommand="ssh -q -p 2200 -l u -i k j -W %h:%p"', { jump: 'u@j:2200' }, [/jump host's own key/]],
    ['-o ProxyCommand="sshpass -p hunter2 ssh -W %h:%p j"', undefined, [/the SSH option proxycommand/]],
    ['-J u:hunter2@j', undefined, [/a jump host that is not/]],
    ['-o UserKnownHostsFile=/dev/null -o "StrictHostKeyChecking no"', undefined, [/turns host key checks off/]],
  ])('the SSH arguments %s', async (args, ssh, expected) => {
    const { cluster, notes } = await withVariables({ ansible_ssh_common_args: args });
    expect([cluster.ssh, notes]).toEqual([ssh, expected.map((pattern) => expect.stringMatching(pattern))]);
  });
});

test.each([
  [{ web: ['a'] }, {}, /no group of servers was found among these: web \| .*--server-group/],
  [{}, {}, /no group of servers .* there are no hosts/],
  [{ server: 'hunter2' }, {}, /not the JSON of "ansible-inventory --list"/],
  [{ server: ['a'] }, { ansible_port: 'ssh' }, /^a: ansible_port: must be a number/],
  [{ server: ['a'] }, { ansible_user: '-oProxyCommand=x' }, /^a: ansible_user: must not begin with a dash/],
  [{ server: ['a'] }, { ansible_user: '“ops”' }, /^a: ansible_user is in typographic quotes/],
  [{ server: ['a'] }, { ansible_ssh_args: '-o "hunter2' }, /^a: ansible_ssh_args has a quote that is not closed/],
  [{ server: ['a'] }, { ansible_host: 'ops:hunter2@b' }, /^a: ansible_host is not a host name/],
  [{ server: ['a'] }, { ansible_host: '{{ x | y }}' }, /^a: ansible_host is a template or/],
  [{ server: ['a'] }, { ansible_host: 1.1 }, /^a: ansible_host is read as a number \| Put it in quotes/],
  [{ server: ['a', 'b'] }, { ansible_host: 'b' }, /^b: it has the address of a/],
])('inventory %# is refused with its cause', async (groups, variables, expected) => {
  expect(await refused(listed(groups, { a: variables }))).toMatch(expected);
});

test.each([
  [{}, /either --from-server or --from-ansible/],
  [{ fromAnsible: 'no,such' }, /cannot read no,such: no such file/],
  [{ fromAnsible: 'a', name: 'a b' }, /--name is not a name/],
  [{ fromServer: 'ops@a:2222' }, /a port with --port/],
  [{ fromServer: 'ops:hunter2@a' }, /takes no password/],
  [{ fromServer: '-oProxyCommand=x' }, /is not a host name/],
])('the options %j are refused', async (options, expected) => {
  expect(await refused(run(options))).toMatch(expected);
});

describe('the nodes that a server knows', () => {
  const node = (name: string, last: number, isServer = true) => ({
    name,
    isServer,
    addresses: [
      { type: 'InternalIP', address: `192.0.2.${last}` },
      { type: 'InternalIP', address: `2001:db8::${last}` },
      { type: 'ExternalIP', address: `203.0.113.${last}` },
    ],
  });
  const nodes = [node('worker', 21, false), node('cp-2', 12), node('cp-1', 11)];
  const draft = (host: string, more = {}) => {
    const self = { nodeName: 'cp-2', address: '192.0.2.12' };
    const { servers, agents, findings } = draftFromNeighbours({ host, ssh: {} }, { self, nodes, members: [], ...more });
    return [servers, agents]
      .map((some) => some.map((one) => one.host).join(' '))
      .concat(findings.map(({ code }) => code));
  };

  test.each([
    ['192.0.2.12', ['192.0.2.12 192.0.2.11', '192.0.2.21']],
    ['203.0.113.12', ['203.0.113.12 203.0.113.11', '203.0.113.21']],
    ['2001:db8:0::12', ['2001:db8:0::12 2001:db8::11', '2001:db8::21']],
    ['cp-2', ['cp-2 cp-1', 'worker']],
    ['cp-2.example.com', ['cp-2.example.com cp-1.example.com', 'worker.example.com']],
    ['nat.example.com', ['nat.example.com 192.0.2.11', '192.0.2.21', 'check-addresses']],
  ])('are named as %s was', (host, expected) => {
    expect(draft(host)).toEqual(expected);
  });

  test('include members that have no Node or no name, each once', () => {
    const members = [
      { name: '', peerUrl: 'https://192.0.2.13:2380' },
      { name: 'cp-3-0a1b2c3d', peerUrl: 'https://192.0.2.13:2380' },
      { name: '', peerUrl: 'https://192.0.2.14:2380' },
      { name: 'cp-1-0a1b2c3d', peerUrl: 'https://192.0.2.11:2380' },
    ];
    expect(draft('192.0.2.12', { members })).toEqual(['192.0.2.12 192.0.2.14 192.0.2.11 192.0.2.13', '192.0.2.21']);
  });

  test('leave out, with a warning, a Node whose address is taken or is no address', () => {
    const odd = [
      node('zombie', 21, false),
      { name: 'x', isServer: false, addresses: [{ type: 'InternalIP', address: '$(id)' }] },
    ];
    expect(draft('192.0.2.12', { nodes: [...nodes, ...odd] }).slice(1)).toEqual([
      '192.0.2.21',
      'hosts-left-out',
      'hosts-left-out',
    ]);
  });
});

test.each([
  ['/etc/systemd/system/k3s.service', undefined],
  ['/usr/local/lib/systemd/system/rke2-server.service', undefined],
  ['/usr/lib/systemd/system/rke2-server.service', undefined],
  ['/opt/rke2/lib/systemd/system/rke2-server.service', undefined],
  ['/srv/cp-1/etc/systemd/system/k3s.service', '/srv/cp-1'],
  ['/srv/cp-1/usr/local/lib/systemd/system/rke2-server.service', '/srv/cp-1'],
])('the unit file %s suggests the root %s', (file, root) => expect(rootOfUnit(file)).toBe(root));
