// What the calls to etcd and to kine have in common.
import type { Readable } from 'node:stream';
import type { Etcd3, IRangeRequest, IWatchResponse } from 'etcd3';
import { messageOf } from '../core/finding.js';

/** etcd3 has no deadline of its own, and a member without quorum may never answer. */
export const within = (ms: number) => ({ deadline: Date.now() + ms });

export const ALL_KEYS = { key: Buffer.of(0), range_end: Buffer.of(0) };

export const keyAfter = (key: Buffer) => Buffer.concat([key, Buffer.of(0)]);

/** A range, `limit` keys at a time. Each page has `pageMs` to arrive. */
export async function* pagesOf(client: Etcd3, range: IRangeRequest, pageMs: number) {
  for (let after: Buffer | undefined; ;) {
    const { kvs, more } = await client.kv.range(after ? { ...range, key: keyAfter(after) } : range, within(pageMs));
    // Some releases of kine drop the NUL, and so give the last key again.
    yield kvs.filter(({ key }) => !after?.equals(key));
    after = kvs.at(-1)?.key;
    if (!more || !after) return;
  }
}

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
