import { describe, expect, test } from 'vitest';
import { summarise } from '../../core/host/observation.js';
import { conflictsWithData, dropInText, fitSettings, pathNamedBy } from '../../core/rebuild/fit-settings.js';
import { settingsOf } from '../../core/rebuild/node-settings.js';
import { describeSetting, installLine, oldClusterOf } from '../../core/rebuild/old-cluster.js';
import { isSomeonesOwn } from '../../core/rebuild/own-objects.js';
import { objectOf } from '../../core/snapshots/objects.js';
import { discover, nodeOf, rke2, RKE2_CONFIG } from './support/hosts.js';
import { oldServer } from './support/old-servers.js';

const oldCluster = (...lines: string[]) =>
  oldClusterOf({ storedNodes: lines.map((args, at) => oldServer(at + 1, args)), members: [] });
const reasons = ({ leftOut }) => leftOut.map((one) => `${describeSetting(one)} ${one.why}`);

function host(files = {}, assumedSettings?: string) {
  const node = nodeOf({ name: 'new-1', assumedSettings });
  const install = discover({ ...rke2(files), node });
  return { node, install, seen: summarise(node.name, install) as never };
}

describe("a Node's annotations", () => {
  test.each([
    [
      '--etcd-s3 --selinux true --debug false --prime',
      ['etcd-s3: true', 'selinux: true', 'debug: false', 'prime: true'],
    ],
    [
      '--enable-later-feature false --later-switch --later-value 3',
      ['enable-later-feature: false', 'later-switch: true', 'later-value: 3'],
    ],
    ['--cluster-domain a.test --cluster-domain b.test', ['cluster-domain: b.test']],
    ['--cluster-cidr 10.1.0.0/16 --cluster-cidr fd00::/56', ['cluster-cidr: 10.1.0.0/16,fd00::/56']],
    ['--tls-san a.test,b.test --tls-san a.test', ['tls-san: a.test', 'tls-san: b.test']],
    [
      '--kubelet-arg --max-pods=250 --kubelet-arg --v 2 --debug',
      ['kubelet-arg: --max-pods=250', 'kubelet-arg: --v=2', 'debug: true'],
    ],
    ['-o /tmp/admin -i=10.0.0.1', ['write-kubeconfig: /tmp/admin', 'node-ip: 10.0.0.1']],
  ])('%s', (args, expected) => expect(settingsOf(oldServer(1, args))!.map(describeSetting)).toEqual(expected));

  test('a variable counts where no flag or file sets the same, and only if it stands for a setting', () => {
    const env = {
      RKE2_CNI: 'cilium',
      RKE2_CIS_PROFILE: 'cis',
      RKE2_KUBECONFIG_MODE: '644',
      RKE2_VERSION: 'v1',
      K3S_SELINUX: 'true',
    };
    expect(settingsOf(oldServer(1, '--cni calico', env))!.map(describeSetting)).toEqual([
      'profile: cis',
      'write-kubeconfig-mode: 644',
      'cni: calico',
    ]);
  });

  test.each(['', '{', '[1]', '["agent"]'])('%j is unknown, and not the defaults', (args) =>
    expect(settingsOf({ ...oldServer(1, ''), configuration: { distro: 'rke2', args, env: '' } })).toBeUndefined(),
  );

  test('an agent that annotates itself as a server gives the servers nothing', () => {
    const forged = { ...oldServer(2, '--tls-san evil.test'), isServer: false };
    const old = oldClusterOf({ storedNodes: [oldServer(1, ''), forged], members: [] });
    expect([old.settings, old.servers.length]).toEqual([[], 1]);
  });
});

describe("the old servers' settings", () => {
  test('leave out their names and addresses, but not a folder or a path that has the same word', () => {
    const old = oldCluster(
      '--node-name old-1 --server https://203.0.113.2:9345 --token ******** --tls-san old-1,203.0.113.1,api.test --etcd-s3-folder old-1 ' +
        '--etcd-arg listen-metrics-urls=http://203.0.113.1:2381 --kube-scheduler-arg bind-address=0.0.0.0 --kubelet-arg provider-id=aws:///i-1',
    );
    expect(old.settings.map(describeSetting)).toEqual([
      'tls-san: api.test',
      'etcd-s3-folder: old-1',
      'kube-scheduler-arg: bind-address=0.0.0.0',
    ]);
    expect(reasons(old)).toEqual([
      'node-name: old-1 machine',
      'tls-san: old-1 address',
      'tls-san: 203.0.113.1 address',
      'etcd-arg: listen-metrics-urls=http://203.0.113.1:2381 address',
      'kubelet-arg: provider-id=aws:///i-1 machine',
    ]);
  });

  test('hold no secret, even one that upstream does not mask', () => {
    const old = oldCluster(
      '--etcd-s3-session-token hunter2 --etcd-s3-proxy http://ops:hunter2@proxy.test --kube-apiserver-extra-env AWS_SECRET_ACCESS_KEY=hunter2 ' +
        '--cluster-secret hunter2 -t=hunter2 --kube-apiserver-arg enable-bootstrap-token-auth=true --etcd-s3-config-secret bucket',
    );
    expect(JSON.stringify([old.settings, old.leftOut])).not.toContain('hunter2');
    expect(old.settings.map(({ key }) => key)).toEqual(['kube-apiserver-arg', 'etcd-s3-config-secret']);
  });

  test('count only where the servers agreed, but for names and the bucket', () => {
    const old = oldCluster(
      '--etcd-disable-snapshots true --node-label zone=a --node-label tier=cp --tls-san a.test --etcd-s3 --etcd-s3-bucket b',
      '--node-label zone=b --node-label tier=cp',
    );
    expect(old.settings.map(describeSetting)).toEqual([
      'node-label: tier=cp',
      'tls-san: a.test',
      'etcd-s3: true',
      'etcd-s3-bucket: b',
    ]);
    expect(reasons(old)).toEqual(['etcd-disable-snapshots: true differs', 'node-label: zone=a, zone=b differs']);
  });

  test('with split roles come from the servers that each concerned', () => {
    const old = oldCluster(
      '--disable-apiserver true --etcd-snapshot-retention 9 --node-taint etcd=true:NoExecute',
      '--disable-etcd true --kube-apiserver-arg v=2 --etcd-disable-snapshots true',
    );
    expect(old.settings.map(describeSetting)).toEqual(['etcd-snapshot-retention: 9', 'kube-apiserver-arg: v=2']);
  });

  test('never send snapshots to AWS for want of an endpoint that was on an old server', () => {
    const old = oldCluster('--etcd-s3 --etcd-s3-bucket backups --etcd-s3-endpoint 203.0.113.1:9000');
    expect([old.settings, reasons(old).length]).toEqual([[], 3]);
  });

  test('include a member that had no Node, and only a release that is safe in a command', () => {
    const members = [{ name: 'bare-0a1b2c3d', peerUrl: 'https://203.0.113.9:2380' }];
    const storedNodes = [oldServer(1, ''), { ...oldServer(2, ''), version: 'v1.99.0+rke2r1; reboot' }];
    const old = oldClusterOf({ storedNodes, members });
    expect(old.servers.at(-1)).toMatchObject({ name: 'bare', addresses: ['203.0.113.9'] });
    expect(installLine(old.release!)).toBe('curl -sfL https://get.rke2.io | INSTALL_RKE2_VERSION=v1.31.4+rke2r1 sh -');
  });
});

describe('on a new server', () => {
  const fitted = (args: string, files = {}, absent: string[] = [], asked: string[] = []) => {
    const old = oldCluster(args);
    const fit = fitSettings(old, host(files), absent, asked);
    const after = host(files, dropInText(fit.settings));
    return { ...fit, after: after.install.settings, conflicts: conflictsWithData(old, after) };
  };

  test("its owner's values win, and lists grow, whichever file has them", () => {
    const files = {
      [RKE2_CONFIG]: 'kubelet-arg: [max-pods=50]\ndebug: false\n',
      [`${RKE2_CONFIG}.d/zzz.yaml`]: 'tls-san: own.test\n',
    };
    const fit = fitted('--kubelet-arg max-pods=250 --kubelet-arg v=2 --debug --tls-san api.test', files);
    expect([fit.after.all('kubelet-arg'), fit.after.all('tls-san'), fit.after.get('debug')]).toEqual([
      ['max-pods=50', 'v=2'],
      ['own.test', 'api.test'],
      'false',
    ]);
    expect(reasons(fit)).toEqual(['kubelet-arg: max-pods=250 own', 'debug: true own']);
  });

  test('a value stays text, and adds no key', () => {
    const value = 'a"\ntoken:\u2028#x';
    const settings = [{ key: 'etcd-s3-folder', item: '', values: [value] }];
    const { install } = host({}, dropInText(settings));
    expect([install.settings.get('etcd-s3-folder'), install.settings.get('token')]).toEqual([value, undefined]);
  });

  test("the drop-in of an earlier rebuild is not taken for its owner's", () => {
    const files = { [`${RKE2_CONFIG}.d/requorum-recovered.yaml`]: 'cluster-domain: earlier.test\n' };
    expect(host(files).install.settings.get('cluster-domain')).toBe('earlier.test');
    expect(host(files, dropInText([])).install.settings.get('cluster-domain')).toBeUndefined();
  });

  test('a bucket of its own is not mixed with the old one', () => {
    const fit = fitted('--etcd-s3 --etcd-s3-bucket old --etcd-s3-folder prod', {
      [RKE2_CONFIG]: 'etcd-s3-bucket: new\n',
    });
    expect([fit.settings, fit.after.get('etcd-s3-folder')]).toEqual([[], undefined]);
  });

  test.each([
    ['--kube-apiserver-arg audit-policy-file=/etc/audit.yaml', '/etc/audit.yaml'],
    ['--container-runtime-endpoint unix:///run/crio.sock', '/run/crio.sock'],
    ['--kube-apiserver-extra-mount /etc/oidc.crt:/etc/oidc.crt:ro', '/etc/oidc.crt'],
    ['--docker', '/var/run/docker.sock'],
    ['--kube-apiserver-arg audit-log-path=/var/log/audit.log', undefined],
    ['--kube-apiserver-extra-mount /var/log/audit:/var/log/audit', undefined],
    [
      '--kube-apiserver-arg encryption-provider-config=/var/lib/rancher/rke2/server/cred/encryption-config.json',
      undefined,
    ],
  ])('%s needs %s', (args, path) => expect(pathNamedBy(oldCluster(args).settings[0]!)).toBe(path));

  test.each([
    ['--audit-policy-file /etc/x', 'audit-policy-file'],
    ['--kubelet-arg config=/etc/x', 'config'],
    ['--flannel-iface ens9', 'flannel-iface'],
    ['--vpn-auth ********', 'vpn-auth'],
  ])('%s is refused, until leaveOut names it', (args, name) => {
    expect(fitted(args, {}, ['/etc/x']).findings).toMatchObject([
      { code: 'setting-lacks', remedy: expect.stringContaining(`leaveOut=${name}.`) },
    ]);
    expect(fitted(args, {}, ['/etc/x'], [name])).toMatchObject({ findings: [], settings: [] });
  });

  test('a missing folder for snapshots is left out, or every scheduled one would fail', () => {
    const fit = fitted('--etcd-snapshot-dir /mnt/backups --flannel-iface eth1', {}, ['/mnt/backups']);
    expect([fit.findings, reasons(fit), fit.after.get('flannel-iface')]).toEqual([
      [],
      ['etcd-snapshot-dir: /mnt/backups lacking'],
      'eth1',
    ]);
  });

  test.each([
    ['--service-cidr 10.53.0.0/16', '', [], 0],
    ['--service-cidr 10.53.0.0/16', 'service-cidr: 10.53.0.0/16', [], 0],
    ['--cluster-cidr 10.52.0.0/16', 'cluster-cidr: 10.42.0.0/16', [], 1],
    ['--cluster-cidr 10.52.0.0/16', '', ['cluster-cidr'], 1],
    ['', 'cluster-domain: new.test', [], 1],
    ['', 'cni: cilium', [], 1],
    ['--cni multus,cilium', 'cni: [multus, cilium]', [], 0],
  ])('old %j with own %j, leaving out %j, has %i conflicts with the data', (args, own, asked, count) =>
    expect(fitted(args, { [RKE2_CONFIG]: own }, [], asked).conflicts).toHaveLength(count),
  );
});

test.each([
  ['/registry/namespaces/kube-public', false],
  ['/registry/services/specs/default/kubernetes', false],
  ['/registry/secrets/default/default-token-x7k2p', false],
  ['/registry/events/default/new-1.17', false],
  ['/registry/pods/calico-system/calico-node-1', false],
  ['/registry/minions/new-1', false],
  ['/bootstrap/0123456789ab', false],
  ['/registry/namespaces/shop', true],
  ['/registry/deployments/default/kubernetes-dashboard', true],
  ['/registry/example.com/widgets/default/first', true],
  ['/registry/persistentvolumes/data', true],
])("%s is someone's own: %s", (key, isOwn) => expect(isSomeonesOwn(objectOf(key))).toBe(isOwn));
