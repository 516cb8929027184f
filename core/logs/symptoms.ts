import { API_LOGS, ETCD_LOGS, OWN_SUPERVISOR, RUNTIME_LOGS } from './components.js';
import { WORDS } from './distros.js';
import { anyOf } from './log-line.js';
import { DOCTOR, symptom, waiting, type Signature } from './signature.js';

const LEASE_LOST = ['leaderelection lost', 'leader election lost'];
const SLOW = {
  message:
    'the datastore answers too slowly, which can make a start or a lease run out of time: most often its disk is slow, or the host is overloaded',
  remedy:
    'Measure the latency of the disk under server/db, or of the external database if there is one, and see what else uses it and the CPU. Check that any other members run. A restore does not help.',
  endedBy: ['started'],
} satisfies Partial<Signature>;

/** What many faults have in common, from the most telling to the least. */
export const SYMPTOMS = [
  symptom('peer-rejected', {
    patterns: ['does not match any of DNSNames'],
    message:
      'etcd turns away a peer that connects from an address that is not in its certificate, as with a second interface, a VPN or NAT',
    remedy: 'Check node-ip on that peer, and which address it uses to reach this server ("ip route get").',
    endedBy: ['connected', 'started'],
  }),
  symptom('quorum-lost', {
    patterns: [
      'etcdserver: no leader',
      'RAFT NO LEADER',
      '/health false; no leader',
      'failed to publish local member',
      'publish error: etcdserver',
      'since quorum is not active',
      {
        phrases: [
          'is starting a new election',
          'no leader at term',
          'became pre-candidate',
          'timed out waiting for read index',
          'waiting for ReadIndex response',
        ],
        times: 3,
      },
    ],
    message:
      'this member cannot get the agreement of a majority: most members may be down, only this one may be cut off from them, or a disk may stall',
    remedy:
      'If there are other servers, check that they run, and port 2380 between them. Do not reset because of one log: if they have quorum, that splits the cluster. On a single server, check its disk, and whether etcd still lists a member that is gone.',
    next: `Run ${DOCTOR}. start-servers starts those that are stopped; recover-quorum is for a majority that is gone for good.`,
    endedBy: ['started', 'tested', 'elected', 'serving', 'reset'],
  }),
  symptom('join-unreachable', {
    patterns: [{ phrases: ['failed to get CA certs'], with: /cacerts: (40[0134] |Unauthorized)/ }],
    message:
      'what answers at the join address is no supervisor, which gives its CA to anyone: the token was not even tried',
    remedy: `Check the port in "server": ${WORDS.joinPort.either}. Then check what a load balancer leads to, and whether an HTTP proxy answers instead.`,
    endedBy: ['started', 'admitted', 'joined', 'reset'],
  }),
  symptom('join-unreachable', {
    addsReason: true,
    patterns: [{ phrases: ['failed to get CA certs'], unless: anyOf(/x509: /, OWN_SUPERVISOR) }],
    message:
      'the node gets no proper answer from its join address: that server may be down or starting, or the address, a firewall or a proxy may be wrong',
    remedy: `Try "curl -k ADDRESS/cacerts" from that host; ${WORDS.joinPort.either}. If this is a reset, leave "server" out for it. Otherwise keep it: a server with no database and no address starts a new cluster.`,
    endedBy: ['started', 'admitted', 'joined', 'reset'],
  }),
  symptom('peer-unreachable', {
    addsReason: true,
    patterns: [
      'prober detected unhealthy status',
      'failed to reach the peer',
      { phrases: ['peer became inactive'], with: /dial tcp/ },
      { phrases: ['failed to get version', 'cannot get the version of member'], with: /:2380\/version/ },
      { phrases: ['health check for peer'], with: /could not connect/ },
      { phrases: ['dropped internal Raft message'], with: /remote-peer-active\W+false/ },
    ],
    message: 'this member cannot reach another: that one may be down, starting, firewalled, or gone but still listed',
    remedy: "Read that server's own log, and check port 2380. A lost member needs no restore while a majority runs.",
    next: `Run ${DOCTOR}.`,
    endedBy: ['connected', 'started', 'reset'],
  }),
  symptom('etcd-slow', {
    patterns: [
      { phrases: [...LEASE_LOST, 'PostStartHook '], fatal: true, after: ['slow', 50_000] },
      {
        phrases: [
          'slow fdatasync',
          'wal: sync duration of',
          'send out heartbeat on time',
          'Slow SQL',
          'etcdserver: too many requests',
        ],
        times: 3,
      },
      { phrases: ['took too long'], with: /("took":"|too long \()([\d.m]*\ds|[5-9]\d\d[\d.]*ms)/, times: 3 },
    ],
    ...SLOW,
  }),
  // A request to the API server is as slow when it waits for a webhook.
  symptom('etcd-slow', {
    ...SLOW,
    patterns: [
      {
        phrases: ['(total time: '],
        with: /total time: (\d{4,}(\.\d+)?ms|[\d.m]*\ds)/,
        unless: /ing webhook/,
        times: 3,
      },
    ],
    yieldsTo: 'webhook-failed',
  }),
  // One stall of five seconds is enough to lose a lease.
  symptom('etcd-slow', {
    ...SLOW,
    patterns: [
      { phrases: ['slow fdatasync', 'took too long'], with: /("took":"|too long \()([5-9]|\d\d+|\d+m\d+)(\.\d+)?s/ },
      {
        phrases: ['(total time: '],
        with: /"[^"]*etcd3.*total time: (([5-9]\d{3}|\d{5,})(\.\d+)?ms|([5-9]|\d\d+|\d+m\d+)(\.\d+)?s)/,
      },
    ],
    beforeExit: true,
    yieldsTo: 'process-killed',
  }),
  symptom('lease-lost', {
    patterns: [...LEASE_LOST, { phrases: ['failed to renew lease '], unless: /context canceled/ }],
    message:
      'a controller could not renew its lease in time, and exited: the datastore or API server was slow, without quorum, or stopping',
    remedy:
      'Read the minute before that line, and check the latency of the disk and the load of the host. A restore does not help.',
    endedBy: ['started'],
  }),
  symptom('stale-clients', {
    patterns: ['Too large resource version', 'required revision is a future revision'],
    message:
      'a client asks for a newer revision than the server has: it may remember the time before a restore, or that server may lag',
    remedy:
      'After a restore, restart the agents in batches, then CNI pods and controllers. Otherwise, if there are several members, check that they agree.',
    next: `${DOCTOR} compares them.`,
    endedBy: ['started'],
  }),
  symptom('cni-not-ready', {
    patterns: ['waiting for probes: calico'],
    message:
      'Rancher waits for Calico on a node, which has many causes; after a restore, the node may hold state from before it',
    remedy: 'Read the logs of calico-node and kube-proxy there. After a restore, restart the agent and those pods.',
  }),
  symptom('static-pod-stuck', {
    patterns: [
      {
        phrases: ['restarting failed container='],
        with: /container=(etcd|kube-(apiserver|controller-manager|scheduler)|cloud-controller-manager) /,
      },
    ],
    subject: /failed container=([\w-]+)/,
    message: 'the static pod SUBJECT keeps crashing, and these lines do not say why',
    remedy: 'Read its own log, in /var/log/pods/kube-system_SUBJECT-*/.',
    endedBy: ['started', 'ready'],
  }),
  waiting('runtime-failed', {
    patterns: [
      {
        phrases: ['Waiting for containerd startup', 'Waiting for cri connection', 'Waiting for CRI startup'],
        times: 3,
      },
    ],
    message: 'the node waits for its container runtime, which does not answer',
    remedy: RUNTIME_LOGS,
    endedBy: ['started', 'runtime', 'synced', 'tested', 'reset'],
  }),
  waiting('static-pod-stuck', {
    patterns: [{ phrases: [' not synced ('], with: /Pod for/, times: 3 }, 'Failed waiting for static pods to sync'],
    message:
      'RKE2 waits for the kubelet to run a static pod, and these lines do not say why it does not; in the first minutes of a start that is normal',
    remedy:
      "Read agent/logs/kubelet.log and agent/containerd/containerd.log, then that pod's log in /var/log/pods. Nothing here blames etcd's data.",
    endedBy: ['started', 'synced', 'reset'],
  }),
  waiting('api-unavailable', {
    patterns: [{ phrases: ['failed to get CA certs'], with: OWN_SUPERVISOR, unless: /x509: / }],
    message: 'this server gets no proper answer from its own supervisor port, and these lines do not say why',
    remedy:
      'Read the other errors of this start, and see what listens on that port with "ss -ltnp". No other server is involved.',
    endedBy: ['started', 'admitted', 'reset'],
  }),
  waiting('controller-failed', {
    patterns: [{ phrases: ['Waiting for untainted node'], times: 3 }],
    message: 'the server waits for a cloud controller to initialise a Node, and these lines do not say why none does',
    remedy:
      "Check that a Node has registered, and read the cloud controller's log. With disable-cloud-controller, another one has to run.",
    endedBy: ['started', 'reset'],
  }),
  waiting('datastore-failed', {
    patterns: [{ phrases: ['waiting for data to be populated by another server'], times: 3 }],
    message:
      "the server waits for another one, which has locked the cluster's keys in the datastore and not yet written them",
    remedy: 'Read the log of the server that was started first. Delete nothing in the datastore.',
    endedBy: ['started'],
  }),
  waiting('etcd-unavailable', {
    patterns: [
      'reconcile with local datastore: context deadline exceeded',
      'reconcile with temporary etcd: context deadline exceeded',
      {
        phrases: [
          'Failed to test data store connection',
          'Failed to test etcd connection',
          'Failed to check local etcd status',
          'Waiting for etcd server to become available',
        ],
        times: 2,
      },
    ],
    message:
      'the server is waiting for its etcd, and these lines do not say why; in the first minutes of a start that is normal',
    remedy: `${ETCD_LOGS} If there are other servers, check that they run: etcd needs a majority.`,
    next: `Pass that log too, or run ${DOCTOR}.`,
    endedBy: ['started', 'tested', 'reset'],
  }),
  waiting('etcd-unavailable', {
    patterns: ['is unhealthy: failed to commit proposal'],
    addsReason: true,
    message: 'an etcd member fails its health check',
    remedy: `${ETCD_LOGS} Check the certificates that etcdctl was given too.`,
    next: `Run ${DOCTOR}.`,
  }),
  waiting('api-unavailable', {
    patterns: [
      'register apiserver addresses in etcd',
      { phrases: ['Waiting for apiserver addresses', 'to provide apiserver addresses'], times: 2 },
    ],
    message: 'this server runs no API server, and waits for a control-plane server to join',
    remedy: 'Start a server that has the control plane, and read its log.',
    endedBy: ['started', 'api', 'reset'],
  }),
  waiting('api-unavailable', {
    patterns: [{ phrases: ['Waiting for API server to become available'], times: 3 }],
    message:
      'the server is waiting for its API server, and these lines do not say why; in the first minutes of a start that is normal',
    remedy: API_LOGS,
    endedBy: ['started', 'api', 'reset'],
  }),
];
