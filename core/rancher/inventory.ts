import { error, warning, type Finding } from '../finding.js';
import { conditionOf, deployment, keyOf, whyNot, type KubeObject, type Metadata } from '../kubernetes/objects.js';
import { inWords, plural } from '../text.js';

export const RANCHER = deployment('cattle-system', 'rancher');
export const PLAN_TYPE = 'rke.cattle.io/machine-plan';

export const RESTORES = 'restores.resources.cattle.io';

export const RESOURCES = {
  settings: 'settings.management.cattle.io',
  managed: 'clusters.management.cattle.io',
  provisioned: 'clusters.provisioning.cattle.io',
  machines: 'machines.cluster.x-k8s.io',
};

export const settingRef = (name: string) => ({ resource: RESOURCES.settings, name });

export type Setting = KubeObject & { value?: string; default?: string };

export const valueOf = (one: Setting | undefined) => one?.value || one?.default || '';

export type ManagedCluster = KubeObject<
  { displayName: string; rancherKubernetesEngineConfig: unknown },
  { driver: string; provider: string }
>;
type ProvisionedCluster = KubeObject<{ rkeConfig: unknown }, { clusterName: string }>;
export type Machine = KubeObject<object, { nodeRef: { name: string } }>;
/** A Restore or a Backup of the rancher-backup operator. */
export type Task = KubeObject<object, { restoreCompletionTs: string; filename: string }>;

/** What one Rancher manages, by its backup or by its API. */
export interface RancherObjects {
  managed: ManagedCluster[];
  provisioned: ProvisionedCluster[];
  machines: Machine[];
  /** The metadata of the plan Secrets. */
  plans: Metadata[];
}

const labelled = (label: string) => (of: Metadata) => keyOf({ ...of, name: of.labels?.[label] ?? '' });
export const machineKey = labelled('rke.cattle.io/machine-name');
const clusterKey = labelled('cluster.x-k8s.io/cluster-name');

/** Each cluster that Rancher provisioned, with the Machines whose plan is not among those that nodes were seen to use. */
function coverage(inventory: RancherObjects, seen: string[]) {
  const reached = new Set(inventory.plans.filter((plan) => seen.includes(keyOf(plan))).map(machineKey));
  return inventory.provisioned
    .filter(({ spec }) => spec?.rkeConfig)
    .map((cluster) => {
      const machines = inventory.machines.filter(({ metadata }) => clusterKey(metadata) === keyOf(cluster.metadata));
      const missed = machines.filter(({ metadata }) => !reached.has(keyOf(metadata)));
      const managed = inventory.managed.find(({ metadata }) => metadata.name === cluster.status?.clusterName);
      return { cluster, managed, machines, missed, isCovered: missed.length < machines.length };
    });
}

const nameOf = ({ metadata, spec }: ManagedCluster) => spec?.displayName ?? metadata.name;

const isRke1 = ({ spec, status }: ManagedCluster) =>
  spec?.rancherKubernetesEngineConfig ?? status?.driver === 'rancherKubernetesEngine';

export function notChecked(inventory: RancherObjects, seen: string[]): Finding[] {
  const findings = inventory.managed.filter(isRke1).map((cluster) => {
    const message = `cluster ${nameOf(cluster)} is not checked: it is an RKE1 cluster, whose nodes have no plans`;
    return warning('not-checked', message, 'See in Rancher that it becomes Active.');
  });
  const provisioned = coverage(inventory, seen);
  const others = inventory.managed.filter(
    (one) => one.metadata.name !== 'local' && !isRke1(one) && !provisioned.some(({ managed }) => managed === one),
  );
  if (others.length) {
    const message = `imported and hosted clusters are not checked: ${inWords(others.map(nameOf), 50)}`;
    const remedy = 'See in Rancher that each becomes Active. If one does not, restart its cattle-cluster-agent.';
    findings.push(warning('not-checked', message, remedy));
  }
  for (const { cluster, missed } of provisioned.filter(({ missed }) => missed.length)) {
    const message = `cluster ${cluster.metadata.name} is not checked on ${plural(missed.length, 'node')} that no downstream cluster file reaches`;
    const remedy = 'List them in a cluster file, and give its name to repair-rancher-agents as "downstream".';
    const evidence = missed.slice(0, 10).map(({ metadata, status }) => status?.nodeRef?.name ?? metadata.name);
    findings.push(warning('not-checked', message, remedy, { evidence }));
  }
  return findings;
}

/** Rancher corrects `Connected` every 15 s. */
const REFRESHED_MS = 60_000;

const covered = (inventory: RancherObjects, plans: string[]) =>
  coverage(inventory, plans).filter(({ isCovered }) => isCovered);

/** The status that Rancher reports may be stale, since a restore brings back status too. */
export function withoutTunnel(
  inventory: RancherObjects,
  plans: string[],
  { installedAt, watchedMs }: { installedAt: string; watchedMs: number },
): Finding[] {
  return covered(inventory, plans).flatMap(({ cluster, managed }) => {
    const { status, lastUpdateTime = '' } = conditionOf(managed, 'Connected') ?? {};
    const isFresh = Date.parse(lastUpdateTime) >= Date.parse(installedAt) || watchedMs > REFRESHED_MS;
    if (status === 'True' && isFresh) return [];
    const why =
      status === 'True'
        ? 'is marked Connected in the backup, but has not yet connected to this Rancher'
        : 'is not Connected';
    const remedy = 'Read the log of cattle-cluster-agent, in cattle-system of that cluster.';
    return error('cluster-disconnected', `cluster ${cluster.metadata.name} ${why}`, remedy);
  });
}

/** Call this only after the nodes' agents have been seen to work. */
export function unsettled(inventory: RancherObjects, plans: string[]): Finding[] {
  return covered(inventory, plans).flatMap(({ cluster, machines }) => {
    const lacks = (kind: string, object: KubeObject, type: string) => {
      // Rancher does not keep observedGeneration in step with these conditions.
      const why = conditionOf(object, type)?.status !== 'True' && whyNot(object, type);
      return why ? `${kind} ${keyOf(object.metadata)}: ${why}` : [];
    };
    const evidence = [
      ...['Ready', 'Updated'].flatMap((type) => lacks('Cluster', cluster, type)),
      ...machines.flatMap((machine) => lacks('Machine', machine, 'Reconciled')),
    ].slice(0, 10);
    const message = `Rancher is not done with cluster ${cluster.metadata.name}`;
    const remedy = 'Read its provisioning log in Rancher. A node that no cluster file lists may still be rejected.';
    return evidence.length ? error('cluster-unsettled', message, remedy, { evidence }) : [];
  });
}
