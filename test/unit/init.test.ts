import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { readCluster } from '../../activities/catalog.js';
import { init, type InitOptions } from '../../cli/commands/init.js';
import { draftFromNeighbours } from '../../core/cluster/neighbours.js';
import { UsageFault } from '../../core/finding.js';
import { packageFile } from '../../remote/package-files.js';
import { folderWith, told, type Files } from './support/files.js';

async function run(options: InitOptions) {
  let printed;
  await init({ result: (document) => (printed = document) } as never, options);
  expect(JSON.stringify(printed)).not.toContain('hunter2');
  expect(readCluster(`${folderWith({ 'c.yaml': printed.file })}/c.yaml`).findings).toEqual([]);
  const notes = printed.findings.flatMap(({ evidence }) => evidence.map((line) => line.replace(/^\/\S*\//, '')));
  return { ...printed, cluster: parse(printed.file), notes };
}
const fixture = (name: string) => packageFile(`test/fixtures/inventories/${name}`);
const from = (text: string | Buffer, options: InitOptions = {}, others: Files = {}) =>
  run({ fromAnsible: `${folderWith({ prod: text, ...others })}/prod`, ...options });

async function refused(result: Promise<unknown>) {
  const thrown = await result.catch((fault) => fault);
  expect(thrown).toBeInstanceOf(UsageFault);
  expect(JSON.stringify(thrown.findings)).not.toContain('hunter2');
  return told(thrown.findings).join();
}

describe('inventory styles', () => {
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

  test.each(['techno-tim', 'techno-tim/hosts.ini'])('%s: INI, with the user in group_vars', async (name) => {
    const { cluster, notes } = await run({ fromAnsible: fixture(name) });
    expect(cluster).toEqual({
      ...{ name: 'techno-tim', ssh: { user: 'deploy' }, agents: ['192.0.2.21'] },
      servers: ['192.0.2.11', { host: '192.0.2.12', ssh: { port: 2222 } }],
    });
    expect(notes).toEqual(['hosts.ini:9: 192.0.2.5']);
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
      'rancherfederal.yml:3: ansible_become_pass, a secret',
      'rancherfederal.yml:14: an option that turns host key checks off, in ansible_ssh_common_args',
    ]);
  });

  const composite = readFileSync(fixture('composite.ini'), 'utf8');
  test.each([
    ['as it is', composite],
    ['with CRLF and a byte-order mark', `\ufeff${composite.replaceAll('\n', '\r\n')}`],
    ['in UTF-16', Buffer.from(`\ufeff${composite}`, 'utf16le')],
    ['with tabs and trailing spaces', composite.replace(/ (?=ansible_)/g, '\t').replace(/^(.*)$/gm, '\t$1  ')],
    ['with comments after everything', composite.replace(/^(.+)$/gm, "$1 ; it's so")],
  ])('a composite, %s', async (_, text) => {
    const { cluster, notes } = await from(text);
    expect(cluster).toEqual({
      name: 'prod',
      servers: [
        { name: 'cp-1', host: '192.0.2.11', ssh: { user: 'ops' } },
        { name: 'cp-2', host: '192.0.2.12', ssh: { user: 'admin' } },
      ],
      agents: ['192.0.2.21', '192.0.2.22'].map((host) => ({ host, ssh: { user: 'ops', jump: 'admin@198.51.100.5' } })),
    });
    expect(notes).toEqual(['prod:3: localhost']);
  });

  test('what ansible-inventory --list prints', async () => {
    const listed = {
      _meta: { hostvars: { a: { ansible_host: '192.0.2.11', token: 'hunter2' } } },
      all: { children: ['ungrouped', 'server'] },
      server: { hosts: ['a', 'b'] },
    };
    expect((await from(JSON.stringify(listed))).cluster.servers).toEqual([{ name: 'a', host: '192.0.2.11' }, 'b']);
  });
});

describe('groups', () => {
  const others = '[proxy]\np\n[registry]\nr\n[vault]\nv\n[db_masters]\nd\n[web_servers]\nw\n';

  test.each([
    ['cp', 'worker'],
    ['leaders', 'k3s-workers'],
    ['servers', 'k3s_workers'],
    ['k3s-master', 'node'],
    ['k3s_control_plane', 'agent'],
    ['RKE2_CONTROLLERS', 'RKE2_WORKERS'],
    ['prod_controlplane', 'prod_workers'],
  ])('[%s] and [%s]', async (servers, agents) => {
    const { cluster } = await from(`${others}[${servers}]\na\n[${agents}]\na\nb\n`);
    expect(cluster).toMatchObject({ servers: ['a'], agents: ['b'] });
  });

  test.each([
    ['server_group', 'agent_group'],
    ['group_name_master', 'unused'],
    ['rke2_servers_group_name', 'rke2_agents_group_name'],
  ])('%s renames them', async (servers, agents) => {
    const { cluster } = await from(`[master]\nx\n[red]\na\n[blue]\nb\n[all:vars]\n${servers}=red\n${agents}=blue`);
    expect([cluster.servers, cluster.agents]).toEqual([['a'], agents === 'unused' ? undefined : ['b']]);
  });

  test('rke2_type gives a role too', async () => {
    expect((await from('a rke2_type=server\nb rke2_type=agent')).cluster).toMatchObject({
      servers: ['a'],
      agents: ['b'],
    });
  });

  test('two clusters are not merged, and naming the servers ends the guessing', async () => {
    const text = '[prod_controlplane]\na\n[test_controlplane]\nb\n[test_workers]\nc\n';
    expect(await refused(from(text))).toMatch(/prod_controlplane, test_controlplane \| .*--server-group/);
    expect((await from(text, { serverGroup: 'prod_controlplane' })).cluster).toEqual({ name: 'prod', servers: ['a'] });
    expect((await from(text, { serverGroup: 'test_controlplane', agentGroup: 'test_workers' })).cluster.agents).toEqual(
      ['c'],
    );
    expect(await refused(from(text, { serverGroup: 'prod_controlpane' }))).toContain(
      'Did you mean "prod_controlplane"?',
    );
  });

  test.each([
    ['cp-[01:03]', ['cp-01', 'cp-02', 'cp-03']],
    ['[a:c].x', ['a.x', 'b.x', 'c.x']],
    ['r[1:5:4]-[a:b]', ['r1-a', 'r1-b', 'r5-a', 'r5-b']],
    ['2001:db8::1', ['2001:db8::1']],
    ['[2001:db8::1]:22', ['2001:db8::1']],
    ['no', ['no']],
  ])('the host pattern %s', async (pattern, hosts) => {
    expect(parse((await from(`[server]\n${pattern}`)).file, { version: '1.1' }).servers).toEqual(hosts);
  });
});

describe('variables', () => {
  test("follow Ansible's precedence", async () => {
    const text = `[server]\na\nb ansible_user=host\nc ansible_user=host\n[inner]\nd\n[server:children]\ninner
[inner:vars]\nansible_port=3\n[server:vars]\nansible_port=2\nansible_user=group\n[all:vars]\nansible_port=1`;
    const files = { 'group_vars/all/ssh/main.yml': 'ansible_user: file', 'host_vars/c': 'ansible_user: own' };
    expect(
      (await from(text, { user: 'flag' }, files)).cluster.servers.map(({ ssh }) => `${ssh.user} ${ssh.port}`),
    ).toEqual([...['file 2', 'host 2', 'own 2', 'file 3']]);
  });

  test('may refer to others, and what takes Ansible to work out is named', async () => {
    const text = `[server]\na\n[all:vars]\ndomain=example.com\nansible_host={{ inventory_hostname }}.{{domain}}
ansible_user={{ vault_user }}\nansible_private_key_file="{{ lookup('env', 'HOME') }}/key"`;
    const { cluster, notes } = await from(text, {}, { 'group_vars/all': '$ANSIBLE_VAULT;1.1;AES256\n00' });
    expect(cluster).toEqual({
      name: 'prod',
      ssh: { identityFile: '~/key' },
      servers: [{ name: 'a', host: 'a.example.com' }],
    });
    expect(notes).toEqual([expect.stringMatching(/^prod:6: ansible_user, which only Ansible can/), 'all']);
  });

  test('that are misspelt get "did you mean"', async () => {
    expect((await from('[server]\na Ansible_User=x ansible_hsot=b ansible_become=true')).notes).toEqual([
      'prod:2: Ansible_User, which Ansible ignores too. Did you mean "ansible_user"?',
      'prod:2: ansible_hsot, which Ansible ignores too. Did you mean "ansible_host"?',
    ]);
  });

  test('may come from an anchor', async () => {
    const text = 'x-login: &login { ansible_user: ops }\nserver:\n  hosts:\n    a: { <<: *login, ansible_port: 2 }';
    expect((await from(text)).cluster.ssh).toEqual({ user: 'ops', port: 2 });
  });

  test.each([
    ['-o ProxyJump=j -oUserKnownHostsFile=/k -o ControlMaster=auto', { jump: 'j', knownHostsFile: '/k' }, []],
    ['-o ProxyCommand="ssh -q -p 2200 -l u -i k j -W %h:%p"', { jump: 'u@j:2200' }, [/jump host's own key/]],
    ['-o ProxyCommand="sshpass -p hunter2 ssh -W %h:%p j"', undefined, [/the SSH option proxycommand/]],
    ['-J u:hunter2@j', undefined, [/a jump host that is not/]],
    ['-o UserKnownHostsFile=/dev/null -o "StrictHostKeyChecking no"', undefined, [/turns host key checks off/]],
  ])('the SSH arguments %s', async (args, ssh, expected) => {
    const { cluster, notes } = await from(`[server]\na\n[server:vars]\nansible_ssh_common_args=${args}`);
    expect([cluster.ssh, notes]).toEqual([ssh, expected.map((pattern) => expect.stringMatching(pattern))]);
  });
});

test.each([
  ['[web]\na', /no group of servers was found among these: web \| .*--server-group/],
  ['', /no group of servers .* there are no hosts/],
  ['[server\na', /^prod:1: the section heading is malformed/],
  ['[server:var]', /^prod:1: .*Did you mean "vars"/],
  ['[server]\na\n[sever:vars]\nansible_user=x', /^prod:3: there is no group "sever" \| Did you mean "server"/],
  ['[server]\na ansible_password = hunter2', /^prod:2: a word after the host is not NAME=VALUE/],
  ['[server]\nansible_password=hunter2', /^prod:2: a variable stands where a host should/],
  ['[server]\na ansible_password="hunter2', /^prod:2: a quote is not closed/],
  ['[server]\na ansible_port=ssh', /^prod:2: ansible_port: must be a number/],
  ['[server]\na ansible_user=-oProxyCommand=x', /^prod:2: ansible_user: must not begin with a dash/],
  ['[server]\na ansible_host=ops:hunter2@b', /^prod:2: ansible_host of a is not a host name/],
  ['[server]\na ansible_host="{{ x | y }}"', /^prod:2: ansible_host of a is a value which only Ansible/],
  ['[server]\na ansible_host=b\nb', /^prod:3: b has the address of a/],
  ['[server]\na[3:1]', /^prod:2: the range \[3:1\] holds no host/],
  ['[server]\na[0:99999999999]', /^prod:2: .*more than 5000 hosts/],
  ['[server]\na[0:99]b[0:99]', /^prod:2: .*more than 5000 hosts/],
  [`[server]\n${'a[1:4000]\n'.repeat(9999)}`, /^prod:27: .*over and over/],
  ['[server:children]\nb\n[b:children]\nserver', /^prod:1: group "server" is inside itself/],
  [Array.from({ length: 40 }, (_, i) => `[g${i}:children]\ng${i + 1}\n[g${i + 1}]`).join('\n'), /more than 32 deep/],
  [Array.from({ length: 1001 }, (_, i) => `[g${i}]`).join('\n'), /more than 1000 groups/],
  ['server:\n  host:\n    a:', /^prod:2: unknown key "host" in group "server" \| Did you mean "hosts"/],
  ['server:\n  hosts:\n    a: hunter2', /^prod:3: "a" must be a map/],
  ['plugin: amazon.aws.aws_ec2', /^prod:1: it is a dynamic inventory \| Run "ansible-inventory/],
  ['#!/bin/sh\n', /^prod:1: it is a script/],
  ['$ANSIBLE_VAULT;1.1;AES256\n00', /^prod:1: it is encrypted/],
])('inventory %# is refused with its cause', async (text, expected) => {
  expect(await refused(from(text))).toMatch(expected);
});

test.each([
  [{}, /either --from-server or --from-ansible/],
  [{ fromAnsible: 'a', name: 'a b' }, /--name is not a name/],
  [{ fromServer: 'ops@a:2222' }, /a port with --port/],
  [{ fromServer: 'ops:hunter2@a' }, /takes no password/],
  [{ fromServer: '-oProxyCommand=x' }, /is not a host name/],
])('the options %j are refused', async (options, expected) => {
  expect(await refused(run(options))).toMatch(expected);
});

describe('the nodes that a server knows', () => {
  const node = (name: string, last: number, isServer = true) => ({
    ...{ name, isServer },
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
