import { memberLabel, storedMembers, type NamedPeer } from '../../core/cluster/members.js';
import type { StoredMembers } from '../../core/doctor/leftover-members.js';
import { ignore, messageOf } from '../../core/finding.js';
import { databaseFile } from '../../core/host/layout.js';
import { lines } from '../../core/text.js';
import { membersFromPeerPort } from '../../remote/etcd-link.js';
import { ForwardFailure, type Host } from '../../remote/host.js';
import { DamagedDatabase, readBucket } from '../../snapshot/bbolt.js';
import type { Session } from '../session.js';

/** A small bucket of a database file on a host. It reads a few pages, and takes no lock. */
export function bucketOn(host: Host, database: string, bucket: string) {
  const readLeaves = async (page: number) =>
    lines(await host.run('database-pages', { database, page })).map((line) => Buffer.from(line, 'base64'));
  return readBucket(readLeaves, bucket);
}

async function membersIn(host: Host, database: string): Promise<(NamedPeer & { id: string })[]> {
  const entries = await bucketOn(host, database, 'members');
  if (!entries.size) throw new DamagedDatabase('it lists no member');
  return [...entries].flatMap(([id, record]) =>
    storedMembers([record.toString()]).map((member) => ({ ...member, id })),
  );
}

/** The same, or undefined. A broken cluster's database may be damaged, and a survey has to go on. */
export const tryMembersIn = (session: Session, host: Host, database: string) =>
  membersIn(host, database).catch(ignore(DamagedDatabase)).catch(session.passOver);

/** Undefined if what listens there is broken, or is not one of ours. Node's errors of TLS and HTTP all have a code. */
export const tryPeerPort = (session: Session, ...call: Parameters<typeof membersFromPeerPort>) =>
  membersFromPeerPort(...call)
    .catch(ignore(ForwardFailure, SyntaxError))
    .catch((thrown: unknown) => (thrown instanceof Error && 'code' in thrown ? undefined : session.passOver(thrown)));

/** The members in a running etcd's database, which before 3.6 no call reveals. */
export async function readStoredMembers(host: Host, dataDir: string, ownId: string, tries = 4): Promise<StoredMembers> {
  try {
    const members = await membersIn(host, databaseFile(dataDir));
    // A page that etcd has used again meanwhile holds something else.
    if (!members.some(({ id }) => id === ownId)) throw new DamagedDatabase('it does not list its own member');
    return { members: members.map((member) => ({ id: member.id, label: memberLabel(member) })) };
  } catch (thrown) {
    return tries > 1 ? readStoredMembers(host, dataDir, ownId, tries - 1) : { problem: messageOf(thrown) };
  }
}
