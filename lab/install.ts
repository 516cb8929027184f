// The files that the distributions' installers leave on a host.
import { join } from 'node:path';
import { stringify } from 'yaml';
import { fillScript } from './files.js';
import type { HostPlan } from './plan.js';
import { PROFILE_PATH, type Profile } from './profile.js';
import { REAL_K3S } from './real/binary.js';
import type { Distro, LabOptions } from './types.js';

/** How a lab's nodes differ from the quick-start guide's. */
export type Shape = Pick<LabOptions, 'installer' | 'flags' | 'dataDir' | 'datastore'>;

export interface Install extends Shape {
  host: HostPlan;
  profile: Profile;
  /** Where the stand-in is, as the host sees it. */
  main: string;
  /** Absent on the first server. */
  server?: string;
  /** Absent on RKE2's first server, which makes one up. */
  token?: string;
  /** Whether the installer was given no settings at all. */
  isBare?: boolean;
  config: Record<string, unknown>;
  /** Set where a real K3s takes the stand-in's place. `servers` are its API servers, as `address:port`. */
  real?: { nodeName: string; servers: string[] };
}

type Files = Record<string, [content: string, mode: string]>;

export function unitName(distro: Distro, role: HostPlan['role'], { installer }: Shape): string {
  if (distro === 'k3s' && role === 'server') return 'k3s';
  return installer === 'ansible' ? 'k3s-node' : `${distro}-${role}`;
}

const TARBALL = { bin: '/usr/local/bin', rke2Units: '/usr/local/lib/systemd/system' };
const FOLDERS = {
  script: TARBALL,
  ansible: TARBALL,
  rpm: { bin: '/usr/bin', rke2Units: '/usr/lib/systemd/system' },
  opt: { bin: '/opt/rke2/bin', rke2Units: '/etc/systemd/system' },
};

export const foldersOf = ({ installer = 'script' }: Shape) => FOLDERS[installer];

function unitFile(install: Install, description: string, envFile: string, execStart: string): string {
  const { host, profile } = install;
  const { restartSec } = profile.pace;
  // Restarts that come faster than upstream's would run into systemd's limit, which upstream's never do.
  return `[Unit]
Description=${description}
Wants=network-online.target
After=network-online.target
${restartSec < 5 ? 'StartLimitIntervalSec=0\n' : ''}
[Install]
WantedBy=multi-user.target

[Service]
Type=notify
EnvironmentFile=-${host.root}/etc/default/%N
EnvironmentFile=-${host.root}/etc/sysconfig/%N
EnvironmentFile=-${host.root}${envFile}
KillMode=process
Delegate=yes
TasksMax=infinity
TimeoutStartSec=0
Restart=always
RestartSec=${restartSec}s
ExecStart=${host.root}${foldersOf(install).bin}/${execStart}
`;
}

/** Both units are on every RKE2 host, whatever its role. */
function rke2Files(install: Install): Files {
  const dir = foldersOf(install).rke2Units;
  const files: Files = {};
  for (const role of ['server', 'agent']) {
    const description = `Rancher Kubernetes Engine v2 (${role})`;
    files[`${dir}/rke2-${role}.service`] = [unitFile(install, description, `${dir}/%N.env`, `rke2 ${role}`), '644'];
    files[`${dir}/rke2-${role}.env`] = [`HOME=${install.host.root}/root\n`, '644'];
  }
  return files;
}

/** Stands for the playbook's transient unit, which alone has the flags that form the cluster. */
export const FIRST_START = '/run/systemd/system/k3s.service.d/init.conf';

function k3sFiles(install: Install): Files {
  const { host, server, token, dataDir } = install;
  const unit = `/etc/systemd/system/${unitName('k3s', host.role, install)}.service`;
  const own = [
    ...(dataDir?.setBy === 'flag' ? ['--data-dir', host.root + dataDir.path] : []),
    ...((host.role === 'server' && install.flags) || []),
  ];
  const joinFlags = server ? ['--server', server] : install.datastore === 'sqlite' ? [] : ['--cluster-init'];
  if (install.isBare)
    return {
      [unit]: [unitFile(install, 'Lightweight Kubernetes', `${unit}.env`, ['k3s', host.role, ...own].join(' ')), '644'],
    };
  if (install.installer === 'ansible') {
    const command = (words: string[]) => ['k3s', host.role, ...words, ...own].join(' ');
    const joining = command([...joinFlags, '--token', token!]);
    const file = (execStart: string): Files[string] => [
      unitFile(install, 'Lightweight Kubernetes', `${unit}.env`, execStart),
      '644',
    ];
    if (host.role === 'agent') return { [unit]: file(joining) };
    const first = `[Service]\nExecStart=\nExecStart=${host.root}${TARBALL.bin}/${joining}\n`;
    return { [unit]: file(command([])), [FIRST_START]: [first, '644'] };
  }
  const flags = [...(host.role === 'agent' ? [] : joinFlags), ...own];
  const execStart = `k3s \\\n    ${host.role} \\\n${flags.map((flag) => `\t'${flag}' \\\n`).join('')}`;
  return {
    [unit]: [unitFile(install, 'Lightweight Kubernetes', `${unit}.env`, execStart), '644'],
    [`${unit}.env`]: [`K3S_TOKEN='${token}'\n${host.role === 'agent' ? `K3S_URL='${server}'\n` : ''}`, '600'],
  };
}

function launcher({ main, profile }: Install, { nodeName, servers }: NonNullable<Install['real']>): string {
  return fillScript('real/launcher.sh', {
    K3S: REAL_K3S,
    NODE: profile.programs.node,
    KUBELET: join(main, '../../real/kubelet.js'),
    NODE_NAME: nodeName,
    SERVERS: servers.join(' '),
  });
}

/** By standard path. */
export function installedFiles(install: Install): Files {
  const { host, profile, server, token, dataDir } = install;
  const { distro, programs } = profile;
  const { bin } = foldersOf(install);
  const values = {
    ROOT: host.root,
    DISTRO: distro,
    NODE: programs.node,
    KUBECTL: programs.kubectl,
    MAIN: install.main,
  };
  const config = {
    ...(distro === 'rke2' && server && { server, token }),
    // A loopback host has neither a host name nor a default route of its own.
    ...(host.root && { 'node-name': host.name, 'node-ip': host.address }),
    ...install.config,
  };
  return {
    [PROFILE_PATH]: [JSON.stringify(profile), '644'],
    [`${bin}/${distro}`]: [
      install.real ? launcher(install, install.real) : fillScript('stand-in/binary.sh', values),
      '755',
    ],
    ...(install.installer !== 'ansible' && {
      [`${bin}/${distro}-killall.sh`]: [fillScript(`stand-in/${distro}-killall.sh`, values), '755'],
    }),
    ...(dataDir?.setBy === 'drop-in' && {
      [`/etc/rancher/${distro}/config.yaml.d/99-data-dir.yaml`]: [
        stringify({ 'data-dir': host.root + dataDir.path }),
        '600',
      ],
    }),
    ...(Object.keys(config).length > 0 && { [`/etc/rancher/${distro}/config.yaml`]: [stringify(config), '600'] }),
    ...(distro === 'rke2' ? rke2Files(install) : k3sFiles(install)),
  };
}
