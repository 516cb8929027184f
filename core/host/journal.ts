import { ACTIONS, type ActionName } from '../actions/index.js';
import type { JournalEntry } from './state-files.js';
import type { SeenNode } from './observation.js';

// What the hosts' journals say of past operations.

type Journals = Pick<SeenNode, 'name' | 'journal'>[];

/** An action from a later release may have done anything. */
export const disrupts = ({ action }: JournalEntry) =>
  !Object.hasOwn(ACTIONS, action) || ACTIONS[action as ActionName].effect === 'disrupts';

export const entriesOf = (servers: Journals, operation: string) =>
  servers.flatMap(({ journal }) => journal.filter((entry) => entry.operation === operation));

/** Whether the operation has stopped or started a service, whatever its workflow remembers. */
export const hasDisrupted = (servers: Journals, operation: string) => entriesOf(servers, operation).some(disrupts);

/** Staging a snapshot, or starting a server with the data that it has, leaves nothing to undo. */
const leavesTrace = ({ action }: JournalEntry) => !action.startsWith('stage-') && action !== 'start-service';

export const needsUndo = (entry: JournalEntry) => disrupts(entry) && leavesTrace(entry);

/** Whether the operation has gone on to start a server that it had reset or wiped. */
export const hasStartedAfterReset = (servers: Journals, operation: string) =>
  servers.some((server) => {
    const actions = entriesOf([server], operation).map(({ action }) => action);
    const reset = actions.indexOf('cluster-reset');
    return actions.includes('rejoin') || (reset >= 0 && actions.includes('start-service', reset));
  });

/** What other operations have changed since this one. */
export const entriesAfter = (servers: Journals, operation: string) =>
  servers.flatMap(({ name: node, journal }) => {
    const last = journal.findLastIndex((entry) => entry.operation === operation);
    // On a host that it never changed only the ids can tell, which begin with the time.
    const later = last < 0 ? journal.filter((entry) => entry.operation > operation) : journal.slice(last + 1);
    return later.filter(leavesTrace).map((entry) => ({ ...entry, node }));
  });

export function lastDisruption(servers: Journals): string | undefined {
  const candidates = servers.flatMap(({ journal }) => journal.findLast(needsUndo)?.operation ?? []).sort();
  return candidates.findLast((one) => !entriesAfter(servers, one).some(disrupts)) ?? candidates.at(-1);
}
