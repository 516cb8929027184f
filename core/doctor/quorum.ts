// What is wrong with a cluster in which no member serves.
import { hostOfMember } from '../cluster/members.js';
import { isMajority, votersOf } from '../etcd/clusters.js';
import { accountFor, unaccountedMembers, unlistedMember } from '../etcd/membership.js';
import { datastoreOn } from '../host/datastore.js';
import { unfitServers } from '../preflight/servers.js';
import {
  belongTogether,
  databasesDiffer,
  describeDatabases,
  differingData,
  doubtAbout,
  hasUnread,
  isListedBy,
  possibleSeeds,
  survivorsOf,
  usableData,
} from '../etcd/survivors.js';
import { error, isError } from '../finding.js';
import { capitalised } from '../text.js';
import {
  isStopped,
  restorePoints,
  silentServers,
  whyNoSnapshot,
  type ClusterFacts,
  type Diagnosed,
  type ExaminedServer,
  type Repair,
} from './facts.js';
import { cutOff, unexamined } from './members.js';
import { REPAIRS } from './repairs.js';
import { allBlank, noneAnswers } from './servers-gone.js';
import { ownDamage, unitTrouble } from './units.js';

export function withoutQuorum(facts: ClusterFacts): Diagnosed[] {
  const { servers, databases, answers } = facts;
  const silent = silentServers(facts);
  const foreign = unfitServers(servers, false).filter(({ code }) => code.endsWith('-datastore'));
  if (!servers.length || foreign.length === servers.length || !datastoreOn(...servers).hasMembers)
    return [...silent.map(({ problem }) => unexamined(problem)), ...foreign, ...noneAnswers(facts)];

  const damaged = servers.flatMap((server) => {
    const found = ownDamage(facts, server);
    return found?.code === 'database-damaged' ? { ...found, node: server.name } : [];
  });
  const survivors = survivorsOf(servers, databases).filter(
    ({ server }) => !damaged.some(({ node }) => node === server.name),
  );
  const [newest] = survivors;
  const members = votersOf(newest?.members);
  const hasMoved = ({ member, peerEndpoint }: ExaminedServer) =>
    members.some((one) => one.name === member && hostOfMember(one) !== peerEndpoint.host);
  const able = survivors
    .filter((one) => one === newest || (newest && isListedBy(newest, one)))
    .map(({ server }) => server)
    .filter((server) => !hasMoved(server));
  const isEnough = isMajority(able.length, members.length);
  // Without enough of them, a whole database file beside a damaged log may be the newest data that is left.
  const seeds = isEnough
    ? survivors
    : possibleSeeds(servers, databases).filter(
        ({ server, fileOnly }) => fileOnly ?? survivors.some((one) => one.server === server),
      );
  const [best] = seeds;
  // A member that answers its peers is on, whatever SSH says.
  const isOnUnseen = Object.entries(answers).some(
    ([host, isOn]) => isOn && !servers.some(({ peerEndpoint }) => peerEndpoint.host === host),
  );

  const { unlisted } = accountFor(
    unaccountedMembers(servers),
    silent.map(({ node }) => node),
  );

  const causes: Diagnosed[] = [
    ...unlisted
      .map((member) => unlistedMember(member, !!answers[member.endpoint.host]))
      .filter(({ code }) => code === 'unlisted-member'),
    ...silent.map(({ problem }) =>
      problem.code === 'unreachable' && !isOnUnseen
        ? { ...problem, remedy: 'Switch it on if you can. Otherwise make sure that it stays off.', blocksNothing: true }
        : unexamined(problem),
    ),
    ...damaged.map((found) => {
      const remedy = usableData(databases[found.node])?.fileOnly
        ? 'It cannot start as it is. Check its disk, and delete none of its files.'
        : 'It cannot be the seed of a reset.';
      return { ...found, remedy, blocksNothing: true };
    }),
    ...servers.filter(hasMoved).map(({ name: node, peerEndpoint: { host } }) => {
      const message = `etcd does not know it by its address, ${host}`;
      const remedy = 'Put the old address back if you can, and pin "node-ip".';
      return { ...error('address-changed', message, remedy, { node }), blocksNothing: true };
    }),
  ];
  const evidence = describeDatabases(databases);
  const lost = (message: string, remedy: string, repair?: Repair): Diagnosed[] => [
    { ...error('quorum-lost', `no etcd member serves: ${message}`, remedy, { evidence }), repair },
    ...causes,
  ];

  const blank = allBlank(facts);
  if (blank.length) return [...blank, ...causes];
  if (!isEnough && hasUnread(databases))
    return lost('a database could not be read', 'Fix that, and run the doctor again.');
  if (!best) {
    const [snapshot, ...older] = restorePoints(facts);
    const message = 'no server that answers has a sound database';
    if (!snapshot) {
      const remedy = facts.noLatest
        ? 'Choose a snapshot, and run restore-snapshot.'
        : 'Find a snapshot and its token, and run restore-snapshot with its path.';
      return [...lost(message, remedy), ...whyNoSnapshot(facts)];
    }
    const remedy = `Restore a snapshot${silent.length ? ', unless a server that is off can come back with newer data' : ''}.`;
    return lost(message, remedy, REPAIRS['restore-snapshot'](snapshot, older));
  }
  if (!belongTogether(seeds)) return [databasesDiffer(databases), ...causes];
  if (!isEnough) {
    const [{ name }, voters] = [best.server, newest ? members.length : votersOf(best.members).length];
    const message =
      voters === 1 && !able.length
        ? 'its only member cannot run'
        : `${able.length} of its ${voters} members can run, which is too few for quorum`;
    // The command would name a seed, and so make a choice that is the operator's.
    const doubt = doubtAbout(seeds, databases);
    if (doubt) return [...lost(message, 'Bring the others back, or choose a seed as below.'), doubt];
    const rebuild = best.fileOnly
      ? `rebuild from the database file of ${name}, which has the newest data. No snapshot is needed.`
      : `rebuild from ${name}, which has the newest data.`;
    const areAllSeen = servers.filter(({ runsEtcd }) => runsEtcd).length >= voters;
    const remedy =
      areAllSeen && best.fileOnly
        ? capitalised(rebuild)
        : `Bringing the others back loses nothing. If they are gone, ${rebuild}`;
    return lost(message, remedy, REPAIRS['recover-quorum'](name, best.fileOnly));
  }

  const differing = differingData(survivors, databases);
  if (differing) return [...lost("the members' data differs", 'Do not start them all.'), differing];

  // Enough members have their data, so whatever keeps them apart would outlive a reset.
  const stopped = servers.filter((server) => isStopped(server) && (able.includes(server) || !server.runsEtcd));
  const [seed] = able;
  if (seed && stopped.some(({ runsEtcd }) => runsEtcd)) {
    const names = stopped.map(({ name }) => name);
    const repair = REPAIRS['start-servers'](names, seed.name);
    return lost(
      `${names.join(', ')} ${names.length > 1 ? 'are' : 'is'} stopped, with data intact`,
      `Start ${names.length > 1 ? 'them' : 'it'}. No reset is needed.`,
      repair,
    );
  }
  const reasons = able.flatMap((server) =>
    server.etcdListeners.length && !server.looping && answers[server.peerEndpoint.host] === false
      ? cutOff(server)
      : unitTrouble(server).filter(isError),
  );
  return [
    ...lost(
      'enough members have their data, but they do not form a cluster',
      'Find out why they cannot reach each other. A reset would not fix that.',
    ),
    ...reasons,
  ];
}
