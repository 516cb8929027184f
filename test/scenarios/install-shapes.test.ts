// Restores of clusters as people install them, each from a server other than the first.
import { describe, expect, test } from 'vitest';
import { waitFor, type LabHost } from '../../dist/lab/index.js';
import {
  configFile,
  exists,
  expectRestored,
  incident,
  lacksMachineLab,
  out,
  property,
  takeDown,
} from '../support/cluster.js';
import { expectClean, type World } from '../support/doctor.js';
import { errorCodes, finding, nodesWith } from '../support/operator.js';
import { useLab } from '../support/suite.js';

async function restoreFrom({ lab, operator }: World, seed: string) {
  const result = await operator.restore(lab.clusterFile, { snapshot: 'latest', seed });
  expect(result.code, result.text).toBe(0);
  return result;
}

const plan = ({ lab, operator }: World) =>
  operator.cli('plan', 'restore-snapshot', '-c', lab.clusterFile, '--set', 'snapshot=latest', '--json');

const unitFile = (host: LabHost) => host.path(`/etc/systemd/system/${host.unit}.service`);
const unitFiles = (hosts: LabHost[]) => Promise.all(hosts.map((host) => out(host, `cat ${unitFile(host)}`)));

describe('K3s from the install script, with everything in its unit', () => {
  const flags = ['--disable=servicelb,traefik', '--a-future-flag', 'two "words"; $(id) 100%%', '--future=a=b'];
  const world = useLab({ distro: 'k3s', flags, dataDir: { path: '/srv/k3s', setBy: 'flag' } });

  test('it is restored, and flags that requorum does not know reach the reset and the rejoin untouched', async () => {
    const { lab } = world;
    const [first, seed, third] = lab.servers;
    const units = await unitFiles(lab.servers);
    const calls = (host: LabHost) => host.path('/tmp/calls');
    for (const host of [seed, third])
      await host.sh(`sed -i '2i printf "<%s>" "$@" >>${calls(host)}; echo >>${calls(host)}' ${host.binDir}/k3s`);
    const event = await incident(lab, first);

    await restoreFrom(world, seed.name);

    await expectRestored(lab, event);
    const passed = '<--disable=servicelb,traefik><--a-future-flag><two "words"; $(id) 100%><--future=a=b>';
    expect(await out(seed, `grep -e '<--cluster-reset>' ${calls(seed)}`)).toContain(passed);
    // Its --server named the first server, so it started from a command that requorum wrote.
    expect(await out(third, `grep '^<server>' ${calls(third)}`)).toBe(
      `<server><--data-dir><${third.dataDir}>${passed}`,
    );
    expect(await unitFiles(lab.servers)).toEqual(units);
    for (const host of lab.servers) expect(await exists(host, host.path('/var/lib/rancher/k3s/server'))).toBe(false);
  });

  test('an edit that the service has not taken up is named, and one that moves its data is refused', async () => {
    const host = world.lab.servers[2];
    await world.lab.servers[0].saveSnapshot();
    const original = (await host.readFile(unitFile(host))).toString();
    expect(finding(await plan(world), 'unit-edited')).toBeUndefined();

    await host.writeFile(unitFile(host), original.replace("'--future=a=b'", "'--future=hunter2'"));
    const edited = await plan(world);
    expect([edited.code, finding(edited, 'unit-edited')], edited.text).toMatchObject([
      4,
      { node: 'cp-3', evidence: ['--future differs'] },
    ]);
    expect(edited.text).not.toContain('hunter2');

    await host.writeFile(unitFile(host), original.replace('/srv/k3s', '/srv/new'));
    await host.sh('systemctl daemon-reload');
    const moved = await plan(world);
    await host.writeFile(unitFile(host), original);
    await host.sh('systemctl daemon-reload');
    expect([moved.code, errorCodes(moved)], moved.text).toEqual([4, ['data-dir-differs']]);
    expect(finding(moved, 'data-dir-differs').message).toContain(`runs on the data in ${host.dataDir}`);
  });
});

describe('K3s from Ansible, with no join flags and no killall script', () => {
  const world = useLab({ distro: 'k3s', installer: 'ansible', agents: 1 });

  test('every wiped server rejoins, and keeps the override that its own unit cannot do without', async () => {
    const { lab } = world;
    const [agent] = lab.agents;
    for (const host of lab.servers) {
      expect(await out(host, `systemctl cat ${host.unit}`)).not.toMatch(/--(server|token|cluster-init)/);
      expect(await exists(host, `${host.binDir}/k3s-killall.sh`)).toBe(false);
    }
    const shims = (host: LabHost) =>
      out(host, `grep -lsz '^${host.dataDir}/data/.*/containerd-shim' /proc/[0-9]*/cmdline; true`);
    const [pods, agentPid] = [await shims(lab.servers[0]), await property(agent, 'MainPID')];
    const event = await incident(lab, lab.servers[0]);

    const result = await restoreFrom(world, 'cp-3');

    await expectRestored(lab, event);
    expect(nodesWith(result, 'override-kept')).toEqual(['cp-1', 'cp-2']);
    for (const host of lab.servers) expect(await exists(host, `${host.dataDir}/server/db/state.db`)).toBe(false);
    expect(await shims(lab.servers[0]), 'its pods were ended without the script').not.toContain(pods);
    expect([agent.unit, await property(agent, 'ActiveState')]).toEqual(['k3s-node', 'active']);
    expect(await property(agent, 'MainPID')).not.toBe(agentPid);
  });
});

describe('K3s with split roles', () => {
  const etcdOnly = {
    ...{ 'disable-apiserver': true, 'disable-controller-manager': true, 'disable-scheduler': true },
    'node-taint': 'node-role.kubernetes.io/etcd=true:NoExecute',
  };
  const world = useLab({ distro: 'k3s', config: (name) => (name === 'cp-3' ? { 'disable-etcd': true } : etcdOnly) });

  test('an etcd-only server whose unit names the first is the seed', async () => {
    const { lab } = world;
    const [first, second, api] = lab.servers;
    const event = await incident(lab, first, {}, [first, second], api);

    await restoreFrom(world, second.name);

    await expectRestored(lab, event, [first, second], [api]);
    expect(await exists(api, `${api.dataDir}/server/db/etcd`)).toBe(false);
  });
});

describe('a data directory in a drop-in', () => {
  const dataDir = { path: '/srv/k3s', setBy: 'drop-in' } as const;
  const world = useLab({ distro: 'k3s', dataDir });

  test('it is restored with the cluster down, from a snapshot directory of its own, past a token file from Notepad', async () => {
    const { lab } = world;
    const [first, second, third] = lab.servers;
    const event = await incident(lab, first);
    await takeDown(lab.servers);
    await first.sh(`mv ${first.dataDir}/server/db/snapshots ${first.path('/backups')}`);
    event.snapshots.set(first.name, '');
    await first.writeFile(configFile(lab, first, '10-backups.yml'), `etcd-snapshot-dir: ${first.path('/backups')}\n`);
    await third.writeFile(third.path('/etc/token'), `\ufeff${lab.token}\r\n`);
    await third.writeFile(configFile(lab, third, '10-token.yaml'), `token-file: ${third.path('/etc/token')}\n`);

    const result = await restoreFrom(world, second.name);

    await expectRestored(lab, event);
    expect(await exists(first, first.path(`/backups/${event.snapshot.name}`))).toBe(true);
    for (const host of lab.servers) expect(await exists(host, host.path('/var/lib/rancher/k3s/server'))).toBe(false);
    const kept = result.json.findings.find(({ code, node }) => code === 'override-kept' && node === third.name);
    expect(kept.message).toContain('/etc/token begins with a byte-order mark');
  });
});

describe.each(['rpm', 'opt'] as const)('RKE2 from %s, joined through a virtual IP', (installer) => {
  const world = useLab({ distro: 'rke2', installer, servers: 2 });

  test('the virtual IP is down with the cluster, so the rejoin goes round it, and then it counts again', async () => {
    const { lab } = world;
    const [first, second] = lab.servers;
    // In the lab's own range, where nothing listens.
    const vip = `server: https://${first.address.replace(/\d+$/, '10')}:9345\ntoken: ${lab.token}\n`;
    for (const host of lab.servers) await host.writeFile(configFile(lab, host, '10-vip.yaml'), vip);
    const event = await incident(lab, first);

    const result = await restoreFrom(world, second.name);

    await expectRestored(lab, event);
    expect(nodesWith(result, 'override-kept')).toEqual([]);
    expect(await out(first, `ls ${configFile(lab, first, '')}`)).toBe('10-vip.yaml');
    const killall = await out(first, `cat ${first.path('/var/lib/requorum')}/operations/*/killall/killall.log`);
    expect(killall, 'the script beside the binary ran').toContain('systemctl stop rke2-server.service');
  });
});

const skip = lacksMachineLab('the restores with IPv6, an etcd user and a data disk');

describe.skipIf(skip)('hosts with only IPv6', () => {
  const world = useLab({ distro: 'k3s', kind: 'machine', ipv6: true, servers: 2, agents: 1 });

  test('they are restored, with addresses from their default routes', async () => {
    const { lab } = world;
    const [first, second] = lab.servers;
    expect(await out(first, 'ip -4 -o address show scope global')).toBe('');
    const event = await incident(lab, first);

    await restoreFrom(world, second.name);

    await expectRestored(lab, event);
    expect((await first.members()).flatMap(({ peerURLs }) => peerURLs).sort()).toEqual([
      'https://[2001:db8::11]:2380',
      'https://[2001:db8::12]:2380',
    ]);
    await expectClean(world);
  });
});

describe.skipIf(skip)('hardened hosts, with an etcd user and a strict umask', () => {
  // Kernel parameters are the whole machine's, so each host only gets files in their place, among its own mounts.
  const harden = `useradd --system --user-group etcd
    for pair in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \\
      kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
      file=$(mktemp) && echo "\${pair#*=}" >"$file" && mount --bind "$file" "/proc/sys/\${pair%=*}"
    done
    printf 'Defaults umask=0077\\nDefaults umask_override\\n' >/etc/sudoers.d/umask; chmod 440 /etc/sudoers.d/umask`;
  const world = useLab({
    ...{ distro: 'rke2', kind: 'machine', servers: 2 },
    config: () => ({ profile: 'cis' }),
    beforeInstall: (host) => host.sh(harden),
  });

  test("a reset under sudo's umask never ends, and requorum's does", async () => {
    const { lab } = world;
    const [first, second] = lab.servers;
    const event = await incident(lab, first);
    await takeDown(lab.servers);
    const umask = await out(first, 'su ops -c "sudo sh -c umask"');
    expect(umask).toBe('0077');
    await first.sh(`systemd-run --unit=by-hand -p UMask=${umask} /usr/local/bin/rke2 server --cluster-reset`);
    const denied = 'grep -q "db/etcd/config: permission denied" /var/log/pods/kube-system_etcd-*/etcd/0.log';
    await waitFor('etcd to be denied its files', () => first.sh(denied));
    await first.sh('systemctl stop by-hand');

    const result = await restoreFrom(world, second.name);

    await expectRestored(lab, event);
    expect(nodesWith(result, 'hardened-host')).toEqual(['cp-1', 'cp-2']);
    for (const host of lab.servers) {
      expect(await out(host, 'ps -C etcd -o user=')).toBe('etcd');
      const kept = `${host.dataDir}/server/db/requorum-kept/*/*/etcd/member`;
      expect(await out(host, `stat -c %U ${kept}`), 'kept data has its owner').toBe('etcd');
    }
  });
});

describe.skipIf(skip)('a data directory on its own mount, and a killall script from before mid-2024', () => {
  const mount = (host: LabHost) => host.sh(`mkdir -p /disk ${host.dataDir} && mount --bind /disk ${host.dataDir}`);
  const world = useLab({ distro: 'rke2', kind: 'machine', servers: 2, beforeInstall: mount });

  test('that script takes the disk away, so requorum does without it, and keeps the old data on the disk', async () => {
    const { lab } = world;
    const [first, second] = lab.servers;
    const event = await incident(lab, first);
    const unmounting = `grep -q " $RKE2_DATA_DIR " /proc/self/mounts && umount -l "$RKE2_DATA_DIR" && rm -rf "$RKE2_DATA_DIR"\n`;
    for (const host of lab.servers) await host.sh(`cat >>${host.binDir}/rke2-killall.sh`, { input: unmounting });
    await first.killall();
    expect(await exists(first, first.dataDir)).toBe(false);
    await mount(first);
    await first.startService();
    await lab.waitHealthy();

    await restoreFrom(world, second.name);

    await expectRestored(lab, event);
    for (const host of lab.servers) {
      expect(await out(host, `findmnt -n -o TARGET ${host.dataDir}`)).toBe(host.dataDir);
      expect(await exists(host, '/disk/server/db/requorum-kept')).toBe(true);
    }
  });
});
