export type DistroName = 'rke2' | 'k3s';

export interface Distro {
  label: string;
  envPrefix: string;
  /** Settings that move the join port, strongest first. */
  joinPortKeys: string[];
  joinPort: number;
  /** Without `--cluster-init`, K3s takes an empty data directory for SQLite. */
  resetFlags: string[];
  /** Whether Secrets are encrypted whatever `secrets-encryption` says. */
  alwaysEncrypts: boolean;
  kubectl: (binary: string, dataDir: string) => string[];
  /** Static pods that would start again from outdated manifests. */
  staticPods: string[];
  /** Whether it has the setting `profile`, for hardening. */
  hasProfiles: boolean;
  /** Settings that must be equal on all servers, with their defaults. */
  critical: Record<string, string>;
}

/**
 * The settings that both distributions compare on a join. RKE2 does not let users change the others. See
 * CriticalControlArgs in https://github.com/k3s-io/k3s/blob/main/pkg/daemons/config/types.go
 */
const CRITICAL = {
  'cluster-cidr': '10.42.0.0/16',
  'service-cidr': '10.43.0.0/16',
  'cluster-domain': 'cluster.local',
  'egress-selector-mode': 'agent',
  'disable-cloud-controller': 'false',
  'embedded-registry': 'false',
  'supervisor-metrics': 'false',
  'secrets-encryption-provider': 'aescbc',
};

/** All the ways in which the two distributions differ. */
export const DISTROS: Record<DistroName, Distro> = {
  rke2: {
    label: 'RKE2',
    envPrefix: 'RKE2',
    joinPortKeys: [],
    joinPort: 9345,
    resetFlags: [],
    alwaysEncrypts: true,
    kubectl: (_binary, dataDir) => [`${dataDir}/bin/kubectl`],
    staticPods: [
      'etcd',
      'kube-apiserver',
      'kube-controller-manager',
      'kube-scheduler',
      'cloud-controller-manager',
      'kube-proxy',
    ],
    hasProfiles: true,
    critical: { ...CRITICAL, 'enable-servicelb': 'false' },
  },
  k3s: {
    label: 'K3s',
    envPrefix: 'K3S',
    joinPortKeys: ['supervisor-port', 'https-listen-port'],
    joinPort: 6443,
    resetFlags: ['--cluster-init'],
    alwaysEncrypts: false,
    kubectl: (binary) => [binary, 'kubectl'],
    staticPods: [],
    hasProfiles: false,
    critical: {
      ...CRITICAL,
      'flannel-backend': 'vxlan',
      'flannel-ipv6-masq': 'false',
      'flannel-external-ip': 'false',
      'disable: servicelb': 'false',
      'disable-helm-controller': 'false',
      'disable-network-policy': 'false',
      'secrets-encryption': 'false',
    },
  },
};

export const DISTRO_NAMES = Object.keys(DISTROS) as DistroName[];
