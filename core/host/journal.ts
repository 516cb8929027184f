import { does } from '../effects.js';
import type { SeenNode } from './observation.js';
import type { JournalEntry } from './state-files.js';

// What the hosts' journals say of past operations.

type Journals = Pick<SeenNode, 'name' | 'journal'>[];

export const disrupts = does('disrupts');

export const entriesOf = (servers: Journals, operation: string) =>
  servers.flatMap(({ journal }) => journal.filter((entry) => entry.operation === operation));

/** Whether the operation has stopped or started a service, whatever its workflow remembers. */
export const hasDisrupted = (servers: Journals, operation: string) => entriesOf(servers, operation).some(disrupts);

const leavesTrace = (entry: Pick<JournalEntry, 'effects'>) => !does('needs-no-undo')(entry);

export const needsUndo = (entry: Pick<JournalEntry, 'effects'>) => disrupts(entry) && leavesTrace(entry);

/** Whether the operation has gone on to start a server that it had reset or wiped. */
export const hasStartedAfterReset = (servers: Journals, operation: string) =>
  servers.some((server) => {
    const entries = entriesOf([server], operation);
    const reset = entries.findIndex(does('resets'));
    return entries.some(does('adds-member')) || (reset >= 0 && entries.slice(reset).some(does('starts')));
  });

/** What other operations have changed since this one. */
export const entriesAfter = (servers: Journals, operation: string) =>
  servers.flatMap(({ name: node, journal }) => {
    const last = journal.findLastIndex((entry) => entry.operation === operation);
    // On a host that the operation never changed, only the ids give an order: they begin with the time.
    const later = last < 0 ? journal.filter((entry) => entry.operation > operation) : journal.slice(last + 1);
    return later.filter(leavesTrace).map((entry) => ({ ...entry, node }));
  });

export function lastDisruption(servers: Journals): string | undefined {
  const candidates = servers.flatMap(({ journal }) => journal.findLast(needsUndo)?.operation ?? []).sort();
  return candidates.findLast((one) => !entriesAfter(servers, one).some(disrupts)) ?? candidates.at(-1);
}
