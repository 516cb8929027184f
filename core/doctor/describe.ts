import { nodeOfMember } from '../cluster/members.js';
import { datastoreOn, hasDatabase, standsAlone } from '../host/datastore.js';
import { alarmsOf, viewOf } from '../host/observation.js';
import { reportMember } from '../run/member-report.js';
import { columns, formatBytes, plural, unique } from '../text.js';
import { silentServers, type ClusterFacts } from './facts.js';

export const MEMBER_HEAD = ['Server', 'Service', 'Database', 'Leader', 'Revision', 'Size', 'HashKV', 'Members'];

export const memberTable = (facts: ClusterFacts) =>
  columns([MEMBER_HEAD.map((title) => title.toUpperCase()), ...memberRows(facts)]);

export function memberRows({ servers, silent, hashes }: ClusterFacts): string[][] {
  const rows = servers.map((server) => {
    const { name, service, hasFence, runsEtcd, database } = server;
    const view = viewOf(server);
    const members = view?.members ?? server.liveMembers ?? [];
    const leader = view?.members?.find(({ id }) => id === view.leader);
    const hash = hashes[name];
    const unit = [service.state, service.restarts && plural(service.restarts, 'restart'), hasFence && 'locked'];
    const state = [
      reportMember(server).state,
      hasDatabase(server) ? standsAlone(server) && datastoreOn(server).label : 'no database',
      ...unique(alarmsOf(view).map(({ alarm }) => alarm)),
    ];
    return [
      name,
      unit.filter(Boolean).join(', '),
      database === 'external' ? 'external' : runsEtcd ? state.filter(Boolean).join(', ') : 'none',
      leader ? nodeOfMember(leader) : (view?.leader ?? ''),
      view ? String(view.revision) : '',
      view ? formatBytes(view.bytes) : '',
      hash && 'hash' in hash ? hash.hash : '',
      members
        .map((member) => nodeOfMember(member) || member.peerUrl)
        .sort()
        .join(', '),
    ];
  });
  const unseen = silentServers({ silent }).map(({ node, problem }) => [node.name, problem.code]);
  return [...rows, ...unseen].sort(([a = ''], [b = '']) => a.localeCompare(b, 'en', { numeric: true }));
}
