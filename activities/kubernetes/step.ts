import type { Action } from '../../core/actions/action.js';
import { error, Fault, type Finding } from '../../core/finding.js';
import { hasReceipt, type ReachedNode } from '../../core/host/observation.js';
import { keyOf, whyNot, type Ref } from '../../core/kubernetes/objects.js';
import { serversOf, type Operation } from '../../core/plan/plan.js';
import { parseDuration } from '../../core/text.js';
import { observe } from '../observe/observe.js';
import type { Context } from '../session.js';
import { onWorker, type Extras, type WorkerStep } from '../steps/activity.js';
import { requireClaim } from '../steps/claims.js';
import { PATIENCE_MS, patiently, until } from '../waiting.js';
import { Api } from './api.js';

/** One action that works through the cluster's API. */
export interface ApiStep<With = unknown, Planned = unknown> extends WorkerStep<With, Planned> {
  servers: ReachedNode[];
  api: Api;
  deadline: number;
}

/** A deadline this far ahead, but within the step's own. */
export const after = (step: ApiStep, duration: string) => Math.min(step.deadline, Date.now() + parseDuration(duration));

/** The servers that answer. Throws unless the run still holds them. */
export const heldServers = (context: Context, operation: Operation) =>
  patiently(context, PATIENCE_MS, async () => {
    const { reached, silent } = await observe(context.session, serversOf(operation), operation.id);
    const problems = silent.map(({ problem }) => problem);
    if (!reached.length) throw new Fault(problems, true);
    requireClaim(operation, reached);
    return reached;
  });

/** A resumed run walks all of its operation's steps. One that has passed is left out, unless it is a `proof`. */
export const throughApi = <With, Planned>(
  action: Action<With, Planned>,
  act: (step: ApiStep<NoInfer<With>, NoInfer<Planned>>) => Promise<Finding[] | void>,
  { proof = false, ...extras }: Extras<Planned> & { proof?: boolean } = {},
) =>
  onWorker(
    action,
    async (step) => {
      const { session, operation, batch } = step;
      const servers = await heldServers(step, operation);
      if (!proof && servers.some(({ seen }) => hasReceipt(seen, batch.step, 'verified'))) return [];
      const api = new Api(session, serversOf(operation), servers);
      return session.scrub((await act({ ...step, servers, api, deadline: Date.now() + batch.timeoutMs })) ?? []);
    },
    extras,
  );

export const waitFor = (step: ApiStep, ref: Ref, condition: string, status = 'True') =>
  until(step, step.deadline, async () => {
    const why = whyNot(await step.api.get(ref), condition, status);
    const command = `kubectl describe ${ref.resource} ${ref.name}${ref.namespace ? ` -n ${ref.namespace}` : ''}`;
    const message = `${ref.resource} ${keyOf(ref)} does not have ${condition}=${status}: ${why}`;
    return why ? [error('condition-unmet', message, `Read "${command}", and fix the cause.`)] : [];
  });
