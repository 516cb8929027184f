// What is said of nodes that Rancher provisioned.
import type { ClusterNode } from '../cluster/cluster-file.js';
import { error, warning, type Finding } from '../finding.js';
import type { SeenNode } from '../host/observation.js';
import { AGENT_UNIT, liftCommand } from '../host/rancher.js';
import { inWords, plural } from '../text.js';

export const initNodeFirst = (a: SeenNode, b: SeenNode) => +!!b.rancher?.isInit - +!!a.rancher?.isInit;

/** requorum has no way to the management cluster. */
export const PAUSE_CLUSTER = `While Rancher is up, keep it from replacing Machines meanwhile: kubectl patch clusters.cluster.x-k8s.io CLUSTER -n fleet-default --type=merge -p '{"spec":{"paused":true}}'`;

const restoreThroughRancher = (distro: string) => [
  "While Rancher works, Rancher's own restore is the first choice.",
  '(1) In the management cluster, choose a snapshot: kubectl get etcdsnapshots.rke.cattle.io -n fleet-default -l rke.cattle.io/cluster-name=CLUSTER',
  `(2) kubectl patch clusters.provisioning.cattle.io CLUSTER -n fleet-default --type=merge -p '{"spec":{"rkeConfig":{"etcdSnapshotRestore":{"name":"SNAPSHOT","generation":N,"restoreRKEConfig":"none"}}}}' with N one above the present generation, or 1.`,
  '(3) Wait until that Cluster has Updated and Ready True again.',
  'The same is under Cluster Management, CLUSTER, Snapshots, Restore.',
  `If every etcd node is lost (Rancher 2.7.5 or later): first copy the snapshot off the nodes, delete all etcd machines, add one node with all roles, and put the file in its /var/lib/rancher/${distro}/server/db/snapshots/. Then do (2) with the file's name, and add the other nodes.`,
];

const CHANGE_THROUGH_RANCHER =
  'While Rancher works, it is the first choice: it replaces a server whose Machine you delete, and restarts those whose configuration you edit.';

/** One finding for all of them. `restores` is whether the run resets etcd. */
export function provisionedByRancher(nodes: SeenNode[], restores: boolean): Finding[] {
  const [first, ...others] = nodes.filter(({ rancher }) => rancher).sort(initNodeFirst);
  if (!first?.rancher) return [];
  const message = `Rancher provisioned this node${others.length ? ` and ${plural(others.length, 'other')}` : ''}`;
  const remedy = [
    ...(restores ? restoreThroughRancher(first.distro) : [CHANGE_THROUGH_RANCHER]),
    `Where Rancher is down or stuck, requorum can go on: it pauses ${AGENT_UNIT} on each node, and hands the nodes back afterwards.`,
    `${PAUSE_CLUSTER}.`,
  ].join(' ');
  return [error('rancher-provisioned', message, remedy, { node: first.name, evidence: [first.rancher.file] })];
}

/** `hazard` is why Rancher's plan for it must not be applied yet. */
export function leftPaused(node: ClusterNode, { hasFence }: SeenNode, hazard?: Finding): Finding {
  const first = hazard
    ? `Not yet: ${hazard.message}. ${hazard.remedy} Then`
    : hasFence
      ? 'The run that starts its service again hands it back. By hand'
      : 'Make sure that Rancher has no restore of its own pending. Then';
  const message = `requorum has left its ${AGENT_UNIT} paused, so Rancher cannot manage it`;
  return warning('rancher-paused', message, `${first}, as root there: ${liftCommand(node)}`, { node: node.name });
}

export const pausedUntilItEnds = (names: string[]) =>
  `${AGENT_UNIT} is paused on ${inWords(names, 6)}, until a resume or an undo hands them back`;
