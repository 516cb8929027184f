/** Maps items, so many at a time. After a failure it starts no more, and waits for those that have begun. */
export async function inLanes<T, Result>(items: T[], lanes: number, work: (item: T) => Promise<Result>) {
  const results: Result[] = [];
  const failures: unknown[] = [];
  let next = 0;
  const lane = async () => {
    while (next < items.length && !failures.length) {
      const at = next++;
      await work(items[at]!).then(
        (result) => (results[at] = result),
        (thrown: unknown) => failures.push(thrown),
      );
    }
  };
  await Promise.all(Array.from({ length: lanes }, lane));
  if (failures.length) throw failures[0];
  return results;
}

export const inChunks = <T>(items: T[], size: number) =>
  items.flatMap((_, at) => (at % size ? [] : [items.slice(at, at + size)]));
