import type { ConditionName, Result } from '../conditions/index.js';
import { does } from '../effects.js';
import { headline, type Finding } from '../finding.js';
import { datastoreOf } from '../host/datastore.js';
import { describeObjects } from '../object-list.js';
import { serversOf, type Batch, type Plan } from '../plan/plan.js';
import { describePlace } from '../snapshots/copies.js';
import { columns, formatBytes, groupBy, inWords, namesOf, plain, unique } from '../text.js';
import { commandOf, furtherFindings } from './advice.js';
import { quoted, runCommand } from './command.js';
import type { CheckReport, RunState, StepState } from './state.js';
import { RESUME } from './temporal.js';

// Plain lines, which the terminal and the Temporal UI both show.

export const describeFinding = (found: Finding): string[] => [
  `${found.severity} [${found.code}] ${headline(found)}`,
  ...found.evidence.map((line) => `    | ${line}`),
  `    Next: ${found.remedy}`,
];

const some = (names: string[]) => (names.length > 6 ? inWords(names, 6) : names.join(', '));

/** A check as a person reads it. Runbooks and JSON say `etcd` whatever the datastore is. */
export function checkName(condition: ConditionName, of: Parameters<typeof datastoreOf>[0]): string {
  if (datastoreOf(of).hasMembers || !condition.startsWith('etcd: ')) return condition;
  return condition === 'etcd: down' ? 'sqlite: closed' : 'sqlite: serving';
}

/** A check's report has the datastore that was seen. A server that was meant to have etcd fails etcd's checks by that. */
export const resultName = ({ condition, state }: Result, check: CheckReport | null) =>
  state === 'fails' && condition !== 'etcd: down' ? condition : checkName(condition, check ?? {});

/** A migration's operation names etcd, though its server is on SQLite until the reset. */
function checkNames({ checks, order }: Batch, { batches, operation }: Plan): string[] {
  const resetsLater = batches.some((batch) => does('resets')(batch) && batch.order > order);
  const isOnSqlite = resetsLater && serversOf(operation).every(({ hadSqlite }) => hadSqlite);
  return checks.map(({ condition }) => checkName(condition, isOnSqlite ? { datastore: 'sqlite' } : operation));
}

function planRow(batches: [Batch, ...Batch[]], plan: Plan): string[] {
  const [first] = batches;
  const { step, summary, skip } = first;
  if (skip) return [step, '', `skipped: ${skip}`];
  const nodes = batches.flatMap((batch) => batch.nodes);
  const size = first.nodes.length;
  const pace = batches.length === 1 ? '' : size === 1 ? ' (one at a time)' : ` (${size} at a time)`;
  const until = unique(checkNames(batches.at(-1) ?? first, plan)).join(', ');
  return [step, some(nodes) + pace, summary + (until && ` [${until}]`)];
}

export const describeCosts = (costs: string[] = []) =>
  costs.length ? ['', 'What is lost:', ...costs.map((cost) => `  - ${cost}`)] : [];

const stepRows = (plan: Plan, isFinally: boolean) =>
  [...groupBy(plan.batches, ({ step }) => step).values()]
    .filter(([first]) => !!first.finally === isFinally)
    .map((own) => planRow(own, plan));

export const planRows = (plan: Plan) => [
  ...stepRows(plan, false),
  ...stepRows(plan, true).map(([id, ...rest]) => [`finally ${id}`, ...rest]),
];

export function planFacts({ operation, batches }: Plan): [string, string][] {
  const { nodes, fenced, snapshot, token, undo } = operation;
  const resets = batches.some((batch) => !batch.skip && does('resets')(batch));
  const role = resets ? 'the cluster is rebuilt from this server' : 'the run works through this server';
  const seed = nodes
    .filter(({ runbookRole }) => runbookRole === 'seed' && !operation.objects)
    .map(({ name }): [string, string] => ['seed', `${name} (${role})`]);
  const facts: [string, string][] = undo ? [['undoes', undo.operation], ...(undo.rebuilds ? seed : [])] : seed;
  if (fenced.length)
    facts.push(['fenced', `${some(namesOf(fenced))} (you have said: switched off, and will stay off)`]);
  if (snapshot) {
    const { place, bytes, keys, revision, kubernetesVersions } = snapshot;
    const traits = [formatBytes(bytes), `${keys} keys`, `revision ${revision}`, ...kubernetesVersions];
    facts.push(['snapshot', describePlace(place)], ['', `${traits.join(', ')}, checksum verified`]);
  }
  if (token) facts.push(['token', `${token.location} (it decrypts the snapshot)`]);
  if (operation.revision)
    facts.push(['revision', `raised to ${operation.revision}, so that every controller reloads its objects`]);
  return facts;
}

/** The other conditions are named in the words of systemd, etcd and Kubernetes. */
const LEGEND: [ConditionName, string][] = [
  ['snapshot: staged', "A verified copy of the snapshot is on the seed's disk."],
  ['fence: set', 'The service is locked against starting.'],
  ['fence: lifted', 'The service is unlocked.'],
  ['etcd: sole-voter', 'The seed runs as the only member of the cluster.'],
  ['data: snapshot', "The seed's database has exactly the data of the snapshot."],
  ['data: marked', 'Each server that runs has the restored data, shown by a key that requorum writes after the reset.'],
  ['data: original', 'The server has its database from before the operation.'],
  ['data: identical', 'All servers have the same data, compared by checksum.'],
  ['lease: renewed', 'The node has reported to Kubernetes since the restore.'],
];

export const checkLegend = (plan: Plan) =>
  LEGEND.filter(([name]) => plan.batches.some((batch) => checkNames(batch, plan).includes(name)));

export function describePlan(plan: Plan): string[] {
  const { runbook, summary, operation, costs, findings } = plan;
  const [steps, last] = [stepRows(plan, false), stepRows(plan, true)];
  const legend = checkLegend(plan);
  const indent = (text: string[]) => text.map((line) => `  ${line}`);
  return [
    `${runbook} on ${operation.cluster.name}${summary && `: ${summary}`}`,
    ...indent(columns(planFacts(plan))),
    '',
    'Steps, with what is checked after each in brackets:',
    ...indent(columns(steps)),
    ...(last.length ? ['', 'Finally, whether the run succeeds or not:', ...indent(columns(last))] : []),
    ...(legend.length ? ['', 'What these checks mean:', ...indent(columns(legend))] : []),
    ...describeObjects(operation.objects),
    ...describeCosts(costs),
    ...(findings.length ? ['', ...findings.flatMap(describeFinding)] : []),
  ];
}

export function describeMembers({ members, datastore, starting }: CheckReport): string {
  const states = members.map(
    ({ node, state }) => `${node} ${state === 'unknown' && starting?.includes(node) ? 'starting' : state}`,
  );
  return members.length ? `${datastoreOf({ datastore }).label}: ${states.join(', ')}` : '';
}

export const stepLabel = ({ id, node, finally: isFinally }: Pick<StepState, 'id' | 'node' | 'finally'>) =>
  [isFinally && 'finally', id, node].filter(Boolean).join(' ');

export const describeSteps = ({ steps }: RunState): string[] =>
  columns(
    steps.map((step) => [step.state, stepLabel(step), step.note ?? (step.check ? describeMembers(step.check) : '')]),
  );

export const describeMessages = ({ messages }: RunState): string[] =>
  columns(messages.map(({ at, command, by, reason }) => [at, command, `by ${by}`, reason ?? ''].map(plain)));

/** Whether it was to finish or undo the work of another run, which may have stopped services. */
export const continuesOperation = ({ runbook, steps, resumes }: RunState) =>
  [RESUME, 'undo'].includes(runbook) || steps.some(does('undoes')) || !!resumes;

export const FOUND_AFTERWARDS = 'The run did all that it planned. A new look at the cluster afterwards found this:';

/** What the cluster still lacks after a success is no error of the run's, so it is shown apart, `afterwards`. */
export function findingsToShow({ state, findings, advice }: RunState): Record<'own' | 'afterwards', Finding[]> {
  const further = furtherFindings(advice, findings);
  return state === 'succeeded'
    ? { own: findings, afterwards: further }
    : { own: [...findings, ...further], afterwards: [] };
}

export const AS_IT_WAS_LEFT = 'Whatever an earlier run has stopped is still stopped.';

/** The command that moves a run on, if it needs one. */
export function nextCommand({ id, state, cluster, unfinished, advice }: RunState): string | undefined {
  if (state === 'awaiting-approval') return `requorum approve ${quoted(id)} --confirm ${quoted(cluster)}`;
  const resume =
    state === 'blocked' || state === 'paused' || unfinished ? runCommand(RESUME, { run: id }, {}) : undefined;
  return (advice && commandOf(advice)) ?? resume;
}

/** Whether a plain resume is the way on, and no other run. */
export const goesOnAsItIs = (run: RunState) => nextCommand(run) === runCommand(RESUME, { run: run.id }, {});

/** `undo` reverses only steps on nodes. */
export function isReversible({ steps }: RunState): boolean {
  const changesMembers = steps.some(does('adds-member', 'removes-member')) && !steps.some(does('resets'));
  return steps.some(({ node }) => node) && !steps.some(does('undoes')) && !changesMembers;
}

/** The command that gives a run up, and returns the cluster to what it was. */
export function undoCommand(run: RunState) {
  const { cluster, operation, disrupted, state, unfinished, advice } = run;
  if (!disrupted || !(state === 'blocked' || state === 'paused' || unfinished)) return undefined;
  if (advice && commandOf(advice)) return advice.back ?? undefined;
  return isReversible(run) ? runCommand('undo', cluster, { operation }) : undefined;
}
