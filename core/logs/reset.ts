import { RESET_MESSAGE } from '../host/commands.js';
import { WORDS } from './distros.js';
import { cause, note, symptom } from './signature.js';

export const RESET = [
  cause('reset-with-server', {
    patterns: ['cannot perform cluster-reset while', 'remove server from configuration before resetting'],
    message: 'the reset was refused because the server has a join address',
    remedy: `Leave "server" out for the reset only. It may be in config.yaml, a drop-in, the unit, or ${WORDS.urlVariable.either}. Keep a note of it: a wiped server without one starts a new cluster.`,
    next: 'restore-snapshot and recover-quorum do that themselves.',
    endedBy: ['reset'],
  }),
  cause('reset-repeated', {
    patterns: ['membership was previously reset', 'cluster-reset was successfully performed'],
    message: 'a reset was refused because one has begun before, with no normal start since',
    remedy:
      'Take cluster-reset out of the command and the configuration, and start normally. server/db/reset-flag does not prove that the first reset finished; copy server/db before you delete it to reset again.',
    endedBy: ['reset', 'started'],
  }),
  cause('reset-flag-missing', {
    patterns: ['--cluster-reset required with'],
    message: 'a restore path was given without --cluster-reset, so nothing was restored',
    remedy:
      'If the path is left over in the configuration, take it out. A restore discards all that is newer than the snapshot.',
    next: 'To restore, run restore-snapshot.',
    endedBy: ['reset', 'started'],
  }),
  cause('port-in-use', {
    // The temporary etcd has ports of its own, but gets etcd-arg too: startEmbeddedEtcd in K3s's pkg/etcd/etcd.go.
    patterns: [{ phrases: ['bind: address already'], with: /temporary etcd.*(?<!:2399|:240[0-2]): bind/ }],
    message:
      'the temporary etcd that each start runs wants a port of the running etcd, most likely because etcd-arg sets a listen address for both',
    remedy:
      'Take listen-metrics-urls, or any other listen address, out of etcd-arg; etcd-expose-metrics opens the metrics port. Ending the pods gets past it only until the next restart.',
    endedBy: ['reset', 'started'],
  }),
  cause('port-in-use', {
    patterns: [{ phrases: ['bind: address already'], with: /:(2379|238[0-2]|2399|240[0-2]): bind/ }],
    message: "another process holds one of etcd's ports, most often an etcd that outlived its service",
    remedy: `See what listens with "ss -ltnp", and move no data while it runs. ${WORDS.killall.either}`,
    endedBy: ['reset', 'started', 'serving'],
  }),
  cause('port-in-use', {
    patterns: [{ phrases: ['bind: address already'], with: /:(644[34]|9345): bind/ }],
    message: "another process holds the API server's or the supervisor's port",
    remedy:
      'See what listens with "ss -ltnp". It may be the service itself, an agent unit or a load balancer. A pod of an earlier install returns until its manifest is gone from agent/pod-manifests.',
    endedBy: ['reset', 'started'],
  }),
  cause('etcd-permission', {
    // A shell's complaint about its own user has a capital P.
    patterns: [
      {
        phrases: [': permission denied'],
        with: /(db\/etcd|tls\/etcd|member\/(snap|wal)|access data directory).{0,120}: permission denied/,
      },
    ],
    message: 'etcd may not open its own files',
    remedy:
      'With a CIS profile etcd runs as the user etcd: check the owner and mode of server/db/etcd and of each folder above it, the umask of the shell that ran the reset, and SELinux labels ("restorecon -R"). The data is not at fault, so do not wipe it.',
    endedBy: ['reset', 'started', 'serving'],
  }),
  cause('data-is-mount', {
    patterns: [{ phrases: ['device or resource busy', 'invalid cross-device link'], with: /rename \S+\/db\/etcd / }],
    message: 'server/db/etcd cannot be renamed, because it is a mount point',
    remedy: 'Stop the service, copy the data, and mount that disk at server/db instead, with etcd as a folder in it.',
    endedBy: ['reset'],
  }),
  cause('file-unusable', {
    patterns: [{ phrases: ['no such file or directory'], with: /rename \S+\/db\/etcd \S+etcd-old/ }],
    message: 'the restore begins by renaming server/db/etcd, which this host does not have',
    remedy: 'Check data-dir. On a new host, make that folder, empty, and restore again. The snapshot is not at fault.',
    endedBy: ['reset'],
  }),
  cause('file-unusable', {
    patterns: ['not empty or could not be read'],
    message: 'etcd restores only into an empty folder, and this one has files in it or cannot be read',
    remedy:
      'Check that no etcd still runs and writes there, and who owns the folder. Delete nothing in it. The snapshot is not at fault.',
    endedBy: ['reset'],
  }),
  symptom('pod-cleanup-stuck', {
    patterns: ['static pod cleanup timed out'],
    message: 'RKE2 gave up waiting for its old etcd and API server pods to go',
    remedy: 'Read agent/containerd/containerd.log and agent/logs/kubelet.log, and see whether those pods still run.',
    endedBy: ['reset', 'started'],
  }),
  symptom('killall-stuck', {
    patterns: [{ phrases: ['umount "$0"', 'umount -f "$0"', 'umount $0', 'umount -f /'], unless: /^\W*#/ }],
    atEnd: true,
    message: 'the output ends while killall unmounts a volume, which hangs if its NFS or Longhorn server has gone',
    remedy:
      'Find that mount in /proc/mounts and detach it with "umount -f -l". Never remove the folder while it is mounted: that deletes the data in the volume.',
  }),
  note('reset-finished', {
    patterns: [RESET_MESSAGE, 'cluster membership has been reset'],
    message: 'the reset finished; newer releases log that as an error',
    remedy:
      'Start this server without --cluster-reset. If there are other servers: before each starts, move its server/db/etcd aside and give it this one to join. Do not delete server/db: it holds the local snapshots.',
    endedBy: ['starting'],
  }),
];
