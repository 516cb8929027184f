import { describe, expect, test } from 'vitest';
import { serviceVars } from '../../activities/steps/vars.js';
import { discover, k3s, nodeOf, rke2, type PaperHost } from './support/hosts.js';
import { SHELLS, testsUnder, type LocalHost } from './support/local-host.js';

const varsOf = (host: PaperHost) => serviceVars({ node: nodeOf(host.node), install: discover(host) });
const naming = (killall: string) => ({ ...k3s(), node: { paths: { killall } } });

test.each([
  ['RKE2', rke2(), '/usr/local/bin/rke2-killall.sh'],
  ['K3s', k3s(), ''],
  ['K3s with its script elsewhere', naming('/opt/bin/k3s-killall.sh'), ''],
  ["K3s with a script of the user's", naming('/opt/bin/end-pods'), '/opt/bin/end-pods'],
])('the script that is run on %s', (_, host, script) => {
  expect(varsOf(host).killall).toBe(script);
});

test.each([
  [k3s(), ''],
  [k3s(['-d', '/srv']), '/var/lib/rancher/k3s'],
  [k3s(['--docker', 'true', '--data-dir', '/srv/']), '/srv'],
  [rke2(), ''],
])('where else the programs may have been unpacked: %#', (host, expected) => {
  expect(varsOf(host).other_data_dirs).toBe(expected);
});

function stoppedServer(host: LocalHost) {
  host.write({ fenced: '' });
  const paths = { fence_file: host.path('fenced'), data_dir: host.path('data'), step_dir: host.root };
  return { ...paths, unit: 'k3s', killall: '', data_dir_variable: 'K3S_DATA_DIR', manifests: [] };
}

/** A container that has set its trap by the time that its shim is ready. */
function container(host: LocalHost, dataDir: string, program: string, onTerm: string) {
  const path = `${dataDir}/pod/${program}`;
  host.write({ [path]: `#!/bin/sh\ntrap '${onTerm}' TERM\n: >"$0.up"\nwhile :; do sleep 0.05; done\n` }, 0o755);
  const start = `~/${path} & until [ -e ~/${path}.up ]; do sleep 0.05; done`;
  return host.impersonate(`${dataDir}/data/v1/bin/containerd-shim-runc-v2`, '', start);
}

describe.concurrent.each(SHELLS)('under %s', (shell) => {
  const test = testsUnder(shell);

  test('without a script, containers end wherever their shim was unpacked', async ({ host, expect }) => {
    const shims = await Promise.all(['data', 'default'].map((dir) => container(host, dir, 'app', '')));
    await host.run('killall', { ...stoppedServer(host), other_data_dirs: host.path('default') });
    expect(await Promise.all(shims.map(({ ended }) => ended))).toEqual(shims.map(() => [null, 'SIGKILL']));
  });

  test.for([
    ['an NFS volume', '10.43.0.9:/ /var/lib/kubelet/pods/a/volumes/kubernetes.io~nfs/b nfs4 rw 0 0', false],
    [
      'a Longhorn volume',
      '/dev/longhorn/pvc-1 /var/lib/kubelet/pods/a/volumes/kubernetes.io~csi/b/mount ext4 rw',
      false,
    ],
    ['a token', 'tmpfs /var/lib/kubelet/pods/a/volumes/kubernetes.io~projected/b tmpfs rw 0 0', true],
    ['a home on NFS', 'nas:/home /home nfs4 rw 0 0', true],
  ] as const)('whether the script is run with %s mounted', async ([, mount, runs], { host, expect }) => {
    // A test cannot mount anything, so awk gets this table in place of the machine's.
    const awk = '#!/bin/sh\ncase $1 in *kubelet*) exec <~/mounts ;; esac\nexec /usr/bin/awk "$@"\n';
    host.write({ 'bin/awk': awk, mounts: `${mount}\n`, 'killall.sh': '#!/bin/sh\n: >~/ran\n' }, 0o755);
    await host.run('killall', { ...stoppedServer(host), killall: host.path('killall.sh') });
    expect(host.has('ran')).toBe(runs);
  });

  test("kube-vip gives its address up before anything is killed, and another node's keeps it", async ({
    host,
    expect,
  }) => {
    host.write({ 'killall.sh': '#!/bin/sh\ncp ~/released ~/before-the-script\n' }, 0o755);
    const own = await container(host, 'data', 'kube-vip', 'sleep 0.3; echo yes >~/released; exit');
    await container(host, 'other', 'kube-vip', 'echo yes >~/other-released');
    await host.run('killall', { ...stoppedServer(host), killall: host.path('killall.sh') });
    await own.ended;
    expect([host.read('before-the-script'), host.has('other-released')]).toEqual(['yes\n', false]);
  });

  test('a kube-vip that does not end is killed all the same', async ({ host, expect }) => {
    const { ended } = await container(host, 'data', 'kube-vip', '');
    await host.run('killall', stoppedServer(host));
    expect(await ended).toEqual([null, 'SIGKILL']);
  }, 60_000);
});
