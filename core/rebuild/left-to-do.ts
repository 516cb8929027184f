// What no snapshot can bring back, and so is left for a person.
import type { Cluster } from '../cluster/cluster-file.js';
import { warning, type Finding } from '../finding.js';
import { joinUrl } from '../host/join.js';
import { nodeNameOf, type ReachedNode } from '../host/observation.js';
import type { Content } from '../snapshots/content.js';
import { firstOf, groupBy, inWords, namesOf, unique } from '../text.js';
import { setsItself } from './fit-settings.js';
import type { Setting } from './node-settings.js';
import { describeLeftOut, isOfBucket, type LeftOut, type OldCluster } from './old-cluster.js';

export interface FittedServer extends ReachedNode {
  settings: Setting[];
  leftOut: LeftOut[];
}

export const toDo = (message: string, remedy: string, evidence: string[] = []) =>
  warning('left-to-do', message, remedy, { evidence: firstOf(evidence, 20) });

/** Each distinct line once, with the servers that it is true of unless that is all of them. */
export function forAll(servers: FittedServer[], linesOf: (server: FittedServer) => string[]): string[] {
  const all = servers.flatMap((server) => unique(linesOf(server)).map((line) => ({ line, name: server.node.name })));
  return [...groupBy(all, ({ line }) => line)].map(([line, some]) =>
    some.length === servers.length ? line : `${line}, on ${inWords(namesOf(some))}`,
  );
}

interface Rebuild {
  cluster: Cluster;
  content: Content;
  old: OldCluster;
  servers: FittedServer[];
  seed: ReachedNode;
  /** The agents that answer. */
  agents: ReachedNode[];
}

export const leftToDo = (rebuild: Rebuild): Finding[] =>
  [addresses, agentsNotReached, backups, settings, files, volumes, schedules].flatMap((part) => part(rebuild));

function addresses({ old, servers }: Rebuild): Finding {
  const names = old.settings.filter(({ key }) => key === 'tls-san').flatMap(({ values }) => values);
  const now = inWords(servers.filter(({ seen }) => seen.runsApi).map(({ install }) => install.address));
  return toDo(
    `${names.length ? `${inWords(names, 6)}, and any other name, load balancer` : 'any name, load balancer'} or kubeconfig may still lead to the old servers`,
    `Point them at ${now}. The old certificates and kubeconfigs stay valid. Wipe an old server before it is ever switched on again.`,
  );
}

function agentsNotReached({ content, agents, seed }: Rebuild): Finding[] {
  const reached = agents.flatMap(({ seen }) => [seen.nodeName, nodeNameOf(seen)]);
  const others = content.storedNodes.filter(({ name, isServer }) => !isServer && !reached.includes(name));
  if (!others.length) return [];
  const remedy = `On each that still exists, set "server" to ${joinUrl(seed.install)} unless it has a name that you move, and restart it. Remove the others with "kubectl delete node".`;
  const evidence = others.map(({ name, addresses: own }) => [name, ...own].join(' '));
  return [
    toDo(
      'these agents are not in the cluster file or do not answer, so they go on calling the old servers',
      remedy,
      evidence,
    ),
  ];
}

function backups({ old, servers }: Rebuild): Finding[] {
  const has = ({ install, settings: own }: FittedServer, key: string) =>
    own.some((one) => one.key === key) || setsItself(install, { key, item: '' });
  const members = servers.filter(({ seen }) => seen.runsEtcd);
  const keyless = members.filter((server) => has(server, 'etcd-s3-bucket') && !has(server, 'etcd-s3-access-key'));
  const hadKeys = old.leftOut.some(({ key }) => key === 'etcd-s3-access-key');
  const hadBucket = [...old.settings, ...old.leftOut].some(
    ({ key, values }) => key === 'etcd-s3' && values.includes('true'),
  );
  const without = members.filter((server) => hadBucket && !has(server, 'etcd-s3'));
  const names = (some: FittedServer[]) => inWords(some.map(({ node }) => node.name));
  return [
    keyless.length > 0 &&
      toDo(
        `scheduled snapshots do not reach the bucket from ${names(keyless)}${hadKeys ? '' : ', unless an instance role allows it'}: no snapshot has the bucket's keys`,
        'Set "etcd-s3-access-key" and "etcd-s3-secret-key" there, and restart the servers one at a time. Then run save-snapshot, which verifies the upload.',
      ),
    without.length > 0 &&
      toDo(
        `scheduled snapshots stay on ${names(without)}, whereas the old servers sent theirs to a bucket`,
        'Set up "etcd-s3" there, and restart the servers one at a time.',
        forAll(without, ({ leftOut }) => leftOut.filter(isOfBucket).map(describeLeftOut)),
      ),
  ].filter((found) => typeof found === 'object');
}

function settings({ servers }: Rebuild): Finding[] {
  const needsPerson = ({ key, why }: LeftOut) =>
    ['lacking', 'differs', 'secret', 'address'].includes(why) &&
    !/^(tls-san|agent-token(-file)?|etcd-s3-(access-key|secret-key|session-token))$/.test(key);
  const evidence = forAll(servers, ({ leftOut }) => leftOut.filter(needsPerson).map(describeLeftOut));
  const remedy = 'Set those that you need, and restart the servers one at a time.';
  return evidence.length ? [toDo('the new servers lack these settings of the old ones', remedy, evidence)] : [];
}

const ADDONS = '/registry/k3s.cattle.io/addons/kube-system/';
const PACKAGED =
  /^(ccm|coredns|local-storage|rolebindings|runtimes|traefik|aggregated-metrics-reader|auth-(delegator|reader)|metrics-(apiservice|server-\w+)|resource-reader|(rke2|harvester|rancher-vsphere)-(?!.*config).*)$/;

/** A server records each file of its manifests folder as an Addon of that name. */
export const ownManifests = ({ entries }: Pick<Content, 'entries'>) =>
  [...entries.keys()]
    .filter((key) => key.startsWith(ADDONS))
    .map((key) => key.slice(ADDONS.length))
    .filter((name) => !PACKAGED.test(name))
    .sort();

function files({ content }: Rebuild): Finding {
  const manifests = ownManifests(content);
  return toDo(
    "no snapshot has the old servers' manifests folder, registries.yaml, containerd templates or proxy variables",
    'Put back those that they had. What the manifests made is in the snapshot, and stays.',
    manifests.length ? [`their own manifests: ${inWords(manifests, 30)}`] : [],
  );
}

function volumes({ content, old }: Rebuild): Finding[] {
  const names = old.servers.flatMap(({ name, aliases }) => [name, ...aliases]);
  const evidence = content.volumes.flatMap(({ name, claim, nodes, hostPath, driver }) => {
    const label = claim ? `${name} (claim ${claim})` : name;
    const holders = nodes.filter((node) => names.includes(node));
    if (holders.length) return `${label} was on ${inWords(holders)}`;
    if (hostPath && !nodes.length) return `${label} is ${hostPath} on whichever node ran its pod`;
    return /longhorn|rook|mayastor|linstor/.test(driver) ? `${label} may have had replicas there` : [];
  });
  const remedy =
    'Restore their data from your own backups. A pod whose volume names a Node that is gone stays Pending until its claim is made again; on a Node of the same name it starts with an empty volume.';
  return evidence.length
    ? [toDo("volumes that were on the old servers' disks are not in a snapshot", remedy, evidence)]
    : [];
}

const schedules = ({ cluster }: Rebuild): Finding[] =>
  cluster.schedules?.length
    ? [
        toDo(
          'the schedules are still tied to the old servers, and do not run',
          'Move them: requorum schedules apply -c FILE --rebind',
        ),
      ]
    : [];
