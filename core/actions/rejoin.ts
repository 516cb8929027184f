import type { Expectation } from '../conditions/index.js';
import { does } from '../effects.js';
import { hasCheck, type Batch } from '../plan/plan.js';
import { action, DISRUPTS, needs } from './action.js';

export const rejoin = action({
  name: 'rejoin',
  summary: "Unlock and start a wiped server, so that it joins the seed's cluster",
  effects: [...DISRUPTS, 'starts', 'adds-member'],
  runsOn: ['peer'],
  oneAtATime: 'etcd allows one learner at a time',
  repeats: 'always',
  timeout: '10m',
  timeoutGrowsWithSize: true,
  runsOnlyOwnScripts: true,

  needs: () => [...needs('node', 'database: absent', 'member: absent'), ...needs('seed', 'etcd: voter')],
  gives: () => ['fence: lifted', 'service: started', 'database: current', 'etcd: voter'],
  takes: ['member'],

  scope: ({ named }) => ({ live: named.length ? { joining: named } : undefined }),
  rewrite(batches, { order, expect, gives }) {
    const own = batches.filter((batch) => batch.order === order);
    const asksNoMore = expect.every((condition) => gives.includes(condition));
    // The last peer, and its check with it, may yet be skipped or fenced.
    const isProvenLater = batches.some(
      (batch) =>
        batch.order > order && does('only-checks')(batch) && !batch.nodes.length && hasCheck(batch, 'etcd: healthy'),
    );
    if (!own[0]?.reset || !asksNoMore || !isProvenLater) return batches;
    return batches.map((batch) => (own.includes(batch) ? overlapped(batch, own) : batch));
  },
});

/**
 * After a restore a new member votes at once, but answers no client for about 15 s. So the next may start when the seed
 * has it as a voter, and the step's last check asks all of them for their own views.
 */
function overlapped(batch: Batch, own: Batch[]): Batch {
  const joined = own.slice(0, own.indexOf(batch) + 1).flatMap(({ nodes }) => nodes);
  const isLast = batch === own.at(-1);
  const checks = batch.checks.map(({ condition, nodes }): Expectation => {
    if (condition === 'etcd: voter')
      return isLast ? { condition, nodes: joined } : { condition: 'member: promoted', nodes };
    const isTooEarly = condition === 'data: marked' && !isLast;
    return { condition, nodes: isTooEarly ? nodes.filter((name) => !joined.includes(name)) : nodes };
  });
  return { ...batch, checks, settling: isLast ? undefined : joined };
}
