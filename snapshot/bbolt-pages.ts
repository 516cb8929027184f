import { DamagedDatabase, HEADER, kindOf, LEAF, visitLeaf } from './bbolt.js';

/** Fetches the leaves under a page of a bbolt file on a host. Page 0 stands for the root. */
export type ReadLeaves = (page: number) => Promise<Buffer[]>;

/** The entries of a small top-level bucket, from the few pages that hold them. */
export async function readBucket(readLeaves: ReadLeaves, bucket: string): Promise<Map<string, Buffer>> {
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
