import { isError, type Finding } from '../finding.js';
import type { DistroName } from '../host/distro.js';
import { distroIn, forDistro } from './distros.js';
import { doubtAbout, findingOf, notRecognised, nothingFound, tooShort } from './findings.js';
import { isFatal } from './log-line.js';
import { diagnose, explains } from './rank.js';
import { Scanner } from './scanner.js';
import { SIGNATURES } from './signatures.js';

export interface LogVerdict {
  /** Most decisive first, with `not-recognised` where it applies. Empty only if the log is. */
  findings: Finding[];
  /** Whether the log shows an error, or a symptom that does not end. */
  troubled: boolean;
}

const worded = (distro: DistroName | undefined) => (found: Finding) => ({
  ...found,
  remedy: forDistro(found.remedy, distro),
});

/** Diagnoses a log that arrives in chunks of any size, in bounded memory. */
export class LogReader {
  private readonly scanner = new Scanner();

  write(chunk: string): this {
    this.scanner.write(chunk);
    return this;
  }

  end(): LogVerdict {
    const scanner = this.scanner.end();
    const { findings, troubled } = this.verdict();
    return { findings: findings.map(worded(distroIn(scanner.tail()))), troubled };
  }

  private verdict(): LogVerdict {
    const { scanner } = this;
    const { recognised, unexplained } = diagnose(scanner);
    const findings = recognised.map((one) => findingOf(one));
    if (unexplained) {
      // A certain fault says more than a line that nobody knows, unless the server has since died of that.
      const place = isFatal(unexplained.line.text) ? 0 : findings.filter(isError).length;
      findings.splice(place, 0, notRecognised(scanner, unexplained));
    }
    const troubled = findings.some(isError) || recognised.some(explains);
    if (troubled || !scanner.lastLine) return { findings, troubled };
    const doubt =
      doubtAbout(scanner, scanner.lastLine) ?? (findings.length ? undefined : tooShort(scanner, scanner.lastLine));
    if (doubt) return { findings: [doubt, ...findings], troubled: true };
    return { findings: findings.length ? findings : [nothingFound(scanner.lastLine)], troubled };
  }
}

/**
 * What a log shows that may keep its server from running, most decisive first. A failed upload, say, does not.
 * A fault that later lines prove over has the code `recovered`.
 */
export const diagnoseLog = (text: string, node?: string, distro?: DistroName): Finding[] =>
  diagnose(new Scanner().write(text).end())
    .recognised.filter(({ signature, last }) => signature.trust !== 'aside' || isFatal(last.text))
    .map((one) => findingOf(one, node))
    .map(worded(distro));

/** Whether the fault lies in one server's own database or credentials, so that wiping and rejoining it cures it. */
export const isCuredByReplacing = (code: string): boolean =>
  SIGNATURES.some((signature) => signature.code === code && signature.curedByReplacing);
