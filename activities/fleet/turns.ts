import { setTimeout as sleep } from 'node:timers/promises';
import { bulkhead } from 'cockatiel';

/**
 * Lets only a few logins go on at once. One that takes far longer than the last answer did gives up its turn and goes
 * on beside the others, so a dead host holds up nobody. Where all are slow, none does: more would only time out.
 */
export class Turns {
  private readonly places;
  private lastAnswerMs = 0;

  constructor(
    count: number,
    private readonly patienceMs: number,
  ) {
    this.places = bulkhead(count, Infinity);
  }

  async take<T>(work: () => Promise<T>, isAnswer: (result: T) => boolean): Promise<T> {
    const { working } = await this.places.execute(async () => {
      const began = Date.now();
      const started = work().then((result) => {
        if (isAnswer(result)) this.lastAnswerMs = Date.now() - began;
        return result;
      });
      const ended = Promise.allSettled([started]);
      for (let left = this.patience(); left > 0; left = began + this.patience() - Date.now())
        if (await Promise.race([ended, sleep(Math.min(left, this.patienceMs), false, { ref: false })])) break;
      return { working: started };
    });
    return working;
  }

  private patience(): number {
    return Math.max(this.patienceMs, 2 * this.lastAnswerMs);
  }
}
