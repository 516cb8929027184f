// What is wrong with a K3s whose one server keeps its data in SQLite.
import { error, isError, type Finding } from '../finding.js';
import { standsAlone } from '../host/datastore.js';
import { viewOf } from '../host/observation.js';
import { cannotAskKine, wouldLeaveSqlite } from '../preflight/sqlite.js';
import { runCommand } from '../run/command.js';
import {
  isStopped,
  restorePoints,
  silentServers,
  whyNoSnapshot,
  type ClusterFacts,
  type Diagnosed,
  type ExaminedServer,
} from './facts.js';
import { REPAIRS } from './repairs.js';
import { evidenceOf, unitTrouble } from './units.js';
import { weakSpots } from './weak-spots.js';

/** The cluster's only server, if it has SQLite, or has lost its database and would start on SQLite. */
export function sqliteServer(facts: Pick<ClusterFacts, 'servers' | 'silent'>): ExaminedServer | undefined {
  const [server, another] = facts.servers;
  if (!server || another || silentServers(facts).length) return undefined;
  const { database, distro, runsEtcd, isBlank, startsEtcd } = server;
  const hasLostIt = database === 'none' && distro === 'k3s' && runsEtcd && !isBlank && !startsEtcd;
  return standsAlone(server) || hasLostIt ? server : undefined;
}

export function onSqlite(facts: ClusterFacts, server: ExaminedServer): Diagnosed[] {
  const { name: node, unit, service, startsEtcd } = server;
  const nextStart = startsEtcd ? [wouldLeaveSqlite(node, startsEtcd)] : [];
  if (server.database === 'none')
    return restoring(facts, error('database-missing', 'it has no database', '', { node }));

  const file = facts.databases[node];
  const logged = server.symptoms.find(({ code }) => code === 'sqlite-damaged');
  const damaged = (why = '') =>
    error('database-damaged', `its SQLite database is damaged${why}`, '', { node, evidence: logged?.evidence });
  if (viewOf(server)) {
    const save = runCommand('save-snapshot', facts.cluster, {});
    const remedy = `It still serves. Try ${save} and restore that, which loses nothing. If it fails, restore an earlier snapshot.`;
    return [
      ...(logged ? [{ ...damaged(), remedy }] : unitTrouble(server)),
      ...weakSpots(facts, { servers: [server], members: [] }),
      ...nextStart.map((found) => ({ ...found, blocksNothing: true })),
    ];
  }
  // The copy of a file that is being written may seem damaged. And K3s may have read one that has since been replaced.
  const isDamaged = file && 'problem' in file && file.damaged && (isStopped(server) || logged);
  if (isDamaged) return [...restoring(facts, damaged(`: ${file.problem}`)), ...nextStart];

  if (isStopped(server)) {
    const unread = file && 'problem' in file ? [file.problem] : [];
    const message = `${unit} is ${service.state}${file && !unread.length ? ', and its data is intact' : ''}`;
    const remedy = 'Start it, unless someone has stopped it on purpose.';
    const stopped = error('service-stopped', message, remedy, { node, evidence: unread });
    return [{ ...stopped, repair: REPAIRS['start-servers']([node], node) }, ...server.nextStart, ...nextStart];
  }
  const [cause] = [...unitTrouble(server).filter(isError), ...cannotAskKine(server)];
  const evidence = ['silent' in server.etcd ? server.etcd.silent : [], evidenceOf(server)].flat();
  const remedy = `Read "journalctl -u ${unit}" there, and check its disk.`;
  return [cause ?? error('member-down', `${unit} runs, but its SQLite does not answer`, remedy, { node, evidence })];
}

function restoring(facts: ClusterFacts, found: Finding): Diagnosed[] {
  // A recording is of etcd, so it could not be restored here.
  const [newest, ...older] = restorePoints({ ...facts, recording: null });
  if (newest) {
    const remedy = 'Restore a snapshot. What it has now is kept.';
    return [{ ...found, remedy, repair: REPAIRS['restore-snapshot'](newest, older) }];
  }
  const remedy = facts.noLatest
    ? 'Choose a snapshot, and run restore-snapshot.'
    : 'Find a copy of state.db, or a tar of server/db, and run restore-snapshot with its path. With none, try ".recover" in sqlite3 on a copy of the file, and restore the result.';
  return [{ ...found, remedy }, ...whyNoSnapshot(facts)];
}
