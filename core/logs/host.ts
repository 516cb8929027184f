import { IMAGES_CHECK, RUNTIME_LOGS } from './components.js';
import { WORDS } from './distros.js';
import { OF_A_POD } from './log-line.js';
import { PROXY_CHECK, PROXY_REFUSAL } from './reasons.js';
import { cause, symptom, waiting } from './signature.js';

const NO_RESTORE = 'etcd is not at fault, and a restore does not help.';
const PROGRAM = '(k3s|rke2|etcd|kube|containerd|runc)[\\w-]*';
const CLUSTER_PORT = /:(2379|2380|644[34]|9345)\b|\/cacerts|for peer|remote-peer-id|remote-member-id/;

/** What the host, its container runtime and its network cause. */
export const HOST = [
  cause('proxy-refused', {
    patterns: [
      {
        phrases: [
          'proxyconnect ',
          'connect handshake',
          'Forbidden',
          'Service Unavailable',
          'Bad Gateway',
          'Gateway Time',
        ],
        with: new RegExp(`^(?=.*(?:${CLUSTER_PORT.source})).*(?:${PROXY_REFUSAL.source})`),
      },
    ],
    message: "an HTTP proxy is in the way of the cluster's own traffic, and does not pass it on",
    remedy: `${PROXY_CHECK} No member is at fault.`,
    endedBy: ['started', 'connected'],
  }),
  cause('host-unprepared', {
    patterns: ['unknown user etcd', 'unknown group etcd', 'invalid kernel parameter value', 'invalid kernel flag'],
    message:
      'the host lacks the etcd user or the kernel parameters that a CIS profile or protect-kernel-defaults needs',
    remedy: `Add what the line names: "useradd -r -M -U -s /sbin/nologin etcd", and the parameters in ${WORDS.sysctls.either}. A new host needs that before a restore too.`,
    endedBy: ['reset', 'started'],
  }),
  cause('host-unprepared', {
    patterns: [
      {
        phrases: [
          'memory cgroup',
          'cpuset cgroup',
          'cpu cgroup',
          'cgroup controller not found',
          'cgroup mode',
          'cgroup v1',
        ],
        with: /failed to find|not found|unhandled|not run on a host/i,
        fatal: true,
      },
      'running with swap on is not supported',
    ],
    message: "the host's cgroups or swap are not as the kubelet needs them",
    remedy: `Change what the line names. For cgroups, check /proc/cgroups, the kernel's command line, and that the kernel has them. ${NO_RESTORE}`,
    endedBy: ['reset', 'started'],
  }),
  cause('host-unprepared', {
    patterns: ['no default routes found', 'unable to select an IP from default routes', 'Unable to find default route'],
    message: 'the host has no default route, from which the node takes its address',
    remedy: `Bring the network up first. Without one, add a default route to a dummy interface, and set node-ip. ${NO_RESTORE}`,
    endedBy: ['reset', 'started'],
  }),
  cause('host-unprepared', {
    patterns: [
      'status=203/EXEC',
      { phrases: ['requires additional privilege', 'must run as root', 'must be run as root'], unless: OF_A_POD },
    ],
    message: 'the program cannot be run: it is missing, may not be executed, or is not run as root',
    remedy: 'Run it as root. Check the path in ExecStart, its SELinux label, and noexec on its mount.',
    endedBy: ['reset', 'started'],
  }),
  cause('host-unprepared', {
    patterns: [{ phrases: ['Control process exited'], after: ['cloudSetup', 300], notAfter: ['noCloudSetup', 300] }],
    message: 'the unit does not start while nm-cloud-setup is enabled, since that breaks the routes of pods',
    remedy: 'Disable nm-cloud-setup.service and its timer, and reboot.',
    endedBy: ['started'],
  }),
  cause('host-unprepared', {
    patterns: ['status=4/ILL', 'SIGILL: illegal instruction', 'CPU does not support x86-64-v'],
    message: 'the program uses an instruction that this processor lacks, or its file is damaged',
    remedy: `Check the architecture and the checksum of the download, and the processor type of a virtual machine. ${NO_RESTORE}`,
    endedBy: ['started'],
  }),
  cause('host-unprepared', {
    patterns: ['Failed to load environment files'],
    message: 'systemd cannot read an environment file that the unit names',
    remedy: 'Compare the EnvironmentFile lines of "systemctl cat" with the files that exist.',
    endedBy: ['started', 'active'],
  }),
  cause('host-unprepared', {
    patterns: ['Lightweight Kub', 'Rancher Kub', 'k3s.service', 'k3s-agent', 'rke2-'].map(
      (unit) => `Dependency failed for ${unit}`,
    ),
    message: 'systemd does not start the service, because a unit or a mount that it requires has failed',
    remedy: `"systemctl --failed" names it. ${NO_RESTORE}`,
    endedBy: ['starting'],
  }),
  symptom('host-unprepared', {
    patterns: [{ phrases: ['start-pre operation timed out'], with: /k3s|rke2/ }],
    message: 'a command that the unit runs before the service did not finish in time',
    remedy: `"systemctl status" shows which ExecStartPre it was. Run that by hand. ${NO_RESTORE}`,
    endedBy: ['started', 'active'],
  }),
  symptom('host-unprepared', {
    patterns: [
      { phrases: ['SELinux is preventing'], with: new RegExp(`preventing (\\S*/)?${PROGRAM} from`), atStart: true },
      { phrases: ['permissive=0'], with: new RegExp(`denied .*comm="${PROGRAM}"`), atStart: true },
    ],
    message: "SELinux denies one of the cluster's programs access",
    remedy: `Check that container-selinux and ${WORDS.selinuxPolicy.either} are installed, that "selinux" is set, and the labels ("restorecon -R"). "ausearch -m avc" lists the denials. A restore does not help.`,
    endedBy: ['started', 'reset'],
  }),
  cause('kubelet-failed', {
    patterns: ['could not restore state from checkpoint'],
    message: "the kubelet's saved state is damaged, or does not fit the host's processors or its present policy",
    remedy: `Move aside the checkpoint file that the line names, and restart. ${NO_RESTORE}`,
    endedBy: ['started', 'ready'],
  }),
  // RKE2 starts its kubelet again and again, and stays up itself.
  symptom('kubelet-failed', {
    patterns: [{ phrases: ['Kubelet exited: exit status'], with: /Kubelet exited/ }],
    message: 'the kubelet exits, and these lines do not say why; no static pod starts without it',
    remedy: `Read the last lines of agent/logs/kubelet.log, and check kubelet-arg. ${NO_RESTORE}`,
    endedBy: ['started', 'ready', 'synced', 'reset'],
  }),
  cause('out-of-memory', {
    patterns: [
      "Failed with result 'oom-kill'",
      'runtime: out of memory',
      { phrases: ['Killed process '], with: /Killed process \d+ \((k3s|rke2|etcd|kube-apiserver)/ },
    ],
    message: 'the server or its etcd ran out of memory',
    remedy: 'Check "free -m", any limit on the unit or the pod, and the size of the database. A restore does not help.',
    endedBy: ['started', 'reset'],
  }),
  cause('runtime-failed', {
    patterns: [
      { phrases: ['containerd exited'], unless: /context canceled|signal: (killed|terminated)|exit status 0/ },
      'containerd process exited unexpectedly',
      'containerd: failed to load TOML',
    ],
    message: 'containerd does not start, or has exited',
    remedy: RUNTIME_LOGS,
    addsReason: true,
    endedBy: ['started', 'runtime', 'reset'],
  }),
  // containerd logs this as a warning, and then that it has booted successfully.
  cause('runtime-failed', {
    patterns: [{ phrases: ['failed to load plugin'], with: /io\.containerd\.(grpc\.v1\.cri|cri\.v1)/ }],
    message: 'containerd runs without its CRI plugin, so the kubelet cannot use it',
    remedy: `Fix what the line names, most often in config.toml.tmpl or registries.yaml. ${NO_RESTORE}`,
    addsReason: true,
    endedBy: ['started', 'runtime', 'reset'],
  }),
  cause('runtime-failed', {
    patterns: ['snapshotter cannot be enabled'],
    message: "containerd's snapshotter does not work on the file system of the data directory",
    addsReason: true,
    remedy: `Load the overlay module, or put agent/containerd on ext4 or XFS, or set another snapshotter. ${NO_RESTORE}`,
    endedBy: ['started', 'runtime', 'reset'],
  }),
  cause('image-pull-failed', {
    patterns: [
      'failed to get sandbox image',
      'failed to get runtime image',
      {
        phrases: ['failed to pull image', 'failed to pull and unpack', 'Back-off pulling image'],
        with: /hardened-(etcd|kubernetes)|rke2-runtime/,
      },
    ],
    message: 'an image that the node needs to start cannot be fetched',
    remedy: IMAGES_CHECK,
    addsReason: true,
    endedBy: ['tested', 'reset'],
  }),
  cause('image-pull-failed', {
    patterns: ['failed to extract runtime image'],
    message: "RKE2's runtime image was found, but cannot be read to its end or unpacked into the data directory",
    remedy:
      'The end of the line says which: check the path, the archive or the registry that it names. A restore does not help.',
    addsReason: true,
    endedBy: ['tested', 'reset'],
  }),
  symptom('program-crashed', {
    patterns: [
      {
        phrases: ['panic: runtime error', 'fatal error: concurrent map', 'panic: close of', 'panic: send on closed'],
        unless: /Observed a panic|panic serving/,
      },
    ],
    message: 'the program crashed, most often on a bug of its own; that alone is no sign of damaged data',
    remedy:
      'The first frames of the stack trace say where, and an error just before it may say why. Install a later patch release.',
    endedBy: ['started', 'reset'],
  }),
  symptom('disk-full', {
    patterns: [
      { phrases: ['attempting to reclaim', 'must evict pod'], with: /ephemeral-storage|nodefs|imagefs/ },
      'failed to garbage collect required amount',
    ],
    message: 'the kubelet finds its disk nearly full, and removes images and evicts pods',
    remedy:
      'Check "df -h" for the data directory and /var/lib/kubelet, and free space. Delete nothing in server/db/etcd.',
    endedBy: ['started'],
  }),
  waiting('program-crashed', {
    patterns: [
      '[signal SIG',
      { phrases: ['Segmentation fault'], unless: OF_A_POD },
      'code=dumped, status=',
      'code=killed, status=11/SEGV',
      { phrases: [': segfault at '], with: new RegExp(`${PROGRAM}\\[\\d+\\]: segfault`) },
    ],
    message: 'the program crashed, and these lines do not say why: a bug, a damaged file, or a fault of the host',
    remedy:
      'Read the lines before it, and "dmesg". Compare the checksum of the program with that of its release. Wipe nothing on a guess.',
    endedBy: ['started', 'reset'],
  }),
  waiting('runtime-failed', {
    patterns: [{ phrases: ['Node became not ready'], with: /pleg was last seen|container runtime is down/ }],
    message: 'the Node is not ready, because its container runtime does not answer the kubelet in time',
    remedy: `Check the load of the host and of its disk. ${RUNTIME_LOGS}`,
    endedBy: ['started', 'ready'],
  }),
  waiting('process-killed', {
    patterns: ['code=killed, status=9/KILL'],
    message: 'something killed the service, most often the kernel when memory ran out',
    remedy: 'Look for "Out of memory" in "journalctl -k" at that time.',
    endedBy: ['started'],
  }),
];
