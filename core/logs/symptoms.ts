import { DOCTOR, symptom } from './signature.js';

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
      { phrases: ['is starting a new election', 'no leader at term'], times: 3 },
    ],
    message:
      'this member cannot get the agreement of a majority: most members may be down, or only this one may be cut off from them',
    remedy:
      'Check whether the other servers run, and port 2380 between them. Do not reset on the word of one log: if the others have quorum, that splits the cluster.',
    next: `Run ${DOCTOR}. start-servers starts those that are stopped; recover-quorum is for a majority that is gone for good.`,
    endedBy: ['started', 'tested', 'elected', 'serving', 'reset'],
  }),
  symptom('join-unreachable', {
    patterns: [{ phrases: ['failed to get CA certs'], unless: /x509: / }],
    message:
      'the node gets no proper answer from its join address: that server may be down or starting, or the address, a firewall or a proxy may be wrong',
    remedy:
      'Try "curl -k ADDRESS/cacerts" from that host; RKE2 joins on port 9345 and K3s on 6443. If this is a reset, leave "server" out for it. Otherwise keep it: a server with no database and no address founds a new cluster.',
    endedBy: ['started', 'admitted', 'joined', 'reset'],
  }),
  symptom('peer-unreachable', {
    patterns: [
      'prober detected unhealthy status',
      'failed to reach the peer URL',
      { phrases: ['health check for peer'], with: /could not connect/ },
      { phrases: ['dropped internal Raft message'], with: /remote-peer-active\W+false/ },
    ],
    message: 'this member cannot reach another: that one may be down, starting, firewalled, or gone but still listed',
    remedy: "Read that server's own log, and check port 2380. One lost member of three needs no restore.",
    next: `Run ${DOCTOR}.`,
    endedBy: ['connected', 'started', 'reset'],
  }),
  symptom('lease-lost', {
    patterns: ['leaderelection lost'],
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
      'After a restore, restart the agents in batches, then CNI pods and controllers. Otherwise check that the members agree.',
    next: `${DOCTOR} compares them.`,
    endedBy: ['started'],
  }),
  symptom('cni-not-ready', {
    patterns: ['waiting for probes: calico'],
    message:
      'Rancher waits for Calico on a node, which has many causes; after a restore, the node may hold state from before it',
    remedy: 'Read the logs of calico-node and kube-proxy there. After a restore, restart the agent and those pods.',
  }),
  symptom('etcd-unavailable', {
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
    remedy:
      "On RKE2, etcd's own errors are in /var/log/pods/kube-system_etcd-*/; if there is no such pod, read agent/logs/kubelet.log.",
    next: `Pass that log too, or run ${DOCTOR}.`,
    endedBy: ['started', 'tested', 'reset'],
  }),
];
