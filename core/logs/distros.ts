import { DISTRO_NAMES, type DistroName } from '../host/distro.js';

type Wording = Record<DistroName | 'either', string>;

const ETCD_POD =
  "etcd's own errors are in /var/log/pods/kube-system_etcd-*/; if there is no such pod, read agent/logs/kubelet.log.";
const API_PODS =
  '/var/log/pods/kube-system_kube-apiserver-*/ and kube-system_etcd-*/; if there are no such pods, read agent/logs/kubelet.log.';
const KILLALL =
  'Only if it is an etcd pod that a stopped RKE2 has left running, use the killall script: that ends it with every other pod on that host, and needs RKE2_DATA_DIR for a custom data directory.';
const NO_SQLITE = 'K3s saves and restores no SQLite, but requorum does.';

const named = (name: (distro: DistroName) => string): Wording => ({
  either: `${name('rke2')} or ${name('k3s')}`,
  rke2: name('rke2'),
  k3s: name('k3s'),
});

/** The parts of remedies that depend on the distribution. A remedy is written with `either`. */
export const WORDS = {
  etcdLogs: {
    either: `On RKE2, ${ETCD_POD}`,
    rke2: ETCD_POD,
    k3s: "etcd's own errors are in the journal of K3s.",
  },
  apiLogs: { either: `On RKE2, read ${API_PODS}`, rke2: `Read ${API_PODS}`, k3s: 'Read the journal of K3s.' },
  readKubeletLog: {
    either: 'On RKE2, read agent/logs/kubelet.log.',
    rke2: 'Read agent/logs/kubelet.log.',
    k3s: "Read the kubelet's lines in the journal of K3s.",
  },
  kubeletLog: {
    either: 'on RKE2 it is in agent/logs/kubelet.log',
    rke2: 'it is in agent/logs/kubelet.log',
    k3s: 'it is in the journal of K3s',
  },
  joinPort: {
    either: 'RKE2 joins on port 9345, and K3s on 6443',
    rke2: 'RKE2 joins on port 9345, not on 6443',
    k3s: 'K3s joins on port 6443',
  },
  mount: { either: 'On RKE2 the pod must have it mounted too.', rke2: 'The pod must have it mounted too.', k3s: '' },
  killall: { either: KILLALL, rke2: KILLALL, k3s: '' },
  noSqlite: { either: NO_SQLITE, rke2: '', k3s: NO_SQLITE },
  sysctls: {
    either: '/etc/sysctl.d, which RKE2 ships as rke2-cis-sysctl.conf',
    rke2: '/etc/sysctl.d, which RKE2 ships as rke2-cis-sysctl.conf',
    k3s: '/etc/sysctl.d',
  },
  checkKernel: {
    either: 'Run "k3s check-config", or look',
    rke2: 'Look',
    k3s: 'Run "k3s check-config", or look',
  },
  program: named((distro) => `"${distro}"`),
  urlVariable: named((distro) => `${distro.toUpperCase()}_URL`),
  servingSecret: named((distro) => `${distro}-serving`),
  passwordSecret: named((distro) => `NODE.node-password.${distro}`),
  selinuxPolicy: named((distro) => `${distro}-selinux`),
  removeAnnotation: named((distro) => `etcd.${distro}.cattle.io/remove`),
} satisfies Record<string, Wording>;

/** The remedy with only what holds for that distribution, where it is known. */
export const forDistro = (remedy: string, distro: DistroName | undefined) =>
  Object.values(WORDS)
    .reduce((text, words) => text.replaceAll(words.either, words[distro ?? 'either']), remedy)
    .replace(/(?<=\.) (?= |$)/g, '');

/** By the journal's prefix. A paste may have none, or those of both. */
export function distroIn(lines: { text: string }[]): DistroName | undefined {
  const wrote = (distro: DistroName) => lines.some(({ text }) => text.slice(0, 100).includes(` ${distro}[`));
  const [only, another] = DISTRO_NAMES.filter(wrote);
  return another ? undefined : only;
}
