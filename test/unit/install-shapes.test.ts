// Configurations and units in the shapes that public repositories and reports show.
import { describe, expect, test } from 'vitest';
import { s3Settings } from '../../activities/snapshots/bucket.js';
import { joinUrl, lastingOverride, meetsTarget, overrideFiles } from '../../core/host/join.js';
import { summarise } from '../../core/host/observation.js';
import { quotaOf } from '../../core/host/quota.js';
import { resetCommand } from '../../core/host/commands.js';
import { unappliedEdits } from '../../core/host/unapplied.js';
import { criticalSettings, surveyed } from '../../core/host/surveyed-server.js';
import { refusal } from './support/files.js';
import { discover, k3s, K3S_CONFIG, K3S_UNIT, nodeOf, rke2, RKE2_CONFIG, type PaperHost } from './support/hosts.js';

const token = { password: 'example-token', caHash: '' };
const ofRke2 = (text: string | Buffer, files = {}) => discover(rke2({ [RKE2_CONFIG]: text, ...files }));
const ofK3s = (text: string) => discover(k3s([], { [K3S_CONFIG]: text }));
const resetOf = (install) => resetCommand(install, token, '/staged').argv.slice(2).join(' ');
const RESET = '--server= --etcd-s3=false --cluster-reset --cluster-reset-restore-path=/staged';
const bucketOf = (...installs) =>
  s3Settings(
    { host: () => undefined } as never,
    {},
    installs.map((install) => ({ install, node: { name: 'cp-1' } }) as never),
  );
const unit = (name: string, body: string, folder = '/etc/systemd/system') => ({
  [`${folder}/${name}.service`]: `[Unit]\nDescription=${name}\n\n[Service]\n${body}\n`,
});

const whyOverrideStays = (install: ReturnType<typeof discover>) =>
  lastingOverride(nodeOf(), install, { token, server: 'https://192.0.2.11:6443', gone: [] }).reasons.join();

test('no config file at all', () => {
  expect(discover(k3s(['--cluster-init']))).toMatchObject({
    ...{ distro: 'k3s', role: 'server', nodeName: 'cp-2', address: '192.0.2.12', configDropIns: [] },
    ...{ dataDir: '/var/lib/rancher/k3s', join: { server: undefined, token: undefined } },
  });
});

test('a first RKE2 server, whose token is only in its data directory', () => {
  const install = ofRke2("tls-san:\n  - api.example.com\netcd-snapshot-schedule-cron: '0 */5 * * *'\n", {
    '/var/lib/rancher/rke2/server/token': `K10${'a'.repeat(64)}::server:example-token\n`,
  });
  expect(install).toMatchObject({
    join: { server: undefined, token: undefined },
    storedToken: { password: token.password },
  });
  expect(meetsTarget(install.join, { token }), 'as the seed').toBe(true);
  expect(meetsTarget(install.join, { token, server: 'https://192.0.2.11:9345' }), 'as a peer').toBe(false);
});

test.each(['server', 'agent'] as const)(
  'a joiner through a virtual IP, which only its unit shows to be a(n) %s',
  (role) => {
    const host = rke2({ [RKE2_CONFIG]: 'server: https://192.0.2.10:9345\ntoken: example-token\n' });
    // It holds the virtual IP just now.
    const addresses =
      '2: eth0    inet 192.0.2.12/24 scope global eth0\n2: eth0    inet 192.0.2.10/32 scope global eth0';
    const install = discover({
      ...host,
      status: { [`rke2-${role}`]: 'failed enabled' },
      node: { role },
      facts: { addresses },
    });
    expect(install).toMatchObject({ role, unit: `rke2-${role}`, join: { server: 'https://192.0.2.10:9345', token } });
    expect(joinUrl(install)).toBe('https://192.0.2.12:9345');
    expect(whyOverrideStays(install)).toBe('');
  },
);

test.each(['644', '"0644"'])('cluster-init and server together, with the mode %s', (mode) => {
  const install = ofK3s(
    `cluster-init: true\nserver: https://192.0.2.11:6443\nwrite-kubeconfig-mode: ${mode}\netcd-snapshot-compress: true\n`,
  );
  expect(install.join.server).toBe('https://192.0.2.11:6443');
  expect(install.settings.get('write-kubeconfig-mode')).toBe(mode.replaceAll('"', ''));
  expect(resetOf(install)).toBe(`--cluster-init ${RESET}`);
});

test.each([
  ['etcd-s3-folder: clusters/alpha/', { folder: 'clusters/alpha', endpoint: 'https://s3.example.com:9000' }],
  ['etcd-s3-insecure: true', { folder: '', endpoint: 'http://s3.example.com:9000' }],
  ['etcd-s3-skip-ssl-verify: yes\netcd-s3-region: eu-1', { verifyTls: false, region: 'eu-1' }],
  ['etcd-s3-bucket-lookup-type: dns\netcd-s3-proxy: none', { pathStyle: false }],
  [`etcd-s3-endpoint-ca: ${btoa('-----BEGIN CERTIFICATE-----')}`, { ca: '-----BEGIN CERTIFICATE-----' }],
])('inline S3 on one server only, with %j', async (more, expected) => {
  const install = ofRke2(`etcd-s3: true
etcd-s3-endpoint: s3.example.com:9000
etcd-s3-bucket: backups
etcd-s3-access-key: 00123
etcd-s3-secret-key: EXAMPLE
etcd-snapshot-name: "alpha_hourly"
etcd-snapshot-retention: 360
${more}`);
  expect(await bucketOf(ofRke2(''), install)).toMatchObject({
    ...{ bucket: 'backups', credentials: { accessKeyId: '00123', secretAccessKey: 'EXAMPLE' } },
    ...expected,
  });
});

test('S3 through a Secret names no bucket, and is off for the reset', async () => {
  const install = ofRke2('etcd-s3: true\netcd-s3-config-secret: snapshot-s3\n');
  expect(install.settings.get('etcd-s3-config-secret')).toBe('snapshot-s3');
  expect(await bucketOf(install)).toMatchObject({ bucket: undefined, credentials: undefined });
  expect(resetOf(install)).toBe(RESET);
});

test('quoted keys', () => {
  const { settings } = ofRke2('"etcd-s3": true\n"etcd-snapshot-schedule-cron": "03 * * * *"\n');
  expect([settings.enabled('etcd-s3'), settings.get('etcd-snapshot-schedule-cron')]).toEqual([true, '03 * * * *']);
});

test.each([0, 2, '\t'])('JSON in drop-ins, indented by %j', (indent) => {
  const json = (value: object) => JSON.stringify(value, null, indent);
  const install = ofRke2('tls-san: [a]', {
    [`${RKE2_CONFIG}.d/40-rancherd.yaml`]: json({ server: 'https://192.0.2.99:9345', 'tls-san+': ['b'] }),
    [`${RKE2_CONFIG}.d/50-rancher.yaml`]: json({ 'agent-token': 'example-agent', server: 'https://192.0.2.11:9345' }),
  });
  expect(install).toMatchObject({ agentToken: 'example-agent', join: { server: 'https://192.0.2.11:9345' } });
  expect(install.settings.list('tls-san')).toEqual(['a', 'b']);
  expect(install.rancherFiles).toContain(`${RKE2_CONFIG}.d/50-rancher.yaml`);
});

test('split roles', () => {
  const etcdOnly = ofK3s(`disable-apiserver: true
disable-controller-manager: true
disable-scheduler: true
node-taint: "node-role.kubernetes.io/etcd=true:NoExecute"`);
  expect(summarise('cp-2', etcdOnly)).toMatchObject({ role: 'server', runsEtcd: true, runsApi: false });
  expect(etcdOnly.settings.list('node-taint')).toEqual(['node-role.kubernetes.io/etcd=true:NoExecute']);
  const controlPlane = ofK3s('server: https://192.0.2.11:6443\ndisable-etcd: true');
  expect(summarise('cp-2', controlPlane)).toMatchObject({ role: 'server', runsEtcd: false, runsApi: true });
});

test.each([
  ['cis', 'cilium'],
  ['cis-1.6', '\n  - cilium'],
])('hardened, with the profile %s', (profile, cni) => {
  const install = ofRke2(`profile: ${profile}\nselinux: true\ncni: ${cni}\ndisable-kube-proxy: true\n`);
  const server = surveyed(
    summarise('cp-2', install) as never,
    install,
    new Map([['hardening', 'Enforcing\n998\n']]),
    0,
  );
  expect(server.hardening).toEqual([`profile: ${profile}`, 'SELinux is enforcing']);
  expect([install.settings.list('cni'), server.preparation.profile]).toEqual([['cilium'], profile]);
});

test('the quota inside a list of strings', () => {
  const config = 'etcd-arg:\n  - "quota-backend-bytes=4294967296"\n';
  const appended = { [`${RKE2_CONFIG}.d/1.yaml`]: 'etcd-arg+: heartbeat-interval=250' };
  expect(quotaOf(ofRke2(config, appended))).toBe(2 ** 32);
});

test.each([
  ['yes', 'true'],
  ['On', 'true'],
  ['y', 'true'],
  ['off', 'false'],
  ['NO', 'false'],
])('the YAML 1.1 boolean %s is %s', (word, expected) => {
  expect(criticalSettings(ofK3s(`---\ndisable-network-policy: ${word}\nflannel-backend: host-gw\n`))).toMatchObject({
    'disable-network-policy': expected,
    'flannel-backend': 'host-gw',
  });
});

test('the data directory in a drop-in', () => {
  const files = {
    [`${K3S_CONFIG}.d/99-data-dir.yaml`]: 'data-dir: /srv/k3s\n',
    '/srv/k3s/server/db/etcd/member/wal/0.wal': '',
    '/srv/k3s/server/token': 'example-token\n',
    '/var/lib/rancher/k3s/server/token': 'from before the move\n',
  };
  expect(discover(k3s([], files))).toMatchObject({
    ...{ dataDir: '/srv/k3s', snapshotDir: '/srv/k3s/server/db/snapshots', database: 'etcd', storedToken: token },
  });
});

test('a template with bare tokens, Python lists and a repeated key', () => {
  const install = ofRke2(`server: https://192.0.2.10:9345
agent-token: example-agent
token: 0012345678901234567890
data-dir: /var/lib/rancher/rke2
disable: ['rke2-ingress-nginx']
node-name: cp-2
etcd-snapshot-dir: /backups
node-name: Control-B
`);
  expect(install).toMatchObject({
    ...{ nodeName: 'control-b', agentToken: 'example-agent', snapshotDir: '/backups' },
    join: { token: { password: '0012345678901234567890' } },
  });
  expect(install.settings.list('disable')).toEqual(['rke2-ingress-nginx']);
});

test.each([
  ['example-token', 'K3S_TOKEN=example-token'],
  ["it's", `K3S_TOKEN='it'"'"'s'`],
  ['$x "y"', 'K3S_TOKEN="\\$x \\"y\\""'],
])('the install script, with the token %s in its environment file', (password, line) => {
  const args = ['--data-dir', '/srv/k3s', '--disable=servicelb,traefik', '--kubelet-arg=allowed-unsafe-sysctls=a.b'];
  const install = discover(k3s(args, { [`${K3S_UNIT}.env`]: `${line}\nK3S_URL='https://192.0.2.11:6443'\n` }));
  expect(install).toMatchObject({
    dataDir: '/srv/k3s',
    join: { server: 'https://192.0.2.11:6443', token: { password } },
  });
  expect(resetOf(install)).toBe(`${args.join(' ')} --cluster-init ${RESET}`);
});

describe('edited by hand', () => {
  const install = discover({
    files: unit(
      'k3s',
      "Environment=VIP=192.0.2.10\nExecStart=/usr/local/bin/k3s \\\n    server \\\n\t'--tls-san' '$VIP' \\\n\t'--token=new' \\\n\t'--cluster-init'",
    ),
  });
  const edits = (records: Record<string, string>) => unappliedEdits('cp-2', install, new Map(Object.entries(records)));
  const loaded = (args: string) => ({
    'loaded-command': `ExecStart={ path=/usr/local/bin/k3s ; argv[]=/usr/local/bin/k3s server ${args} ; ignore_errors=no ; pid=0 }\n`,
  });

  test('with a variable, and no final backslash', () => {
    expect([install.settings.get('tls-san'), install.settings.enabled('cluster-init')]).toEqual(['192.0.2.10', true]);
    expect(edits(loaded('--tls-san $VIP --token=new --cluster-init'))).toEqual([]);
  });

  test("with systemd's specifiers, which the reset must not get as they are", () => {
    const files = unit('k3s', 'ExecStart=/usr/local/bin/k3s server --node-name %l --tls-san %H -d %S/k3s');
    expect(resetOf(discover({ files, facts: { hostname: 'a.example.com\n' } }))).toBe(
      `--node-name a --tls-san a.example.com -d /var/lib/k3s --cluster-init ${RESET}`,
    );
  });

  test('and not loaded: the flags are named, and their values are not', () => {
    const found = edits(loaded('--tls-san $VIP --token=hunter2'));
    expect(found).toMatchObject([
      { code: 'unit-edited', severity: 'error', evidence: ['--token differs', '--cluster-init differs'] },
    ]);
    expect(JSON.stringify(found)).not.toContain('hunter2');
  });

  test('while the process runs on other data', () => {
    expect(edits({ 'running-data-dir': '/srv/old' })).toMatchObject([{ code: 'data-dir-differs', severity: 'error' }]);
  });
});

describe('the Ansible install', () => {
  test('a server has nothing to join, whatever the transient unit of its first start had', () => {
    const files = {
      ...unit(
        'k3s',
        'ExecStart=/usr/local/bin/k3s server --flannel-iface=eth0 --node-ip=192.0.2.12 --tls-san 192.0.2.10',
      ),
      ...unit('k3s-init', 'ExecStart=/usr/local/bin/k3s server --cluster-init --token old', '/run/systemd/transient'),
    };
    const host = { files, status: { k3s: 'inactive enabled', 'k3s-init': 'failed transient' } };
    const target = { server: 'https://192.0.2.11:6443', token };
    const install = discover(host);
    expect(install).toMatchObject({ unit: 'k3s', join: { server: undefined, token: undefined } });

    const written = overrideFiles(nodeOf(), install, target).map(({ path, text }) => [path, text]);
    const after = discover({ ...host, files: { ...files, ...Object.fromEntries(written) } });
    expect(after.join).toMatchObject(target);
    expect(whyOverrideStays(after)).toContain('no join address');
  });

  test('an agent is k3s-node, with its token as an argument', () => {
    const files = unit(
      'k3s-node',
      'ExecStart=/usr/local/bin/k3s agent --server https://192.0.2.10:6443 --token example-token',
    );
    expect(discover({ files, node: { role: 'agent' } })).toMatchObject({ unit: 'k3s-node', join: { token } });
  });
});

test('k3s-ansible, with cluster-init in the file and the token among the extra arguments', () => {
  const install = discover(
    k3s(['--token', 'example-token', '--disable', 'traefik'], { [K3S_CONFIG]: 'cluster-init: true' }),
  );
  expect(install.join.token).toMatchObject({ ...token, location: 'the unit' });
  expect(resetOf(install)).toBe(`--disable traefik --cluster-init ${RESET}`);
  expect(discover(k3s([], { '/var/lib/rancher/k3s/server/db/state.db': '' })).database, 'one server').toBe('sqlite');
});

test.each([
  ['/usr/local/bin', '/usr/local/lib/systemd/system', '/usr/local/lib/systemd/system/rke2-server.env'],
  ['/usr/bin', '/usr/lib/systemd/system', '/etc/sysconfig/rke2-server'],
  ['/opt/rke2/bin', '/etc/systemd/system', '/etc/default/rke2-server'],
])('RKE2 in %s, with its unit in %s and its token in %s', (bin, units, envFile) => {
  const sources = ['/etc/default/%N', '/etc/sysconfig/%N', `${units}/%N.env`].map((path) => `EnvironmentFile=-${path}`);
  const body = `Type=notify\n${sources.join('\n')}\nExecStart=${bin}/rke2 server\nExecStopPost=-/bin/sh -c "pkill kubelet"`;
  expect(
    discover({ files: { ...unit('rke2-server', body, units), [envFile]: 'RKE2_TOKEN=example-token\n' } }),
  ).toMatchObject({
    ...{ distro: 'rke2', binary: `${bin}/rke2`, killall: `${bin}/rke2-killall.sh`, join: { token } },
  });
});

describe('other names', () => {
  const files = {
    ...unit(
      'k3s-server',
      'EnvironmentFile=-/etc/rancher/k3s/*.env\nExecStart=/usr/bin/k3s server',
      '/usr/lib/systemd/system',
    ),
    '/etc/systemd/system/k3s-server.service.d/http_proxy.conf': '[Service]\nEnvironment="HTTP_PROXY=http://a%%40b"',
    '/etc/rancher/k3s/k3s-server.env': 'K3S_TOKEN=example-token\n',
    '/etc/rancher/k3s/old.env.bak': 'K3S_TOKEN=old\n',
  };

  test('k3s-server, with environment files in /etc/rancher and a drop-in', () => {
    const install = discover({ files });
    expect(install).toMatchObject({ unit: 'k3s-server', join: { token } });
    expect(resetCommand(install, token, undefined).env).toContain('HTTP_PROXY=http://a%40b');
  });

  test('a unit and its alias are one', () => {
    const shown = 'Id=k3s-server.service\nFragmentPath=/usr/lib/systemd/system/k3s-server.service\n';
    expect(discover({ files, facts: { units: `${shown}\n${shown}` } }).unit).toBe('k3s-server');
  });
});

test('a host with only IPv6 is found by its default route, and joined in brackets', () => {
  const addresses = '2: eth0    inet6 fe80::1/64 scope link\n2: eth0    inet6 2001:db8::12/64 scope global';
  const install = discover({ ...k3s(), facts: { addresses, route: 'default via fe80::2 dev eth0 metric 1024' } });
  expect(joinUrl(install)).toBe('https://[2001:db8::12]:6443');
});

test('unknown flags reach the reset as they are, and a value with a dash goes with its flag', () => {
  const unknown = ['--new', '-1', '--switch', '--pair=a=b', '-x', 'y'];
  const install = discover(k3s(['--etcd-s3-folder', '-prod', ...unknown, '--node-name', '-n']));
  expect(resetOf(install)).toBe(`${unknown.join(' ')} --node-name -n --cluster-init ${RESET}`);
});

describe('files on a host as people save them', () => {
  const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');
  const withTokenFile = (content: string | Buffer): PaperHost => k3s(['--token-file', '/t'], { '/t': content });

  test('config.yaml in UTF-16, which the service reads', () => {
    expect(ofRke2(utf16('node-name: a\r\ntoken: example-token\r\n'))).toMatchObject({ nodeName: 'a', join: { token } });
  });

  test('an environment file in UTF-16, which systemd does not read, gives no join address', () => {
    expect(discover(k3s([], { [`${K3S_UNIT}.env`]: utf16('A=b\nK3S_URL=https://a\n') })).join.server).toBeUndefined();
  });

  test.each(['example-token', 'example-token\r\n', '\texample-token  \n\n'])('the token file %j', (text) => {
    const { join } = discover(withTokenFile(text));
    expect([join.token?.password, meetsTarget(join, { token })]).toEqual([token.password, true]);
  });

  test.each([
    ['a byte-order mark', '\ufeffexample-token\r\n'],
    ['UTF-16', utf16('example-token\r\n')],
  ])('a token file with %s gives the token, but the service is not left to read it', (_, content) => {
    const install = discover(withTokenFile(content));
    expect([install.join.token?.password, meetsTarget(install.join, { token })]).toEqual([token.password, false]);
    expect(whyOverrideStays(install)).toContain('/t begins with a byte-order mark');
    expect(discover(k3s([], { '/var/lib/rancher/k3s/server/token': content })).storedToken).toMatchObject(token);
  });

  test('a token in a block scalar has a line break, which the service keeps', () => {
    expect(meetsTarget(ofRke2('token: |\n  example-token\n').join, { token })).toBe(false);
  });

  test('a data directory in a block scalar is refused, not taken for an empty one', () => {
    expect(refusal(() => ofRke2('data-dir: |\n  /srv/rke2\n'))).toMatchObject([{ code: 'unusual-path' }]);
  });
});
