import { viewOf, type SeenNode } from '../host/observation.js';
import { warning, type Finding } from '../finding.js';

/** What the `members` bucket of a server's database holds. */
export type StoredMembers = { members: { id: string; label: string }[] } | { problem: string };

/**
 * etcd keeps its members twice. Up to 3.5 it believes its v2 store, and from 3.6 on its database, where members that
 * left long ago may remain: https://github.com/k3s-io/k3s/issues/13271
 * Voters that 3.5.1 to 3.5.19 stored as learners are no fault: 3.6 corrects those as it starts.
 */
export function leftoverMembers(servers: (SeenNode & { stored: StoredMembers | undefined })[]): Finding[] {
  const findings: Finding[] = [];
  const evidence: string[] = [];
  for (const server of servers) {
    const [{ name: node, stored }, live] = [server, viewOf(server)?.members];
    if (!stored || !live) continue;
    if ('problem' in stored) {
      const message = 'its database was not checked for leftover members';
      findings.push(warning('not-checked', message, 'Run the doctor again.', { node, evidence: [stored.problem] }));
      continue;
    }
    const left = stored.members.filter(({ id }) => !live.some((member) => member.id === id));
    if (left.length) evidence.push(`${node}: ${left.map(({ id, label }) => `${label} (${id})`).join(', ')}`);
  }
  if (!evidence.length) return findings;
  const message =
    "etcd's database lists members that the cluster no longer has. etcd 3.6 would bring them back, and may not start";
  const remedy =
    'Do not upgrade to v1.33.11 or later yet. First run every server on a release with etcd 3.5.26, such as v1.32.12 or v1.33.8, which deletes them as it starts. Then run the doctor again. Replacing a server does not help: it copies them.';
  return [warning('leftover-members', message, remedy, { evidence }), ...findings];
}
