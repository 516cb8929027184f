/** The only shape that a problem has. */
export interface Finding {
  code: string;
  severity: 'error' | 'warning' | 'info';
  node: string | null;
  message: string;
  /** Log lines or values that show the problem. Untrusted text. */
  evidence: string[];
  remedy: string;
}

interface Details {
  node?: string | undefined;
  evidence?: string[];
}

const finding =
  (severity: Finding['severity']) =>
  (code: string, message: string, remedy: string, { node, evidence = [] }: Details = {}): Finding => ({
    code,
    severity,
    node: node ?? null,
    message,
    evidence,
    remedy,
  });

export const error = finding('error');
export const warning = finding('warning');
export const info = finding('info');

export const isError = (found: Finding) => found.severity === 'error';

export const asWarning = (found: Finding): Finding => ({ ...found, severity: 'warning' });

/** Findings thrown as an exception. `transient` means that trying again may help. */
export class Fault extends Error {
  readonly findings: Finding[];

  constructor(
    found: Finding | Finding[],
    readonly transient = false,
  ) {
    const findings = [found].flat();
    super(findings.map(({ node, message }) => (node ? `${node}: ${message}` : message)).join('\n'));
    this.findings = findings;
  }
}

/** Bad usage or an invalid file. */
export class UsageFault extends Fault {}

export const messageOf = (thrown: unknown) => (thrown instanceof Error ? thrown.message : String(thrown));

export const findingsOf = (thrown: unknown, node?: string): Finding[] =>
  thrown instanceof Fault
    ? thrown.findings
    : [error('unexpected', messageOf(thrown), 'Try again. If it recurs, report it as a bug.', { node })];
