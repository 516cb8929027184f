import { lines, unique } from '../text.js';

/** The month, day, time and host before a journal's entry, in any language. */
const JOURNAL = /^(\S+)[ -]([ \d]\d)[ T](\d\d:\d\d:\d\d)\S* (\S+) [\w.-]+\[\d+\]: /;

/** Turns round what "journalctl --reverse" has printed, and leaves any other text as it is. */
export function oldestFirst(text: string): string {
  const all = lines(text);
  const entries = all.flatMap((line) => {
    const [, month, day, time, host] = JOURNAL.exec(line) ?? [];
    return time ? { journal: `${month} ${host}`, time: `${day} ${time}` } : [];
  });
  const times = unique(entries.map(({ time }) => time));
  const isOneJournal = unique(entries.map(({ journal }) => journal)).length === 1;
  const runsBack = entries.every(({ time }, index) => time <= (entries[index - 1]?.time ?? time));
  return isOneJournal && times.length > 1 && runsBack ? all.reverse().join('\n') : text;
}
