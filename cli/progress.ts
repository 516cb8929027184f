import { describeMembers, stepLabel } from '../core/run/describe.js';
import type { RunState, StepState } from '../core/run/state.js';
import { formatDuration, took } from '../core/text.js';
import type { Colour, Output } from './output.js';

const MARKS: Partial<Record<StepState['state'], [string, Colour]>> = {
  done: ['ok  ', 'green'],
  skipped: ['skip', 'dim'],
  failed: ['FAIL', 'red'],
};
const SPINNER = '|/-\\';
/** How long a wait lasts before a pipe is told of it, and then told again. */
const REMIND_MS = 10_000;

/** Prints each step once it settles. A terminal also gets a live line for the step under way; a pipe gets plain lines. */
export class Progress {
  private readonly shown = new Map<number, StepState['state']>();
  private remindAt = Date.now() + REMIND_MS;
  private frame = 0;

  constructor(private readonly output: Output) {}

  show(run: RunState, waitingFor: string[]): void {
    this.clear();
    const width = Math.max(...run.steps.map((step) => stepLabel(step).length));
    const next = run.steps.findIndex(({ state }) => state === 'pending');
    for (const [index, step] of run.steps.entries()) {
      // Finally steps also run after others that were never reached.
      if (next >= 0 && index >= next && !(step.finally && step.startedAt)) continue;
      const state = step.state === 'checking' ? 'running' : step.state;
      if (this.shown.get(index) === state) continue;
      this.shown.set(index, state);
      this.remindAt = Date.now() + REMIND_MS;
      const [mark, colour] = MARKS[state] ?? [];
      if (mark)
        this.output.stream.write(`${this.output.paint(mark, colour)} ${this.output.paint(settled(step, width))}\n`);
    }

    const active = run.steps.filter(({ state }) => state === 'running' || state === 'checking');
    if (run.state !== 'planning' && run.state !== 'running') return;
    const [first] = active;
    const idle = run.state === 'planning' ? 'preflight checks' : 'working';
    const label = first ? `${first.id} ${active.flatMap(({ node }) => node ?? []).join(', ')}`.trim() : idle;
    const line = `${label} ${formatDuration(Date.now() - Date.parse(first?.startedAt ?? run.startedAt))}${waitingFor[0] ? `: ${waitingFor[0]}` : ''}`;
    if (this.output.isLive) {
      const fitted = `${SPINNER[this.frame++ % SPINNER.length]}    ${line}`
        .replaceAll('\n', ' ')
        .slice(0, (this.output.stream.columns || 80) - 1);
      this.output.stream.write(this.output.paint(fitted, 'yellow'));
    } else if (Date.now() > this.remindAt) {
      this.remindAt = Date.now() + REMIND_MS;
      this.output.say(`...  ${line}`);
    }
  }

  clear(): void {
    if (this.output.isLive) this.output.stream.write('\r\x1b[K');
  }
}

function settled(step: StepState, width: number): string {
  const { startedAt, endedAt, note, check } = step;
  const time = startedAt && endedAt ? took(Date.parse(endedAt) - Date.parse(startedAt)) : '';
  return `${stepLabel(step).padEnd(width)} ${time.padStart(6)}  ${note ?? (check ? describeMembers(check) : '')}`.trimEnd();
}
