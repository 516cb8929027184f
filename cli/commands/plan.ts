import { preflight } from '../../activities/runs/preflight.js';
import { Fault, UsageFault } from '../../core/finding.js';
import { commandToGoOn, TO_GO_ON } from '../../core/run/command.js';
import { describePlan } from '../../core/run/describe.js';
import { stepsOf } from '../../core/run/state.js';
import { directly } from '../direct.js';
import { EXIT, refusalCode } from '../exit-codes.js';
import type { Output } from '../output.js';
import { loadCluster, loadRunbook, parseSets } from '../../client/targets.js';

export async function plan(
  output: Output,
  reference: string,
  options: { cluster: string; set?: string[] },
): Promise<number> {
  const runbook = loadRunbook(reference);
  const cluster = loadCluster(options.cluster);
  const inputs = parseSets(options.set ?? [], runbook, false);
  try {
    const frozen = await directly(output, (context) =>
      preflight(context, { cluster, runbook, inputs, operation: 'OPERATION', owner: '' }),
    );
    output.result({ ...frozen, cluster: cluster.name, steps: stepsOf(frozen) }, describePlan(frozen));
    return EXIT.done;
  } catch (thrown) {
    if (!(thrown instanceof Fault) || thrown instanceof UsageFault) throw thrown;
    const { findings } = thrown;
    const next = commandToGoOn(findings, reference, options, 'plan') ?? null;
    output.result({ runbook: runbook.name, cluster: cluster.name, state: 'refused', findings, next }, () => {
      output.findings(findings);
      output.say('A run would be refused.', 'red');
      if (next) output.say(`${TO_GO_ON}: ${next}`, 'bold');
    });
    return refusalCode(findings);
  }
}
