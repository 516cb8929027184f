import { FINDING_CODES, WARNING_REASONS, type Entry } from '../../core/finding-codes.js';
import { UsageFault } from '../../core/finding.js';
import { SIGNATURES } from '../../core/logs/signatures.js';
import { columns, suggest, unique } from '../../core/text.js';
import type { Output } from '../output.js';

const explained = (subject: string, code: string, [meaning, ...severities]: Entry) => ({
  code,
  subject,
  meaning,
  severities: unique(severities.map((severity) => severity.replace(/:.*/, ''))),
  acceptable: severities.includes('error:waivable'),
  whyWarning: Object.entries(WARNING_REASONS)
    .filter(([reason]) => severities.some((severity) => severity === `warning:${reason}`))
    .map(([, why]) => why),
  inLogs: SIGNATURES.some((signature) => signature.code === code),
});

export function explain(output: Output, code: string | undefined): void {
  const codes = Object.entries(FINDING_CODES).flatMap(([subject, section]) =>
    Object.entries<Entry>(section).map(([name, entry]) => explained(subject, name, entry)),
  );
  if (code === undefined) return output.result({ codes }, columns(codes.map((one) => [one.code, one.meaning])));

  const found = codes.find((one) => one.code === code);
  const known = codes.map((one) => one.code);
  if (!found) {
    const guess = suggest(code, known);
    const remedy = guess.startsWith('Did you mean') ? guess : 'To list them all: requorum explain';
    throw UsageFault.of('invalid-input', `no finding has the code "${code}"`, remedy);
  }
  output.result({ codes: [found] }, [
    `${code}: ${found.meaning}.`,
    `Severity: ${found.severities.join(' or ')}.`,
    ...found.whyWarning.map((why) => `Why it can be a warning: ${why}`),
    ...(found.acceptable ? [`To go on in spite of the error, add --set accept=${code}`] : []),
    ...(found.inLogs ? ['"requorum doctor --log" recognises it in a log.'] : []),
  ]);
}
