import { DamagedDatabase } from './bbolt.js';

/** Several million keys. Beyond it, the process would run out of memory with no word of why. */
const MAX_KEY_MEMORY = 2 ** 30;
export const MEMORY_PER_KEY = 250;

export function requireRoom(memory: number): void {
  if (memory > MAX_KEY_MEMORY) throw new DamagedDatabase('it has more keys than requorum can hold');
}
