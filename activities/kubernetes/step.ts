import { hasReceipt } from '../../core/host/observation.js';
import { Fault, type Finding } from '../../core/finding.js';
import { serversOf, type Batch, type Operation } from '../../core/plan/plan.js';
import { requireClaim } from '../steps/claims.js';
import { observe, type ReachedNode } from '../observe/observe.js';
import type { StepRequest } from '../steps/readiness.js';
import type { Context } from '../session.js';
import { PATIENCE_MS, patiently } from '../waiting.js';
import { Api } from './api.js';

/** One action that works through the cluster's API. */
export interface ApiStep<With = unknown, Prepared = unknown> extends Context {
  operation: Operation;
  batch: Batch;
  with: With;
  prepared: Prepared;
  servers: ReachedNode[];
  api: Api;
  deadline: number;
}

/** Makes an activity of a body. */
export type Register = (
  body: (context: Context, request: StepRequest) => Promise<Finding[]>,
) => (request: StepRequest) => Promise<Finding[]>;

/** The servers that answer. Throws unless the run still holds them. */
export const heldServers = (context: Context, operation: Operation) =>
  patiently(context, PATIENCE_MS, async () => {
    const { reached, silent } = await observe(context.session, serversOf(operation), operation.id);
    const problems = silent.map(({ problem }) => problem);
    if (!reached.length) throw new Fault(problems, true);
    requireClaim(operation, reached);
    return reached;
  });

/** A run that continues an operation walks all of its steps, so one that has passed is left out, unless it is a `proof`. */
export const throughApi =
  <With, Prepared>(act: (step: ApiStep<With, Prepared>) => Promise<Finding[] | void>, { proof = false } = {}) =>
  async (context: Context, { operation, batch }: StepRequest): Promise<Finding[]> => {
    const servers = await heldServers(context, operation);
    if (!proof && servers.some(({ seen }) => hasReceipt(seen, batch.step, 'verified'))) return [];
    const findings = await act({
      ...{ ...context, operation, batch, servers },
      with: batch.with as With,
      prepared: batch.prepared as Prepared,
      api: new Api(context.session, serversOf(operation), servers),
      deadline: Date.now() + batch.timeoutMs,
    });
    return context.session.scrub(findings ?? []);
  };
