// Watches the steps of whichever run is going, and strikes when a fault's turn has come.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Operator } from '../../support/operator.js';
import { Engineer } from '../support/engineer.js';
import type { Strike } from './seeds.js';

const POLL_MS = 250;

interface Step {
  id: string;
  nodes: string[];
}

export class Striker {
  /** The batches that have begun, in any run. */
  private readonly begun = new Set<string>();
  private planned = 0;
  /** How many batches had begun at the last strike. */
  private struckAt = 0;

  constructor(
    private readonly due: Strike[],
    private readonly inject: (strike: Strike, step?: Step) => Promise<void>,
  ) {}

  /** Until the command has ended, or a second operator has taken its place. */
  async watch(operator: Operator, runId: () => string | undefined, isOver: () => boolean) {
    const engineer = new Engineer(operator);
    for (; this.due.length && !isOver(); await sleep(POLL_MS)) {
      engineer.id ||= runId() ?? '';
      // While the service starts again, it has no address.
      const run = engineer.id && (await (async () => engineer.look())().catch(() => undefined));
      const rows = run?.steps?.filter(({ state }) => state !== 'skipped') ?? [];
      this.planned ||= new Set(rows.map(({ batch }) => batch)).size;
      for (const { batch, state } of rows) if (state !== 'pending') this.begun.add(`${run.operation} ${batch}`);

      const going = rows.filter(({ state }) => state === 'running' || state === 'checking');
      const turn = this.struckAt + Math.floor(this.due[0].when * Math.max(this.planned - this.struckAt, 0));
      if (!going.length || this.begun.size <= turn) continue;
      this.struckAt = this.begun.size;
      await this.inject(this.due.shift()!, { id: going[0].id, nodes: going.map(({ node }) => node) });
    }
  }

  /** A fault whose step never came strikes once all is well. Returns whether there was one. */
  async strikeAnyway() {
    const strike = this.due.shift();
    if (strike) await this.inject(strike);
    return !!strike;
  }
}
