import type { Mark } from './signature.js';

export interface Line {
  text: string;
  /** Where it begins, in characters from the start of the log. */
  at: number;
  /** Where the service last began to start, before it. */
  start: number;
  /** The last that the log said of the service, before it. */
  state: State | undefined;
}

const STATES = ['starting', 'started', 'stopping', 'stopped'] as const satisfies Mark[];
type State = (typeof STATES)[number];
type Phase = Omit<Line, 'text'>;

/** Some whole lines of a log, and what became of the service during them. */
export class Block {
  /** Where the lines that a signature accounts for begin. */
  readonly known = new Set<number>();
  readonly offset: number;
  private readonly phases: Phase[] = [];
  private readonly initial: Phase;

  constructor(
    readonly text: string,
    previous?: Block,
  ) {
    this.offset = previous ? previous.offset + previous.text.length : 0;
    this.initial = previous?.phaseAt(Infinity) ?? { at: 0, start: 0, state: undefined };
  }

  note(mark: Mark, { at, start }: Line): void {
    const state = STATES.find((one) => one === mark);
    if (state) this.phases.push({ at, start: state === 'starting' ? at : start, state });
  }

  lineAt(index: number): Line {
    const [from, to] = [this.text.lastIndexOf('\n', index) + 1, this.text.indexOf('\n', index)];
    const at = this.offset + from;
    const { start, state } = this.phaseAt(at);
    return { text: this.text.slice(from, to < 0 ? undefined : to), at, start, state };
  }

  lines(): Line[] {
    return [...this.text.matchAll(/[^\n]+/g)].map(({ index }) => this.lineAt(index));
  }

  private phaseAt(at: number): Phase {
    return this.phases.findLast((phase) => phase.at <= at) ?? this.initial;
  }
}
