import * as declared from '../../core/actions/list.js';
import { required } from '../../core/plan/plan.js';
import { MAX_RESULT_BYTES } from '../../core/runbook/step-values.js';
import { stepFolder } from '../../remote/wrapper.js';
import { onWorker } from '../steps/activity.js';
import { callerFor } from '../steps/claims.js';
import { performOnHost } from '../steps/step.js';
import { asTexts } from '../steps/values.js';

export const shell = onWorker(declared.shell, async (request) => {
  const { session, operation, batch, fields, with: inputs } = request;
  // Each run of the operation has its own receipts for a finally step.
  const suffix = batch.finally && operation.owner;
  await performOnHost(request, async ({ node, install, change }) => {
    const given = {
      REQUORUM_OPERATION: operation.id,
      REQUORUM_NODE: node.name,
      REQUORUM_UNIT: install.unit,
      REQUORUM_DATA_DIR: install.dataDir,
    };
    const env = (await asTexts(session, { ...given, ...inputs.env })).map((pair) => pair.join('='));
    const vars = { run: inputs.run, env, has_result: !!fields };
    await change('shell', vars, { suffix, repeat: inputs.repeatable ? 'unfinished' : 'never' });
  });
  if (!fields) return;

  // The script may have finished under an earlier attempt or run.
  const node = required(
    operation.nodes.find(({ name }) => name === request.node),
    `node ${request.node}`,
  );
  const folder = stepFolder(callerFor(operation, node), suffix ? `${batch.step}+${suffix}` : batch.step);
  return {
    output: await session.host(node).run('read-file', { path: `${folder}/result`, bytes: MAX_RESULT_BYTES + 1 }),
  };
});
