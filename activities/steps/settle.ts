import type { ClusterNode } from '../../core/cluster/cluster-file.js';
import { error, findingsOf, type Finding } from '../../core/finding.js';
import { stateDir } from '../../core/host/layout.js';
import { parseRecords } from '../../core/host/records.js';
import type { Context } from '../session.js';
import { poll } from '../waiting.js';

const busy = (node: string, message: string, evidence: string[] = []) =>
  error('job-running', message, 'Start nothing else on that host until its requorum-* unit has ended.', {
    node,
    evidence,
  });

/** A job goes on without its run. Waits until these hosts have none, and names those that still do, or may. */
export async function untilIdle(context: Context, nodes: ClusterNode[], limitMs: number): Promise<Finding[]> {
  const deadline = Date.now() + limitMs;
  const waits = nodes.map(async (node) => {
    const unseen: Finding[] = [];
    const left = await poll(context, deadline, async () => {
      try {
        const output = await context.session.host(node).run('idle', { state_dir: stateDir(node) });
        return parseRecords(output).get('answer') === 'idle' ? [] : [busy(node.name, 'a step is still running there')];
      } catch (thrown) {
        // An abort is the way out when a host has died, and so must not wait for one.
        const evidence = findingsOf(thrown).map(({ message }) => message);
        unseen.push(busy(node.name, 'it does not answer, so a step may still be running there', evidence));
        return [];
      }
    });
    return [...left, ...unseen];
  });
  return context.session.scrub((await Promise.all(waits)).flat());
}
