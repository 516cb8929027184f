// A second watcher of a lab's etcd, and a random load. They share nothing with the product's recorder.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Etcd3 } from 'etcd3';
import fc from 'fast-check';
import { waitFor } from '../../dist/lab/index.js';

const ALL = { key: Buffer.of(0), range_end: Buffer.of(0) };
const within = (ms: number) => ({ deadline: Date.now() + ms });

/** As etcdctl prints it, but for the lease's id, which JSON would round. */
export const entryOf = ({ value = '', create_revision, mod_revision, version, lease = 0 }) =>
  [value.toString('base64'), create_revision, mod_revision, version, Number(lease) ? 'leased' : ''].join(' ');

/** It moves on to the next member when one fails. */
export async function startWatcher(clients: Etcd3[]) {
  const { header, kvs } = await clients[0].kv.range(ALL);
  const events: { revision: number; key: string; entry: string | undefined }[] = [];
  let [revision, stream, isOn] = [Number(header.revision), undefined, true];
  const watching = (async () => {
    for (let turn = 0; isOn; turn++) {
      try {
        stream = (await clients[turn % clients.length].watchClient.watch()).on('error', () => undefined);
        stream.write({ create_request: { ...ALL, start_revision: revision + 1 } });
        for await (const answer of stream)
          for (const { type, kv } of answer.events) {
            revision = Number(kv.mod_revision);
            events.push({
              revision,
              key: kv.key.toString('base64'),
              entry: type === 'Delete' ? undefined : entryOf(kv),
            });
          }
      } catch {
        await sleep(100);
      }
    }
  })();
  return {
    reach: (wanted: number) => waitFor(`the watcher to see revision ${wanted}`, () => revision >= wanted),
    keysAt(wanted: number) {
      const keys = new Map(kvs.map((kv) => [kv.key.toString('base64'), entryOf(kv)]));
      for (const one of events)
        if (one.revision <= wanted)
          void (one.entry === undefined ? keys.delete(one.key) : keys.set(one.key, one.entry));
      return keys;
    },
    async stop() {
      isOn = false;
      stream.cancel();
      await watching;
    },
  };
}

/** Puts, deletes, transactions and leases that expire or are revoked, about twenty a second. */
export function startLoad(clients: Etcd3[], seed: number) {
  const key = fc.nat(60).map((n) => Buffer.from(`/load/${n % 6}/${n}`));
  const put = fc.record({ key, value: fc.uint8Array({ maxLength: 300 }).map((bytes) => Buffer.from(bytes)) });
  const puts = fc.uniqueArray(put, { minLength: 2, maxLength: 6, selector: (one) => `${one.key}` });
  const writes = fc.sample(fc.record({ kind: fc.nat(9), puts, seconds: fc.integer({ min: 2, max: 8 }) }), {
    seed,
    numRuns: 3000,
  });
  /** When each write that etcd took was sent and answered. */
  const made: { revision: number; sentAt: number; answeredAt: number }[] = [];
  async function send({ kv, leaseClient }: Etcd3, { kind, puts: [first, ...others], seconds }) {
    const options = within(5000);
    if (kind < 3) return kv.put(first, options);
    if (kind === 3) return void (await kv.deleteRange({ key: first.key }, options));
    if (kind === 4) {
      const prefix = first.key.subarray(0, 8);
      return void (await kv.deleteRange({ key: prefix, range_end: Buffer.concat([prefix, Buffer.of(255)]) }, options));
    }
    const lease = kind > 7 ? (await leaseClient.leaseGrant({ TTL: seconds }, options)).ID : 0;
    const success = [
      { request_delete_range: { key: first.key } },
      ...others.map((one) => ({ request_put: { ...one, lease } })),
    ];
    const answer = await kv.txn({ success }, options);
    if (kind === 9) await leaseClient.leaseRevoke({ ID: lease }, options);
    return answer;
  }
  let isOn = true;
  const writing = (async () => {
    for (let [count, member] = [0, 0]; isOn; await sleep(50)) {
      const sentAt = Date.now();
      // A member that is off, or an election, fails a write, which may have been made or not.
      const answer = await send(clients[member % clients.length], writes[count++ % writes.length]).catch(
        () => void member++,
      );
      if (answer) made.push({ revision: Number(answer.header.revision), sentAt, answeredAt: Date.now() });
    }
  })();
  return {
    made,
    /** Until so many more writes have been made. */
    more(count = 40) {
      const wanted = made.length + count;
      return waitFor(`${count} more writes`, () => made.length >= wanted, { timeoutMs: 300_000 });
    },
    stop: () => ((isOn = false), writing),
  };
}
