import type { Result } from '../../core/conditions/index.js';
import { error, type Finding } from '../../core/finding.js';
import { freshLogs, lastWords, withCause } from '../../core/logs/blocked.js';
import { checkName } from '../../core/run/describe.js';
import { formatDuration } from '../../core/text.js';
import { readLogs } from '../observe/logs.js';
import type { ObservedNodes } from '../observe/observe.js';
import type { BatchContext } from './activity.js';
import { describeResult } from './evaluate.js';

/** Why a check failed on one node, with the decisive lines of its logs. */
export async function explain(
  { session, batch, operation }: BatchContext,
  { reached, silent }: ObservedNodes,
  name: string,
  unmet: Result[],
  looping: boolean,
): Promise<Finding> {
  const reachedNode = reached.find(({ node }) => node.name === name);
  if (!reachedNode) {
    const problem = silent.find(({ node }) => node.name === name)?.problem;
    return { ...(problem ?? error('unreachable', 'it was not observed', 'Bring that host back.')), node: name };
  }

  const { unit, service, distro } = reachedNode.seen;
  const remedy = `Read "journalctl -u ${unit}" on that host, and fix the cause.`;
  const { texts, unread } = await readLogs(session, reachedNode);
  const crashed = looping || service.detail === 'auto-restart' || service.state === 'failed';
  const logs = [...unread, ...lastWords(texts, crashed)];
  const fresh = freshLogs(texts, crashed);
  // In a crash loop, the unmet conditions are only a consequence.
  if (looping) {
    const message = `${unit} keeps restarting: ${service.restarts} times so far`;
    return withCause(error('crash-loop', message, remedy, { node: name, evidence: logs }), fresh, distro);
  }

  const [{ condition, detail }, ...rest] = unmet.filter(({ node }) => node === name) as [Result, ...Result[]];
  const message = `the check "${checkName(condition, operation)}" did not pass within ${formatDuration(batch.timeoutMs)}: ${detail}`;
  const evidence = [...logs, ...rest.map((result) => describeResult(result, operation))];
  return withCause(error('check-failed', message, remedy, { node: name, evidence }), fresh, distro);
}
