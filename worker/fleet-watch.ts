import { clustersIn } from '../activities/catalog.js';
import { checkCluster, type FleetTools } from '../activities/fleet/check-fleet.js';
import { UsageFault } from '../core/finding.js';
import type { ClusterState } from '../core/fleet/row.js';
import { DURATION, parseDuration } from '../core/text.js';
import { LOCKOUT_MS } from '../remote/ssh/sudo.js';
import { logUnexpected } from './log.js';

/** How long a check may take, as when it fetches a large copy, before the last answer is no longer believed. */
const GRACE_MS = 15 * 60_000;

export function intervalOf(text = '5m'): number {
  const ms = DURATION.test(text) ? parseDuration(text) : 0;
  if (ms && ms <= parseDuration('1d')) return ms;
  throw UsageFault.of('invalid-input', `--check-every ${text} is not a duration from 1s to 1d`, 'Write it as in 10m.');
}

/** Checks every cluster in the background, each at its own pace, so that a scrape waits for none. */
export class FleetWatch {
  private readonly states = new Map<string, ClusterState>();
  private readonly checking = new Set<string>();
  private readonly stopping = new AbortController();
  private readonly timer: NodeJS.Timeout;

  constructor(
    private readonly tools: Omit<FleetTools, 'signal'>,
    private readonly everyMs: number,
    private readonly check = checkCluster,
  ) {
    const round = () => void this.round().catch(logUnexpected('The clusters were not checked'));
    this.timer = setInterval(round, everyMs);
    round();
  }

  /** Undefined until its first check has ended, and once the last is too old. */
  stateOf(name: string): ClusterState | undefined {
    const state = this.states.get(name);
    return state && Date.now() - Date.parse(state.checkedAt) < this.everyMs + GRACE_MS ? state : undefined;
  }

  stop(): void {
    clearInterval(this.timer);
    this.stopping.abort();
  }

  private isDue(name: string): boolean {
    const last = this.states.get(name);
    const wasRefused = last?.findings.some(({ code }) => code === 'sudo-password');
    return !this.checking.has(name) && !(last && wasRefused && Date.now() - Date.parse(last.checkedAt) < LOCKOUT_MS);
  }

  private async round(): Promise<void> {
    const tools = { ...this.tools, signal: this.stopping.signal };
    const due = clustersIn(tools.catalog).filter(({ name }) => this.isDue(name));
    await Promise.all(
      due.map(async (member) => {
        this.checking.add(member.name);
        const state = await this.check(tools, member).finally(() => this.checking.delete(member.name));
        this.states.set(member.name, state);
      }),
    );
  }
}
