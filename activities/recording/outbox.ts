import { setTimeout as sleep } from 'node:timers/promises';
import { findingOf, type Finding } from '../../core/finding.js';
import { done, notYet, pollUntil } from '../../remote/poll.js';

/** Hours of an idle cluster. Beyond it the recorder stops reading, and later fetches from etcd what it has missed. */
const MAX_BYTES = 32 * 2 ** 20;

export const RETRY_MS = 1000;

/** Stores objects in order, and holds them while the store is full or away. */
export class Outbox {
  /** Why the store does not take the next object. */
  problem: Finding | undefined;
  private readonly waiting: { name: string; bytes: Buffer; onStored?: (() => void) | undefined }[] = [];
  private bytes = 0;

  constructor(
    private readonly write: (name: string, bytes: Buffer) => Promise<void>,
    private readonly signal: AbortSignal,
  ) {}

  get isEmpty(): boolean {
    return !this.waiting.length;
  }

  get isFull(): boolean {
    return this.bytes > MAX_BYTES;
  }

  add(name: string, bytes: Buffer, onStored?: () => void): void {
    this.bytes += bytes.length;
    if (this.waiting.push({ name, bytes, onStored }) === 1) void this.send();
  }

  /** Waits until all that is in it now has been stored. */
  async stored(signal: AbortSignal): Promise<void> {
    const last = this.waiting.at(-1);
    await pollUntil(() => (last && this.waiting.includes(last) ? notYet() : done()), { intervalMs: 50, signal });
  }

  private async send(): Promise<void> {
    for (let next; (next = this.waiting[0]) && !this.signal.aborted;) {
      try {
        await this.write(next.name, next.bytes);
      } catch (thrown) {
        this.problem = findingOf(thrown);
        await sleep(RETRY_MS);
        continue;
      }
      this.problem = undefined;
      this.bytes -= next.bytes.length;
      this.waiting.shift();
      next.onStored?.();
    }
  }
}
