import { preflight } from '../../activities/runs/preflight.js';
import { Fault, isError, UsageFault } from '../../core/finding.js';
import { objectFields } from '../../core/object-list.js';
import { callsForAdvice, commandOf, describeNext, furtherFindings } from '../../core/run/advice.js';
import { commandToGoOn, TO_GO_ON } from '../../core/run/command.js';
import { describePlan } from '../../core/run/describe.js';
import { stepsOf } from '../../core/run/state.js';
import { consult } from '../consult.js';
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
    const objects = objectFields(frozen.operation.objects);
    output.result({ ...frozen, ...objects, cluster: cluster.name, steps: stepsOf(frozen) }, describePlan(frozen));
    return EXIT.done;
  } catch (thrown) {
    if (!(thrown instanceof Fault) || thrown instanceof UsageFault) throw thrown;
    const { findings } = thrown;
    const choice = commandToGoOn(findings, reference, options, 'plan');
    const { advice } = callsForAdvice(findings)
      ? await directly(output, (context) => consult(context, cluster, options.cluster))
      : {};
    const next = choice ?? (advice && commandOf(advice)) ?? null;
    output.result({ runbook: runbook.name, cluster: cluster.name, state: 'refused', findings, advice, next }, () => {
      output.findings([...findings, ...furtherFindings(advice, findings).filter(isError)]);
      output.say('A run would be refused.', 'red');
      if (advice) output.say([advice.verdict.summary, ...describeNext(advice)], 'bold');
      if (choice) output.say(`${TO_GO_ON}: ${choice}`, 'bold');
    });
    return refusalCode(findings);
  }
}
