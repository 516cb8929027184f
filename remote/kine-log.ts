import type { Etcd3, IKeyValue } from 'etcd3';
import { keyAfter, unlessCompacted, watchAnswers, within } from './etcd-calls.js';

/** A page may have to cross a slow link. kine has ended its read transaction before it sends one. */
const READ_MS = 300_000;

/** Every release of kine takes this for all the keys of Kubernetes and K3s. */
const ALL = { key: Buffer.from('/'), range_end: Buffer.from('0') };

const entryOf = ({ key, value, mod_revision, create_revision, lease }: IKeyValue) => ({
  key,
  value,
  revision: Number(mod_revision),
  createdAt: Number(create_revision),
  lease: Number(lease),
});

export type Entry = ReturnType<typeof entryOf>;
export type Write = Entry & { isDeletion: boolean; previous: Entry | undefined };

/** The reads that a copy of kine's table is made from. Each is one short query. */
export class KineLog {
  constructor(private readonly client: Etcd3) {}

  /** The revision of a key's last write, if it is live, and kine's own. */
  async lastWrite(key: Buffer) {
    const { header, kvs } = await this.client.kv.range({ key }, within(READ_MS));
    return { written: kvs[0] && Number(kvs[0].mod_revision), revision: Number(header.revision) };
  }

  async count() {
    const { header, count } = await this.client.kv.range({ ...ALL, count_only: true }, within(READ_MS));
    return { keys: Number(count), revision: Number(header.revision) };
  }

  /** It lists a small folder, since an early kine does not refuse the read of one key. */
  async isCompacted(revision: number): Promise<boolean> {
    const request = { key: Buffer.from('/bootstrap/'), range_end: Buffer.from('/bootstrap0'), revision };
    return !(await unlessCompacted(this.client.kv.range(request, within(READ_MS))));
  }

  /** Undefined if that revision has been compacted. An early kine orders keys by their revisions, and not by name. */
  async page(after: Buffer | undefined, revision: number, limit: number) {
    const key = after ? keyAfter(after) : ALL.key;
    const page = await unlessCompacted(this.client.kv.range({ ...ALL, key, revision, limit }, within(READ_MS)));
    return page && { entries: page.kvs.map(entryOf), more: page.more };
  }

  /** Every write from a revision on, until `signal` aborts or kine ends the watch. Those that are past take one query. */
  async *writesFrom(revision: number, signal: AbortSignal): AsyncGenerator<Write[]> {
    const request = { ...ALL, start_revision: revision, prev_kv: true };
    for await (const { events } of watchAnswers(this.client, request, signal))
      yield events.map(({ type, kv, prev_kv }) => ({
        ...entryOf(kv),
        isDeletion: type === 'Delete',
        // An early kine leaves the key out.
        previous: Number(prev_kv?.mod_revision) ? { ...entryOf(prev_kv), key: kv.key } : undefined,
      }));
  }
}
