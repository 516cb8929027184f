// What is wrong with each member of a cluster that has quorum.
import { hostOfMember, memberLabel } from '../cluster/members.js';
import { datastoreOn, standsAlone } from '../host/datastore.js';
import { alarmsOf, viewOf, type Member } from '../host/observation.js';
import { describeEtcdCluster, describeHashes, entryFor, oddOnes, type EtcdCluster } from '../etcd/clusters.js';
import { absentMembersOf, noApi } from '../etcd/live-change.js';
import { outranks } from '../etcd/survivors.js';
import type { ErrorCode } from '../finding-codes.js';
import { error, warning, type Finding } from '../finding.js';
import { formatBytes } from '../text.js';
import { isStopped, silentServers, type Diagnosed, type ClusterFacts, type ExaminedServer } from './facts.js';
import { REPAIRS } from './repairs.js';
import { evidenceOf, ownDamage, unitTrouble } from './units.js';

/** RKE2's etcd starts only after containerd and the kubelet, and perhaps after its image has been pulled. */
const BOOT_MS = 300_000;

export function withQuorum(
  facts: ClusterFacts,
  etcdCluster: EtcdCluster<ExaminedServer>,
  others: EtcdCluster[],
): Diagnosed[] {
  const stopped = facts.servers.filter((server) => isStopped(server) && isStartable(facts, etcdCluster, server));
  const names = stopped.map(({ name }) => name);
  const [seed] = etcdCluster.servers;
  const start = seed && REPAIRS['start-servers'](names, seed.name);
  return [
    ...facts.servers.flatMap((server): Diagnosed[] => {
      if (!stopped.includes(server)) return diagnoseServer(facts, etcdCluster, others, server);
      const message = `${server.unit} is ${server.service.state}${server.runsEtcd ? ', and its data is intact' : ''}`;
      const remedy = 'Start it, unless someone has stopped it on purpose.';
      const code = server.runsEtcd && !etcdCluster.servers.includes(server) ? 'member-down' : 'service-stopped';
      return [
        {
          ...error(code, message, remedy, { node: server.name }),
          repair: missedItsSteps(facts, server)
            ? { ...REPAIRS.resume(), orElse: start && { codes: ['later-operation'], repair: start } }
            : start,
        },
      ];
    }),
    ...absentMembers(facts, etcdCluster),
    ...(facts.returned ?? []).map((finding) => ({ ...finding, blocksNothing: true })),
    ...dataTrouble(facts, etcdCluster),
    ...(facts.servers.some(({ runsApi }) => runsApi) ? [] : [{ ...noApi(), blocksNothing: true }]),
  ];
}

/** A server without etcd that was off during a restore needs that restore's steps, and not just a start. */
const missedItsSteps = ({ operations }: ClusterFacts, { runsEtcd, claim }: ExaminedServer) =>
  !runsEtcd && operations.some(({ id, closed }) => id === claim?.operation && closed?.outcome === 'succeeded');

function isStartable(facts: ClusterFacts, etcdCluster: EtcdCluster, server: ExaminedServer): boolean {
  const entry = entryFor(etcdCluster, server);
  const isOwn = entry?.name === server.member && hostOfMember(entry) === server.peerEndpoint.host;
  return !server.runsEtcd || (isOwn && !ownDamage(facts, server));
}

function diagnoseServer(
  facts: ClusterFacts,
  etcdCluster: EtcdCluster,
  others: EtcdCluster[],
  server: ExaminedServer,
): Diagnosed[] {
  const { name: node, peerEndpoint, database, unit } = server;
  if (!server.runsEtcd) return unitTrouble(server);
  const entry = entryFor(etcdCluster, server);
  const details = { node, evidence: evidenceOf(server) };
  const rejoin = (loses?: string) => REPAIRS[entry ? 'replace-server' : 'add-server'](node, loses);
  const remedy = 'Let it join again with a fresh copy of the data. Its old data is kept. No restore is needed.';
  const mustRejoin = (code: ErrorCode, message: string, first = ''): Diagnosed[] => [
    { ...error(code, message, first + remedy, details), repair: rejoin() },
  ];

  const otherCluster = others.find(({ servers }) => servers.includes(server));
  if (otherCluster || (standsAlone(server) && !isStopped(server))) {
    const evidence = [
      describeEtcdCluster(etcdCluster),
      otherCluster ? describeEtcdCluster(otherCluster) : `${node}: ${datastoreOn(server).label}`,
    ];
    const remedy = 'Take it out of your load balancer, save what was written through it, and let it join again.';
    const message = 'it serves a second cluster, with data of its own';
    const repair = rejoin(`What was written through ${node} since the split; that is kept on its disk.`);
    return [{ ...error('two-clusters', message, remedy, { node, evidence }), repair }];
  }
  const newer = outranks(server, facts.databases[node], etcdCluster);
  if (newer) return [newer];
  if (!entry) {
    if (!wasRemoved(facts, server))
      return mustRejoin(
        'not-a-member',
        `etcd does not list it${database === 'none' ? '' : ', and it has data from before'}`,
      );
    const remedy = 'Take it out of the cluster file, or bring it back with add-server.';
    return [warning('not-a-member', `it has been removed, and ${unit} is locked against starting`, remedy, { node })];
  }
  if (entry.isLearner)
    return mustRejoin(
      'stuck-learner',
      'its member stays a learner, so no other can join',
      'If it is joining now, wait. Otherwise check that ports 2379 and 2380 are open both ways. ',
    );
  if (entry.name !== server.member && !etcdCluster.servers.includes(server))
    return mustRejoin(
      'stale-member',
      `etcd still lists its former member, ${memberLabel(entry)}, which blocks its join`,
    );
  if (hostOfMember(entry) !== peerEndpoint.host) {
    const message = `its address is ${peerEndpoint.host}, but etcd knows it as ${hostOfMember(entry)}`;
    const first = 'Put the address back if you can, and pin "node-ip". Otherwise: ';
    if (etcdCluster.members.length > 1) return mustRejoin('address-changed', message, first);
    const finding = error('address-changed', message, `${first}reset it, since it has no other to join.`, details);
    return [{ ...finding, repair: REPAIRS['recover-quorum'](node) }];
  }

  const isHealthy = etcdCluster.servers.includes(server) && server.service.state === 'active' && !server.looping;
  const damage = !isHealthy && ownDamage(facts, server);
  if (damage) return [{ ...damage, ...details, severity: 'error', remedy, repair: rejoin() }];
  if (etcdCluster.servers.includes(server) || server.looping) return unitTrouble(server);
  if (server.etcdListeners.length && facts.answers[peerEndpoint.host] === false) return [cutOff(server)];
  // Replacing would not cure a cause that its logs show, since that is not in its data.
  const cause = server.symptoms.find(({ severity, code }) => severity === 'error' && code !== 'quorum-lost');
  if (cause) return [{ ...cause, node }];
  if (server.service.state === 'activating' && (server.uptimeMs ?? 0) < BOOT_MS) return unitTrouble(server);
  const why = 'silent' in server.etcd ? server.etcd.silent : 'it follows no leader';
  return mustRejoin('member-down', `its member does not serve, though the others do: ${why}`);
}

/** A replacement that was given up leaves its server in the same state as a removal that was finished. */
function wasRemoved({ operations }: ClusterFacts, { name, hasFence, database, journal }: ExaminedServer): boolean {
  const last = operations.find(({ id, node }) => node === name && id === journal.at(-1)?.operation);
  return hasFence && database === 'none' && (!last || last.closed?.outcome === 'succeeded');
}

export const cutOff = ({ name: node, peerEndpoint: { host, port } }: ExaminedServer) =>
  error(
    'peer-unreachable',
    `its etcd runs, but no other server reaches it at ${host}, port ${port}`,
    'Fix the network or the firewall. It then catches up by itself, and no runbook is needed.',
    { node },
  );

/** Servers that did not answer, and members that are no server's. */
function absentMembers(facts: ClusterFacts, etcdCluster: EtcdCluster): Diagnosed[] {
  const silent = silentServers(facts);
  const absent = absentMembersOf(
    etcdCluster,
    facts.servers,
    silent.map(({ node }) => node),
  );
  const ownerOf = (member: Member) =>
    absent.find(({ peerEndpoints }) => peerEndpoints.some(({ host }) => host === hostOfMember(member)));
  const withoutServer = etcdCluster.members.filter(
    (member) => !ownerOf(member) && !facts.servers.some((one) => entryFor(etcdCluster, one) === member),
  );

  return [
    ...silent.map(({ node: { name: node }, problem }): Diagnosed => {
      const member = etcdCluster.members.find((one) => ownerOf(one)?.name === node);
      if (problem.code !== 'unreachable' || (member && facts.answers[hostOfMember(member)])) return unexamined(problem);
      const details = { node, evidence: [problem.message] };
      if (!member) {
        const remedy =
          'If it is gone, take it out of the cluster file. If it comes back with old data, run add-server.';
        return warning('not-a-member', 'it does not answer, and is not a member of etcd', remedy, details);
      }
      const remedy =
        'Switch it on if you can, and it catches up by itself. If it will never come back, make sure that it stays off, and remove it.';
      const finding = error('member-down', 'neither SSH nor its etcd answers; the others have quorum', remedy, details);
      return { ...finding, repair: REPAIRS['remove-server'](node) };
    }),
    ...withoutServer.map((member): Diagnosed => {
      const evidence = [`${member.id} ${member.name}=${member.peerUrl}`];
      if (facts.answers[hostOfMember(member)]) {
        const message = `etcd has a member, ${memberLabel(member)}, that the cluster file lacks`;
        return error('unlisted-member', message, 'Add it to "servers", and run the doctor again.', { evidence });
      }
      const [code, harm]: [ErrorCode, string] = member.isLearner
        ? ['stuck-learner', 'is a learner that never caught up, so no other can join']
        : ['stale-member', 'counts towards quorum, and blocks every join'];
      const message = `${memberLabel(member)} does not answer and is not in the cluster file, but ${harm}`;
      const remedy = 'Make sure that no such server will come back, and remove it.';
      return { ...error(code, message, remedy, { evidence }), repair: REPAIRS['remove-server'](member.id) };
    }),
  ];
}

export const unexamined = (problem: Finding): Finding =>
  problem.code === 'unreachable'
    ? {
        ...problem,
        remedy:
          'Nothing shows that it is off, so do not name it in "fenced". Get SSH to work, and run the doctor again.',
      }
    : problem;

function dataTrouble({ hashes }: ClusterFacts, etcdCluster: EtcdCluster<ExaminedServer>): Diagnosed[] {
  const alarms = etcdCluster.servers.flatMap((server) => alarmsOf(viewOf(server)));
  const corrupt = alarms.find(({ alarm }) => alarm === 'CORRUPT');
  const odd = oddOnes(hashes);
  const evidence = describeHashes(hashes);
  const diagnosed: Diagnosed[] = [];

  if (alarms.some(({ alarm }) => alarm === 'NOSPACE')) {
    const sizes = etcdCluster.servers.map(
      (one) => `${one.name}: ${formatBytes(viewOf(one)?.bytes ?? 0)} of ${formatBytes(one.quota)}`,
    );
    const remedy =
      'No restore is needed. Reclaim the space; if it fills again, raise "etcd-arg: quota-backend-bytes=N".';
    const finding = error('nospace', 'etcd has a NOSPACE alarm, and takes no writes', remedy, { evidence: sizes });
    // etcd does not compact under a CORRUPT alarm.
    diagnosed.push({ ...finding, repair: corrupt ? undefined : REPAIRS['reclaim-space']() });
  }
  const isClear = !!odd && odd.length < etcdCluster.servers.length;
  if (!odd) {
    diagnosed.push(
      warning('not-checked', "the members' data could not be compared", 'Run the doctor again.', { evidence }),
    );
  } else if (!isClear) {
    const message = "the members' data differs, and no majority says which is right";
    const remedy =
      'Compare what each API server returns, and give the wrong one to replace-server. If you cannot tell, restore a snapshot.';
    diagnosed.push(error('data-differs', message, remedy, { evidence }));
  }
  for (const node of isClear ? odd : []) {
    const remedy = "Take it out of your load balancer, and give it the others' data. No restore is needed.";
    const finding = error('data-differs', "its data differs from the majority's", remedy, { node, evidence });
    const repair = REPAIRS['replace-server'](node, `Only ${node}'s wrong copy, which is kept on its disk.`);
    diagnosed.push({ ...finding, repair });
  }

  if (!corrupt) return diagnosed;
  // In some releases the alarm names the leader or no member at all, so the hashes are trusted first.
  const named = etcdCluster.servers.find((server) => viewOf(server)?.id === corrupt.id)?.name;
  const node = isClear && etcdCluster.servers.length > 1 ? (odd[0] ?? named) : undefined;
  const remedy = node
    ? 'Do not just disarm it. Replace that member, which clears the alarm.'
    : 'Do not disarm it before you know whose data is wrong. Save each server/db/etcd; if no member has good data, restore a snapshot.';
  const finding = error('corrupt-alarm', 'etcd has a CORRUPT alarm, and takes no writes', remedy, { node, evidence });
  const repair = node ? REPAIRS['replace-server'](node) : undefined;
  return [...diagnosed, { ...finding, repair, blocksNothing: true }];
}
