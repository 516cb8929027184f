export const inChunks = <T>(items: T[], size: number) =>
  items.flatMap((_, at) => (at % size ? [] : [items.slice(at, at + size)]));

/** At least the first `bytes` of a stream that has so many, and the whole of it. A reader that stops early closes it. */
export async function peek(chunks: AsyncIterator<Buffer>, bytes: number): Promise<[Buffer, AsyncIterable<Buffer>]> {
  let head = Buffer.alloc(0);
  for (let next; head.length < bytes && !(next = await chunks.next()).done;) head = Buffer.concat([head, next.value]);
  async function* whole() {
    try {
      yield head;
      for (let next; !(next = await chunks.next()).done;) yield next.value;
    } finally {
      await chunks.return?.();
    }
  }
  return [head, whole()];
}
