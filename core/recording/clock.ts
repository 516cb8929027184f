// etcd's events have no time. The recorder keeps asking for the revision, and the answers say when each was reached.

/** A change whose time is less sure than this has only a range of times. */
export const LATE_MS = 2000;

interface Answer {
  askedAt: number;
  answeredAt: number;
  revision: number;
}

export class ChangeClock {
  /** The answers whose revision has yet to arrive. */
  private readonly ahead: Answer[] = [];

  /** Every change that is yet to arrive was made after `floor`. */
  constructor(private floor: number) {}

  note(answer: Answer): void {
    this.ahead.push(answer);
  }

  /** The time up to which nothing was changed but this revision and those before it. */
  completeUntil(revision: number): number {
    for (let first; (first = this.ahead[0]) && first.revision <= revision; this.ahead.shift())
      this.floor = first.askedAt;
    return this.floor;
  }

  timeOf(revision: number, arrivedAt: number): { time: number; earliest: number } {
    const floor = this.completeUntil(revision - 1);
    const time = Math.min(arrivedAt, this.ahead[0]?.answeredAt ?? Infinity);
    return { time, earliest: time - floor > LATE_MS ? floor : 0 };
  }

  /** Since when etcd is known to be further than this revision, if it is. */
  behindSince(revision: number): number | undefined {
    this.completeUntil(revision);
    return this.ahead[0]?.answeredAt;
  }
}
