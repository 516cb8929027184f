import type { LoginStage } from '../../remote/ssh/login.js';

interface Limits {
  /** How many clusters are looked at at once. */
  count: number;
  /** How long a host keeps its turn before sshd has greeted. It is not zero, or all would be dialled at once. */
  greetingMs: number;
  /** How long it keeps it afterwards, unless all are slow. */
  patienceMs: number;
}

interface Turn {
  share: number;
}

/**
 * Keeps this machine from more logins at once than it can finish in time. Waiting costs it nothing, so a host that is
 * silent gives up its turn, and has it back once it greets. So does one that takes far longer than the last answer
 * did. Where all are slow, none does: more would only time out.
 */
export class Turns {
  private readonly held = new Set<Turn>();
  private readonly queue: (() => void)[] = [];
  private lastAnswerMs = 0;

  constructor(private readonly limits: Limits) {}

  /** The servers of a cluster each have a `share` of one turn. */
  async take<T>(
    share: number,
    work: (onLogin: (stage: LoginStage) => void) => Promise<T>,
    isAnswer: (result: T) => boolean,
  ): Promise<T> {
    const { greetingMs, patienceMs } = this.limits;
    const turn = { share };
    let timer: NodeJS.Timeout | undefined;
    let [since, isOver] = [0, false];
    const hold = (stage?: LoginStage) => {
      if (isOver) return;
      clearTimeout(timer);
      since = Date.now();
      this.held.add(turn);
      const check = () => {
        const left =
          since + (stage === 'dialled' ? greetingMs : Math.max(patienceMs, 2 * this.lastAnswerMs)) - Date.now();
        if (left > 0) timer = setTimeout(check, Math.min(left, patienceMs));
        else this.release(turn);
      };
      check();
    };

    await new Promise((resolve) => {
      this.queue.push(() => resolve(hold()));
      this.admit();
    });
    try {
      const result = await work(hold);
      if (isAnswer(result)) this.lastAnswerMs = Date.now() - since;
      return result;
    } finally {
      isOver = true;
      clearTimeout(timer);
      this.release(turn);
    }
  }

  private release(turn: Turn): void {
    this.held.delete(turn);
    this.admit();
  }

  private admit(): void {
    const taken = () => [...this.held].reduce((sum, { share }) => sum + share, 0);
    while (this.queue.length && taken() < this.limits.count) this.queue.shift()?.();
  }
}
