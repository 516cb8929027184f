// The reads that a recording is made from. None holds a lock in etcd for longer than one page takes.
import type { Etcd3, IKeyValue } from 'etcd3';
import { ALL_KEYS, pagesOf, unlessCompacted, watchAnswers, within } from './etcd-calls.js';

const [ANSWER_MS, PAGE_MS] = [4000, 120_000];

/** As many as kubectl asks for at a time. */
const PAGE = 500;

const changeOf = ({ key, value, mod_revision, create_revision, version, lease }: IKeyValue, isDeletion = false) => ({
  key,
  value,
  isDeletion,
  revision: Number(mod_revision),
  createdAt: Number(create_revision),
  version: Number(version),
  lease: lease === '0' ? '' : lease,
});

export type EtcdChange = ReturnType<typeof changeOf>;

export class EtcdChanges {
  constructor(
    private readonly client: Etcd3,
    private readonly markerKey: string,
  ) {}

  /** A read that needs a leader and a quorum, so a member that is cut off fails it. */
  async now() {
    const askedAt = Date.now();
    const { header, kvs } = await this.client.kv.range({ key: Buffer.from(this.markerKey) }, within(ANSWER_MS));
    const etcd = { clusterId: header.cluster_id, term: Number(header.raft_term), marker: String(kvs[0]?.value ?? '') };
    return { askedAt, answeredAt: Date.now(), revision: Number(header.revision), etcd };
  }

  /** Null if there was no such key then, and undefined if that revision has been compacted. */
  async keyAt(key: Buffer, revision: number) {
    const answer = await unlessCompacted(this.client.kv.range({ key, revision }, within(ANSWER_MS)));
    return answer && (answer.kvs[0] ? changeOf(answer.kvs[0]) : null);
  }

  isCompacted = async (revision: number) => (await this.keyAt(Buffer.from(this.markerKey), revision)) === undefined;

  /** etcd's own snapshot call would keep a defragmentation waiting for as long as the transfer takes. */
  async *pagesAt(revision: number) {
    for await (const page of pagesOf(this.client, { ...ALL_KEYS, revision, limit: PAGE }, PAGE_MS))
      yield page.map((one) => changeOf(one));
  }

  /** For how many seconds it was granted, or 0 if it is gone. */
  async leaseSeconds(ID: string): Promise<number> {
    return Number((await this.client.leaseClient.leaseTimeToLive({ ID }, within(ANSWER_MS))).grantedTTL);
  }

  async version(): Promise<string> {
    return (await this.client.maintenance.status(within(ANSWER_MS))).version;
  }

  /** Whole transactions, from a revision on. It ends if etcd has compacted what comes next. */
  async *from(revision: number, signal: AbortSignal): AsyncGenerator<EtcdChange[]> {
    let changes: EtcdChange[] = [];
    const request = { ...ALL_KEYS, start_revision: revision, fragment: true };
    for await (const { events, fragment } of watchAnswers(this.client, request, signal)) {
      for (const { type, kv } of events) changes.push(changeOf(kv, type === 'Delete'));
      if (fragment || !changes.length) continue;
      yield changes;
      changes = [];
    }
  }
}
