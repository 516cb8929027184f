import * as declared from '../../core/actions/list.js';
import { alarmsOf, viewOf } from '../../core/host/observation.js';
import { quotaOf } from '../../core/host/quota.js';
import { error, Fault } from '../../core/finding.js';
import { formatBytes } from '../../core/text.js';
import { onHost } from '../steps/step.js';
import { handOverToSeed, observeServers, tellEtcd } from '../steps/etcd-call.js';

export const compact = onHost(declared.compact, (step) =>
  tellEtcd(step, step, 'compact its history', (member) => member.compact(step.batch.timeoutMs)),
);

export const defragment = onHost(declared.defragment, async (step) => {
  await handOverToSeed(step, step, await observeServers(step));
  await tellEtcd(step, step, 'defragment', async (member) => {
    // Each member compacts at its own pace, and this waits for one that is behind.
    await member.awaitCompaction(step.batch.timeoutMs);
    await member.defragment(step.batch.timeoutMs);
  });
});

export const disarm = onHost(declared.disarm, async (step) => {
  const full = (await observeServers(step)).flatMap(({ node, install, seen }) => {
    const [bytes, quota] = [viewOf(seen)?.bytes ?? 0, quotaOf(install)];
    if (bytes < quota) return [];
    const message = `its database still has ${formatBytes(bytes)}, and its quota is ${formatBytes(quota)}`;
    const remedy =
      'Raise "etcd-arg: quota-backend-bytes=N" on each server and restart them in turn, or delete objects and run reclaim-space again.';
    return error('still-full', message, remedy, { node: node.name });
  });
  if (full.length) throw new Fault(full);
  for (const alarm of alarmsOf(viewOf(step.seen)).filter(({ alarm }) => alarm === 'NOSPACE'))
    await tellEtcd(step, step, 'clear its NOSPACE alarm', (member) => member.disarm(alarm));
});
