import { WORDS } from './distros.js';
import type { ChainCode, Mark } from './signature.js';

/** A part that a chain of errors can name, by a word of its own or by its port. */
export interface Component {
  code: ChainCode;
  shape: RegExp;
  /** A clause that says what fails. */
  fails: string;
  remedy: string;
  /** Beside a good start and a finished reset. */
  endedBy?: Mark[];
  /** The errors inside it are of its own connection, whatever address or port they name. */
  isRemote?: true;
  /** It also fails whenever something that it needs does, so its error is seldom the cause. */
  isDependent?: true;
  /** So many lines mention it that one with no known reason does not put the fault there. */
  isOftenNamed?: true;
}

export const ETCD_LOGS = WORDS.etcdLogs.either;
export const API_LOGS = `The cause is in the log of the API server or of the datastore that it needs; check kube-apiserver-arg too. ${WORDS.apiLogs.either}`;
export const RUNTIME_LOGS =
  'Read agent/containerd/containerd.log, and check registries.yaml and any config.toml.tmpl. etcd is not at fault, and a restore does not help.';
export const IMAGES_CHECK =
  'Check the route to the registry, registries.yaml, system-default-registry and any proxy. Without a registry, agent/images needs the archives of this very release. A restore does not help.';

/** A server's agent calls its own supervisor here. One that joins goes through its load balancer, on port 6444. */
export const OWN_SUPERVISOR = /\/\/(127\.0\.0\.1|localhost|\[::1\]):(6443|9345)\b/;

export const ETCD: Component = {
  code: 'etcd-unavailable',
  shape:
    /etcdserver:|etcd-endpoints|:(2379|2380|2399)\b|\[-\]etcd|rejected connection|data ?store|(?<![/\w-])etcd(?![/\w-])/i,
  fails: 'etcd, or a request to it, fails',
  remedy: `${ETCD_LOGS} If there are other servers, check that they run, and ports 2379 and 2380 between them.`,
  endedBy: ['tested', 'serving'],
  isOftenNamed: true,
  isDependent: true,
};

/** Of two that fit one error, the earlier counts. */
export const COMPONENTS: Component[] = [
  {
    code: 'webhook-failed',
    shape: /calling (admission )?webhook|admission webhook|conversion webhook/i,
    fails: 'a webhook that the API server calls fails',
    remedy: "Check that webhook's pods and Service. A restore does not help.",
    isRemote: true,
  },
  {
    code: 's3-unavailable',
    shape: /\bS3\b|s3:\/\/|\bbucket\b.*exist|existence of bucket/i,
    fails: 'the S3 bucket cannot be used',
    remedy: 'Meanwhile copy the local snapshots off the host.',
    isRemote: true,
  },
  {
    code: 'datastore-failed',
    shape:
      /storage endpoint|building kine|kine\.sock|\bpq:|SQLSTATE|\bError 1\d{3}\b|:(3306|5432)\b|\[mysql\]|pgconn|SQL logic|no such table|from sqlite to etcd|database is locked|to compact to revision|compact failed|ping (database )?connection/i,
    fails: "the server's SQL or external datastore fails",
    remedy: 'Check datastore-endpoint and its quoting, and that database itself. No etcd reset or snapshot helps.',
    isRemote: true,
  },
  {
    code: 'image-pull-failed',
    shape:
      /pull(ing)? (and unpack )?image|PullImage|(sandbox|runtime) image|ErrImage|ImagePull|import images|import(ing)? \S+\/agent\/images\/|(get|pull) image|resolve reference|https?:\/\/[^\s/]+\/v2\/("|\S+\/(manifests|blobs)\/)/i,
    fails: 'an image cannot be fetched',
    remedy: IMAGES_CHECK,
    isRemote: true,
  },
  {
    code: 'join-unreachable',
    shape:
      /CA certs?\b|\/cacerts|configuration from server|\/v1-(k3s|rke2)\/(?!readyz)|validate (token|connection to cluster)|Remotedialer|connect to proxy/i,
    fails: 'the node gets no proper answer from the server that it joins',
    remedy: `Read that server's own log, and check the "server" setting: ${WORDS.joinPort.either}.`,
    endedBy: ['joined', 'tunnelled'],
    isRemote: true,
    isDependent: true,
  },
  {
    code: 'cni-not-ready',
    shape: /cni (plugin|config)|NetworkPluginNotReady|network for sandbox|plugin type=/i,
    fails: 'the CNI plugin does not work on this node',
    endedBy: ['ready'],
    remedy: 'Read the logs of its pods there. After a restore they may hold tokens from before it, until they restart.',
    isRemote: true,
    isDependent: true,
  },
  {
    code: 'tunnel-failed',
    shape: /proxy error from \S+ while dialing|error dialing backend|failed to find Session/i,
    fails: 'the API server cannot reach a kubelet or a pod through its tunnel to that node',
    remedy:
      'Check that the node runs and can reach every server, that the pod is up, and egress-selector-mode. etcd is not at fault.',
    isRemote: true,
    isDependent: true,
  },
  {
    code: 'manifest-failed',
    shape: /failed to process (config|\S+\/manifests\/)|(UPGRADE|INSTALLATION) FAILED|helm-controller|HelmChart/i,
    fails: 'a manifest or a Helm chart cannot be applied',
    remedy: "Read that file in server/manifests, or the log of the chart's helm-install pod. A restore does not help.",
  },
  {
    code: 'pod-failing',
    shape: /CrashLoopBackOff|restarting failed container/,
    fails: 'a container on this node keeps crashing',
    remedy: 'Read the log of the pod that the line names, which says why.',
    isRemote: true,
    isDependent: true,
  },
  {
    code: 'pod-network-failed',
    shape:
      /flannel|network policy controller|start networking|kube-proxy exited|ip6?tables|ipset|vxlan|wireguard|tailscale|netpol|conntrack/i,
    fails: "the node's pod network cannot be set up",
    remedy:
      'Check node-ip, flannel-iface, the kernel modules and iptables on that host. etcd is not at fault, and a restore does not help.',
  },
  {
    code: 'runtime-failed',
    shape:
      /containerd|container runtime|cri (connection|startup)|CRI (service|plugin)|connect to cri|cri-dockerd|docker\.sock|\brunc\b|OCI runtime|pod ?sandbox|snapshotter|failed to reserve (container|sandbox)/i,
    fails: 'the container runtime fails',
    remedy: RUNTIME_LOGS,
    endedBy: ['runtime'],
  },
  {
    code: 'kubelet-failed',
    shape:
      /kubelet (exited|panic)|(run|start|create) kubelet|ContainerManager|cAdvisor|(cpu|memory)[ _]?manager|PLEG is not/i,
    fails: 'the kubelet does not run',
    remedy: `${WORDS.readKubeletLog.either} Check kubelet-arg. etcd is not at fault, and a restore does not help.`,
  },
  {
    code: 'node-unregistered',
    shape:
      /register node|nodes? "[^"]+" not found|not allowed to modify node|Waiting for control-plane node \S+ startup/i,
    fails: "this host's kubelet has no Node in the cluster",
    remedy: `The kubelet's first error says why; ${WORDS.kubeletLog.either}. Check that the API server answers, and whether the host's name has changed or its Node was deleted.`,
    endedBy: ['api'],
    isDependent: true,
  },
  ETCD,
  {
    code: 'api-unavailable',
    shape:
      /\bapi ?server(?!-auth)|:644[34]\b|:443\/apis?\b|readyz|runtime core not ready|PostStartHook|initialize roles|privileges to become|logged in to the server/i,
    fails: 'the API server, or a request to it, fails',
    remedy: API_LOGS,
    isOftenNamed: true,
    endedBy: ['api'],
    isDependent: true,
  },
  {
    code: 'controller-failed',
    shape: /(controller-manager|scheduler) (exited|panic)|(error starting|failed to start( wrangler)?) controllers/i,
    fails: 'a controller manager or the scheduler exits',
    remedy: 'Check the arguments that the configuration passes to it, and that the API server answers.',
    isDependent: true,
  },
];
