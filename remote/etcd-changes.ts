// The reads that a recording is made from. None holds a lock in etcd for longer than one page takes.
import type { Readable } from 'node:stream';
import type { Etcd3, IKeyValue, IWatchResponse } from 'etcd3';
import { messageOf } from '../core/finding.js';

const within = (ms: number) => ({ deadline: Date.now() + ms });
const [ANSWER_MS, PAGE_MS] = [4000, 120_000];

/** As many as kubectl asks for at a time. */
const PAGE = 500;
const ALL = { key: Buffer.of(0), range_end: Buffer.of(0) };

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

export const unlessCompacted = <T>(read: Promise<T>) =>
  read.catch((thrown: unknown) => {
    if (!messageOf(thrown).includes('has been compacted')) throw thrown;
    return undefined;
  });

/** Each answer to one watch, until `signal` aborts or the server ends it. */
export async function* watchAnswers(client: Etcd3, request: object, signal: AbortSignal) {
  // etcd3's own watcher resumes from a header's revision after a reconnection, and so drops events in silence.
  const stream = await client.watchClient.watch();
  const cancel = () => stream.cancel();
  signal.addEventListener('abort', cancel);
  // Cancelling is reported as an error, perhaps after the loop has ended.
  stream.on('error', () => undefined);
  try {
    if (signal.aborted) return;
    stream.write({ create_request: request });
    for await (const answer of stream as unknown as Readable as AsyncIterable<IWatchResponse>) {
      if (answer.canceled) return;
      yield answer;
    }
  } catch (thrown) {
    if (!signal.aborted) throw thrown;
  } finally {
    signal.removeEventListener('abort', cancel);
    cancel();
  }
}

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
    for (let key = ALL.key; ;) {
      const { kvs, more } = await this.client.kv.range({ ...ALL, key, revision, limit: PAGE }, within(PAGE_MS));
      yield kvs.map((one) => changeOf(one));
      const last = kvs.at(-1);
      if (!more || !last) return;
      key = Buffer.concat([last.key, Buffer.of(0)]);
    }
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
    const request = { ...ALL, start_revision: revision, fragment: true };
    for await (const { events, fragment } of watchAnswers(this.client, request, signal)) {
      for (const { type, kv } of events) changes.push(changeOf(kv, type === 'Delete'));
      if (fragment || !changes.length) continue;
      yield changes;
      changes = [];
    }
  }
}
