import { open } from 'node:fs/promises';
import { leafPage, metaPages } from './bbolt-write.js';
import { BRANCH, ELEMENT, HEADER, IS_BUCKET, MAGIC } from './bbolt.js';

/** In the order of their keys, which are Latin-1 strings of at most 24 bytes. */
export type SortedEntries = Iterable<[string, Buffer]> | AsyncIterable<[string, Buffer]>;

type Child = [firstKey: string, page: number];

const PAGE_SIZE = 4096;
/** A leaf may span pages. With several, little of the last is wasted. */
const LEAF_BYTES = 4 * PAGE_SIZE;
const MAX_CHILDREN = 100;

/** Writes a new bbolt file, a leaf at a time. The buckets are read in the order in which they are given. */
export async function buildBbolt(path: string, buckets: Record<string, SortedEntries>): Promise<void> {
  const file = await open(path, 'w', 0o600);
  let pages = 2;

  async function add(make: (id: number) => Buffer): Promise<number> {
    const [id, page] = [pages, make(pages)];
    // Unlike `write`, this goes on after a short write, and so reports a full disk.
    await file.writeFile(page);
    pages += page.length / PAGE_SIZE;
    return id;
  }

  async function leavesOf(entries: SortedEntries): Promise<Child[]> {
    const [leaves, leaf] = [[] as Child[], new Map<string, Buffer>()];
    let bytes = 0;
    const close = async () => {
      const [first = ''] = leaf.keys();
      leaves.push([first, await add((id) => leafPage(id, PAGE_SIZE, leaf, 0))]);
      leaf.clear();
      bytes = 0;
    };
    for await (const [key, value] of entries) {
      if (bytes >= LEAF_BYTES) await close();
      leaf.set(key, value);
      bytes += ELEMENT + key.length + value.length;
    }
    await close();
    return leaves;
  }

  /** The children are shared out evenly, since bbolt panics at a branch that has only one. */
  async function rootOf(children: Child[]): Promise<number> {
    if (children.length < 2) return children[0]?.[1] ?? 0;
    const count = Math.ceil(children.length / MAX_CHILDREN);
    const edge = (at: number) => Math.floor((at * children.length) / count);
    const parents: Child[] = [];
    for (let at = 0; at < count; at++) {
      const own = children.slice(edge(at), edge(at + 1));
      parents.push([own[0]?.[0] ?? '', await add((id) => branchPage(id, own))]);
    }
    return rootOf(parents);
  }

  try {
    await file.writeFile(Buffer.alloc(pages * PAGE_SIZE));
    const headers = new Map<string, Buffer>();
    for (const [name, entries] of Object.entries(buckets)) {
      const header = Buffer.alloc(16);
      header.writeBigUInt64LE(BigInt(await rootOf(await leavesOf(entries))));
      headers.set(name, header);
    }
    const root = await add((id) => leafPage(id, PAGE_SIZE, headers, IS_BUCKET));
    const bytes = Buffer.alloc(12);
    for (const [at, field] of [MAGIC, 2, PAGE_SIZE].entries()) bytes.writeUInt32LE(field, at * 4);
    const head = metaPages({ bytes, pageSize: PAGE_SIZE, txid: 0n, root, pages });
    await file.write(head, 0, head.length, 0);
  } finally {
    await file.close();
  }
}

function branchPage(id: number, children: Child[]): Buffer {
  const page = Buffer.alloc(PAGE_SIZE);
  page.writeBigUInt64LE(BigInt(id));
  page.writeUInt16LE(BRANCH, 8);
  page.writeUInt16LE(children.length, 10);
  let at = HEADER + children.length * ELEMENT;
  for (const [index, [key, child]] of children.entries()) {
    const element = HEADER + index * ELEMENT;
    page.writeUInt32LE(at - element, element);
    page.writeUInt32LE(key.length, element + 4);
    page.writeBigUInt64LE(BigInt(child), element + 8);
    at += page.write(key, at, 'latin1');
  }
  return page;
}
