import type { Fact, Need, RunbookRole } from '../actions/action.js';
import { ACTION_NAMES, ACTIONS, movesData, stages, type InputsOf } from '../actions/index.js';
import { CONDITIONS, subjectOf } from '../conditions/index.js';
import { error, info, isError, UsageFault, type Finding } from '../finding.js';
import { bindSteps, type BoundStep, type Participant } from './bind.js';
import { referenceIn, type Inputs } from './inputs.js';
import type { Runbook } from './parse.js';

type Knowledge = Map<Participant, Set<Fact>>;

const IMPLIES: Partial<Record<Fact, Fact>> = { 'etcd: sole-voter': 'etcd: voter', 'etcd: healthy': 'etcd: voter' };

/** Folds `needs` and `gives` over the steps, and reports each step whose needs nothing before it has met. */
export function unsafeOrder(steps: BoundStep[], participants: Participant[]): Finding[] {
  const known: Knowledge = new Map(
    participants.map((node) => [node, new Set<Fact>(['database: current', 'fence: lifted'])]),
  );
  const learn = (node: Participant, facts: Fact[], forget: string[] = []) => {
    const subjects = [...forget, ...facts.map(subjectOf)];
    const kept = [...known.get(node)!].filter((fact) => !subjects.includes(subjectOf(fact)));
    known.set(node, new Set([...kept, ...facts, ...facts.flatMap((fact) => IMPLIES[fact] ?? [])]));
  };
  const problems: Finding[] = [];
  const active = steps.filter(({ skip }) => !skip);
  let reset: BoundStep | undefined;

  for (const step of active) {
    const action = ACTIONS[step.uses];
    const problem = wrongNode(step) ?? unmetNeed(step, known) ?? unfencedRemoval(step, known);
    if (problem) problems.push(problem);

    const gives = action.gives?.(step.with) ?? [];
    for (const node of step.nodes ?? participants) {
      learn(node, gives, action.takes);
      if (step.nodes ?? node.runbookRole !== 'agent') learn(node, step.expect);
      // The check after the seed's first start always waits for this.
      if (reset && action.milestone === 'start' && node.runbookRole === 'seed') learn(node, ['etcd: voter']);
    }
    const removed = removedBy(step, participants);
    if (removed) known.get(removed)!.add('member: absent').delete('database: current');
    if (action.milestone === 'reset') {
      reset = step;
      for (const peer of participants.filter(({ runbookRole }) => runbookRole === 'peer')) {
        known.get(peer)!.add('member: absent').delete('database: current');
      }
    }
  }

  for (const step of active.filter(({ uses }) => uses === 'remove-member')) {
    if (active.some((other) => other !== step && ['remove-member', 'cluster-reset', 'put-back'].includes(other.uses)))
      problems.push(unsafe(step, 'is not the only step that ends a membership', 'Give it a runbook of its own.'));
  }
  for (const [index, step] of active.entries()) {
    const before = active.slice(0, index).findLast(({ uses }) => ACTIONS[uses].milestone);
    // Until a reset has replayed it, the last writes may be in the write-ahead log alone.
    if (step.uses === 'stage-database' && before?.uses !== 'cluster-reset')
      problems.push(unsafe(step, 'could miss the last writes', 'Put it straight after a cluster-reset.'));
  }
  const second = active.filter((step) => stages(step.uses, step.with))[1];
  if (second)
    problems.push(unsafe(second, 'stages a second snapshot, but an operation has one', 'Remove one of the two steps.'));
  for (const step of active.filter(({ uses }) => uses === 'put-back')) {
    const others = active.filter((other) => other !== step && movesData(other.uses));
    if (others.length && !isRebuild(active.slice(active.indexOf(step) + 1), others))
      problems.push(unsafe(step, 'is not the only step that moves data', 'Run the others in a runbook of their own.'));
    else if (participants.some((node) => node.runbookRole !== 'agent' && !step.nodes?.includes(node)))
      problems.push(unsafe(step, 'leaves servers out, which could form a second cluster', 'Write "nodes: servers".'));
    else if (active[0]!.uses !== 'approval')
      problems.push(
        unsafe(step, 'takes the cluster from another operation before anyone approves', 'Begin with an approval.'),
      );
  }
  const stale = participants.filter((node) => ![...known.get(node)!].some((fact) => subjectOf(fact) === 'database'));
  if (reset && stale.length) {
    const message = `leaves ${names(stale)} with old data, which could form a second cluster, and no later step wipes it`;
    problems.push({ ...unsafe(reset, message, 'Add wipe-db and rejoin steps on peers.'), code: 'peers-left-stale' });
  }
  return problems;
}

/** Whether the steps after a put-back rebuild the cluster from what it put back, and are all that `move` data. */
function isRebuild(after: BoundStep[], move: BoundStep[]): boolean {
  const first = after.find(({ uses }) => ACTIONS[uses].milestone);
  const isFromCurrent = first?.uses === 'cluster-reset' && (first.with as InputsOf<'cluster-reset'>).from === 'current';
  return (
    isFromCurrent &&
    after.some(({ uses }) => uses === 'stage-database') &&
    move.every((step) => after.includes(step) && step.uses !== 'put-back')
  );
}

const names = (nodes: Participant[]) => nodes.map(({ name }) => name).join(', ');

const unsafe = ({ at, id, uses }: BoundStep, message: string, remedy: string) =>
  error('unsafe-order', `${at}: step "${id}" (${uses}) ${message}`, remedy);

const removedBy = (step: BoundStep, participants: Participant[]) =>
  participants.find(
    ({ name }) => step.uses === 'remove-member' && name === (step.with as InputsOf<'remove-member'>).server,
  );

function unfencedRemoval(step: BoundStep, known: Knowledge): Finding | undefined {
  const removed = removedBy(step, [...known.keys()]);
  if (!removed || known.get(removed)!.has('fence: set')) return undefined;
  const message = `removes ${removed.name}, which could then rejoin or found a second cluster`;
  return unsafe(step, message, 'Put it after a step on that server that uses: stand-down.');
}

function wrongNode(step: BoundStep): Finding | undefined {
  const { parts } = ACTIONS[step.uses];
  const wrong = step.nodes?.filter(({ runbookRole }) => !parts.includes(runbookRole)) ?? [];
  if (!wrong.length) return undefined;
  return unsafe(step, `cannot run on ${names(wrong)}`, `It runs only on: ${parts.join(', ')}. Change "nodes".`);
}

export function subjectsOf({ on }: Need, nodes: Participant[], participants: Participant[]): Participant[] {
  return on === 'node'
    ? nodes
    : participants.filter(({ runbookRole }) => (on === 'seed' ? runbookRole === 'seed' : runbookRole !== 'agent'));
}

function unmetNeed(step: BoundStep, known: Knowledge): Finding | undefined {
  const unmet = (ACTIONS[step.uses].needs?.(step.with) ?? []).flatMap((need) => {
    const lacking = subjectsOf(need, step.nodes ?? [], [...known.keys()]).filter(
      (node) => !known.get(node)!.has(need.fact),
    );
    return lacking.length ? [{ ...need, lacking }] : [];
  });
  if (!unmet.length) return undefined;
  const reasons = unmet.map(({ on, fact, lacking }) => {
    if (fact === 'approval: given') return 'an approval';
    const who = { node: 'the node', seed: 'the seed', servers: 'every server' }[on];
    return `that ${who} ${CONDITIONS[fact].means} (${fact}), which is not assured for ${names(lacking)}`;
  });
  const givers = ACTION_NAMES.filter((name) =>
    unmet.some(({ fact }) => ACTIONS[name].gives?.({}).includes(fact) && name !== step.uses),
  );
  const remedy = unmet.some(({ fact }) => fact === 'database: current')
    ? 'After a reset, a peer must go through wipe-db and rejoin; a wiped server starts only through rejoin.'
    : `Put it after a step on those nodes that uses: ${(givers.length ? givers : ['cluster-reset']).join(', ')}.`;
  return unsafe(step, `needs ${reasons.join('; and ')}`, remedy);
}

const MODEL: [string, RunbookRole][] = [
  ['the seed', 'seed'],
  ['peers', 'peer'],
  ['control-planes', 'control-plane'],
  ['agents', 'agent'],
];

/** Beyond this many `when` inputs, only planning tries the combination that is really given. */
const MAX_SWITCHES = 10;

/** Checks a runbook against a model cluster with every role, under each combination of its `when` inputs. */
export function validateOrder(runbook: Runbook): Finding[] {
  const participants = MODEL.map(([name, runbookRole]) => ({ name, runbookRole }));
  const inputs: Inputs = {};
  for (const [name, { type, default: fallback }] of Object.entries(runbook.inputs)) {
    inputs[name] = fallback ?? `$inputs.${name}`;
    if (name === 'seed') inputs[name] = 'the seed';
    else if (name === 'fenced') inputs[name] = [];
    else if (['node', 'nodes', 'member'].includes(type))
      participants.push({ name: (inputs[name] = `$inputs.${name}`), runbookRole: 'peer' });
  }
  const switches = [...new Set(runbook.steps.flatMap(({ when }) => when.flatMap((value) => referenceIn(value) ?? [])))];
  const found = new Map<string, Finding>();
  for (let bits = 0; bits < 2 ** Math.min(switches.length, MAX_SWITCHES); bits++) {
    const off = switches.filter((_, index) => index < MAX_SWITCHES && bits & (1 << index));
    for (const name of switches) inputs[name] = !off.includes(name);
    for (const problem of unsafeOrder(bindSteps(runbook, inputs, participants), participants)) {
      const when = off.length ? ` when ${off.join(' and ')} is false` : '';
      // A cluster of one server has no peers. Planning refuses it for any other.
      const graded =
        problem.code === 'peers-left-stale'
          ? info('one-server-only', problem.message, `It is refused on a cluster that has peers. ${problem.remedy}`)
          : problem;
      if (!found.has(problem.message)) found.set(problem.message, { ...graded, message: graded.message + when });
    }
  }
  return [...found.values()];
}

/** Throws if the order of the steps has an error. */
export function requireSafeOrder(runbook: Runbook): void {
  const unsafe = validateOrder(runbook).filter(isError);
  if (unsafe.length) throw new UsageFault(unsafe);
}
