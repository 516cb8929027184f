// Keys and revisions on top of the table: writes, the order in which watches learn of them, expiry and compaction.
import { EventEmitter } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { status } from '@grpc/grpc-js';
import { COMPACT_ROW, type Row, type Table } from './table.js';

export class Refusal extends Error {
  constructor(
    message: string,
    readonly code = status.UNKNOWN,
  ) {
    super(message);
  }
}

export const compactedAway = () =>
  new Refusal('etcdserver: mvcc: required revision has been compacted', status.OUT_OF_RANGE);
const inTheFuture = () => new Refusal('etcdserver: mvcc: required revision is a future revision', status.OUT_OF_RANGE);

const EVERYTHING = { key: Buffer.alloc(0) };
const NEVER_COMPACTED = 1000;
const COMPACTION_BATCH = 1000;
const POLL_BATCH = 500;

/** Emits `rows` as they come in order, each once. */
export class Store extends EventEmitter {
  /** The last revision that watches have been given. */
  announced: number;
  private isPollDue = false;

  constructor(
    readonly table: Table,
    private readonly log: (level: 'info' | 'error', message: string) => void,
  ) {
    super();
    this.setMaxListeners(0);
    this.announced = table.revision;
    if (!table.last(Buffer.from(COMPACT_ROW))) this.create(Buffer.from(COMPACT_ROW), Buffer.alloc(0));
    this.create(Buffer.from('/registry/health'), Buffer.from('{"health":"true"}'));
    // No time of writing is stored, so each start gives every key its whole time again.
    const all = { key: Buffer.from('/'), end: Buffer.from('0') };
    this.expire(table.list(all, table.revision, { keysOnly: true }));
    this.on('rows', (rows: Row[]) => this.expire(rows));
    setInterval(() => this.pollSoon(), 1000);
  }

  get(key: Buffer): Row | undefined {
    const row = this.table.last(key);
    return row?.deleted ? undefined : row;
  }

  /** The revision to read at, where 0 asks for the newest. */
  readable(revision: number): number {
    const current = this.table.revision;
    if (revision > current) throw inTheFuture();
    if (revision > 0 && revision < this.table.compacted) throw compactedAway();
    return revision > 0 ? revision : current;
  }

  create(name: Buffer, value: Buffer, lease = 0): boolean {
    const last = this.table.last(name);
    if (last && !last.deleted) return false;
    return this.append({ name, value, lease, created: 1, prev_revision: last?.id ?? 0 });
  }

  /** Only if the key was last written at `revision`. */
  update(name: Buffer, value: Buffer, revision: number, lease = 0): boolean {
    const last = this.get(name);
    if (last?.id !== revision) return false;
    const create_revision = last.created ? last.id : last.create_revision;
    return this.append({ name, value, lease, create_revision, prev_revision: revision });
  }

  /** With `revision` 0, whenever it was written. A key that has no row counts as deleted, and one deleted before does not. */
  delete(name: Buffer, revision: number): boolean {
    const last = this.table.last(name);
    if (!last) return true;
    if (last.deleted || (revision !== 0 && last.id !== revision)) return false;
    return this.append({ name, deleted: 1, prev_revision: last.id });
  }

  private append(row: Parameters<Table['append']>[0]): true {
    this.table.append(row);
    this.pollSoon();
    return true;
  }

  private pollSoon(): void {
    if (this.isPollDue) return;
    this.isPollDue = true;
    setImmediate(() => {
      this.isPollDue = false;
      this.attempt('Failed to list latest changes', () => this.poll());
    });
  }

  /** No row is announced until each id before it has one, and a missing id takes a write of its own. */
  private poll(): void {
    const rows = this.table.after(EVERYTHING, this.announced, POLL_BATCH);
    const gap = rows.findIndex(({ id }, at) => id !== this.announced + 1 + at);
    const ready = gap < 0 ? rows : rows.slice(0, gap);
    this.announced += ready.length;
    this.emit(
      'rows',
      ready.filter(({ name }) => name.toString('latin1', 0, 4) !== 'gap-'),
    );
    const id = this.announced + 1;
    if (gap >= 0) this.append({ id, name: Buffer.from(`gap-${id}`), deleted: 1 });
    else if (rows.length === POLL_BATCH) this.pollSoon();
  }

  /** A lease is only a number of seconds. */
  private expire(rows: Row[]): void {
    for (const { name, id, lease } of rows.filter((row) => row.lease > 0 && !row.deleted)) {
      const remove = () => this.attempt('TTL delete trigger failed', () => this.delete(name, id));
      setTimeout(remove, Math.min(lease * 1000, 2 ** 31 - 1));
    }
  }

  private attempt(what: string, task: () => unknown): void {
    try {
      task();
    } catch (error) {
      this.log('error', `${what}: ${(error as Error).message}`);
    }
  }

  /** It walks from the last compaction in steps, whether or not the ids between have rows. */
  async compact(revision: number): Promise<void> {
    const { table } = this;
    const from = table.compacted;
    if (revision > table.revision) throw inTheFuture();
    if (revision <= from) throw compactedAway();
    const target = Math.min(revision, table.revision - NEVER_COMPACTED);
    if (target <= from) return;
    while (table.compacted < target) {
      table.compact(Math.min(table.compacted + COMPACTION_BATCH, target));
      await nextTurn();
    }
    this.log('info', `COMPACT compacted from ${from} to ${target}`);
    table.checkpoint();
  }
}
