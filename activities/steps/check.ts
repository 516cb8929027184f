import { passes } from '../../core/conditions/condition.js';
import type { Result } from '../../core/conditions/index.js';
import { warning, type Finding } from '../../core/finding.js';
import { datastoreOn } from '../../core/host/datastore.js';
import { hasReceipt } from '../../core/host/observation.js';
import { UnitWatch } from '../../core/host/unit-watch.js';
import { seedOf, serversOf, wantedBy, type Batch, type Operation, type PlannedNode } from '../../core/plan/plan.js';
import { CheckFailed } from '../../core/run/check-failed.js';
import { reportMember } from '../../core/run/member-report.js';
import type { CheckReport } from '../../core/run/state.js';
import { describeWait } from '../../core/run/waits.js';
import { namesOf, unique } from '../../core/text.js';
import { done, notYet, pollUntil, type Polled } from '../../remote/poll.js';
import { fencedThatAnswer } from '../observe/observers.js';
import type { Context } from '../session.js';
import { PATIENCE_MS, patiently } from '../waiting.js';
import type { Activity, CheckContext } from './activity.js';
import { recordVerified, requireClaim } from './claims.js';
import { probeAndEvaluate } from './evaluate.js';
import { explain } from './explain.js';
import { confirmReceipts, noteVerified, sendReceipt, type Unconfirmed } from './receipts.js';
import { isHeldStill, keepSight, looksFor } from './sight.js';

export interface CheckOutcome {
  report: CheckReport;
  findings: Finding[];
  /** Whether the hosts' receipts say that it passed before. */
  earlier?: boolean;
  /** For the step that follows at once: the id under which this worker keeps what the check saw. */
  sight?: string | undefined;
  /** For the next step and its check. */
  unconfirmed?: Unconfirmed[];
}

const POLL_MS = 250;

/** Asks every etcd member for its own view until the batch's expectations hold, or cannot be waited for any longer. */
export function check(
  outer: Context,
  operation: Operation,
  batch: Batch,
  activity?: Activity,
  unconfirmed: Unconfirmed[] = [],
) {
  const over = new AbortController();
  const signal = AbortSignal.any([outer.signal, over.signal]);
  const { planned } = batch;
  const context = { ...outer, signal, operation, batch, planned, reached: [], results: [], explained: [] };
  // It may end early, but only its failure ends the check.
  const failure = activity?.besideCheck?.(context).then(() => new Promise<never>(() => undefined));
  const outcome = pollUntilSettled(context, unconfirmed);
  return Promise.race(failure ? [outcome, failure] : [outcome]).finally(() => over.abort());
}

async function pollUntilSettled(context: CheckContext, unconfirmed: Unconfirmed[]): Promise<CheckOutcome> {
  const { operation, batch } = context;
  const deadline = Date.now() + batch.timeoutMs;
  const watch = new UnitWatch(Date.now(), batch.timeoutMs);
  const { members } = wantedBy(operation);
  const subjects = batch.nodes.length
    ? operation.nodes.filter(({ name }) => batch.nodes.includes(name))
    : serversOf(operation);
  const verified = new Set<string>();
  const look = looksFor(context);
  let failing: string[] = [];

  const checkOnce = async (): Promise<Polled<CheckOutcome, void>> => {
    const observed = await look(failing);
    requireClaim(operation, observed.reached);
    unconfirmed = await confirmReceipts(context, observed.reached, unconfirmed);
    [context.reached, context.results] = [observed.reached, []];
    const starting = batch.settling?.filter((name) => observed.reached.some(({ node }) => node.name === name));
    const report = (state: CheckReport['state'], results: Result[]): CheckReport => ({
      state,
      results,
      members: observed.nodes.filter(({ name }) => members.includes(name)).map(reportMember),
      ...(!datastoreOn(...observed.reached.map(({ seen }) => seen)).hasMembers && { datastore: 'sqlite' }),
      ...(state === 'passed' && starting?.length && { starting }),
    });
    for (const { seen } of observed.reached) if (hasReceipt(seen, batch.step, 'verified')) verified.add(seen.name);
    const pending = subjects.filter(({ name }) => !verified.has(name));
    const isOver = observed.reached.some(({ seen }) => seen.closed);
    if (!pending.length && (!batch.conclusive || isOver))
      return done({ report: report('passed', []), findings: [], earlier: subjects.length > 0, unconfirmed });

    const now = Date.now();
    watchUnits(context, watch, now);
    const settled = batch.conclusive ? [] : namesOf(subjects).filter((name) => verified.has(name));
    const [found, answering] = await Promise.all([
      probeAndEvaluate(context, observed, expectationsOf(batch, settled)),
      fencedThatAnswer(context, observed.reached, operation.fenced),
    ]);
    context.results = found;
    const explanationOf = ({ condition, node }: Result) =>
      context.explained.find((one) => one.condition === condition && one.node === node);
    const results = found.map((result) => (passes(result) ? result : (explanationOf(result) ?? result)));
    if (answering.length) throw new CheckFailed(answering, report('failed', results));

    const unmet = results.filter((result) => !passes(result));
    failing = unique(unmet.map(({ node }) => node));
    const isRequired = (name: string) => !batch.optional.includes(name);
    const isLost = (name: string) => watch.isLooping(name) || watch.silentFor(name, now) > PATIENCE_MS;
    // After a reset a server can join only if those before it are up, so any server that keeps restarting is to blame.
    const blamesAny = batch.reset && failing.some(isRequired);
    const culprits = blamesAny ? namesOf(serversOf(operation)).filter((name) => watch.isLooping(name)) : [];
    const lost = unique([...culprits, ...failing.filter(isLost)]);

    if (lost.some(isRequired) || failing.every(isLost) || Date.now() > deadline) {
      const blamed = lost.some(isRequired) ? lost : failing;
      const required = blamed.filter(isRequired);
      const why = (name: string) => explain(context, observed, name, unmet, watch.isLooping(name));
      const findings = await Promise.all((required.length ? required : blamed).map(why));
      if (required.length) throw new CheckFailed(findings, report('failed', results));
      const passed = pending.filter(({ name }) => !failing.includes(name));
      unconfirmed.push(...(await Promise.all(passed.map((node) => recordPassed(context, node)))).flat());
      const unchecked = results.filter(({ state }) => state === 'not-checked').map(uncheckedWarning);
      const sight = keepSight(context.session, observed);
      return done({ report: report('passed', results), findings: [...findings, ...unchecked], sight, unconfirmed });
    }
    const { timeoutMs } = batch;
    const elapsedMs = now - watch.startedAt;
    context.progress(
      describeWait({ unmet, nodes: observed.nodes, explained: context.explained, elapsedMs, timeoutMs }),
    );
    return notYet();
  };
  // The check has its own deadline, at which it explains what does not hold.
  const intervalMs = (pauses: number) => POLL_MS * Math.min(1 + pauses / 20, 8);
  return (await pollUntil(checkOnce, { intervalMs, signal: context.signal })).value;
}

function watchUnits({ operation, batch, reached }: CheckContext, watch: UnitWatch, now: number): void {
  const seed = reached.find(({ node }) => node.name === seedOf(operation).name)?.seen;
  // Joining servers fail until the seed is ready for them, but an etcd-only seed may itself be waiting for one of them.
  const seedStarts = !!batch.reset && seed?.service.state === 'activating' && now - watch.startedAt < PATIENCE_MS;
  for (const { seen } of reached) {
    watch.see(seen, now, seedStarts && seen !== seed);
    seen.service.settling = watch.isSettling(seen.name);
  }
}

/** `settled` nodes have passed this step before, and may have moved on since. */
const expectationsOf = ({ checks }: Batch, settled: string[]) =>
  checks.map(({ condition, nodes }) => ({
    condition,
    nodes: nodes.filter((name) => condition === 'data: marked' || !settled.includes(name)),
  }));

async function recordPassed(context: CheckContext, node: PlannedNode): Promise<Unconfirmed[]> {
  const { session, operation, batch } = context;
  if (!operation.changes) return [];
  // The outage does not wait for it. The job's own receipt already keeps the step from running twice.
  const server = context.reached.find((one) => one.node.name === node.name && node.runbookRole !== 'agent');
  if (server && isHeldStill(server) && hasReceipt(server.seen, batch.step, 'done'))
    return [sendReceipt(context, node, batch.step)];
  await patiently(context, PATIENCE_MS, () => recordVerified(context, node, batch.step));
  if (server) noteVerified(server.seen, batch.step);
  if (node.runbookRole === 'agent') session.disconnect(node.name);
  return [];
}

const uncheckedWarning = ({ node, condition, detail }: Result) =>
  warning('not-checked', `"${condition}" was not checked: ${detail}`, 'Check it by hand.', { node });
