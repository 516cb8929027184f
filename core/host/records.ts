import { decodeText } from '../encoding.js';

/** Reads the output of the scripts' `record` function: a name on one line, its value in base64 on the next. */
export function parseRecords(output: string): Map<string, string> {
  const records = new Map<string, string>();
  for (const [, title = '', value = ''] of output.matchAll(/^@(.*)\n(.*)$/gm)) {
    for (const [name, bytes] of valuesIn(title, Buffer.from(value, 'base64'))) {
      records.set(name, bytes.toString());
      if (name.startsWith('file ')) records.set(`typed ${name}`, decodeText(bytes));
    }
  }
  return records;
}

/** observe.sh puts many values into one record, and then their names. */
function valuesIn(title: string, bytes: Buffer): [string, Buffer][] {
  const [, divider] = /^divided by (.+)/.exec(title) ?? [];
  if (!divider) return [[title, bytes]];
  const values = bytes
    .toString('latin1')
    .split(`${divider}\n`)
    .map((value) => Buffer.from(value, 'latin1'));
  const names = (values.pop() ?? '').toString().split('\n').slice(0, -1);
  if (names.length !== values.length) throw new Error(`one of its files holds the host's boot id, ${divider}`);
  return values.map((value, at) => [names[at] ?? '', value]);
}
