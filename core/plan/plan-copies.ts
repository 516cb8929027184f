// Each server keeps a copy of an operation's Plan, so that no one of them can say what the operation is.
import { error, type Finding } from '../finding.js';
import { groupBy, inWords } from '../text.js';
import { serversOf, type Operation, type Plan, type PlannedNode } from './plan.js';

interface PlanCopy {
  node: string;
  file: string;
  plan: Plan;
}

/** The owner changes with each run, and is never taken from a copy. */
export const contentOf = (plan: Plan) => JSON.stringify({ ...plan, operation: { ...plan.operation, owner: '' } });

export function copiesDiffer(copies: PlanCopy[], operation: string): Finding[] {
  const groups = [...groupBy(copies, ({ plan }) => contentOf(plan)).values()];
  if (groups.length < 2) return [];
  const most = groups.find((group) => group.length > copies.length / 2);
  const odd = most ? copies.filter((copy) => !most.includes(copy)).map(({ node }) => node) : ['NAME'];
  const message = `the servers' plans of operation ${operation} differ, so one has been changed`;
  const remedy = `Compare those files. Switch off a server that you no longer trust, and add --set fenced=${odd.join()}. If you trust it, move its file away.`;
  const evidence = groups.map((group) => `one version: ${group.map(({ node, file }) => `${node}:${file}`).join(' ')}`);
  return [error('plan-differs', message, remedy, { evidence })];
}

/** Every server that takes part gets its copy before the first step. */
export function unconfirmed(holders: string[], answering: string[], operation: string): Finding[] {
  if (holders.length > answering.length / 2) return [];
  const others = answering.filter((name) => !holders.includes(name));
  const message = `only ${inWords(holders)} can show a plan of operation ${operation}, and ${inWords(others)} cannot`;
  const remedy = 'Unless they were off or have been rebuilt since, it may be made up: ask who ran it.';
  return [error('plan-unconfirmed', message, remedy)];
}

/** The operation's servers that are not among those present. Another engineer's file may give them other names. */
export const absentServers = (operation: Operation, present: { seen: { nodeName: string } }[]) =>
  serversOf(operation).filter(({ nodeName }) => !present.some(({ seen }) => seen.nodeName === nodeName));

export const notInClusterFile = ({ name, host }: PlannedNode, { id }: Operation): Finding =>
  error(
    'server-missing',
    `operation ${id} has a server, ${name} at ${host}, that the cluster file lacks`,
    'Add it to "servers". If it is off for good, also name it in --set fenced=NAME.',
  );
