// V8 sizes its heap by the machine's memory, and lets about 60 MB of garbage lie in a worker. Node takes limits only on
// its command line, which is not ours to write, but V8 reads these two flags each time that the heap would grow.
import { setFlagsFromString } from 'node:v8';

/** Has to come before the worker's modules are loaded, since that alone grows the young generation to its limit. */
export function keepHeapSmall(): void {
  // A Buffer that outlives the young generation is freed only by a full collection, so those have to come sooner.
  setFlagsFromString('--heap-growing-percent=30');
  const holdYoungGeneration = () => setFlagsFromString('--semi-space-growth-factor=1');
  holdYoungGeneration();
  // V8 sets that factor back whenever it makes the heap of a thread.
  process.on('worker', (thread) => thread.once('online', holdYoungGeneration));
}
