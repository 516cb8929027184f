import { ACTIONS, movesData, type InputsOf } from '../actions/index.js';
import { keptFolders } from '../host/layout.js';
import type { ResetInfo } from '../host/observation.js';
import type { ConditionName, Expectation } from '../conditions/index.js';
import { inChunks } from '../lanes.js';
import { parseDuration, unique } from '../text.js';
import type { BoundStep, Participant } from '../runbook/bind.js';
import { staysDown, type Batch, type Operation } from '../plan/plan.js';

const GIB = 2 ** 30;

/** These speak of the seed's disk, wherever the step runs. */
const SEED_ONLY: ConditionName[] = ['snapshot: staged', 'data: snapshot'];

/** Flattens steps into batches, each with the check that follows it. */
export function toBatches(steps: BoundStep[], operation: Operation): Batch[] {
  const { id, nodes: participants, snapshot, databaseBytes } = operation;
  const playing = (...parts: Participant['runbookRole'][]) =>
    participants.filter(({ runbookRole }) => parts.includes(runbookRole)).map(({ name }) => name);
  const [seed, members] = [playing('seed'), playing('seed', 'peer')];
  const servers = playing('seed', 'peer', 'control-plane').filter((name) => !staysDown(operation).includes(name));
  let reset: ResetInfo | undefined;
  let marked = false;
  const putBack = steps.findIndex(({ uses, skip }) => uses === 'put-back' && !skip);
  const lastDisruption = steps.findLastIndex(
    ({ uses, nodes, skip }) =>
      !skip && ACTIONS[uses].effect === 'disrupts' && nodes?.some(({ runbookRole }) => runbookRole !== 'agent'),
  );

  return steps.flatMap((step, order) => {
    const action = ACTIONS[step.uses];
    const milestone = step.skip ? undefined : action.milestone;
    // A reset's own needs speak of the data from before it.
    const earlier = reset;
    if (milestone === 'reset')
      [reset, marked] = [{ step: step.id, from: (step.with as InputsOf<'cluster-reset'>).from, wipes: [] }, false];
    if (milestone === 'wipe' && reset) reset = { ...reset, wipes: [...reset.wipes, step.id] };

    const conditions = unique([...(action.gives?.(step.with) ?? []), ...step.expect]).filter(
      (fact) => fact !== 'approval: given',
    );
    const growth = action.scales && !step.timeout ? 1 + Math.floor((snapshot?.bytes ?? databaseBytes ?? 0) / GIB) : 1;

    const batches = groups(step).map((group): Batch => {
      const nodes = group.map(({ name }) => name);
      const writesMarker =
        !!reset && !marked && milestone === 'start' && group.some(({ runbookRole }) => runbookRole === 'seed');
      marked ||= writesMarker;
      const checks = conditions.map((condition) => ({
        condition,
        nodes: SEED_ONLY.includes(condition) ? seed : step.nodes ? nodes : servers,
      }));
      if (writesMarker && !conditions.includes('etcd: sole-voter'))
        checks.push({ condition: 'etcd: sole-voter', nodes: seed });
      // A step that stops etcd cannot be asked for the marker.
      if (marked && !conditions.includes('service: stopped'))
        checks.push({ condition: 'data: marked', nodes: members });
      if (putBack >= 0 && order > putBack && !reset && step.uses === 'check')
        checks.push({ condition: 'data: original', nodes: members });

      return {
        step: step.id,
        order,
        action: step.uses,
        summary: action.summary,
        with: step.skip ? {} : step.with,
        prepared: step.prepared,
        nodes,
        ...(step.skip ? { skip: step.skip } : {}),
        needs: action.needs?.(step.with) ?? [],
        checks: step.skip ? [] : checks,
        disrupts: action.effect === 'disrupts',
        lasts: action.effect !== 'none' && !action.gives?.(step.with).includes('snapshot: staged'),
        optional: action.agentsOnlyWarn
          ? group.filter(({ runbookRole }) => runbookRole === 'agent').map(({ name }) => name)
          : [],
        timeoutMs: parseDuration(step.timeout ?? action.timeout) * growth,
        attempts: step.retry?.attempts ?? action.attempts?.(step.with) ?? 5,
        retryDelayMs: parseDuration(step.retry?.delay ?? '1s'),
        endsRun: action.endsRun,
        reset: milestone === 'reset' ? earlier : reset,
        writesMarker,
        conclusive: step.uses === 'check' && order > lastDisruption && conditions.includes('etcd: healthy'),
        keeps: participants
          .filter(({ name }) => nodes.includes(name))
          .flatMap(({ name, runbookRole, dataDir }) => {
            const { database, credentials } = keptFolders(dataDir, id, step.id);
            const moves =
              milestone === 'start' ? reset && runbookRole === 'control-plane' : movesData(step.uses) && milestone;
            const paths = !moves ? [] : runbookRole === 'control-plane' ? [credentials] : [database, credentials];
            return paths.map((path) => ({ node: name, path }));
          }),
      };
    });
    const asksNoMore = step.expect.every((condition) => action.gives?.(step.with).includes(condition));
    // The last peer, and its check with it, may yet be skipped or fenced.
    const isProvenLater = steps
      .slice(order)
      .some(({ uses, nodes, skip, expect }) => uses === 'check' && !nodes && !skip && expect.includes('etcd: healthy'));
    return milestone === 'join' && reset && asksNoMore && isProvenLater ? overlapped(batches) : batches;
  });
}

/**
 * After a restore a new member votes at once, but answers no client for about 15 s. So the next may start when the seed
 * has it as a voter, and the step's last check asks all of them for their own views.
 */
function overlapped(batches: Batch[]): Batch[] {
  return batches.map((batch, index) => {
    const joined = batches.slice(0, index + 1).flatMap(({ nodes }) => nodes);
    const isLast = index === batches.length - 1;
    const checks = batch.checks.map(({ condition, nodes }): Expectation => {
      if (condition === 'etcd: voter')
        return isLast ? { condition, nodes: joined } : { condition: 'member: promoted', nodes };
      return {
        condition,
        nodes: condition === 'data: marked' && !isLast ? nodes.filter((name) => !joined.includes(name)) : nodes,
      };
    });
    return { ...batch, checks, settling: isLast ? undefined : joined };
  });
}

function groups({ nodes, parallel = 1, skip }: BoundStep): Participant[][] {
  if (!nodes || skip) return [[]];
  const percent = parallel === 'all' ? 100 : parseInt(String(parallel));
  return inChunks(
    nodes,
    typeof parallel === 'number' ? parallel : Math.max(1, Math.floor((nodes.length * percent) / 100)),
  );
}

export const costsOf = (steps: BoundStep[]) =>
  unique(
    steps.flatMap(({ uses, nodes = [], skip }) =>
      skip ? [] : (ACTIONS[uses].costs?.(nodes.map(({ name }) => name).join(', ')) ?? []),
    ),
  );
