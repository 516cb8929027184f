import type { SeenNode } from './observation.js';

/** A joining server may fail once or twice for a transient reason. */
const CRASH_LOOP_RESTARTS = 3;
/** A crash-looping unit is active now and then, so one must stay so for a while: longer if it has crashed before. */
const SETTLE_MS = { clean: 3000, restarted: 15_000 };

interface Track {
  firstRestarts: number;
  restarts: number;
  /** The process that has been active since `since`, or 0. */
  pid: number;
  since: number;
  seenAt: number;
}

/** Follows units through the rounds of one check. */
export class UnitWatch {
  private readonly tracks = new Map<string, Track>();

  constructor(
    readonly startedAt: number,
    private readonly timeoutMs: number,
  ) {}

  /** With `excused`, the unit's restarts so far do not count towards a crash loop. */
  see({ name, service }: SeenNode, now: number, excused: boolean): void {
    const { restarts } = service;
    const before = this.tracks.get(name);
    const pid = service.state === 'active' ? service.pid : 0;
    this.tracks.set(name, {
      restarts,
      pid,
      seenAt: now,
      firstRestarts: before && !excused ? Math.min(before.firstRestarts, restarts) : restarts,
      since: before?.pid === pid && before.restarts === restarts ? before.since : now,
    });
  }

  isLooping(name: string): boolean {
    const track = this.tracks.get(name);
    return !!track && track.restarts - track.firstRestarts >= CRASH_LOOP_RESTARTS;
  }

  isSettling(name: string): boolean {
    const track = this.tracks.get(name);
    if (!track?.pid) return false;
    return track.seenAt - track.since < Math.min(SETTLE_MS[track.restarts ? 'restarted' : 'clean'], this.timeoutMs / 2);
  }

  silentFor(name: string, now: number): number {
    return now - (this.tracks.get(name)?.seenAt ?? this.startedAt);
  }
}
