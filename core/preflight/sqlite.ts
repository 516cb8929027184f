// What K3s on SQLite cannot do, and what keeps a server from starting on it.
import type { LiveRequest } from '../etcd/live-change.js';
import { error, Fault, type Finding } from '../finding.js';
import { datastoreNameOn, datastoreOn, DATASTORES, standsAlone, type DatastoreName } from '../host/datastore.js';
import type { SurveyedServer } from '../host/surveyed-server.js';
import { inWords, namesOf } from '../text.js';

const MIGRATE = 'requorum run migrate-to-etcd -c CLUSTER';

/** Refuses a run that needs etcd's members: a `live` change, or else a reset from the seed's own data. */
export function requireMembers(servers: SurveyedServer[], live: LiveRequest | undefined): void {
  if (datastoreOn(...servers).hasMembers) return;
  const [lacks, remedy] = !live
    ? ['no quorum to recover', 'Ask "requorum doctor -c CLUSTER", which names the repair that loses least.']
    : live.leaving
      ? ['no members to remove or replace', 'To move it to another machine, run save-snapshot, and then rebuild.']
      : live.joining.length
        ? ['one server, and no other can join it', `Move it to embedded etcd first: ${MIGRATE}`]
        : ['no quota, alarm or members', 'K3s compacts it every five minutes. Restart K3s, which shrinks the file.'];
  const node = servers.find(standsAlone)?.name;
  throw Fault.of('sqlite-datastore', `the cluster keeps its data in SQLite, which has ${lacks}`, remedy, { node });
}

/** For a server on SQLite that is one of several. */
export function notAlone({ name: node, dataDir }: SurveyedServer, servers: SurveyedServer[]): Finding {
  const remedy = servers.some(({ database }) => database === 'etcd')
    ? 'It has fallen back to SQLite. Join it again with replace-server or add-server, or stop it and move its state.db* files aside.'
    : `List only that server in the cluster file. For more, run ${MIGRATE} and then add-server. If these are new machines for lost etcd servers, run "rebuild".`;
  const message = 'it keeps its data in SQLite, which it cannot share with the other servers';
  return error('sqlite-datastore', message, remedy, { node, evidence: [`${dataDir}/server/db/state.db`] });
}

/** With `isNew` the servers' own cluster is moved aside, so an etcd snapshot may take the place of SQLite. */
export function otherDatastore(name: string, of: DatastoreName, servers: SurveyedServer[], isNew: boolean): Finding[] {
  const refusal = (has: string, remedy: string) => [
    error('snapshot-other-datastore', `${name} is a snapshot of ${DATASTORES[of].label}, but ${has}`, remedy),
  ];
  const objects = 'restore-objects takes objects from a snapshot of either kind.';
  if (of === 'etcd')
    return datastoreNameOn(servers) === 'sqlite' && !isNew
      ? refusal(
          'this cluster keeps its data in SQLite',
          `Choose a snapshot of SQLite. ${objects} If this is a new machine for lost etcd servers, run "rebuild". If it has lost its etcd database, stop it, move its server/db/state.db* aside, and run again.`,
        )
      : [];
  if (servers.some(({ database }) => database === 'etcd'))
    return refusal('this cluster keeps its data in etcd', `Choose an etcd snapshot. ${objects}`);
  if (servers.some(({ distro }) => distro !== 'k3s'))
    return refusal('only K3s runs on that', `Choose an etcd snapshot, or install K3s. ${objects}`);
  return servers.length > 1
    ? refusal(
        `that takes one server, and not ${inWords(namesOf(servers))}`,
        `List one server in the cluster file. For more, run ${MIGRATE} afterwards, and then add-server.`,
      )
    : [];
}

/** K3s would move the data to etcd without a copy, or join another cluster: see assignManagedDriver in its managed.go. */
export const wouldLeaveSqlite = (node: string, setting: string) =>
  error(
    'would-leave-sqlite',
    `it has ${setting}, so its next start would leave SQLite for etcd`,
    `Remove that setting. To move to etcd with a backup and a check of every key: ${MIGRATE}`,
    { node },
  );

export const cannotAskKine = ({ name: node, reachesSockets }: SurveyedServer): Finding[] =>
  reachesSockets === false
    ? [
        error(
          'no-forwarding',
          "there is no program to reach kine's socket with, so its SQLite cannot be checked",
          'Install python3, perl or socat there.',
          { node },
        ),
      ]
    : [];

/** For a server that is to start on SQLite. */
export const unfitForSqlite = (server: SurveyedServer): Finding[] => [
  ...(server.startsEtcd ? [wouldLeaveSqlite(server.name, server.startsEtcd)] : []),
  ...cannotAskKine(server),
];
