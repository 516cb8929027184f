import { describe, expect, test } from 'vitest';
import { summarise } from '../../core/host/observation.js';
import { parseEnvironmentFile } from '../../core/host/unit-file.js';
import { refusal } from './support/files.js';
import { discover, k3s, K3S_CONFIG, K3S_UNIT, rke2, RKE2_CONFIG, type PaperHost } from './support/hosts.js';

const SERVER = '/var/lib/rancher/rke2/server';
const withConfig = (text: string) => discover(rke2({ [RKE2_CONFIG]: text }));

test('a first RKE2 server has no join address, and its token is only in the data directory', () => {
  const install = discover(
    rke2({
      [RKE2_CONFIG]: "tls-san:\n  - api.example.com\netcd-snapshot-schedule-cron: '0 */5 * * *'\n",
      [`${SERVER}/token`]: `K10${'a'.repeat(64)}::server:example-token\n`,
      [`${SERVER}/db/etcd/member/wal/0.wal`]: '',
      [`${SERVER}/tls/etcd/server-ca.crt`]: 'ca',
      [`${SERVER}/tls/etcd/server-client.crt`]: 'cert',
      [`${SERVER}/tls/etcd/server-client.key`]: 'key',
    }),
  );
  expect(install).toMatchObject({
    ...{ distro: 'rke2', role: 'server', unit: 'rke2-server', nodeName: 'cp-2', database: 'etcd', hasFence: false },
    dataDir: '/var/lib/rancher/rke2',
    snapshotDir: `${SERVER}/db/snapshots`,
    killall: '/usr/local/bin/rke2-killall.sh',
    kubeconfig: '/etc/rancher/rke2/rke2.yaml',
    joinEndpoint: { host: '192.0.2.12', port: 9345 },
    peerEndpoint: { host: '192.0.2.12', port: 2380 },
    join: { server: undefined, token: undefined },
    storedToken: { password: 'example-token', caHash: 'a'.repeat(64), location: `${SERVER}/token` },
    clientCertificates: { ca: 'ca', cert: 'cert', key: 'key' },
    rancherFiles: [],
  });
  expect(JSON.stringify(summarise('cp-2', install))).not.toContain('example-token');
});

test('K3s from the install script has no config file: all is in the unit and its environment file', () => {
  const args = ['--server', 'https://192.0.2.11:6443', '--data-dir', '/srv/k3s', '--disable=servicelb,traefik'];
  const sysctl = 'allowed-unsafe-sysctls=net.ipv4.ip_forward';
  const install = discover(
    k3s([...args, `--kubelet-arg=${sysctl}`], { [`${K3S_UNIT}.env`]: "K3S_TOKEN='example-token'\n" }),
  );
  expect(install).toMatchObject({
    ...{ distro: 'k3s', unit: 'k3s', dataDir: '/srv/k3s', killall: '/usr/local/bin/k3s-killall.sh' },
    joinEndpoint: { port: 6443 },
    join: { server: args[1], token: { password: 'example-token', location: "the service's K3S_TOKEN" } },
  });
  expect(install.settings.list('disable')).toEqual(['servicelb', 'traefik']);
  expect(install.settings.flags.at(-1)).toMatchObject({ key: 'kubelet-arg', value: sysctl });
});

describe('config.yaml', () => {
  test.each([
    ['a joiner', 'server: https://192.0.2.11:9345\ntoken: example-token', 'server', ['https://192.0.2.11:9345']],
    ['a mode as a number', 'cluster-init: true\nwrite-kubeconfig-mode: 0644', 'write-kubeconfig-mode', ['0644']],
    ['an endpoint with a port', 'etcd-s3-endpoint: s3.example.com:9000', 'etcd-s3-endpoint', ['s3.example.com:9000']],
    ['S3 through a Secret', 'etcd-s3: true\netcd-s3-config-secret: snapshot-s3', 'etcd-s3-bucket', []],
    ['quoted keys', '"etcd-s3": true\n"cron": "03 * * * *"', 'cron', ['03 * * * *']],
    ['JSON', '{ "cni": "calico", "etcd-snapshot-retention": 5 }', 'etcd-snapshot-retention', ['5']],
    ['a list as a string', 'node-taint: "etcd=true:NoExecute"', 'node-taint', ['etcd=true:NoExecute']],
    ['a list', 'profile: cis-1.6\ncni:\n  - multus\n  - cilium', 'cni', ['multus', 'cilium']],
    ['a quota', 'etcd-arg:\n  - "quota-backend-bytes=4294967296"', 'etcd-arg', ['quota-backend-bytes=4294967296']],
    ['a Python list', "disable: ['rke2-ingress-nginx']", 'disable', ['rke2-ingress-nginx']],
    ['a repeated key', 'node-name: a\nnode-name: b', 'node-name', ['b']],
    ['a token of digits', 'token: 0012300000000000000000e1', 'token', ['0012300000000000000000e1']],
    ['an alias', 'node-ip: &ip 192.0.2.5\ntls-san: [*ip]', 'tls-san', ['192.0.2.5']],
    ['an alias that holds itself', 'tls-san: &all [a, *all, *all]', 'tls-san', ['a']],
    ['CRLF and a byte-order mark', '\ufeffnode-name: a\r\ncni: b\r\n', 'node-name', ['a']],
    ['comments only', '---\n# server: https://192.0.2.11:9345\n', 'server', []],
  ])('%s', (_, text, key, values) => {
    expect(withConfig(text).settings.list(key)).toEqual(values);
  });

  test.each([
    ['true', true],
    ['yes', true],
    ['"True"', true],
    ['no', false],
    ['', false],
  ])('`%s` is %s, as in YAML 1.1', (text, expected) => {
    expect(withConfig(`---\ndisable-network-policy: ${text}`).settings.enabled('disable-network-policy')).toBe(
      expected,
    );
  });

  test.each([
    ['disable-apiserver: true', { runsEtcd: true, runsApi: false }],
    ['server: https://192.0.2.11:9345\ndisable-etcd: true', { runsEtcd: false, runsApi: true }],
  ])('split roles: %j', (text, expected) => {
    expect(summarise('cp-2', withConfig(text))).toMatchObject(expected);
  });

  test('keys with no value set nothing, and do not disturb those around them', () => {
    const install = withConfig(
      "server: https://192.0.2.11:9345\ntoken: \netcd-arg: ''\ncni: ['multus', 'calico']\nnode-name: a",
    );
    expect(install).toMatchObject({ nodeName: 'a', join: { server: 'https://192.0.2.11:9345', token: undefined } });
    expect(install.settings.list('etcd-arg').filter(Boolean)).toEqual([]);
    expect(install.settings.list('cni')).toEqual(['multus', 'calico']);
  });

  test('a data directory in a drop-in moves the token and the snapshots with it', () => {
    const files = { [`${K3S_CONFIG}.d/99-data-dir.yaml`]: 'data-dir: /srv/k3s/', '/srv/k3s/server/token': 'moved' };
    expect(discover(k3s([], files))).toMatchObject({
      dataDir: '/srv/k3s',
      snapshotDir: '/srv/k3s/server/db/snapshots',
      storedToken: { password: 'moved' },
    });
  });

  test("Rancher's drop-in is read, and gives the node away", () => {
    const path = `${RKE2_CONFIG}.d/50-rancher.yaml`;
    expect(discover(rke2({ [path]: '{ "agent-token": "example-agent" }' }))).toMatchObject({
      agentToken: 'example-agent',
      rancherFiles: [path],
    });
  });

  test('with-node-id adds the id to the Node name', () => {
    const host = rke2({ [RKE2_CONFIG]: 'with-node-id: true', '/etc/rancher/node/id': '0a1b2c3d\n' });
    expect(discover(host).nodeName).toBe('cp-2-0a1b2c3d');
  });

  test('a broken file is named by line, and not quoted', () => {
    const found = refusal(() => withConfig('cni: calico\ntoken: hunter2: x'));
    expect(found).toMatchObject([{ code: 'config-unreadable', message: expect.stringContaining(`${RKE2_CONFIG}:2`) }]);
    expect(JSON.stringify(found)).not.toContain('hunter2');
  });
});

describe('precedence', () => {
  const env = { [`${K3S_UNIT}.env`]: 'K3S_NODE_NAME=env' };
  const config = { ...env, [K3S_CONFIG]: 'node-name: config' };
  const dropIns = {
    ...config,
    [`${K3S_CONFIG}.d/9-b.YML`]: 'node-name: last',
    [`${K3S_CONFIG}.d/10-a.yaml`]: 'node-name: first',
    [`${K3S_CONFIG}.d/99.yaml.bak`]: 'node-name: backup',
  };
  const moved = { ...config, '/a.yaml': 'node-name: a', '/b.yaml.d/1.yaml': 'node-name: b' };

  test.each([
    ['the environment beats the host name', k3s([], env), 'env'],
    ['the file beats the environment', k3s([], config), 'config'],
    ['the last drop-in in byte order beats the file', k3s([], dropIns), 'last'],
    ['an argument beats them all', k3s(['--node-name', 'arg'], dropIns), 'arg'],
    ['an empty argument cancels them all', k3s(['--node-name='], dropIns), 'cp-2'],
    ['-c moves the file', k3s(['-c', '/a.yaml'], moved), 'a'],
    ['the variable beats -c', k3s(['-c', '/a.yaml'], { ...moved, '/etc/default/k3s': 'K3S_CONFIG_FILE=/b.yaml' }), 'b'],
    ['a later environment file wins', k3s([], { ...env, '/etc/default/k3s': 'K3S_NODE_NAME=early' }), 'env'],
    [
      'an environment file beats Environment=',
      k3s([], { ...env, [`${K3S_UNIT}.d/a.conf`]: '[Service]\nEnvironment=K3S_NODE_NAME=unit' }),
      'env',
    ],
  ])('%s', (_, host, nodeName) => {
    expect(discover(host).nodeName).toBe(nodeName);
  });

  test.each([
    ['tls-san+: [b, c]', ['a', 'b', 'c']],
    ['tls-san: b', ['b']],
  ])('after `tls-san: a`, a drop-in with `%s` gives %j', (text, expected) => {
    const host = rke2({ [RKE2_CONFIG]: 'tls-san: a', [`${RKE2_CONFIG}.d/1.yaml`]: text });
    expect(discover(host).settings.list('tls-san')).toEqual(expected);
  });

  test('token-file beats token, wherever each is set', () => {
    const host = k3s(['-t', 'argument'], { [K3S_CONFIG]: 'token-file: /etc/token', '/etc/token': 'file\n' });
    expect(discover(host).join.token).toMatchObject({ password: 'file', location: '/etc/token' });
  });
});

describe('units', () => {
  const unit = (name: string, body: string) => ({ [`/etc/systemd/system/${name}.service`]: `[Service]\n${body}\n` });

  test.each<[string, PaperHost, object]>([
    [
      'edited by hand, with a variable and a comment',
      {
        files: unit(
          'k3s',
          "Environment=VIP=192.0.2.10\nExecStart=/usr/local/bin/k3s \\\n server \\\n# '-d' '/old' \\\n '--cluster-init' \\\n '-s' 'https://${VIP}:6443'",
        ),
      },
      { dataDir: '/var/lib/rancher/k3s', join: { server: 'https://192.0.2.10:6443' } },
    ],
    [
      'with several flags in one variable',
      { files: unit('k3s', 'Environment="ARGS=-d /srv --node-name x"\nExecStart=/opt/bin/k3s server $ARGS') },
      { dataDir: '/srv', nodeName: 'x', killall: '/opt/bin/k3s-killall.sh' },
    ],
    [
      'with nothing to join on any server',
      { files: unit('k3s', 'ExecStart=/usr/local/bin/k3s server --flannel-iface=eth1 --tls-san 192.0.2.10') },
      { address: '198.51.100.12', join: { server: undefined, token: undefined } },
    ],
    [
      'named k3s-node, with a token that begins with a dash',
      { files: unit('k3s-node', 'ExecStart=/usr/local/bin/k3s agent --token -abc'), node: { role: 'agent' } },
      { unit: 'k3s-node', role: 'agent', join: { token: { password: '-abc' } } },
    ],
    [
      'with cluster-init in the file and extra arguments in the unit',
      k3s(['--https-listen-port', '7443'], { [K3S_CONFIG]: 'cluster-init: true\nnode-ip: 192.0.2.9,2001:db8::9' }),
      { joinEndpoint: { host: '192.0.2.9', port: 7443 } },
    ],
    [
      'with an environment file named by a specifier',
      rke2({ '/etc/sysconfig/rke2-server': 'RKE2_URL=https://192.0.2.11:9345' }),
      { join: { server: 'https://192.0.2.11:9345' } },
    ],
    [
      'whose command a drop-in replaces',
      rke2({
        '/etc/systemd/system/rke2-server.service.d/http_proxy.conf': '[Service]\nEnvironment="NO_PROXY=a, b"',
        '/etc/systemd/system/rke2-server.service.d/override.conf':
          '[Service]\nExecStart=\nExecStart=/opt/rke2/bin/rke2 server',
      }),
      { binary: '/opt/rke2/bin/rke2', env: { NO_PROXY: 'a, b' } },
    ],
    [
      'named k3s-server',
      { files: unit('k3s-server', 'ExecStart=/usr/bin/k3s --debug server') },
      { unit: 'k3s-server', role: 'server' },
    ],
    [
      'of an RKE2 agent that is down',
      { ...rke2(), status: { 'rke2-agent': 'failed enabled' }, node: { role: 'agent' } },
      { unit: 'rke2-agent' },
    ],
  ])('a unit %s', (_, host, expected) => {
    expect(discover(host)).toMatchObject(expected);
  });

  test.each<[string, PaperHost]>([
    ['wrong-role', { ...rke2(), status: { 'rke2-agent': 'active enabled' } }],
    ['wrong-role', { ...rke2(), status: { 'rke2-server': 'inactive enabled' }, node: { role: 'agent' } }],
    ['several-services', rke2(k3s().files)],
    ['no-service', { files: unit('k3s-backup', 'ExecStart=/usr/local/bin/k3s etcd-snapshot save') }],
    ['no-systemd', { ...k3s(), facts: { init: '' } }],
  ])('refused: %s', (code, host) => {
    expect(refusal(() => discover(host))).toMatchObject([{ code }]);
  });

  test('environment files are read as systemd reads them', () => {
    const text = '# A=no\nB = bare word \r\nC="a \\"b\\" \\$c\nd"\nD=\'x\\y\'\nE=one\\\ntwo\nF=\n';
    expect(parseEnvironmentFile(text)).toEqual({ B: 'bare word', C: 'a "b" $c\nd', D: 'x\\y', E: 'onetwo', F: '' });
  });
});

test.each([
  ['sqlite', [], ['state.db']],
  ['external', ['--datastore-endpoint=postgres://db.example.com/k3s'], []],
  ['etcd', [], ['state.db', 'etcd/member/wal/0.wal']],
  ['none', [], ['etcd/name', 'snapshots/one']],
])('the datastore is %s with %j and %j', (expected, args, names) => {
  const files = Object.fromEntries(names.map((name) => [`/var/lib/rancher/k3s/server/db/${name}`, '']));
  expect(discover(k3s(args, files)).database).toBe(expected);
});

describe('listeners', () => {
  const listening = (listeners: string[], files: PaperHost['files']) =>
    discover({ ...rke2(files), facts: { listeners: listeners.join('\n') } });

  test('an IPv6-first server is asked on [::1]', () => {
    const install = listening(['00000000000000000000000001000000:094B', 'B80D0120000000000000000012000000:094C'], {
      [RKE2_CONFIG]: 'node-ip: 2001:DB8:0::12',
      [`${SERVER}/db/etcd/config`]: 'listen-client-urls: https://[::1]:2379,https://[2001:db8::12]:2379',
    });
    expect(install.clientEndpoint).toEqual({ host: '::1', port: 2379 });
    expect(summarise('cp-2', install).etcdListeners).toEqual(['[::1]:2379', '[2001:db8::12]:2380']);
  });

  test("an etcd on another address is not this node's, and a damaged etcd config is no obstacle", () => {
    const install = listening(['0D0200C0:094B', '0000000000000000FFFF00000C0200C0:094C'], {
      [`${SERVER}/db/etcd/config`]: '\0\0: [',
    });
    expect(install.clientEndpoint).toBeUndefined();
    expect(install.etcdListeners).toEqual([{ host: '192.0.2.12', port: 2380 }]);
  });

  test('the join port is seen open on a bind-address that is not the node address', () => {
    expect(listening(['0C6433C6:2481'], { [RKE2_CONFIG]: 'bind-address: 198.51.100.12' })).toMatchObject({
      joinEndpoint: { host: '198.51.100.12', port: 9345 },
      joinPortOpen: true,
    });
  });
});
