// What is wrong although etcd may serve: the next restart, write or failure would show it.
import { votersOf, type EtcdCluster } from '../etcd/clusters.js';
import { error, warning } from '../finding.js';
import { cannotStart } from '../preflight/cannot-start.js';
import { formatBytes, namesOf, plural } from '../text.js';
import { silentServers, type ClusterFacts, type Diagnosed, type ExaminedServer } from './facts.js';
import { hasRecentSnapshot } from './outlook.js';
import { REPAIRS } from './repairs.js';

/** etcd ends when it cannot make the next file of its write-ahead log, which has this size. */
const WAL_FILE = 64 * 2 ** 20;

export const fullDisks = ({ servers }: ClusterFacts): Diagnosed[] =>
  servers.flatMap(({ name: node, dataDir, freeBytes = Infinity }) => {
    if (freeBytes >= WAL_FILE) return [];
    const remedy =
      'Free some space there, or grow the disk. "requorum kept list" shows the old data that requorum keeps.';
    return error('disk-full', `the disk of ${dataDir} is full: ${formatBytes(freeBytes)} are free`, remedy, { node });
  });

type Serving = Pick<EtcdCluster<ExaminedServer>, 'servers' | 'members'>;

export function weakSpots(facts: ClusterFacts, etcdCluster: Serving): Diagnosed[] {
  const { servers } = etcdCluster;
  const [seed] = servers;
  const barred = servers.filter(({ hasFence, service }) => hasFence && service.state === 'active');
  return [
    ...barred.map(({ name: node, unit }) => ({
      ...error(
        'left-fenced',
        `${unit} runs, but is locked against starting again`,
        'Run start-servers, which unlocks it.',
        { node },
      ),
      repair: seed && REPAIRS['start-servers'](namesOf(barred), seed.name),
    })),
    ...[
      ...servers.flatMap(({ nextStart }) => nextStart),
      ...cannotStart(servers, servers).filter(({ code }) => code === 'host-unprepared'),
      ...noAgents(facts),
    ].map((found) => ({ ...found, blocksNothing: true })),
    ...lastMember(facts, etcdCluster),
  ];
}

function noAgents({ agents, silent }: ClusterFacts): Diagnosed[] {
  const unseen = silent.filter(({ node }) => node.role === 'agent');
  if ((!agents.length && !unseen.length) || agents.some(({ service }) => service.state === 'active')) return [];
  const count = agents.length + unseen.length;
  const message = `${count > 1 ? `none of the ${count} agents is` : 'the only agent is not'} seen to run`;
  return [error('agent-down', message, 'The warnings say why. No repair of etcd helps.')];
}

/** A cluster that was built with one server is no news. */
function lastMember(facts: ClusterFacts, { members, servers: [only] }: Serving): Diagnosed[] {
  const listed = facts.servers.filter(({ runsEtcd }) => runsEtcd).length + silentServers(facts).length;
  if (!only || votersOf(members).length > 1 || listed < 2) return [];
  const message = `it is etcd's only voter, though the cluster file has ${plural(listed, 'server')}`;
  const lost = warning('no-redundancy', message, 'Bring the others back, each with add-server.', { node: only.name });
  if (hasRecentSnapshot(facts)) return [lost];
  const unsaved = error(
    'no-recent-snapshot',
    `only ${only.name} has the data, and no recent snapshot was found`,
    'Save one, and copy it off that server.',
  );
  return [{ ...unsaved, repair: REPAIRS['save-snapshot']() }, lost];
}
