import { error, Fault, findingsOf, reasonOf } from '../../core/finding.js';
import { inChunks } from '../../core/lanes.js';
import { kubectl } from '../../remote/kubectl.js';
import type { HostAction, Step } from '../steps/step.js';
import { patiently } from '../waiting.js';
import { observeServers } from '../steps/etcd-call.js';

/** The API server may still be starting. */
export const tidyNodes: HostAction<'tidy-nodes'> = (step) => patiently(step, step.batch.timeoutMs, () => tidy(step));

async function tidy(step: Step): Promise<void> {
  const { nodes, passwords, removals } = step.operation.tidy!;
  const { distro } = step.install;
  const gently = ['--ignore-not-found', '--wait=false'];
  const secrets = passwords.map((name) => `secret/${name}.node-password.${distro}`);
  const commands = [
    removals && ['annotate', 'nodes', '-l', 'node-role.kubernetes.io/etcd', `etcd.${distro}.cattle.io/remove-`],
    ...inTens(secrets).map((some) => ['delete', '-n', 'kube-system', ...some, ...gently]),
    ...inTens(nodes).map((some) => ['delete', ...some.map((name) => `node/${name}`), ...gently]),
  ].filter((args) => args !== false);

  const evidence: string[] = [];
  for (const { node, install, seen } of await observeServers(step)) {
    if (!seen.runsApi || seen.fenced) continue;
    try {
      for (const args of commands) await kubectl(step.session.host(node), install, args);
      return;
    } catch (thrown) {
      evidence.push(...findingsOf(thrown).map((found) => `${node.name}: ${reasonOf(found)}`));
    }
  }
  const remedy = 'Mend an API server. Or make the changes that the plan lists by hand, and skip this step.';
  throw new Fault(error('api-unavailable', 'no API server made the changes', remedy, { evidence }), true);
}

/** kubectl sends five requests a second, and each command has a deadline. */
const inTens = (items: string[]) => inChunks(items, 10);
