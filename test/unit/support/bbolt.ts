// Writes bbolt files: sound ones in any page size, which etcd cannot be told to make, and hostile ones.
import { createHash } from 'node:crypto';

export const sealed = (body: Buffer) => Buffer.concat([body, createHash('sha256').update(body).digest()]);

type Pair = [key: Buffer, value: Buffer];

export class BboltWriter {
  readonly pages: Buffer[] = [];
  private next = 2;

  constructor(readonly pageSize: number) {}

  /** Returns the page's id. `fill` writes an element, given the distance to its key. */
  private page(kind: number, items: Buffer[][], fill: (element: Buffer, distance: number, index: number) => void) {
    const data = Buffer.concat(items.flat());
    const count = Math.ceil((16 + items.length * 16 + data.length) / this.pageSize);
    const page = Buffer.alloc(count * this.pageSize);
    page.writeBigUInt64LE(BigInt(this.next));
    page.writeUInt16LE(kind, 8);
    page.writeUInt16LE(items.length, 10);
    page.writeUInt32LE(count - 1, 12);
    let at = 16 + items.length * 16;
    data.copy(page, at);
    for (const [index, parts] of items.entries()) {
      fill(page.subarray(16 + index * 16), at - 16 - index * 16, index);
      at += parts.reduce((sum, { length }) => sum + length, 0);
    }
    this.pages.push(page);
    return (this.next += count) - count;
  }

  leaf(pairs: Pair[], flags = 0) {
    return this.page(2, pairs, (element, distance, index) =>
      [flags, distance, pairs[index][0].length, pairs[index][1].length].forEach((n, at) =>
        element.writeUInt32LE(n, at * 4),
      ),
    );
  }

  branch(children: [key: Buffer, id: number][]) {
    return this.page(
      1,
      children.map(([key]) => [key]),
      (element, distance, index) => {
        element.writeUInt32LE(distance);
        element.writeUInt32LE(children[index][0].length, 4);
        element.writeBigUInt64LE(BigInt(children[index][1]), 8);
      },
    );
  }

  /** Three to a page, so that a few thousand entries make a deep tree. */
  tree(pairs: Pair[]): number {
    const inThrees = <T>(items: T[]) => items.flatMap((_, at) => (at % 3 ? [] : [items.slice(at, at + 3)]));
    if (!pairs.length) return this.leaf([]);
    let level = inThrees(pairs).map((some): [Buffer, number] => [some[0][0], this.leaf(some)]);
    while (level.length > 1) level = inThrees(level).map((some) => [some[0][0], this.branch(some)]);
    return level[0][1];
  }

  /** The whole snapshot, from each bucket's top page. */
  finish(buckets: Record<string, number>, claimedPages?: number): Buffer {
    const headers = Object.keys(buckets)
      .sort()
      .map((name): Pair => [Buffer.from(name), Buffer.from(BigUint64Array.of(BigInt(buckets[name]), 0n).buffer)]);
    const root = this.leaf(headers, 1);
    const metas = [0, 1].map((id) => {
      const page = Buffer.alloc(this.pageSize);
      page.writeUInt32LE(id);
      page.writeUInt16LE(4, 8);
      [0xed0cdaed, 2, this.pageSize].forEach((n, at) => page.writeUInt32LE(n, 16 + at * 4));
      // A freelist of -1 is none: bbolt then works it out.
      [root, 0, -1, claimedPages ?? this.next, id].forEach((n, at) => page.writeBigInt64LE(BigInt(n), 32 + at * 8));
      const mix = (hash: bigint, byte: number) => BigInt.asUintN(64, (hash ^ BigInt(byte)) * 1099511628211n);
      page.writeBigUInt64LE([...page.subarray(16, 72)].reduce(mix, 14695981039346656037n), 72);
      return page;
    });
    return sealed(Buffer.concat([...metas, ...this.pages]));
  }
}
