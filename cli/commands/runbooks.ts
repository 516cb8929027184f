import { actionNamed } from '../../core/actions/index.js';
import { messageOf } from '../../core/finding.js';
import { isRequired } from '../../core/runbook/inputs.js';
import type { Step } from '../../core/runbook/parse.js';
import { columns } from '../../core/text.js';
import { openCatalog } from '../../worker/home.js';
import type { Output } from '../output.js';
import { loadRunbook } from '../../client/targets.js';

export const runbooks = (output: Output, reference?: string) => (reference ? show(output, reference) : list(output));

function list(output: Output) {
  const all = openCatalog()
    .names('runbook')
    .filter((name) => !name.includes('@'))
    .map((name) => {
      try {
        const { summary, inputs } = loadRunbook(name);
        return { name, summary, inputs };
      } catch (thrown) {
        return { name, summary: `(cannot be used: ${messageOf(thrown).split('\n')[0]})`, inputs: {} };
      }
    });
  output.result({ runbooks: all }, columns(all.map(({ name, summary }) => [name, summary])));
}

function show(output: Output, reference: string) {
  const runbook = loadRunbook(reference);
  const inputs = Object.entries(runbook.inputs).map(([name, spec]) => [
    `  ${name}`,
    isRequired(spec) ? 'required' : spec.default === undefined ? 'optional' : `default ${String(spec.default)}`,
    spec.description ?? spec.type,
  ]);
  const row = ({ id, uses, nodes }: Step) => [
    `  ${id}`,
    typeof nodes === 'object' ? String(nodes.named) : (nodes ?? ''),
    actionNamed(uses).summary,
  ];
  output.result(runbook, [
    `${runbook.name}: ${runbook.summary}`,
    '',
    'Inputs (--set NAME=VALUE):',
    ...columns(inputs),
    '',
    'Steps:',
    ...columns(runbook.steps.map(row)),
    ...(runbook.finally ? ['', 'Finally:', ...columns(runbook.finally.map(row))] : []),
  ]);
}
