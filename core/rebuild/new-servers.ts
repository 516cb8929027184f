// The reasons why these machines cannot take the place of the old servers.
import { canonicalHost, formatEndpoint, type Endpoint } from '../cluster/network.js';
import { error, findingOf, type Finding } from '../finding.js';
import { hasDatabase } from '../host/datastore.js';
import { DISTROS } from '../host/distro.js';
import type { ReachedNode } from '../host/observation.js';
import type { SurveyedServer } from '../host/surveyed-server.js';
import { isAtLeast, minorOf } from '../host/versions.js';
import { observable, together, type Planning } from '../plan/rounds.js';
import { dialPort } from '../preflight/observables.js';
import { counted, type ObjectName } from '../snapshots/objects.js';
import { groupBy, inWords, namesOf, unique } from '../text.js';
import { installLine, type OldCluster, type OldServer } from './old-cluster.js';

/** The objects in a server's datastore for which `isSomeonesOwn` holds. */
export const listOwnObjects = observable<ReachedNode, ObjectName[]>('own objects');

/** What the servers hold now is moved aside, which is harmless only for a cluster that nobody has used. */
export function* notEmpty(servers: ReachedNode[], isSameCluster: boolean): Planning<Finding[]> {
  if (isSameCluster) {
    const message = 'these servers are not new: they hold the very cluster that the snapshot is of';
    return [error('not-empty', message, 'Ask "requorum doctor", which names the repair that loses least.')];
  }
  const check = 'Check that the cluster file lists the right machines. Their data would be moved aside, for undo.';
  const used = yield* together(
    servers
      .filter(({ seen }) => hasDatabase(seen))
      .map(function* (server) {
        const { name } = server.node;
        try {
          const objects = yield* listOwnObjects(server);
          const evidence = [...groupBy(objects, ({ kind }) => kind)].map(([kind, own]) => {
            const names = own.map((one) => [one.namespace, one.name].filter(Boolean).join('/'));
            return `${counted(own.length, kind)}: ${inWords(names, 4)}`;
          });
          return objects.length ? [{ name, what: "has someone's own objects in it", evidence }] : [];
        } catch (thrown) {
          const { message, evidence } = findingOf(thrown);
          return [
            { name, what: 'could not be read, and may be in use', evidence: evidence.length ? evidence : [message] },
          ];
        }
      }),
  );
  return [...groupBy(used, ({ what, evidence }) => [what, ...evidence].join()).values()].map((same) => {
    const [{ what, evidence }] = same;
    return error('not-empty', `the cluster on ${inWords(namesOf(same))} ${what}`, check, {
      evidence: evidence.slice(0, 10),
    });
  });
}

/** The old servers without the names and addresses that a node of the cluster file has now. */
export function notTakenOver(old: OldServer[], nodes: ReachedNode[]): OldServer[] {
  const taken = nodes.flatMap(({ node, install }) => [
    canonicalHost(node.host),
    install.address,
    install.nodeName,
    ...install.interfaces.map(({ host }) => host),
    ...install.settings.list('node-external-ip').map(canonicalHost),
  ]);
  const free = (all: string[]) => all.filter((one) => !taken.includes(one));
  return old.map(({ name, addresses, aliases }) => ({
    name,
    addresses: free(addresses),
    aliases: free(unique([name, ...aliases])),
  }));
}

export function oldPorts({ distro = 'rke2', each }: OldCluster): number[] {
  const { joinPort, joinPortKeys } = DISTROS[distro];
  const moved = each.flat().filter(({ key }) => joinPortKeys.includes(key));
  return unique([2380, joinPort, ...moved.map(({ values }) => Number(values[0]))]).filter(
    (port) => port > 0 && port < 65536,
  );
}

/** An agent may reach an old server that the new ones cannot, so some of them try too. */
export const oldServersThatAnswer = (old: OldServer[], ports: number[], nodes: ReachedNode[]) => {
  const agents = nodes.filter(({ node }) => node.role === 'agent').slice(0, 3);
  const from = [...nodes.filter(({ node }) => node.role === 'server'), ...agents];
  return together(
    old.map(function* ({ name, addresses }): Planning<Finding[]> {
      const endpoints = addresses.flatMap((host) => ports.map((port): Endpoint => ({ host, port })));
      const tries = yield* together(
        from.flatMap(({ node }) =>
          endpoints.map(function* (to) {
            return [{ node, to, result: yield* dialPort({ from: node, to }) }];
          }),
        ),
      );
      const open = tries.filter(({ result }) => result === 'open');
      if (open.length) {
        const message = `the old server ${name} answers, and would be a second cluster with the same agents, volumes and credentials`;
        const remedy =
          'If it has its data, put it in the cluster file and ask "requorum doctor": that loses less. Otherwise switch it off for good.';
        const evidence = open.slice(0, 4).map(({ node, to }) => `${node.name} connects to ${formatEndpoint(to)}`);
        return [error('old-server-answers', message, remedy, { evidence })];
      }
      const isUnknown = tries.length > 0 && tries.every(({ result }) => ['unknown', 'prohibited'].includes(result));
      const doubt = `whether the old server ${name} answers could not be tried, and it may be a second cluster`;
      return isUnknown ? [error('old-server-answers', doubt, 'Make sure that it is off, and run again.')] : [];
    }),
  );
};

/** Another distribution cannot use the data, and Kubernetes is upgraded one minor version at a time. */
export function wrongReleases({ release, distro }: OldCluster, servers: SurveyedServer[]): Finding[] {
  const install = release
    ? `Install its release there: ${installLine(release)}`
    : `Install ${distro && DISTROS[distro].label} there.`;
  return servers.flatMap(({ name: node, distro: own, version }) => {
    if (distro && own !== distro)
      return error(
        'wrong-distribution',
        `it has ${DISTROS[own].label}, but the snapshot is of ${DISTROS[distro].label}`,
        `Uninstall ${DISTROS[own].label}. ${install}`,
        { node },
      );
    if (!release || !version || !isAtLeast(version, `1.${Number(minorOf(release).slice(2)) + 2}`)) return [];
    const message = `it has ${version}, and Kubernetes cannot skip a minor version from the snapshot's ${release}`;
    return error('release-too-new', message, install, { node });
  });
}

/** Gives the findings about a missing or an old program the line that installs the right one. */
export const withInstallLine = (release: string | undefined) => (found: Finding) => {
  const isMissing =
    found.code === 'no-service' || (found.code === 'program-missing' && /(rke2|k3s)\S* is/.test(found.message));
  if (!release || !(isMissing || found.code === 'snapshot-too-new')) return found;
  return { ...found, remedy: `Install the snapshot's release there, which does not start it: ${installLine(release)}` };
};

export const unknownSettings = ({ each }: OldCluster) =>
  each.length
    ? []
    : [
        error(
          'settings-unknown',
          "no server's Node in the snapshot records its settings, so none can be recovered",
          'Give each new server the config.yaml of the old ones, without their names and addresses.',
        ),
      ];
