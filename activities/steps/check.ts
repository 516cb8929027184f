import { setTimeout as sleep } from 'node:timers/promises';
import { hasReceipt, type ReachedNode } from '../../core/host/observation.js';
import { passes } from '../../core/conditions/condition.js';
import type { Result } from '../../core/conditions/index.js';
import { UnitWatch } from '../../core/host/unit-watch.js';
import { warning, type Finding } from '../../core/finding.js';
import { CheckFailed } from '../../core/run/check-failed.js';
import { reportMember } from '../../core/run/member-report.js';
import type { CheckReport } from '../../core/run/state.js';
import { seedOf, serversOf, wantedBy, type Batch, type Operation, type PlannedNode } from '../../core/plan/plan.js';
import { unique } from '../../core/text.js';
import { recordVerified, requireClaim } from './claims.js';
import { explain } from './explain.js';
import { fencedThatAnswer } from '../observe/observers.js';
import { describeResult, probeAndEvaluate } from './evaluate.js';
import { observe, type ObservedNodes } from '../observe/observe.js';
import type { Context } from '../session.js';
import { PATIENCE_MS, patiently } from '../waiting.js';
import type { Activity, BesideCheck } from './activity.js';

export interface CheckOutcome {
  report: CheckReport;
  findings: Finding[];
  /** Whether the hosts' receipts say that it passed before. */
  earlier?: boolean;
}

const POLL_MS = 250;

/** What a check shares with the work that runs beside it. */
interface Shared {
  reached: ReachedNode[];
  results: Result[];
  explained: Result[];
}

/** Asks every etcd member for its own view until the batch's expectations hold, or cannot be waited for any longer. */
export function check(
  context: Context,
  operation: Operation,
  batch: Batch,
  activity?: Activity,
): Promise<CheckOutcome> {
  const over = new AbortController();
  const shared: Shared = { reached: [], results: [], explained: [] };
  const beside: BesideCheck = {
    ...context,
    signal: AbortSignal.any([context.signal, over.signal]),
    operation,
    batch,
    planned: batch.planned,
    reached: () => shared.reached,
    results: () => shared.results,
    explain: (result) => shared.explained.unshift(result),
  };
  // It may end early, but only its failure ends the check.
  const failure = activity?.besideCheck?.(beside).then(() => new Promise<never>(() => undefined));
  const outcome = lookUntilSettled(beside, operation, batch, shared);
  return Promise.race(failure ? [outcome, failure] : [outcome]).finally(() => over.abort());
}

async function lookUntilSettled(
  context: Context,
  operation: Operation,
  batch: Batch,
  shared: Shared,
): Promise<CheckOutcome> {
  const deadline = Date.now() + batch.timeoutMs;
  const watch = new UnitWatch(Date.now(), batch.timeoutMs);
  const { members } = wantedBy(operation);
  const subjects = batch.nodes.length
    ? operation.nodes.filter(({ name }) => batch.nodes.includes(name))
    : serversOf(operation);
  const verified = new Set<string>();

  for (let round = 0; ; round++) {
    const observed = await observe(context.session, operation.nodes, operation.id, batch.settling);
    requireClaim(operation, observed.reached);
    [shared.reached, shared.results] = [observed.reached, []];
    const report = (state: CheckReport['state'], results: Result[]): CheckReport => ({
      state,
      results,
      members: observed.nodes.filter(({ name }) => members.includes(name)).map(reportMember),
    });
    for (const { seen } of observed.reached) if (hasReceipt(seen, batch.step, 'verified')) verified.add(seen.name);
    const pending = subjects.filter(({ name }) => !verified.has(name));
    const isOver = observed.reached.some(({ seen }) => seen.closed);
    if (!pending.length && (!batch.conclusive || isOver))
      return { report: report('passed', []), findings: [], earlier: subjects.length > 0 };

    const now = Date.now();
    watchUnits(watch, operation, batch, observed, now);
    const settled = batch.conclusive ? [] : subjects.map(({ name }) => name).filter((name) => verified.has(name));
    const [found, intruders] = await Promise.all([
      evaluateBatch(context, operation, batch, observed, settled),
      fencedThatAnswer(context, observed.reached, operation.fenced),
    ]);
    shared.results = found;
    const results = found.map(
      (result) =>
        (!passes(result) &&
          shared.explained.find(({ condition, node }) => condition === result.condition && node === result.node)) ||
        result,
    );
    if (intruders.length) throw new CheckFailed(intruders, report('failed', results));

    const unmet = results.filter((result) => !passes(result));
    const failing = unique(unmet.map(({ node }) => node));
    const isRequired = (name: string) => !batch.optional.includes(name);
    const isLost = (name: string) => watch.isLooping(name) || watch.silentFor(name, now) > PATIENCE_MS;
    // Until the last server has joined, each needs all before it.
    const culprits =
      batch.reset && failing.some(isRequired)
        ? serversOf(operation)
            .map(({ name }) => name)
            .filter((name) => watch.isLooping(name))
        : [];
    const lost = unique([...culprits, ...failing.filter(isLost)]);

    if (lost.some(isRequired) || failing.every(isLost) || Date.now() > deadline) {
      const blamed = lost.some(isRequired) ? lost : failing;
      const findings = await Promise.all(
        (blamed.some(isRequired) ? blamed.filter(isRequired) : blamed).map((name) =>
          explain(context, batch, observed, name, unmet, watch.isLooping(name)),
        ),
      );
      if (blamed.some(isRequired)) throw new CheckFailed(findings, report('failed', results));
      await recordPassed(
        context,
        operation,
        batch,
        pending.filter(({ name }) => !failing.includes(name)),
      );
      const unchecked = results.filter(({ state }) => state === 'not-checked').map(uncheckedWarning);
      return { report: report('passed', results), findings: [...findings, ...unchecked] };
    }
    context.progress(`waiting for ${unmet.slice(0, 1).map(describeResult).join()}`);
    await sleep(POLL_MS * Math.min(1 + round / 20, 8), undefined, { signal: context.signal });
  }
}

function watchUnits(
  watch: UnitWatch,
  operation: Operation,
  batch: Batch,
  { reached }: ObservedNodes,
  now: number,
): void {
  const seed = reached.find(({ node }) => node.name === seedOf(operation).name)?.seen;
  // Those who join fail until the seed is ready for them, but an etcd-only seed may itself be waiting for one of them.
  const seedStarts = !!batch.reset && seed?.service.state === 'activating' && now - watch.startedAt < PATIENCE_MS;
  for (const { seen } of reached) {
    watch.see(seen, now, seedStarts && seen !== seed);
    seen.service.settling = watch.isSettling(seen.name);
  }
}

/** `settled` nodes have passed this step before, and may have moved on since. */
function evaluateBatch(
  context: Context,
  operation: Operation,
  batch: Batch,
  observed: ObservedNodes,
  settled: string[],
): Promise<Result[]> {
  const expectations = batch.checks.map(({ condition, nodes }) => ({
    condition,
    nodes: nodes.filter((name) => condition === 'data: marked' || !settled.includes(name)),
  }));
  return probeAndEvaluate(context, operation, batch, observed, expectations);
}

async function recordPassed(context: Context, operation: Operation, { step }: Batch, nodes: PlannedNode[]) {
  if (!operation.changes) return;
  await Promise.all(
    nodes.map(async (node) => {
      await patiently(context, PATIENCE_MS, () => recordVerified(context, operation, node, step));
      if (node.runbookRole === 'agent') context.session.disconnect(node.name);
    }),
  );
}

const uncheckedWarning = ({ node, condition, detail }: Result) =>
  warning('not-checked', `"${condition}" was not checked: ${detail}`, 'Check it by hand.', { node });
