// A member whose write-ahead log is damaged cannot start, but its database file may have nearly all that it had.
import { keyText } from '../snapshots/objects.js';
import { inWords, plain } from '../text.js';

/** What a damaged log shows beyond the last entry that the database file has. */
export interface LogRemains {
  /** How many entries it has there, by the last that can be read, and how many of those can be. */
  entries: number;
  read: number;
  /** The keys that those would put or delete. */
  keys: string[];
  /** Whether no damage follows its last entry. Otherwise it may have had more. */
  isEndRead: boolean;
}

/** What is known of a database file that has been proven whole, and of the damaged log beside it. */
export interface WholeFile {
  /** The token that opens its bootstrap data. */
  token: { fingerprint: string; location: string };
  /** Or why none of the log could be fetched. */
  remains: LogRemains | { problem: string };
}

const entries = (count: number) => `${count} ${count === 1 ? 'entry' : 'entries'}`;

/** What a rebuild from the file loses, in sentences. */
export function beyondTheFile({ remains }: WholeFile): string {
  const unknown = 'so what else it held is unknown: usually the writes of the last moment before etcd stopped.';
  if ('problem' in remains) return `The log could not be read (${remains.problem}), ${unknown}`;
  const { keys, read, isEndRead } = remains;
  const named = keys.map((key) => plain(keyText(key)).slice(0, 200));
  const unread = remains.entries - read;
  if (isEndRead && !unread && !keys.length) return 'The log, read to its end, has no write that the file lacks.';
  return [
    remains.entries > 0 &&
      `The log has ${entries(remains.entries)} beyond the file, which ${remains.entries === 1 ? 'is' : 'are'} lost.`,
    keys.length > 0 && `Lost with that are any changes to ${inWords(named, 10)}.`,
    unread > 0 && `What ${entries(unread)} there changed cannot be read.`,
    !isEndRead && `The end of the log cannot be read, ${unknown}`,
  ]
    .filter(Boolean)
    .join(' ');
}
