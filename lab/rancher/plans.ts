// The plans that Rancher gives a node, after pkg/capr/planner in https://github.com/rancher/rancher
import type { Distro } from '../types.js';

export interface NodePlan {
  files: { path: string; content: string }[];
  instructions: { name: string; command: string; args: string[] }[];
}

export interface PlannedHost {
  distro: Distro;
  unit: string;
  binDir: string;
  dataDir: string;
  /** The path of 50-rancher.yaml, and its keys. */
  dropIn: string;
  settings: Record<string, unknown>;
}

const shell = (name: string, script: string) => ({ name, command: '/bin/sh', args: ['-c', script] });

const filesOf = ({ dropIn, settings }: PlannedHost) => [
  { path: dropIn, content: Buffer.from(JSON.stringify(settings, null, 2)).toString('base64') },
];

/** Rancher's installer restarts the service only when its stamp has changed. This one takes the worst case every time. */
export const ordinaryPlan = (host: PlannedHost): NodePlan => ({
  files: filesOf(host),
  instructions: [shell('install', `systemctl enable ${host.unit} && systemctl --no-block restart ${host.unit}`)],
});

/** What every node gets in the first phase of a restore by Rancher. */
export function shutdownPlan(host: PlannedHost, isServer: boolean): NodePlan {
  const { distro, binDir, dataDir } = host;
  const killall = shell('shutdown', `${distro.toUpperCase()}_DATA_DIR=${dataDir} ${binDir}/${distro}-killall.sh`);
  const onServer = [
    { name: 'create-etcd-tombstone', command: 'touch', args: [`${dataDir}/server/db/etcd/tombstone`] },
    { name: 'remove-tls-directory', command: 'rm', args: ['-rf', `${dataDir}/server/tls`] },
    { name: 'remove-cred-directory', command: 'rm', args: ['-rf', `${dataDir}/server/cred`] },
  ];
  return { files: filesOf(host), instructions: [killall, ...(isServer ? onServer : [])] };
}
