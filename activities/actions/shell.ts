import * as declared from '../../core/actions/list.js';
import { onHost } from '../steps/step.js';
import { asTexts } from '../steps/values.js';

export const shell = onHost(declared.shell, async ({ session, operation, node, install, with: inputs, change }) => {
  const given = {
    REQUORUM_OPERATION: operation.id,
    REQUORUM_NODE: node.name,
    REQUORUM_UNIT: install.unit,
    REQUORUM_DATA_DIR: install.dataDir,
  };
  const env = (await asTexts(session, { ...given, ...inputs.env })).map((pair) => pair.join('='));
  await change('shell', { run: inputs.run, env }, { repeat: inputs.repeatable ? 'unfinished' : 'never' });
});
