// Turns the changes that arrive into the segments of a chain.
import { randomBytes } from 'node:crypto';
import {
  chainId,
  RECORDING_VERSION,
  segmentStem,
  type ChainRecord,
  type Change,
  type Position,
  type Sample,
} from '../../core/recording/format.js';
import { isNoise } from '../../core/recording/history.js';
import { pack } from '../../snapshot/recorded.js';
import { hashOfValue } from '../../snapshot/sha256.js';
import type { KeyMaker } from '../snapshots/recorded/keys.js';
import type { Outbox } from './outbox.js';

/** It is packed in one go, which holds up the worker for about 50 ms. */
export const MAX_OBJECT_BYTES = 2 * 2 ** 20;

export const sizeOf = (changes: Pick<Change, 'key' | 'value'>[]) =>
  changes.reduce((sum, { key, value }) => sum + key.length + value.length, 0);

export const sampleOf = ({ key, value, revision, isDeletion }: Omit<Change, 'time' | 'earliest'>): Sample =>
  isDeletion ? [key.toString('latin1'), 0, ''] : [key.toString('latin1'), revision, hashOfValue(value).slice(0, 12)];

export type ChainStart = Pick<ChainRecord, 'cluster' | 'clusterId' | 'timeline' | 'reason' | 'follows'>;

export class ChainWriter {
  readonly record: ChainRecord;
  /** The record as it is stored. */
  readonly recordBytes: Buffer;
  readonly key: Buffer;
  /** Where the last segment ends. */
  position: Position;
  /** The last revision that has arrived. */
  revision: number;
  private pending = { changes: [] as Change[], leases: {} as Record<string, number>, bytes: 0 };
  private last = { number: 0, name: '' };

  constructor(
    private readonly outbox: Outbox,
    keys: KeyMaker,
    start: ChainStart,
    position: Position,
    private readonly onStored: (time: number) => void,
  ) {
    const { revision, time } = (this.position = position);
    const id = chainId(Date.now(), randomBytes(4).toString('hex'));
    ({ record: this.record, key: this.key } = keys.forChain({
      ...start,
      version: RECORDING_VERSION,
      id,
      revision,
      time,
    }));
    this.revision = revision;
    this.recordBytes = Buffer.from(`${JSON.stringify(this.record, null, 2)}\n`);
    outbox.add(`${id}.json`, this.recordBytes);
  }

  /** Takes the changes of one revision. */
  add(transaction: [Change, ...Change[]], leases: Record<string, number>): void {
    const [{ revision }] = transaction;
    // etcd has dropped a deletion with no error: https://github.com/etcd-io/etcd/issues/18089
    if (revision !== this.revision + 1) throw new Error(`its watch went from revision ${this.revision} to ${revision}`);
    this.revision = revision;
    for (const change of transaction) {
      this.pending.changes.push(change);
      if (change.lease) this.pending.leases[change.lease] = leases[change.lease] ?? 0;
    }
    this.pending.bytes += sizeOf(transaction);
    if (this.pending.bytes > MAX_OBJECT_BYTES) this.cut();
  }

  /** Ends a segment. No other change was made up to `completeUntil`. */
  cut(completeUntil = 0, etcd = this.position.etcd): void {
    const [{ changes, leases, bytes }, before] = [this.pending, this.position];
    const newest = changes.at(-1);
    const time = Math.max(before.time, completeUntil, newest ? newest.earliest || newest.time : 0);
    if (!changes.length && time === before.time) return;

    const open = [before.late ?? [], changes].flat().filter((one) => one.earliest && one.time > time);
    const late = open[0] && { earliest: open[0].earliest, time: open.at(-1)?.time ?? 0 };
    const since = before.sinceBase;
    const position = (this.position = {
      ...{ revision: this.revision, time, late, etcd, samples: samplesAfter(before.samples, changes) },
      sinceBase: { ...since, changes: since.changes + changes.length, bytes: since.bytes + bytes },
    });
    const number = this.last.number + 1;
    const isQuiet = changes.every(({ key }) => isNoise(key.toString('latin1')));
    const ends = { after: before.revision, last: this.revision, from: before.time, to: time };
    const stem = segmentStem(this.record.id, { number, isQuiet, ...ends });
    const facts = { previous: this.last.name, late: before.late, leases, position };
    const { name, bytes: packed } = pack(this.key, stem, facts, changes);
    this.outbox.add(name, packed, () => this.onStored(time));
    [this.last, this.pending] = [
      { number, name },
      { changes: [], leases: {}, bytes: 0 },
    ];
  }
}

/** The last keys that were written, and the last that were deleted. Deletions alone would fit too many histories. */
export function samplesAfter(samples: Sample[], changes: Change[]): Sample[] {
  const last = new Map(changes.map((one) => [one.key.toString('latin1'), one]));
  const newest = [...last.values()].sort((a, b) => a.revision - b.revision);
  const ofKind = (isDeletion: boolean, count: number) =>
    [
      ...samples.filter(([key, revision]) => !last.has(key) && !revision === isDeletion),
      ...newest
        .filter((one) => one.isDeletion === isDeletion)
        .slice(-count)
        .map(sampleOf),
    ]
      // The pieces of a base come in the order of their keys.
      .sort(([, a], [, b]) => a - b)
      .slice(-count);
  return [...ofKind(true, 2), ...ofKind(false, 6)];
}
