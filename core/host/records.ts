import { decodeText } from '../encoding.js';

/** Reads the output of the scripts' `record` function: a name on one line, its value in base64 on the next. */
export function parseRecords(output: string): Map<string, string> {
  const records = new Map<string, string>();
  for (const [, name = '', value = ''] of output.matchAll(/^@(.*)\n(.*)$/gm)) {
    const bytes = Buffer.from(value, 'base64');
    records.set(name, bytes.toString());
    if (name.startsWith('file ')) records.set(`typed ${name}`, decodeText(bytes));
  }
  return records;
}
