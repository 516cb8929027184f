import { isError, type Finding } from '../finding.js';
import { findingOf, notRecognised, recognise, unexplained } from './rank.js';
import { Scanner } from './scanner.js';
import { SIGNATURES } from './signatures.js';

export interface LogVerdict {
  /** Most decisive first, with `not-recognised` where it applies. Empty only if the log is. */
  findings: Finding[];
  /** Whether the log shows an error, or a symptom that does not end. */
  troubled: boolean;
}

/** Diagnoses a log that arrives in chunks of any size, in bounded memory. */
export class LogReader {
  private readonly scanner = new Scanner();

  write(chunk: string): this {
    this.scanner.write(chunk);
    return this;
  }

  end(node?: string): LogVerdict {
    const { scanner } = this;
    scanner.end();
    const recognised = recognise(scanner);
    const findings = recognised.map((one) => findingOf(one, node));
    const grave = unexplained(scanner, recognised);
    if (grave) {
      // A certain fault says more than a line that nobody knows, unless the server has since died of that.
      const isFatal = grave === scanner.unknown.get('fatal');
      findings.splice(isFatal ? 0 : findings.filter(isError).length, 0, notRecognised(grave, true));
    } else if (!findings.length && scanner.lastLine) {
      const warned = scanner.marks.has('started') ? undefined : scanner.unknown.get('warning');
      findings.push(notRecognised(warned ?? scanner.lastLine, false));
    }
    return {
      findings,
      troubled: findings.some(isError) || recognised.some(({ signature }) => signature.trust === 'symptom'),
    };
  }
}

/** The recognised findings, most decisive first. A fault that later lines prove over has the code `recovered`. */
export const diagnoseLog = (text: string, node?: string): Finding[] =>
  new LogReader()
    .write(text)
    .end(node)
    .findings.filter(({ code }) => code !== 'not-recognised');

/** Whether the fault lies in one server's own database or credentials, so that wiping and rejoining it cures it. */
export const isCuredByReplacing = (code: string): boolean =>
  SIGNATURES.some((signature) => signature.code === code && signature.curedByReplacing);
