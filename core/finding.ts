import type { CodeWith, ErrorCode, FindingCode, WarningCode } from './finding-codes.js';

/** A finding that another release wrote may have any code, so this is the type that the package's users get. */
interface AnyCode {
  code: string;
}

/** As a symbol, it is never written to a history or a report. */
export const CAUSE = Symbol('cause');

/** The only shape that a problem has. */
export interface Finding extends AnyCode {
  /** @internal Narrowed so that a comparison with a misspelt code does not compile. The published types omit this. */
  code: FindingCode;
  severity: 'error' | 'warning' | 'info';
  node: string | null;
  message: string;
  /** Log lines or values that show the problem. Untrusted text. */
  evidence: string[];
  remedy: string;
  /** Where going on is a person's choice: the inputs that state it. */
  inputs?: Record<string, string> | undefined;
  /** The error behind an `unexpected` finding, until that has been logged. */
  [CAUSE]?: unknown;
}

interface Details extends Pick<Finding, 'inputs'> {
  node?: string | null | undefined;
  evidence?: string[];
}

const finding =
  <Code extends FindingCode>(severity: Finding['severity']) =>
  (code: Code, message: string, remedy: string, { node, evidence = [], ...choice }: Details = {}): Finding => ({
    code,
    severity,
    node: node ?? null,
    message,
    evidence,
    remedy,
    ...choice,
  });

export const error = finding<ErrorCode>('error');
export const warning = finding<WarningCode>('warning');
export const info = finding<CodeWith<'info'>>('info');

export const isError = (found: Finding) => found.severity === 'error';

/** The last line of evidence, which is usually a program's own words, or else the message. */
export const reasonOf = ({ evidence, message }: Finding) => evidence.at(-1) ?? message;

export const headline = ({ node, message }: Finding) => (node ? `${node}: ${message}` : message);

/** Findings thrown as an exception. `transient` means that trying again may help, and `options` takes a `cause`. */
export class Fault extends Error {
  readonly findings: Finding[];

  constructor(
    found: Finding | Finding[],
    readonly transient = false,
    options?: ErrorOptions,
  ) {
    const findings = [found].flat();
    super(findings.map(headline).join('\n'), options);
    this.findings = findings;
  }

  /** @internal One that is a single error, and not transient. */
  static of(...found: Parameters<typeof error>) {
    return new this(error(...found));
  }
}

/** Bad usage or an invalid file. */
export class UsageFault extends Fault {}

export const messageOf = (thrown: unknown) => (thrown instanceof Error ? thrown.message : String(thrown));

export const causeOf = (thrown: unknown) => (thrown instanceof Error ? (thrown.cause ?? thrown) : thrown);

/** A system error's words, without its code, call and path. */
export const systemReason = (thrown: unknown) => messageOf(thrown).replace(/^E[A-Z]+: ([^,]*).*/s, '$1');

const unexpected = (thrown: unknown, node?: string) => ({
  ...error('unexpected', messageOf(thrown), 'Try again. If it recurs, report it as a bug.', { node }),
  [CAUSE]: thrown,
});

export const findingsOf = (thrown: unknown, node?: string): Finding[] =>
  thrown instanceof Fault ? thrown.findings : [unexpected(thrown, node)];

/** The first of its findings. */
export const findingOf = (thrown: unknown, node?: string): Finding =>
  findingsOf(thrown, node)[0] ?? unexpected(thrown, node);

/** For `catch`: gives `fallback` in place of a Fault, and throws anything else on. */
export function onFault<T>(fallback: T) {
  return (thrown: unknown): T => {
    if (thrown instanceof Fault) return fallback;
    throw thrown;
  };
}

/** For `catch`: gives undefined in place of an error of these classes, and throws anything else on. */
export function ignore(...expected: (new (...args: never[]) => Error)[]) {
  return (thrown: unknown): undefined => {
    if (!expected.some((kind) => thrown instanceof kind)) throw thrown;
  };
}

export const errorsFirst = <T extends Finding>(findings: T[]) => [
  ...findings.filter(isError),
  ...findings.filter((found) => !isError(found)),
];

/** The Fault, if trying again would not help. Anything else is thrown on. */
export function finalFault(thrown: unknown): Fault {
  if (thrown instanceof Fault && !thrown.transient) return thrown;
  throw thrown;
}
