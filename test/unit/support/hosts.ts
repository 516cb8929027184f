import { posix } from 'node:path';
import type { ClusterNode } from '../../../core/cluster/cluster-file.js';
import { HostFacts, NOTHING } from '../../../core/host/host-facts.js';
import { describeInstall, type Install } from '../../../core/host/install.js';
import { parseRecords } from '../../../core/host/records.js';

/** A host on paper. Its units are the `.service` files among `files`. */
export interface PaperHost {
  files: Record<string, string | Buffer>;
  /** By unit. Default: inactive and disabled. */
  status?: Record<string, string>;
  facts?: Record<string, string>;
  node?: Partial<ClusterNode>;
}

export const nodeOf = (node: Partial<ClusterNode> = {}): ClusterNode => ({
  ...{ name: 'cp-2', host: 'cp-2.example.com', role: 'server', ssh: {}, paths: {} },
  ...node,
});

export const RKE2_CONFIG = '/etc/rancher/rke2/config.yaml';
export const K3S_CONFIG = '/etc/rancher/k3s/config.yaml';
export const K3S_UNIT = '/etc/systemd/system/k3s.service';

const rke2Unit = (role: string) => `[Unit]
Description=Rancher Kubernetes Engine v2 (${role})

[Service]
Type=notify
EnvironmentFile=-/etc/default/%N
EnvironmentFile=-/etc/sysconfig/%N
EnvironmentFile=-/usr/local/lib/systemd/system/%N.env
KillMode=process
ExecStartPre=-/sbin/modprobe overlay
ExecStart=/usr/local/bin/rke2 ${role}
`;

/** The tarball installs both units on every host. */
export const rke2 = (files: PaperHost['files'] = {}): PaperHost => ({
  files: {
    '/usr/local/lib/systemd/system/rke2-agent.service': rke2Unit('agent'),
    '/usr/local/lib/systemd/system/rke2-server.service': rke2Unit('server'),
    ...files,
  },
});

/** As the install script writes it: a quoted word a line, and a last backslash before a blank line. */
export const k3s = (args: string[] = [], files: PaperHost['files'] = {}): PaperHost => ({
  files: {
    [K3S_UNIT]: `[Service]
EnvironmentFile=-/etc/default/%N
EnvironmentFile=-${K3S_UNIT}.env
ExecStart=/usr/local/bin/k3s \\
    server \\
${args.map((word) => `\t'${word}' \\\n`).join('')}
Restart=always
`,
    ...files,
  },
});

/** Answers only what is asked, round after round, as a real host does. */
export function discover({ files, status = {}, facts = {}, node }: PaperHost): Install {
  const paths = Object.keys(files);
  const units = paths
    .filter((path) => /\/(rke2|k3s)[^/]*\.service$/.test(path))
    .map((path) => {
      const [active, enabled] = (status[posix.basename(path, '.service')] ?? 'inactive disabled').split(' ');
      return `Id=${posix.basename(path)}\nActiveState=${active}\nUnitFileState=${enabled}\nFragmentPath=${path}\n`;
    });
  const always = {
    init: 'systemd\n',
    units: units.join('\n'),
    hostname: 'CP-2\n',
    addresses: [
      '1: lo    inet 127.0.0.1/8 scope host lo',
      '2: eth1    inet 198.51.100.12/24 brd 198.51.100.255 scope global eth1',
      '3: eth0    inet 192.0.2.12/24 brd 192.0.2.255 scope global dynamic eth0',
    ].join('\n'),
    route: 'default via 192.0.2.1 dev eth0 proto dhcp\n',
    ...facts,
  };

  let asked = NOTHING;
  for (let round = 0; round < 10; round++) {
    const records = new Map<string, string | Buffer>(Object.entries(always));
    for (const path of asked.files.filter((one) => one in files)) records.set(`file ${path}`, files[path]!);
    for (const folder of asked.folders)
      records.set(`folder ${folder}`, paths.filter((path) => posix.dirname(path) === folder).join('\0'));
    for (const program of asked.programs) records.set(`version ${program}`, facts.version ?? '');
    records.set('marks', asked.marks.filter((mark) => paths.some((p) => `${p}/`.startsWith(`${mark}/`))).join('\n'));
    const output = [...records].map(([name, value]) => `@${name}\n${Buffer.from(value).toString('base64')}\n`);
    const answer = new HostFacts(asked, parseRecords(output.join('')));
    try {
      const install = describeInstall(nodeOf(node), answer);
      if (!answer.missing) return install;
    } catch (thrown) {
      if (!answer.missing) throw thrown;
    }
    asked = answer.wanted;
  }
  throw new Error('discovery does not settle');
}
