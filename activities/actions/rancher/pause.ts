import * as declared from '../../../core/actions/list.js';
import { error, Fault } from '../../../core/finding.js';
import { AGENT_UNIT, liftCommand, pauseFiles } from '../../../core/host/rancher.js';
import { findRanchersRestore } from '../../../core/planner/around-rancher.js';
import { observer } from '../../observe/rounds.js';
import { ranchersRestoreOn, readWork } from '../../rancher/agent-work.js';
import { onHost } from '../../steps/step.js';
import { until } from '../../waiting.js';

const observers = [
  observer(findRanchersRestore, async ({ session, progress }, servers) => {
    progress("asking for Rancher's plans");
    return (await Promise.all(servers.map(({ node }) => ranchersRestoreOn(session, node)))).flat();
  }),
];

export const pauseRancher = onHost(
  declared.pauseRancher,
  async (step) => {
    const { session, node, seen, batch } = step;
    if (!seen.rancher) return;
    const deadline = Date.now() + batch.timeoutMs;
    const { file, dropIn } = pauseFiles(node);
    const { interlock } = await readWork(session, node);
    const vars = { unit: AGENT_UNIT, pause_file: file, drop_in: dropIn, interlock, lift: liftCommand(node) };
    const busy = error(
      'rancher-busy',
      `its ${AGENT_UNIT} is still applying a plan`,
      `Read "journalctl -u ${AGENT_UNIT}" there. If the plan only waits for the cluster, end it with "systemctl stop ${AGENT_UNIT}".`,
      { node: node.name, evidence: [`${interlock}/applyinator-active`] },
    );

    await step.change('rancher-pause', vars);
    while (!(await readWork(session, node)).isStopped) {
      if (Date.now() > deadline) throw new Fault(busy);
      await until(step, deadline, async () => ((await readWork(session, node)).isApplying ? [busy] : []));
      await step.change('rancher-pause', vars);
    }
  },
  { observers },
);
