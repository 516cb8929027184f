import { Fault, findingsOf, isError, type Finding } from '../../core/finding.js';
import type { StepPart, StepResult } from '../../core/run/result.js';
import type { Context } from '../session.js';

interface Outcome<T> {
  value?: T;
  findings?: Finding[];
  /** The evidence, if it has passed. */
  detail: string;
}

/** A hiccup of the network must not page anyone. */
const ATTEMPTS = 3;

/** Times the stages of one step, and goes on after one has failed, so that one run names every cause. */
export class Parts {
  private readonly parts: StepPart[] = [];

  constructor(
    private readonly context: Context,
    readonly findings: Finding[],
  ) {}

  async run<T>(name: string, work: () => Outcome<T> | Promise<Outcome<T>>): Promise<T | undefined> {
    const { signal, attempt, session } = this.context;
    signal.throwIfAborted();
    const startedAt = new Date().toISOString();
    const {
      value,
      findings = [],
      detail,
    }: Outcome<T> = await Promise.resolve()
      .then(work)
      .catch((thrown: unknown) => {
        if (signal.aborted || (attempt < ATTEMPTS && (!(thrown instanceof Fault) || thrown.transient))) throw thrown;
        return { findings: findingsOf(thrown), detail: '' };
      });
    const failure = findings.find(isError);
    const state = failure ? 'failed' : 'done';
    this.parts.push({
      name,
      state,
      startedAt,
      endedAt: new Date().toISOString(),
      detail: session.redactor.scrub(failure?.message ?? detail),
    });
    const isNew = ({ code, message, node }: Finding) =>
      !this.findings.some((old) => old.code === code && old.message === message && old.node === node);
    this.findings.push(...findings.filter(isNew));
    return value;
  }

  result(): StepResult {
    return { parts: this.parts, findings: this.context.session.scrub(this.findings) };
  }
}
