// The text of docs/findings.md. Every code comes from the registry, and its trust from the log signatures.
import { format } from 'prettier';
import { code, table } from './markdown.js';

const SEVERITIES = [
  ['`error`', 'Going on could lose data, leak a secret or give a wrong result. The run is refused, blocks or fails.'],
  ['`warning`', 'Somebody should act, but the run is safe. Each code gives a [reason](#reasons-for-a-warning).'],
  ['`info`', 'Nobody need act.'],
];

const INTRODUCTION = [
  '# Findings',
  '`npm run schemas` writes this page from `core/finding-codes.ts`. Change that, and not this.',
  'Every problem has a `code`, a `severity`, a `node`, a `message`, `evidence` and a `remedy`.',
  table(['Severity', 'Means'], SEVERITIES),
  `\`--set accept=CODE,CODE\` waives the errors marked †, which then stay in the run's record as warnings. \`--yes\` only answers
the approval, and waives nothing. Where every error of a refusal is yours to decide, \`run\` and \`plan\` end with the whole
command that goes on; with \`--json\` it is \`next\`, and each such finding has the \`inputs\` that answer it.`,
  'The column "In a log" marks the codes that `doctor --log` recognises, with the [trust](logs.md#ranking) that it gives the line.',
];

function severityCell(severities) {
  const reasons = severities.filter((one) => one.startsWith('warning:')).map((one) => one.split(':')[1]);
  const names = severities.map((one) => {
    if (one === 'error:waivable') return 'error †';
    return one.startsWith('warning:') ? `warning (${reasons.join(', ')})` : one;
  });
  return [...new Set(names)].join(', ');
}

/** `load` imports a module of the product: the built one for the script, and the source for its test. */
export async function findingsPage(load) {
  const { FINDING_CODES, WARNING_REASONS } = await load('core/finding-codes');
  const { SIGNATURES } = await load('core/logs/signatures');
  const trustOf = (name) =>
    [...new Set(SIGNATURES.filter((one) => one.code === name).map(({ trust }) => trust.replace('-', ' ')))].join(', ');

  const sections = Object.entries(FINDING_CODES).flatMap(([title, codes]) => {
    const rows = Object.entries(codes).map(([name, [meaning, ...severities]]) => [
      code(name),
      severityCell(severities),
      meaning,
      trustOf(name),
    ]);
    const head = ['Code', 'Severity', 'Meaning', ...(Object.keys(codes).some(trustOf) ? ['In a log'] : [])];
    const cells = rows.map((row) => row.slice(0, head.length));
    return [`## ${title}`, table(head, cells)];
  });
  const reasons = [
    '## Reasons for a warning',
    'A warning never foretells a loss, a leak or a wrong result of what requorum does.',
    table(['Reason', 'Why it is no error'], Object.entries(WARNING_REASONS)),
  ];
  return format([...INTRODUCTION, ...sections, ...reasons].join('\n\n'), { parser: 'markdown' });
}
