import type { DistroName } from '../host/distro.js';

/** Rancher would undo or fight a restore that is made behind its back. */
export const restoreThroughRancher = (distro: DistroName) =>
  [
    'Restore it through Rancher.',
    '(1) In the management cluster, choose a snapshot: kubectl get etcdsnapshots.rke.cattle.io -n fleet-default -l rke.cattle.io/cluster-name=CLUSTER',
    `(2) kubectl patch clusters.provisioning.cattle.io CLUSTER -n fleet-default --type=merge -p '{"spec":{"rkeConfig":{"etcdSnapshotRestore":{"name":"SNAPSHOT","generation":N,"restoreRKEConfig":"none"}}}}' with N one above the present generation, or 1.`,
    '(3) Wait until that Cluster has Updated and Ready True again.',
    'The same is under Cluster Management, CLUSTER, Snapshots, Restore.',
    `If every etcd node is lost (Rancher 2.7.5 or later): first copy the snapshot off the nodes, delete all etcd machines, add one node with all roles, and put the file in its /var/lib/rancher/${distro}/server/db/snapshots/. Then do (2) with the file's name, and add the other nodes.`,
  ].join(' ');
