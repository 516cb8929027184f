export const inChunks = <T>(items: T[], size: number) =>
  items.flatMap((_, at) => (at % size ? [] : [items.slice(at, at + size)]));
