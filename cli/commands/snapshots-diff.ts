import type { ReachedCluster } from '../../core/host/observation.js';
import { commandsToBringBack } from '../../core/run/bring-back.js';
import { compare, describeDifference } from '../../core/snapshots/diff.js';
import { Fault, isError, UsageFault, warning } from '../../core/finding.js';
import { describePlace } from '../../core/snapshots/copies.js';
import { directly } from '../direct.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';
import { reachCluster, openSnapshot } from '../snapshot-target.js';

export const diff = (output: Output, a: string, b: string | undefined, options: { cluster?: string }) =>
  directly(output, async (context) => {
    const reachedCluster = options.cluster ? await reachCluster(context, options.cluster) : undefined;
    const stored = async (reference: string) => {
      const { copy, content, findings } = await openSnapshot(context, reference, reachedCluster, 'values');
      if (!content) throw new Fault(findings);
      return { label: describePlace(copy.place), entries: content.entries, findings };
    };
    const live = async ({ servers }: ReachedCluster) => {
      const { liveKeys } = await import('../../activities/observe/live-keys.js');
      const { entries, node, caveat } = await liveKeys(context, servers, true);
      const findings = caveat ? [warning('not-checked', caveat, 'Compare again once the cluster serves.')] : [];
      return { label: `the cluster now, as ${node} has it`, entries, findings };
    };

    const second = b || reachedCluster;
    if (!second)
      throw UsageFault.of('usage', 'there is nothing to compare it with', 'Give a second snapshot, or -c CLUSTER.');
    const from = await stored(a);
    const to = await (typeof second === 'string' ? stored(second) : live(second));
    const difference = compare(from.entries, to.entries);
    const findings = [...from.findings, ...to.findings];
    const next = commandsToBringBack(difference.removed, options.cluster ?? 'CLUSTER', from.label);
    output.result({ from: from.label, to: to.label, ...difference, next, findings }, () => {
      output.say([`From ${from.label}`, `to   ${to.label}`, '', ...describeDifference(difference)]);
      output.findings(findings);
      if (next.length) output.say(['', 'To bring back what was removed, with no rollback:', ...next], 'bold');
    });
    return findings.some(isError) ? EXIT.failed : EXIT.done;
  });
