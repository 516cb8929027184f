import type { FileHandle } from 'node:fs/promises';
import { Bbolt, DamagedDatabase, ELEMENT, fnv1a, HEADER, IS_BUCKET, LEAF, type Meta } from './bbolt.js';

/** The keys are Latin-1 strings, so that each character is one byte. */
type Entries = Map<string, Buffer>;

const META = 4;
const NO_FREELIST = 2n ** 64n - 1n;
const MAX_ENTRIES = 1000;

/**
 * The patch that puts entries into a small top-level bucket, and empties others. As bbolt does, it adds new pages and
 * overwrites none. It drops the list of free pages, which bbolt then works out for itself, as it always does under etcd.
 * The changed file is `head`, then the original from where that ends up to `end`, then `tail`.
 */
export async function patchBucket(
  file: FileHandle,
  bucket: string,
  changes: Record<string, Buffer>,
  emptied: string[] = [],
) {
  const database = await Bbolt.open(file);
  const { pageSize, pages } = database.meta;
  const [entries, buckets] = [new Map<string, Buffer>(), new Map<string, Buffer>()];
  const copyTo = (target: Entries) => (key: Buffer, value: Buffer) => {
    if (target.size >= MAX_ENTRIES) throw new DamagedDatabase(`its bucket "${bucket}" is too large`);
    target.set(key.toString('latin1'), Buffer.from(value));
  };
  await database.each(bucket, copyTo(entries));
  await database.eachBucket(copyTo(buckets));
  // A header that names no page, and then an inline page with no entries.
  const empty = Buffer.concat([Buffer.alloc(16), leafPage(0, HEADER, new Map(), 0)]);
  for (const name of emptied) if (buckets.has(name)) buckets.set(name, empty);

  const leaf = leafPage(pages, pageSize, new Map([...entries, ...Object.entries(changes)]), 0);
  const header = Buffer.alloc(16);
  header.writeBigUInt64LE(BigInt(pages));
  const rootId = pages + leaf.length / pageSize;
  const root = leafPage(rootId, pageSize, buckets.set(bucket, header), IS_BUCKET);

  const head = metaPages({ ...database.meta, root: rootId, pages: rootId + root.length / pageSize });
  return { head, end: pages * pageSize, tail: Buffer.concat([leaf, root]) };
}

/** Those of the transactions after `txid`. bbolt writes number N to page N % 2, and neither may bring an old state back. */
export function metaPages({ bytes, pageSize, txid, root, pages }: Meta): Buffer {
  const metas = [0n, 1n].map((id) => {
    const page = Buffer.alloc(pageSize);
    page.writeBigUInt64LE(id);
    page.writeUInt16LE(META, 8);
    const meta = page.subarray(HEADER);
    bytes.copy(meta);
    meta.writeBigUInt64LE(BigInt(root), 16);
    meta.writeBigUInt64LE(NO_FREELIST, 32);
    meta.writeBigUInt64LE(BigInt(pages), 40);
    meta.writeBigUInt64LE(txid + 2n - (txid % 2n) + id, 48);
    meta.writeBigUInt64LE(fnv1a(meta.subarray(0, 56)), 56);
    return page;
  });
  return Buffer.concat(metas);
}

export function leafPage(id: number, pageSize: number, entries: Entries, flags: number): Buffer {
  const sorted = [...entries].sort(([a], [b]) => (a < b ? -1 : 1));
  const size = sorted.reduce((sum, [key, value]) => sum + ELEMENT + key.length + value.length, HEADER);
  const page = Buffer.alloc(Math.ceil(size / pageSize) * pageSize);
  page.writeBigUInt64LE(BigInt(id));
  page.writeUInt16LE(LEAF, 8);
  page.writeUInt16LE(sorted.length, 10);
  page.writeUInt32LE(page.length / pageSize - 1, 12);

  let at = HEADER + sorted.length * ELEMENT;
  for (const [index, [key, value]] of sorted.entries()) {
    const element = HEADER + index * ELEMENT;
    for (const [field, number] of [flags, at - element, key.length, value.length].entries())
      page.writeUInt32LE(number, element + field * 4);
    at += page.write(key, at, 'latin1');
    at += value.copy(page, at);
  }
  return page;
}
