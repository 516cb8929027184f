import { etcdClustersOf } from '../etcd/clusters.js';
import { datastoreOn } from '../host/datastore.js';
import { alarmsOf, viewOf, type SeenNode } from '../host/observation.js';
import { reportMember } from '../run/member-report.js';
import { inWords, namesOf, plural, unique } from '../text.js';
import type { Health } from './row.js';

/** From one look at each server's service and etcd. `doctor` also compares their data, and reads logs, disks and agents. */
export function healthOf(servers: SeenNode[], silent: string[]): Health {
  if (!servers.length) return { state: 'unknown', summary: 'no server could be examined' };
  const unseen = silent.length ? [`${inWords(silent, 6)} could not be seen`] : [];
  const { hasMembers, label } = datastoreOn(...servers);
  const [etcd, other] = hasMembers ? etcdClustersOf(servers) : eachAlone(servers);
  if (other) return { state: 'degraded', summary: 'the servers form more than one cluster' };
  if (!etcd) return withoutEtcd(servers, unseen);

  const isBroken = (server: SeenNode) =>
    server.service.state !== 'active' || (server.runsEtcd && !etcd.servers.includes(server));
  const broken = servers.filter(isBroken);
  const alarms = unique(servers.flatMap((server) => alarmsOf(viewOf(server))).map(({ alarm }) => alarm));
  const faults = [
    ...(broken.length ? [`${inWords(namesOf(broken), 6)} ${broken.length > 1 ? 'do' : 'does'} not serve`] : []),
    ...alarms.map((alarm) => `etcd has a ${alarm} alarm`),
  ];
  if (faults.length) return { state: 'degraded', summary: [...faults, ...unseen].join('; ') };
  if (unseen.length) return { state: 'unknown', summary: `${label} serves, but ${unseen.join()}` };
  const unlisted = etcd.members.length - etcd.servers.length;
  return unlisted
    ? { state: 'unknown', summary: `etcd serves, but has ${plural(unlisted, 'member')} that the cluster file lacks` }
    : { state: 'serving', summary: servers.length > 1 ? `all ${servers.length} servers serve` : 'its server serves' };
}

const eachAlone = (servers: SeenNode[]) =>
  servers.filter((server) => viewOf(server)?.serving).map((server) => ({ servers: [server], members: [server] }));

/** It is down only if every server shows that. One whose etcd could not be asked may well serve. */
function withoutEtcd(servers: SeenNode[], unseen: string[]): Health {
  const isUnasked = (server: SeenNode) =>
    server.database === 'etcd' ? reportMember(server).state === 'unknown' : server.service.state === 'active';
  const unasked = namesOf(servers.filter(isUnasked));
  const doubts = [...(unasked.length ? [`no datastore answers on ${inWords(unasked, 6)}`] : []), ...unseen];
  return doubts.length
    ? { state: 'unknown', summary: `no server is seen to serve: ${doubts.join('; ')}` }
    : { state: 'down', summary: 'no server serves' };
}
