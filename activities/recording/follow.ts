// Follows one member's watch, until that member can no longer be trusted to tell everything.
import { setTimeout as sleep } from 'node:timers/promises';
import { ChangeClock } from '../../core/recording/clock.js';
import { groupBy } from '../../core/text.js';
import type { EtcdChange, EtcdChanges } from '../../remote/etcd-changes.js';
import { Leases } from './leases.js';
import type { Outbox } from './outbox.js';
import type { ChainWriter } from './writer.js';

const ASK_MS = 500;
/** A change is stored within this time, and that of one request to the store. */
const SEGMENT_MS = 2000;
/** A watch can stay open and say nothing: https://github.com/kubernetes/kubernetes/issues/89488 */
const SILENCE_MS = 15_000;

interface Follower {
  outbox: Outbox;
  /** It is another one after each new base. */
  writer(): ChainWriter;
  /** Called between two segments. */
  afterSegment(): void;
}

/** Ends only by throwing, or when `stop` aborts. What has arrived is then in the outbox. */
export async function follow(etcd: EtcdChanges, follower: Follower, stop: AbortSignal): Promise<void> {
  const over = new AbortController();
  const signal = AbortSignal.any([stop, over.signal]);
  const [clock, leases] = [new ChangeClock(follower.writer().position.time), new Leases(etcd)];
  let [facts, heardAt] = [follower.writer().position.etcd, Date.now()];
  const cut = () => follower.writer().cut(clock.completeUntil(follower.writer().revision), facts);

  async function keepAsking() {
    for (let cutAt = 0; !signal.aborted; await sleep(ASK_MS)) {
      const { revision } = follower.writer();
      const answer = await etcd.now();
      if (signal.aborted) return;
      if (answer.revision < revision) throw new Error('its revision has gone back');
      clock.note(answer);
      facts = answer.etcd;
      if (Date.now() - Math.max(heardAt, clock.behindSince(follower.writer().revision) ?? Infinity) > SILENCE_MS)
        throw new Error('its watch has fallen silent');
      if (Math.abs(Date.now() - cutAt) < SEGMENT_MS - ASK_MS / 2) continue;
      cutAt = Date.now();
      cut();
      follower.afterSegment();
    }
  }

  async function keepReading() {
    for await (const changes of etcd.from(follower.writer().revision + 1, signal)) {
      const arrivedAt = (heardAt = Date.now());
      const isCatchingUp = (clock.behindSince(follower.writer().revision) ?? arrivedAt) < arrivedAt - ASK_MS;
      const [seconds] = await Promise.all([leases.of(changes), requireWhole(etcd, changes, isCatchingUp)]);
      if (signal.aborted) return;
      for (const [first, ...rest] of groupBy(changes, ({ revision }) => String(revision)).values()) {
        const times = clock.timeOf(first.revision, arrivedAt);
        follower.writer().add([{ ...first, ...times }, ...rest.map((one) => ({ ...one, ...times }))], seconds);
      }
      if (follower.outbox.isFull) throw new Error('the store is too far behind to read any more');
    }
    if (!signal.aborted) throw new Error('it has ended the watch, as it does after a compaction');
  }

  try {
    await Promise.race([keepAsking(), keepReading()]);
  } finally {
    over.abort();
    cut();
  }
}

/** A watch that catches up from the very revision of a compaction lacks that revision's deletions, and may keep its puts. */
async function requireWhole(etcd: EtcdChanges, changes: EtcdChange[], isCatchingUp: boolean): Promise<void> {
  const [first = 0, last] = [changes[0]?.revision, changes.at(-1)?.revision];
  if ((first === last && !isCatchingUp) || !(await etcd.isCompacted(first - 1))) return;
  if (!(await etcd.isCompacted(first)))
    throw new Error(`it was compacted at revision ${first}, while that was being read`);
}
