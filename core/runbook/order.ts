import { stages, subjectsOf, type Fact, type OrderProblem, type Participant } from '../actions/action.js';
import { actionNamed, ACTIONS } from '../actions/index.js';
import { CONDITIONS, subjectOf } from '../conditions/index.js';
import { does } from '../effects.js';
import { error, info, isError, UsageFault, type Finding } from '../finding.js';
import type { Inputs } from '../plan/plan.js';
import { namesOf, unique } from '../text.js';
import { bindSteps, placeOf, willRun, type RunbookStep } from './bind.js';
import { referenceIn } from './inputs.js';
import type { Runbook } from './parse.js';

/** What is assured of each node. */
type Known = (node: Participant) => Fact[];

const IMPLIES: Partial<Record<Fact, Fact>> = { 'etcd: sole-voter': 'etcd: voter', 'etcd: healthy': 'etcd: voter' };

function learn(known: Fact[], facts: Fact[], forget: string[] = []): Fact[] {
  const subjects = [...forget, ...facts.map(subjectOf)];
  const kept = known.filter((fact) => !subjects.includes(subjectOf(fact)));
  return [...kept, ...facts, ...facts.flatMap((fact) => IMPLIES[fact] ?? [])];
}

function knownAfter(step: RunbookStep, steps: RunbookStep[], nodes: Participant[], before: Known): Known {
  const action = actionNamed(step.uses);
  const implied = action.implies?.(placeOf(step, steps, nodes));
  const [own, others] = [new Set(step.nodes ?? nodes), new Set(implied?.nodes)];
  const factsOf = (node: Participant) => {
    let facts = before(node);
    if (own.has(node)) facts = learn(facts, step.gives, action.takes);
    // The check of a step that runs once asks only the servers.
    if (own.has(node) && (step.nodes || node.runbookRole !== 'agent')) facts = learn(facts, step.expect);
    return implied && others.has(node) ? [...facts.filter((fact) => fact !== implied.ends), implied.holds] : facts;
  };
  const after = new Map(nodes.map((node) => [node, factsOf(node)]));
  return (node) => after.get(node) ?? [];
}

/** Follows what each step needs and gives, and reports each step that breaks a rule of order. */
export function unsafeOrder(all: RunbookStep[], nodes: Participant[]): Finding[] {
  const steps = willRun(all);
  let atEnd: Known = () => ['database: current', 'fence: lifted'];
  const walked = steps.map((step) => {
    const before = atEnd;
    atEnd = knownAfter(step, steps, nodes, before);
    return { step, before };
  });
  const secondStaging = steps.filter(stages)[1];
  return walked.flatMap(({ step, before }) => {
    const own = actionNamed(step.uses).order?.(placeOf(step, steps, nodes), { before, atEnd }) ?? [];
    const problems = [wrongNode(step) ?? unmetNeed(step, nodes, before) ?? [], own].flat();
    if (step === secondStaging) {
      const message = 'stages a second snapshot, but an operation has one';
      problems.push({ message, remedy: 'Remove one of the two steps.' });
    }
    return problems.map(({ message, remedy, onlyWithPeers }) => {
      const code = onlyWithPeers ? 'peers-left-stale' : 'unsafe-order';
      return error(code, `${step.at}: step "${step.id}" (${step.uses}) ${message}`, remedy);
    });
  });
}

const names = (nodes: Participant[]) => namesOf(nodes).join(', ');

function wrongNode({ uses, nodes = [] }: RunbookStep): OrderProblem | undefined {
  const { runsOn } = actionNamed(uses);
  const wrong = nodes.filter(({ runbookRole }) => !runsOn.includes(runbookRole));
  if (!wrong.length) return undefined;
  return { message: `cannot run on ${names(wrong)}`, remedy: `It runs only on: ${runsOn.join(', ')}. Change "nodes".` };
}

function unmetNeed(step: RunbookStep, nodes: Participant[], known: Known): OrderProblem | undefined {
  const unmet = step.needs.flatMap((need) => {
    const lacking = subjectsOf(need, step.nodes ?? [], nodes).filter((node) => !known(node).includes(need.fact));
    return lacking.length ? [{ ...need, lacking }] : [];
  });
  if (!unmet.length) return undefined;
  const reasons = unmet.map(({ on, fact, lacking }) => {
    if (fact === 'approval: given') return 'an approval';
    const who = { node: 'the node', seed: 'the seed', servers: 'every server' }[on];
    return `that ${who} ${CONDITIONS[fact].means} (${fact}), which is not assured for ${names(lacking)}`;
  });
  // The action that needs the least is the likeliest to fit, so it is offered first.
  const givers = ACTIONS.filter(
    (one) => one.name !== step.uses && unmet.some(({ fact }) => one.gives?.({}).includes(fact)),
  ).sort((a, b) => (a.needs?.({}).length ?? 0) - (b.needs?.({}).length ?? 0));
  // A fact that no action gives, such as that a peer is no member, follows from a reset.
  const offered = namesOf(givers.length ? givers : ACTIONS.filter(does('resets')));
  const remedy = unmet.some(({ fact }) => fact === 'database: current')
    ? 'After a reset, a peer must go through wipe-db and rejoin; a wiped server starts only through rejoin.'
    : `Put it after a step on those nodes that uses: ${offered.join(', ')}.`;
  return { message: `needs ${reasons.join('; and ')}`, remedy };
}

/** Beyond this many `when` inputs, only planning tries the combination that is really given. */
const MAX_SWITCHES = 10;

/** Checks a runbook against a model cluster with every role, under each combination of its `when` inputs. */
export function validateOrder(runbook: Runbook): Finding[] {
  const participants: Participant[] = [
    { name: 'the seed', runbookRole: 'seed' },
    { name: 'peers', runbookRole: 'peer' },
    { name: 'control-planes', runbookRole: 'control-plane' },
    { name: 'agents', runbookRole: 'agent' },
  ];
  const inputs: Inputs = {};
  for (const [name, { type, default: fallback }] of Object.entries(runbook.inputs)) {
    inputs[name] = fallback ?? `$inputs.${name}`;
    if (name === 'seed') inputs[name] = 'the seed';
    else if (name === 'fenced') inputs[name] = [];
    else if (['node', 'nodes', 'member'].includes(type))
      participants.push({ name: (inputs[name] = `$inputs.${name}`), runbookRole: 'peer' });
  }
  const switches = unique(runbook.steps.flatMap(({ when }) => when.flatMap((value) => referenceIn(value) ?? [])));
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
