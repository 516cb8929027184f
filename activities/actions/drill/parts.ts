import { whatHeld } from '../../../core/actions/drill/findings.js';
import { Fault, findingsOf, isError, type Finding } from '../../../core/finding.js';
import { applyWaivers } from '../../../core/preflight/waivers.js';
import type { StepPart, StepResult } from '../../../core/run/result.js';
import type { Context } from '../../session.js';

interface Outcome<T> {
  value?: T;
  findings?: Finding[];
  /** What a disaster would cost. A risk that is not waived fails the part too, although `detail` still holds. */
  risks?: Finding[];
  /** The evidence, if it has passed. */
  detail: string;
}

/** A transient failure is thrown for Temporal to retry, so that a brief network fault pages nobody. */
const ATTEMPTS = 3;

/** Times the stages of one step, and goes on after one has failed, so that one run names every cause. */
export class Parts {
  private readonly parts: StepPart[] = [];
  private readonly risks: Finding[] = [];
  private readonly held: string[] = [];

  constructor(
    private readonly context: Context,
    readonly findings: Finding[],
    private readonly accepted: string[],
  ) {}

  async run<T>(name: string, work: () => Outcome<T> | Promise<Outcome<T>>): Promise<T | undefined> {
    const { signal, attempt, session } = this.context;
    signal.throwIfAborted();
    const startedAt = new Date().toISOString();
    const outcome: Outcome<T> = await Promise.resolve()
      .then(work)
      .catch((thrown: unknown) => {
        if (signal.aborted || (attempt < ATTEMPTS && (!(thrown instanceof Fault) || thrown.transient))) throw thrown;
        return { findings: findingsOf(thrown), detail: '' };
      });
    const { value, findings = [], risks = [], detail } = outcome;
    if (detail && !findings.some(isError)) this.held.push(detail);
    const graded = applyWaivers(risks, this.accepted);
    const evidence = [findings.find(isError)?.message ?? detail, ...graded.map(({ message }) => message)];
    this.parts.push({
      name,
      state: [...findings, ...graded].some(isError) ? 'failed' : 'done',
      startedAt,
      endedAt: new Date().toISOString(),
      detail: session.redactor.scrub(evidence.filter(Boolean).join('; ')),
    });
    this.findings.push(...findings.filter(this.isNew));
    this.risks.push(...risks);
    return value;
  }

  /** The restore's preflight finds some of the same. */
  private readonly isNew = ({ code, message, node }: Finding) =>
    !this.findings.some((old) => old.code === code && old.message === message && old.node === node);

  result(): StepResult {
    // The risks are graded together, so that each remedy names all the waivers.
    const findings = [...this.findings, ...applyWaivers(this.risks, this.accepted).filter(this.isNew)];
    const held = findings.some(isError) ? whatHeld(this.held) : [];
    return { parts: this.parts, findings: this.context.session.scrub([...findings, ...held]) };
  }
}
