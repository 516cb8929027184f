// The file format of https://github.com/etcd-io/bbolt, in which etcd keeps its database.
// bbolt is a Go library, and snapshots must be read with no etcd tool, damaged ones too.
import { readSync } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { setImmediate } from 'node:timers/promises';

/** The file is not a sound bbolt database. */
export class DamagedDatabase extends Error {}

export const MAGIC = 0xed0cdaed;
export const HEADER = 16;
export const ELEMENT = 16;
export const [BRANCH, LEAF] = [1, 2];
export const IS_BUCKET = 1;
const MAX_DEPTH = 64;
const USUAL_PAGES = 4;
/** It fits into a core's cache. */
const READ_AHEAD_BYTES = 2 ** 18;
/** etcd caps a request far below this, so a larger page is damage, and must not be allocated. */
const MAX_PAGE_BYTES = 256 * 2 ** 20;
const PAGE_SIZES = [1024, 2048, 4096, 8192, 16_384, 32_768, 65_536];

/** How much of a file holds both copies of its header. */
export const HEAD_BYTES = 65_536 + 80;

/** The buffers are overwritten after the call, so copy what you keep. `position` is the value's place in the file. */
export type Visit = (key: Buffer, value: Buffer, position: number) => void;

interface Page {
  bytes: Buffer;
  position: number;
}

/** Reads a bbolt file a page at a time. Every offset comes from the file, so every one is checked. */
export class Bbolt {
  private buffer = Buffer.alloc(READ_AHEAD_BYTES);
  /** The pages that the buffer holds. */
  private held = { id: 0, count: 0 };
  /** The page that follows the last one, and how many to read from there. */
  private next = 0;
  private ahead = USUAL_PAGES;

  private constructor(
    private readonly file: FileHandle,
    readonly meta: Meta,
  ) {}

  static async open(file: FileHandle): Promise<Bbolt> {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(HEAD_BYTES), 0, HEAD_BYTES, 0);
    const meta = newestMeta(buffer.subarray(0, bytesRead));
    if (!meta) throw new DamagedDatabase('it has no valid bbolt header');
    if (meta.pages * meta.pageSize > (await file.stat()).size)
      throw new DamagedDatabase('it is shorter than its header says');
    return new Bbolt(file, meta);
  }

  /** Visits a top-level bucket's entries in key order. Returns whether the bucket exists. */
  async each(bucket: string, visit: Visit): Promise<boolean> {
    const top = await this.topOf(bucket);
    if (top) await this.walk(top, visit);
    return !!top;
  }

  /** Visits each top-level bucket's name and header. */
  eachBucket(visit: Visit): Promise<void> {
    return this.walk(this.page(this.meta.root), visit);
  }

  /**
   * Checks every bucket as `bbolt check` does: each page is the one that it says, belongs to one bucket, and has its keys
   * in order between its parent's. A page that an older one has replaced, as after a lost write, fails that.
   */
  async check(): Promise<void> {
    const seen = new Uint8Array(Math.ceil(this.meta.pages / 8));
    const ahead: [id: number, from?: Buffer | undefined, below?: Buffer | undefined][] = [[this.meta.root]];
    for (let next, pausedAt = Date.now(); (next = ahead.pop());) {
      if (Date.now() - pausedAt > 20) pausedAt = await setImmediate().then(Date.now);
      const [id, from, below] = next;
      const page = this.page(id);
      if (Number(page.bytes.readBigUInt64LE(0)) !== id) throw new DamagedDatabase(`page ${id} holds another page`);
      this.mark(seen, id, page);
      const keys = keysOf(page, from, below);
      if (kindOf(page) === BRANCH) {
        if (!keys.length) throw new DamagedDatabase('its page tree is broken');
        const copies = keys.map((key) => Buffer.from(key));
        for (const [at, child] of childrenOf(page).entries()) ahead.push([child, copies[at], copies[at + 1] ?? below]);
        continue;
      }
      let element = HEADER;
      visitLeaf(page, (_, value) => {
        const isBucket = page.bytes.readUInt32LE((element += ELEMENT) - ELEMENT) & IS_BUCKET;
        if (!isBucket) return;
        const root = Number(slice(value, 0, 16).readBigUInt64LE(0));
        if (root) ahead.push([root]);
        else keysOf({ bytes: value.subarray(16), position: 0 });
      });
    }
  }

  /** The position of the two bytes that count the entries of a one-page bucket. Zeroing them empties the bucket. */
  async countPosition(bucket: string): Promise<number | undefined> {
    const top = await this.topOf(bucket);
    if (!top) return undefined;
    if (kindOf(top) !== LEAF) throw new DamagedDatabase(`its bucket "${bucket}" is too large`);
    return top.position + 10;
  }

  private async topOf(bucket: string): Promise<Page | undefined> {
    let header: Page | undefined;
    await this.eachBucket((key, value, position) => {
      if (key.length === bucket.length && key.toString() === bucket) header = { bytes: Buffer.from(value), position };
    });
    if (!header) return undefined;
    const root = Number(slice(header.bytes, 0, 16).readBigUInt64LE(0));
    // A small bucket has its only page inline.
    return root ? this.page(root) : { bytes: header.bytes.subarray(16), position: header.position + 16 };
  }

  /** No page may be read twice, and no two entries overlap, so the work is bounded by the file's size. */
  private async walk(top: Page, visit: Visit): Promise<void> {
    const seen = new Uint8Array(Math.ceil(this.meta.pages / 8));
    const ahead: [id: number, depth: number][] = [];
    let [page, depth, pausedAt] = [top, 0, Date.now()];
    for (;;) {
      if (kindOf(page) === LEAF) visitLeaf(page, visit);
      else if (depth > MAX_DEPTH) throw new DamagedDatabase('its page tree is broken');
      else for (const child of childrenOf(page).reverse()) ahead.push([child, depth + 1]);

      const next = ahead.pop();
      if (!next) return;
      // Reads are synchronous, which is many times faster, so heartbeats need their turn.
      if (Date.now() - pausedAt > 20) pausedAt = await setImmediate().then(Date.now);
      [page, depth] = [this.page(next[0], true), next[1]];
      this.mark(seen, next[0], page);
    }
  }

  private mark(seen: Uint8Array, first: number, { bytes }: Page): void {
    for (let id = first; id < first + bytes.length / this.meta.pageSize; id++) {
      const bits = seen[id >> 3] ?? 0;
      if (bits & (1 << (id & 7))) throw new DamagedDatabase('its pages form a loop');
      seen[id >> 3] = bits | (1 << (id & 7));
    }
  }

  /** The next call may overwrite the page's bytes. With `goesOn`, nothing has been written since the last call. */
  private page(id: number, goesOn = false): Page {
    const { pageSize, pages } = this.meta;
    if (id < 2 || id >= pages) throw new DamagedDatabase(`page ${id} lies outside the file`);
    // Most leaves take a few pages, and one longer read costs less than two. Where they follow each other, read ever further ahead.
    this.ahead = id === this.next ? Math.min(this.ahead + USUAL_PAGES, READ_AHEAD_BYTES / pageSize) : USUAL_PAGES;
    const from = (count: number) => {
      if (!goesOn || id < this.held.id || id + count > this.held.id + this.held.count)
        this.read(id, Math.min(Math.max(count, this.ahead), pages - id));
      goesOn = true;
      return (id - this.held.id) * pageSize;
    };
    const header = from(1);
    const count = 1 + this.buffer.readUInt32LE(header + 12);
    if (id + count > pages || count * pageSize > MAX_PAGE_BYTES) throw new DamagedDatabase(`page ${id} is too long`);
    const start = from(count);
    this.next = id + count;
    return { bytes: this.buffer.subarray(start, start + count * pageSize), position: id * pageSize };
  }

  private read(id: number, count: number): void {
    const [position, bytes] = [id * this.meta.pageSize, count * this.meta.pageSize];
    if (this.buffer.length < bytes) this.buffer = Buffer.alloc(bytes);
    if (readSync(this.file.fd, this.buffer, 0, bytes, position) < bytes)
      throw new DamagedDatabase('it has shrunk while it was read');
    this.held = { id, count };
  }
}

/** The entries of a small top-level bucket of a file on a host, from the leaves under a page. Page 0 is the root. */
export async function readBucket(readLeaves: (page: number) => Promise<Buffer[]>, bucket: string) {
  const header = entriesOf(await readLeaves(0)).get(bucket);
  if (!header || header.length < HEADER) throw new DamagedDatabase(`it has no bucket "${bucket}"`);
  const root = Number(header.readBigUInt64LE(0));
  // A small bucket has its only page inline.
  return entriesOf(root ? await readLeaves(root) : [header.subarray(HEADER)]);
}

function entriesOf(leaves: Buffer[]): Map<string, Buffer> {
  const entries = new Map<string, Buffer>();
  for (const page of leaves.map((bytes) => ({ bytes, position: 0 }))) {
    if (kindOf(page) !== LEAF) throw new DamagedDatabase('its page tree is broken');
    visitLeaf(page, (key, value) => entries.set(key.toString('latin1'), value));
  }
  return entries;
}

function kindOf({ bytes }: Page): number {
  within(bytes, HEADER);
  const kind = bytes.readUInt16LE(8);
  if (kind !== BRANCH && kind !== LEAF) throw new DamagedDatabase('its page tree is broken');
  return kind;
}

/** Where the elements end, and the keys may begin. */
const elementsEnd = (page: Buffer) => within(page, HEADER + page.readUInt16LE(10) * ELEMENT);

function childrenOf({ bytes }: Page): number[] {
  const children = [];
  for (let at = HEADER, end = elementsEnd(bytes); at < end; at += ELEMENT)
    children.push(Number(bytes.readBigUInt64LE(at + 8)));
  return children;
}

function visitLeaf({ bytes, position }: Page, visit: Visit): void {
  const end = elementsEnd(bytes);
  for (let at = HEADER, used = end; at < end; at += ELEMENT) {
    const [start, keySize] = [at + bytes.readUInt32LE(at + 4), bytes.readUInt32LE(at + 8)];
    if (start < used) throw new DamagedDatabase('its entries overlap');
    const value = slice(bytes, start + keySize, bytes.readUInt32LE(at + 12));
    used = start + keySize + value.length;
    visit(bytes.subarray(start, start + keySize), value, position + start + keySize);
  }
}

/** A page's keys, which have to ascend from `from` on, and stay under `below`. */
function keysOf(page: Page, from?: Buffer, below?: Buffer): Buffer[] {
  const { bytes } = page;
  const keys: Buffer[] = [];
  if (kindOf(page) === LEAF) visitLeaf(page, (key) => keys.push(key));
  else
    for (let at = HEADER, end = elementsEnd(bytes); at < end; at += ELEMENT)
      keys.push(slice(bytes, at + bytes.readUInt32LE(at), bytes.readUInt32LE(at + 4)));
  const isInOrder = (key: Buffer, at: number) => {
    const next = keys[at + 1] ?? below;
    return (!from || key.compare(from) >= 0) && (!next || key.compare(next) < 0);
  };
  if (!keys.every(isInOrder)) throw new DamagedDatabase('its keys are out of order');
  return keys;
}

function within(page: Buffer, end: number): number {
  if (end > page.length) throw new DamagedDatabase('an entry runs past its page');
  return end;
}

const slice = (page: Buffer, start: number, length: number) => page.subarray(start, within(page, start + length));

export type Meta = NonNullable<ReturnType<typeof metaAt>>;

/** From the first {@link HEAD_BYTES} of a file. */
export function newestMeta(head: Buffer): Meta | undefined {
  const first = metaAt(head, 0);
  const second = (first ? [first.pageSize] : PAGE_SIZES).map((offset) => metaAt(head, offset));
  return [first, ...second].filter((one) => one !== undefined).sort((a, b) => Number(b.txid - a.txid))[0];
}

function metaAt(head: Buffer, offset: number) {
  const meta = head.subarray(offset + HEADER, offset + HEADER + 64);
  if (meta.length < 64 || meta.readUInt32LE(0) !== MAGIC || meta.readUInt32LE(4) !== 2) return undefined;
  if (fnv1a(meta.subarray(0, 56)) !== meta.readBigUInt64LE(56)) return undefined;
  const pageSize = meta.readUInt32LE(8);
  if (!PAGE_SIZES.includes(pageSize)) return undefined;
  return {
    pageSize,
    root: Number(meta.readBigUInt64LE(16)),
    pages: Number(meta.readBigUInt64LE(40)),
    txid: meta.readBigUInt64LE(48),
    bytes: meta,
  };
}

export const fnv1a = (bytes: Buffer) =>
  bytes.reduce((hash, byte) => BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n), 0xcbf29ce484222325n);
